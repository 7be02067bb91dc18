// Moves block-wise weights between memory, the IR and bytecode.

#ifndef QOPT_IR_DIALECT_BLOCKS_H
#define QOPT_IR_DIALECT_BLOCKS_H

#include "Base/Numerics/BlockMatrix.h"
#include "IR/Dialect/Types.h"

#include "mlir/Bytecode/BytecodeImplementation.h"

namespace qopt {

/// The scales are finite, and may have either sign or be 0.
BlocksAttr createBlocks(mlir::MLIRContext *context, BlockMatrix matrix);
BlockMatrix readBlocks(BlocksAttr weights);

/// Parts of what `readBlocks` gives.
std::vector<uint8_t> readZeroPoints(BlocksAttr weights);
std::vector<float> readGains(BlocksAttr weights);

/// The weights of `op`, or null if it has no block-wise ones.
BlocksAttr getBlocks(mlir::Operation *op);

/// What the weights take in bytecode.
int64_t countBytes(BlocksAttr weights);

void writeBlocks(BlocksAttr weights, mlir::DialectBytecodeWriter &writer);
/// Null after an error.
BlocksAttr readBlocks(mlir::DialectBytecodeReader &reader);

} // namespace qopt

#endif // QOPT_IR_DIALECT_BLOCKS_H
