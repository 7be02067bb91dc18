#include "Tiny.h"

#include "TinyDialect.cpp.inc"

#define GET_OP_CLASSES
#include "TinyOps.cpp.inc"

namespace tiny {

void TinyDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "TinyOps.cpp.inc"
      >();
}

// qopt reads any constant op that folds to its value.
mlir::OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

} // namespace tiny
