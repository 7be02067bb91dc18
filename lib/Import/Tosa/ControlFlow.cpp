#include "Import/Tosa/Tosa.h"

#include "mlir/Conversion/TosaToSCF/TosaToSCF.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"

using namespace mlir;

namespace qopt {

void lowerTosaControlFlow(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (isa<tosa::IfOp, tosa::WhileOp>(op))
      ops.push_back(op);
  });
  if (ops.empty())
    return;
  RewritePatternSet patterns(root->getContext());
  tosa::populateTosaToSCFConversionPatterns(&patterns);
  // Upstream copies the regions, so the inner ops go first.
  PatternRewriter rewriter(root->getContext());
  for (Operation *op : ops) {
    rewriter.setInsertionPoint(op);
    for (const auto &pattern : patterns.getNativePatterns())
      if (pattern->getRootKind() == op->getName()) {
        std::ignore = pattern->matchAndRewrite(op, rewriter);
        break;
      }
  }
}

} // namespace qopt
