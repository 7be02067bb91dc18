#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Shapes.h"

using namespace mlir;

namespace qopt {

using enum Function;

LogicalResult CumulativeOp::inferSizes(SizeRule &rule,
                                       SmallVectorImpl<Extent> &shape) {
  shape = rule.getExtents(getInput());
  if (getAxis() >= shape.size() ||
      !llvm::is_contained({Add, Mul}, getFunction()))
    return emitOpError("(C1) needs an axis of its input, and add or mul");
  return success();
}

std::optional<int64_t> CumulativeOp::mapAxis(unsigned, int64_t axis) {
  return keepAxisIf(std::cmp_not_equal(axis, getAxis()), axis);
}

LogicalResult ScatterOp::inferSizes(SizeRule &rule,
                                    SmallVectorImpl<Extent> &shape) {
  shape = rule.getExtents(getInput());
  Extents indices = rule.getExtents(getIndices());
  Extents updates = rule.getExtents(getUpdates());
  constexpr StringLiteral problem =
      "its updates do not fit its input and its indices";
  if (shape.size() != 2 || indices.size() != 1 || updates.size() != 2 ||
      !rule.unify(shape[1], updates[1], problem) ||
      !rule.unify(indices[0], updates[0], problem))
    return emitOpError("(C1) cannot put ")
           << formatShape(getShape(getUpdates())) << " into "
           << formatShape(getShape(getInput())) << " at indices of "
           << formatShape(getShape(getIndices()));
  if (!llvm::is_contained({Add, Mul, Min, Max}, getFunction().value_or(Add)))
    return emitOpError("(C2) combines only by add, mul, min or max");
  return success();
}

std::optional<int64_t> ScatterOp::mapAxis(unsigned, int64_t axis) {
  return keepAxisIf(axis == 1, axis);
}

LogicalResult TopKOp::inferSizes(SizeRule &rule,
                                 SmallVectorImpl<Extent> &shape) {
  shape = rule.getExtents(getInput());
  if (shape.empty() || getStaticSizes().size() != 1 ||
      llvm::count(getStaticSizes(), anySize) != std::ssize(getSizes()))
    return emitOpError("(C1) needs an input with an axis, and one count");
  Extent count = rule.getList(*this).front();
  if (!rule.require(
          Extent(-1).isLess(count) * count.isAtMost(shape.back()),
          "it would take more elements than there are, or fewer than none"))
    return emitOpError("(C1) needs a count from 0 to the last size of ")
           << formatShape(getShape(getInput()));
  shape.back() = count;
  return success();
}

std::optional<int64_t> TopKOp::mapAxis(unsigned, int64_t axis) {
  return keepAxisIf(axis + 1 < getType().getRank(), axis);
}

LogicalResult SuppressOp::inferSizes(SizeRule &rule,
                                     SmallVectorImpl<Extent> &shape) {
  shape = rule.getExtents(getEligible());
  Extents boxes = rule.getExtents(getBoxes());
  constexpr StringLiteral problem = "its boxes and its scores differ in number";
  if (shape.size() != 2 || boxes.size() != 3 ||
      !rule.unify(boxes[1], 4, "a box has four coordinates") ||
      !rule.unify(shape[0], boxes[0], problem) ||
      !rule.unify(shape[1], boxes[2], problem))
    return emitOpError("(C1) cannot choose among boxes of ")
           << formatShape(getShape(getBoxes())) << " by "
           << formatShape(getShape(getEligible()));
  return success();
}

std::optional<int64_t> SuppressOp::mapAxis(unsigned, int64_t axis) {
  return keepAxisIf(axis == 0, axis);
}

OpFoldResult ReadSizeOp::fold(FoldAdaptor) {
  if (!isConstant(getInput()))
    return {};
  Tensor contents = readConstant(getInput());
  return Builder(getContext())
      .getIndexAttr(runtime::clampReadSize(contents.getValues<int64_t>()[0]));
}

} // namespace qopt
