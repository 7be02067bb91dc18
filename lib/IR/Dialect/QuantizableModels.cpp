// QuantizableOpInterface for the dialect's own ops.

#include "IR/Dialect/Elementwise.h"
#include "IR/Dialect/Shapes.h"

using namespace mlir;

namespace qopt {

static SmallVector<unsigned> allOperands(Operation *op) {
  return llvm::to_vector(llvm::seq(op->getNumOperands()));
}

StringRef ConvOp::getQuantKind() { return "conv"; }
Role ConvOp::getQuantRole() { return Role::Contraction; }
SmallVector<unsigned> ConvOp::getDataOperands() { return {0, 1}; }
std::optional<WeightOperand> ConvOp::getWeightOperand() {
  return WeightOperand{1, 0};
}
int64_t ConvOp::getReductionDepth() {
  return multiplySizes(getShape(getWeight()).drop_front());
}

StringRef MatMulOp::getQuantKind() { return "matmul"; }
Role MatMulOp::getQuantRole() { return Role::Contraction; }
SmallVector<unsigned> MatMulOp::getDataOperands() { return {0, 1}; }
std::optional<WeightOperand> MatMulOp::getWeightOperand() {
  return WeightOperand{1, getRank(getWeight()) - 1};
}
int64_t MatMulOp::getReductionDepth() {
  return getShape(getWeight()).end()[-2];
}

static Role getCombinerRole(Combiner combiner) {
  return combiner == Combiner::Max || combiner == Combiner::Min ? Role::Movement
                                                                : Role::Average;
}

StringRef PoolOp::getQuantKind() {
  return getQuantRole() == Role::Average ? "avg_pool" : "max_pool";
}
Role PoolOp::getQuantRole() { return getCombinerRole(getCombiner()); }

StringRef ReduceOp::getQuantKind() {
  // In the order of Combiner.
  static constexpr StringLiteral kinds[] = {"sum", "mean", "reduce_max",
                                            "reduce_min"};
  return kinds[llvm::to_underlying(getCombiner())];
}
Role ReduceOp::getQuantRole() { return getCombinerRole(getCombiner()); }

StringRef ElementwiseOp::getQuantKind() {
  return stringifyFunction(getFunction());
}
Role ElementwiseOp::getQuantRole() { return Role::Elementwise; }
SmallVector<unsigned> ElementwiseOp::getDataOperands() {
  return allOperands(*this);
}
std::optional<Range> ElementwiseOp::getFixedRange() {
  return getBounds(getFunction());
}
std::optional<float> ElementwiseOp::evaluateElement(ArrayRef<float> elements) {
  if (!inferElementType(getFunction(), getInputs()) ||
      llvm::is_contained({Function::Decode, Function::BitAnd, Function::BitOr,
                          Function::BitXor, Function::ShiftLeft,
                          Function::ShiftRight},
                         getFunction()))
    return std::nullopt;
  return applyToFloats(getFunction(), elements);
}

StringRef ReshapeOp::getQuantKind() { return "reshape"; }
Role ReshapeOp::getQuantRole() { return Role::Movement; }
StringRef BroadcastOp::getQuantKind() { return "broadcast"; }
Role BroadcastOp::getQuantRole() { return Role::Movement; }
StringRef TransposeOp::getQuantKind() { return "transpose"; }
Role TransposeOp::getQuantRole() { return Role::Movement; }
StringRef SliceOp::getQuantKind() { return "slice"; }
Role SliceOp::getQuantRole() { return Role::Movement; }
StringRef GatherOp::getQuantKind() { return "gather"; }
Role GatherOp::getQuantRole() { return Role::Movement; }
std::optional<WeightOperand> GatherOp::getWeightOperand() {
  // With one value a row, the scales would be larger than the table.
  if (std::cmp_equal(getAxis() + 1, getRank(getInput())))
    return std::nullopt;
  return WeightOperand{0, static_cast<int64_t>(getAxis())};
}

StringRef ConcatOp::getQuantKind() { return "concat"; }
Role ConcatOp::getQuantRole() { return Role::Movement; }
SmallVector<unsigned> ConcatOp::getDataOperands() { return allOperands(*this); }

StringRef PadOp::getQuantKind() { return "pad"; }
Role PadOp::getQuantRole() {
  // Only zero is sure to have a code.
  return getValue().isZero() ? Role::Movement : Role::Float;
}

} // namespace qopt
