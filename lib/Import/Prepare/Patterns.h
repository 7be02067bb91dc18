// The rewrites that make up preparation, one group to a file.

#ifndef QOPT_IMPORT_PREPARE_PATTERNS_H
#define QOPT_IMPORT_PREPARE_PATTERNS_H

#include "IR/Dialect/GraphBuilder.h"

namespace qopt {

/// Evaluates ops on constants. Quantized weights stay quantized.
void populateConstantPatterns(mlir::RewritePatternSet &patterns);

/// Has matmuls and gathers read block-wise weights that are dequantized for
/// them.
void populateBlockPatterns(mlir::RewritePatternSet &patterns);

/// Moves transposes and reshapes down the graph, until they meet and cancel.
void populateLayoutPatterns(mlir::RewritePatternSet &patterns);

/// Turns the transposes that are left into reshapes where no element moves.
void populateLayoutCleanupPatterns(mlir::RewritePatternSet &patterns);

/// Folds scales and shifts of channels into weights, biases and each other.
void populateAffinePatterns(mlir::RewritePatternSet &patterns);

/// Merges maxima and minima with constants into one ReLU or clamp.
void populateClampPatterns(mlir::RewritePatternSet &patterns);

/// Makes a pad op part of the window that reads it.
void populatePaddingPatterns(mlir::RewritePatternSet &patterns);

/// Finds means, softmax and norms that are spelled as several ops.
void populateRecognitionPatterns(mlir::RewritePatternSet &patterns);

/// Brings norms as JAX spells them to the form that is recognized. This changes
/// the last bits of a result.
void populateRowStatisticsPatterns(mlir::RewritePatternSet &patterns);

/// Picks one spelling where exporters have several.
void populateSimplificationPatterns(mlir::RewritePatternSet &patterns);

/// The elementwise op that gives `value`, if it applies `function`.
inline ElementwiseOp matchFunction(mlir::Value value, Function function) {
  auto op = value ? value.getDefiningOp<ElementwiseOp>() : ElementwiseOp();
  return op && op.getFunction() == function ? op : ElementwiseOp();
}

/// Whether `op` computes tensors, as opposed to standing inside an epilogue.
inline bool isOnTensors(ElementwiseOp op) {
  return llvm::isa<mlir::TensorType>(op.getType());
}

inline bool hasPadding(PoolOp op) {
  return llvm::count(op.getPadding(), 0) != std::ssize(op.getPadding());
}

/// Whether a constant of this shape varies along no axis but the last.
inline bool variesOnlyByChannel(llvm::ArrayRef<int64_t> shape) {
  return shape.empty() || countElements(shape.drop_back()) == 1;
}

} // namespace qopt

#endif // QOPT_IMPORT_PREPARE_PATTERNS_H
