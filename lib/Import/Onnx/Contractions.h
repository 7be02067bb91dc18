// Convolutions and matrix products in ONNX's layout, on floats or on bytes.

#ifndef QOPT_IMPORT_ONNX_CONTRACTIONS_H
#define QOPT_IMPORT_ONNX_CONTRACTIONS_H

#include "Import/Onnx/Node.h"

namespace qopt::onnx_import {

/// Builds the contraction itself, from factors in the dialect's layout.
using Contract =
    llvm::function_ref<mlir::Value(mlir::Value input, mlir::Value weight)>;

/// What the attributes of a convolution say.
struct ConvOptions {
  Window window;
  int64_t groups = 1;
};
std::optional<ConvOptions> readConvOptions(Node &node, mlir::Value weight);

/// Calls `contract` between transposes to and from channels-last.
mlir::Value inChannelsLast(Node &node, mlir::Value input, mlir::Value weight,
                           Contract contract);

/// Calls `contract` with vectors made into matrices, as NumPy's `matmul` does.
mlir::Value onMatrices(Node &node, mlir::Value lhs, mlir::Value rhs,
                       Contract contract);

/// On floats.
mlir::Value buildConv(Node &node, mlir::Value input, mlir::Value weight,
                      std::optional<mlir::Value> bias);
mlir::Value buildMatMul(Node &node, mlir::Value lhs, mlir::Value rhs,
                        std::optional<mlir::Value> bias = {});

} // namespace qopt::onnx_import

#endif // QOPT_IMPORT_ONNX_CONTRACTIONS_H
