// Cuts an ONNX graph at named values, before any of it is imported.

#ifndef QOPT_IMPORT_ONNX_CUT_H
#define QOPT_IMPORT_ONNX_CUT_H

#include "Import/Onnx/Import.h"
#include "Import/Onnx/Model.h"

namespace qopt::onnx_import {

/// Finds the type of a value for which the file states none.
using InferType = llvm::function_ref<llvm::Expected<onnx::TypeProto>(
    const std::string &value)>;

/// Inputs of the model stay if the rest of the graph still reads them.
llvm::Error cutGraph(onnx::GraphProto &graph, const GraphCut &cut,
                     InferType inferType);

/// Fails with every operator that cannot be imported, so that a user learns of
/// them all at once. With the nodes' `graph`, it suggests a cut that avoids
/// them.
llvm::Error checkOperators(llvm::ArrayRef<onnx::NodeProto *> nodes,
                           int64_t opset,
                           const onnx::GraphProto *graph = nullptr);

} // namespace qopt::onnx_import

#endif // QOPT_IMPORT_ONNX_CUT_H
