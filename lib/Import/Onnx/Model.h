// Brings an ONNX file to one ordered list of nodes, before any IR is built.

#ifndef QOPT_IMPORT_ONNX_MODEL_H
#define QOPT_IMPORT_ONNX_MODEL_H

#include "Base/Support/Error.h"
#include "Import/Onnx/Schema.h"

namespace qopt::onnx_import {

/// Parses `bytes`, or says what they seem to be instead of a model.
llvm::Error parseModel(llvm::StringRef bytes, onnx::ModelProto &model);

/// The version of the standard operators that the model is written in.
llvm::Expected<int64_t> getOpset(const onnx::ModelProto &model);

/// Replaces each call of one of the model's own functions by its body.
llvm::Error inlineFunctions(onnx::ModelProto &model);

/// The nodes that the outputs depend on, each after those that it reads.
llvm::Expected<std::vector<onnx::NodeProto *>>
scheduleNodes(onnx::GraphProto &graph);

/// The values that `node` reads: its inputs, and what its subgraphs take from
/// outside.
std::vector<llvm::StringRef> listReads(const onnx::NodeProto &node);

/// "Conv", or "com.example.Conv" outside the standard domain.
std::string getOperatorName(const onnx::NodeProto &node);

/// The node's name, or else that of its first output.
llvm::StringRef getNodeName(const onnx::NodeProto &node);

} // namespace qopt::onnx_import

#endif // QOPT_IMPORT_ONNX_MODEL_H
