// Reads ONNX tensors, from the model or from the files beside it.

#ifndef QOPT_IMPORT_ONNX_TENSORS_H
#define QOPT_IMPORT_ONNX_TENSORS_H

#include "Base/Support/Error.h"
#include "qopt/Support/Tensor.h"

namespace onnx {
class TensorProto;
} // namespace onnx

namespace qopt::onnx_import {

/// The element type that ONNX gives this number, if it is supported.
llvm::Expected<ElementType> convertElementType(int64_t dataType);

/// `model` is the path of the file that holds `proto`.
llvm::Expected<Tensor> readTensor(const onnx::TensorProto &proto,
                                  llvm::StringRef model);

} // namespace qopt::onnx_import

#endif // QOPT_IMPORT_ONNX_TENSORS_H
