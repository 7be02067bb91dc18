// The Q/DQ form that ONNX runtimes fuse.

#ifndef QOPT_EXPORT_ONNX_RUNTIMEFORM_H
#define QOPT_EXPORT_ONNX_RUNTIMEFORM_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt::onnx_export {

/// A runtime fuses one node at a time, and only if it has dequantized inputs,
/// an int32 bias and a quantized result. This brings a prepared function as
/// close to that as it can, and spells out the conversions that ONNX lacks.
void rewriteForRuntimes(mlir::func::FuncOp function);

} // namespace qopt::onnx_export

#endif // QOPT_EXPORT_ONNX_RUNTIMEFORM_H
