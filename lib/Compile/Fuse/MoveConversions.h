// Moves quantize ops up and dequantize ops down past the ops that only move
// elements, so that those run on codes and the conversions meet what they fuse
// with. No result changes.

#ifndef QOPT_COMPILE_FUSE_MOVECONVERSIONS_H
#define QOPT_COMPILE_FUSE_MOVECONVERSIONS_H

#include "mlir/IR/PatternMatch.h"

namespace qopt {

void populateMoveConversionPatterns(mlir::RewritePatternSet &patterns);

} // namespace qopt

#endif // QOPT_COMPILE_FUSE_MOVECONVERSIONS_H
