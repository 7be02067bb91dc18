#include "Import/Onnx/Operators.h"

namespace qopt::onnx_import {

static constexpr OperatorGroup groups[] = {
    {"Arithmetic and logic", getArithmeticOperators},
    {"Activations", getActivationOperators},
    {"Convolutions and matrix products", getContractionOperators},
    {"Pooling", getPoolOperators},
    {"Normalization", getNormalizationOperators},
    {"Attention", getAttentionOperators},
    {"Reductions", getReductionOperators},
    {"Constants and shapes", getShapeOperators},
    {"Indexing", getIndexingOperators},
    {"Resizing", getResizeOperators},
    {"Quantization", getQuantizationOperators}};

llvm::ArrayRef<OperatorGroup> getOperatorGroups() { return groups; }

const Operator *findOperator(llvm::StringRef name) {
  for (const OperatorGroup &group : groups)
    for (const Operator &candidate : group.getOperators())
      if (candidate.name == name)
        return &candidate;
  return nullptr;
}

} // namespace qopt::onnx_import
