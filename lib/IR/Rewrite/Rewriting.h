// How the passes drive their rewrite patterns.

#ifndef QOPT_IR_REWRITE_REWRITING_H
#define QOPT_IR_REWRITE_REWRITING_H

#include "IR/Dialect/Annotations.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace qopt {

/// Applies `patterns` until none matches, then merges equal ops.
inline mlir::LogicalResult
rewriteToFixpoint(mlir::Operation *root,
                  const mlir::FrozenRewritePatternSet &patterns,
                  mlir::RewriterBase::Listener *listener = nullptr) {
  mlir::GreedyRewriteConfig config;
  config.setListener(listener);
  // The limits turn patterns that undo each other into an error, not a hang.
  int64_t ops = 0;
  bool isConverted = false;
  root->walk([&](mlir::Operation *op) {
    ++ops;
    isConverted |= op->hasAttr(attr::sharing);
  });
  config.setUseTopDownTraversal().setMaxIterations(32).setMaxNumRewrites(
      50 * ops + 1000);
  config.setRegionSimplificationLevel(
      mlir::GreedySimplifyRegionLevel::Disabled);
  if (failed(mlir::applyPatternsGreedily(root, patterns, config)))
    return emitError(root->getLoc(), "rewriting the graph did not converge");
  // Merging could give a second user to a value that annotation counted on
  // fusing away.
  if (isConverted)
    return mlir::success();
  mlir::IRRewriter rewriter(root->getContext());
  mlir::DominanceInfo dominance(root);
  mlir::eliminateCommonSubExpressions(rewriter, dominance, root);
  return mlir::success();
}

/// Erases the ops of `block` whose results are unused, users first.
inline void eraseDeadOps(mlir::Block &block) {
  for (mlir::Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (mlir::isOpTriviallyDead(&op))
      op.erase();
}

} // namespace qopt

#endif // QOPT_IR_REWRITE_REWRITING_H
