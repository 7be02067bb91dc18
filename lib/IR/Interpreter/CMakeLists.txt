qopt_add_library(Interpreter MLIR
  SOURCES Compute.cpp Interpreter.cpp Movement.cpp Ordered.cpp Scalar.cpp
    Training.cpp
  LINKS QoptDialect)
