#include "Import/Prepare/Equivalents.h"

#include "IR/Dialect/GraphBuilder.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace qopt {

LogicalResult replaceWithEquivalents(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  bool hasChanged = false;
  WalkResult walk = function.walk([&](QuantizableOpInterface op) -> WalkResult {
    rewriter.setInsertionPoint(op);
    Value equivalent = op.buildEquivalent(rewriter);
    if (!equivalent)
      return success();
    Type expected = op->getResult(0).getType();
    if (!tensor::CastOp::areCastCompatible(equivalent.getType(), expected))
      return emitError(op.getLoc(), "the equivalent of '")
             << op->getName() << "' gives " << equivalent.getType()
             << ", expected " << expected;
    replaceKeepingType(rewriter, op, equivalent);
    hasChanged = true;
    return success();
  });
  if (walk.wasInterrupted())
    return failure();
  // What follows relies on valid ops, and these were built by the caller.
  return hasChanged ? verify(function) : success();
}

} // namespace qopt
