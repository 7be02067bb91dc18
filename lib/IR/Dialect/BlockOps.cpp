#include "IR/Dialect/Shapes.h"

using namespace mlir;

namespace qopt {

LogicalResult BlockMatMulOp::inferSizes(SizeRule &rule,
                                        SmallVectorImpl<Extent> &shape) {
  shape = rule.getExtents(getInput());
  if (shape.empty() || !rule.unify(shape.back(), getWeights().getDepth(),
                                   "its factors differ in depth"))
    return emitOpError("(C1) cannot multiply ")
           << formatShape(getShape(getInput())) << " by rows of "
           << getWeights().getDepth();
  if (getInFloat() && getWeights().getGains())
    return emitOpError("(C2) cannot multiply weights with gains in float");
  shape.back() = getWeights().getRows();
  return success();
}

std::optional<int64_t> BlockMatMulOp::mapAxis(unsigned operand, int64_t axis) {
  return keepAxisIf(operand == 0 && axis + 1 < getRank(getInput()), axis);
}

Type BlockMatMulOp::getAccumulatorType() {
  return Float32Type::get(getContext());
}

// Both ops are quantized already, so annotation must leave them alone.

StringRef BlockMatMulOp::getQuantKind() { return "block_matmul"; }
Role BlockMatMulOp::getQuantRole() { return Role::Float; }
int64_t BlockMatMulOp::getReductionDepth() { return getWeights().getDepth(); }

StringRef BlockGatherOp::getQuantKind() { return "block_gather"; }
Role BlockGatherOp::getQuantRole() { return Role::Float; }

LogicalResult BlockGatherOp::inferSizes(SizeRule &rule,
                                        SmallVectorImpl<Extent> &shape) {
  shape = rule.getExtents(getIndices());
  shape.push_back(getWeights().getDepth());
  return success();
}

std::optional<int64_t> BlockGatherOp::mapAxis(unsigned, int64_t axis) {
  return axis;
}

} // namespace qopt
