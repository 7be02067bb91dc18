#include "Import/Onnx/Operators.h"

namespace qopt::onnx_import {

static constexpr OperatorGroup groups[] = {
    {"Arithmetic and logic", getArithmeticOperators},
    {"Bits", getBitOperators},
    {"Trigonometry", getTrigonometricOperators},
    {"Activations", getActivationOperators},
    {"Convolutions and matrix products", getContractionOperators},
    {"Pooling", getPoolOperators},
    {"Normalization", getNormalizationOperators},
    {"Attention", getAttentionOperators},
    {"Recurrence", getRecurrentOperators},
    {"Layers with a state", getStatefulOperators},
    {"Control flow", getControlFlowOperators},
    {"Reductions", getReductionOperators},
    {"Constants and shapes", getShapeOperators},
    {"Random numbers", getRandomOperators},
    {"Cutting, joining and padding", getIndexingOperators},
    {"Gathering and scattering", getLookupOperators},
    {"Selecting and sorting", getSelectionOperators},
    {"Resizing", getResizeOperators},
    {"Sampling at computed positions", getSamplingOperators},
    {"Signals", getSignalOperators},
    {"Quantization", getQuantizationOperators},
    {"Block-wise weights", getBlockOperators},
    {"Fused by ONNX Runtime", getFusedOperators},
    {"Quantized by ONNX Runtime", getQLinearOperators}};

llvm::ArrayRef<OperatorGroup> getOperatorGroups() { return groups; }

const Operator *findOperator(llvm::StringRef name) {
  for (const OperatorGroup &group : groups)
    for (const Operator &candidate : group.getOperators())
      if (candidate.name == name)
        return &candidate;
  return nullptr;
}

} // namespace qopt::onnx_import
