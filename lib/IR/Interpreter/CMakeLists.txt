qopt_add_library(Interpreter MLIR
  SOURCES Attention.cpp Blocks.cpp Compute.cpp Interpreter.cpp Loop.cpp
    Movement.cpp Ordered.cpp Scalar.cpp Training.cpp
  LINKS QoptDialect)
