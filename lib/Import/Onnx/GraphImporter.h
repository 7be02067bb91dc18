// Turns the nodes of one ONNX graph into the ops of a function.

#ifndef QOPT_IMPORT_ONNX_GRAPHIMPORTER_H
#define QOPT_IMPORT_ONNX_GRAPHIMPORTER_H

#include "Import/Onnx/Import.h"
#include "Import/Onnx/Model.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt::onnx_import {

/// Gives `function` its body and its type. It frees the parts of `graph` as it
/// goes. `path` is that of the model's file.
llvm::Error importGraph(onnx::GraphProto &graph, int64_t opset,
                        llvm::StringRef path, PinnedShapes pinned,
                        mlir::func::FuncOp function);

} // namespace qopt::onnx_import

#endif // QOPT_IMPORT_ONNX_GRAPHIMPORTER_H
