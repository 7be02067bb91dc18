qopt_add_library(Schedule MLIR
  SOURCES Schedule.cpp
  LINKS QoptForms)
