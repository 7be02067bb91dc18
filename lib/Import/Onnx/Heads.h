// What the operators of attention have in common.

#ifndef QOPT_IMPORT_ONNX_HEADS_H
#define QOPT_IMPORT_ONNX_HEADS_H

#include "Import/Onnx/Node.h"

namespace qopt::onnx_import {

/// Brings `[batch, length, heads * width]` to `[batch, heads, length, width]`,
/// unless `x` has that form already.
mlir::Value splitHeads(Node &node, mlir::Value x, int64_t heads,
                       llvm::StringRef headsAttribute);

/// Turns the heads of `x` by the angles of `positions`. The input numbered
/// `tables` holds the cosines, and the next one the sines.
mlir::Value rotateByTables(Node &node, mlir::Value x, mlir::Value positions,
                           size_t tables, bool interleaves);

mlir::Value importGroupQueryAttention(Node &node);

} // namespace qopt::onnx_import

#endif // QOPT_IMPORT_ONNX_HEADS_H
