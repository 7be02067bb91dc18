set(td ${PROJECT_SOURCE_DIR}/include/qopt/Interfaces/Quantizable.td)
qopt_tablegen(qopt/Interfaces/Quantizable.h.inc ${td} -gen-op-interface-decls)
qopt_tablegen(qopt/Interfaces/Quantizable.cpp.inc ${td} -gen-op-interface-defs)

qopt_add_library(Interfaces MLIR
  SOURCES Quantizable.cpp
  LINKS QoptNumerics)
