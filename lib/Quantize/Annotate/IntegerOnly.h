// Annotation for a device without floats.

#ifndef QOPT_QUANTIZE_ANNOTATE_INTEGERONLY_H
#define QOPT_QUANTIZE_ANNOTATE_INTEGERONLY_H

#include "Quantize/Recipe/Recipe.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/Error.h"

namespace qopt {

/// Makes static, signed codes the default, or names what cannot be had.
llvm::Error restrictToIntegers(Recipe &recipe);

/// A mask hides scores with a huge number, and beside that no fixed scale could
/// tell the scores apart. This makes it one that is just large enough.
void limitMasks(mlir::func::FuncOp function);

/// Annotation leaves in float what 8 bits would harm. This gives 16 bits to
/// each such value that integer arithmetic cannot hold without a calibrated
/// range.
mlir::LogicalResult roundFloatValues(mlir::func::FuncOp function,
                                     const Recipe &recipe);

} // namespace qopt

#endif // QOPT_QUANTIZE_ANNOTATE_INTEGERONLY_H
