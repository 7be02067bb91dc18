qopt_add_library(Interpreter MLIR
  SOURCES Compute.cpp Interpreter.cpp Loop.cpp Movement.cpp Ordered.cpp
    Scalar.cpp Training.cpp
  LINKS QoptDialect)
