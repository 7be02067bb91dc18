// Reads ONNX tensors, from the model or from the files beside it.

#ifndef QOPT_IMPORT_ONNX_TENSORS_H
#define QOPT_IMPORT_ONNX_TENSORS_H

#include "Base/Support/Error.h"
#include "qopt/Support/Tensor.h"

namespace onnx {
class TensorProto;
} // namespace onnx

namespace qopt::onnx_import {

/// Whether ONNX gives this number to float16 or to bfloat16.
bool isHalfPrecision(int64_t dataType);

int32_t getDataType(ElementType type);

/// The element type that ONNX gives this number, if it is supported. Half
/// and double precision are computed as float32.
llvm::Expected<ElementType> convertElementType(int64_t dataType);

/// `model` is the path of the file that holds `proto`.
llvm::Expected<Tensor> readTensor(const onnx::TensorProto &proto,
                                  llvm::StringRef model);

bool isFourBit(int64_t dataType);
/// Reads int4 or uint4, and gives each element a byte.
llvm::Expected<Tensor> readFourBitTensor(const onnx::TensorProto &proto,
                                         llvm::StringRef model);

} // namespace qopt::onnx_import

#endif // QOPT_IMPORT_ONNX_TENSORS_H
