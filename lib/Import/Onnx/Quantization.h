// Conversions between floats and ONNX's integers, for any operator that has
// them.

#ifndef QOPT_IMPORT_ONNX_QUANTIZATION_H
#define QOPT_IMPORT_ONNX_QUANTIZATION_H

#include "Import/Onnx/Node.h"

namespace qopt::onnx_import {

/// The inputs that say what a tensor's integers stand for.
struct Parameters {
  mlir::Value scale;
  /// Null for 0.
  mlir::Value zeroPoint;
  /// The axis that they vary along, if they do. It may be negative.
  int64_t axis = 0;
  /// How many neighbours on that axis share a scale, if it has the full rank.
  int64_t blockSize = 0;
};

mlir::Value quantizeLinear(Node &node, mlir::Value x, mlir::Type integer,
                           const Parameters &parameters);
mlir::Value dequantizeLinear(Node &node, mlir::Value x,
                             const Parameters &parameters);

/// The first input as a table of block-wise weights, all of whose rows are
/// looked up. Null, with no error, unless it is a constant matrix that blocks
/// can hold.
mlir::Value dequantizeBlocks(Node &node, const Parameters &parameters);

/// Dequantizes the input at `number`, whose scale and zero point follow it.
mlir::Value dequantizeInput(Node &node, size_t number, int64_t axis);

/// What `DynamicQuantizeLinear` finds for the floats `x`.
Parameters findParameters(Node &node, mlir::Value x);

} // namespace qopt::onnx_import

#endif // QOPT_IMPORT_ONNX_QUANTIZATION_H
