qopt_tablegen(qopt/Transforms/Passes.h.inc
  ${PROJECT_SOURCE_DIR}/include/qopt/Transforms/Passes.td
  -gen-pass-decls -name Qopt)

qopt_add_library(Rewrite MLIR
  SOURCES ControlFlow.cpp FakeQuant.cpp Streaming.cpp SymbolicShapes.cpp
  LINKS QoptAnalysis QoptInterpreter)
