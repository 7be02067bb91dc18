qopt_add_library(Reference MLIR
  SOURCES Compute.cpp Interpreter.cpp Movement.cpp Scalar.cpp Training.cpp
  LINKS QoptDialect)
