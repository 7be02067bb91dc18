#include "IR/Dialect/Shapes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace qopt {

template <typename Op>
static LogicalResult checkList(Op op) {
  if (llvm::count(op.getStaticSizes(), anySize) != std::ssize(op.getSizes()))
    return op.emitOpError("needs one operand for each symbolic size");
  return success();
}

static bool requireNotNegative(SizeRule &rule, ArrayRef<Extent> sizes) {
  return llvm::all_of(sizes, [&](const Extent &size) {
    return rule.require(Extent(-1).isLess(size), "a size would be negative");
  });
}

static std::string formatList(ArrayRef<Extent> list) {
  return formatShape(llvm::map_to_vector(list, [](const Extent &size) {
    return size.getConstant().value_or(anySize);
  }));
}

/// Moving elements would part them from the scales of their channels.
static LogicalResult checkOneScale(Operation *op) {
  if (isa<quant::UniformQuantizedPerAxisType>(
          getElementType(op->getOperand(0))))
    return op->emitOpError("cannot move codes with a scale for each channel");
  return success();
}

static LogicalResult checkAxis(Operation *op, uint64_t axis) {
  ArrayRef<int64_t> shape = getShape(op->getOperand(0));
  if (axis >= shape.size())
    return op->emitOpError("(C1) has no axis ")
           << static_cast<int64_t>(axis) << " in " << formatShape(shape);
  return checkOneScale(op);
}

static OpFoldResult foldIfSameStaticType(Value input, RankedTensorType type) {
  if (input.getType() == type && type.hasStaticShape())
    return input;
  return {};
}

LogicalResult ReshapeOp::inferSizes(SizeRule &rule,
                                    SmallVectorImpl<Extent> &shape) {
  if (failed(checkList(*this)) || failed(checkOneScale(*this)))
    return failure();
  Extents list = rule.getList(*this);
  shape.assign(list);
  size_t remainder = llvm::find(list, -1) - list.begin();
  if (remainder < shape.size())
    shape[remainder] = 1;
  if (!requireNotNegative(rule, shape))
    return emitOpError("(C1) may have one size of -1, and no other below 0");

  Extent count = multiply(rule.getExtents(getInput()));
  if (remainder < shape.size()) {
    // While the op is being built, its type has no rank yet.
    auto type = dyn_cast<RankedTensorType>((*this)->getResult(0).getType());
    bool isStated = type && type.getRank() == std::ssize(shape) &&
                    !type.isDynamicDim(remainder);
    Extent given = multiply(shape);
    if (!isStated &&
        !rule.require(Extent(0).isLess(given),
                      "its size of -1 could be anything, since another is 0") &&
        count.isStatic())
      return emitOpError("(C3) cannot tell what -1 stands for in ")
             << formatList(list);
    bool isKnown = count.isStatic() && given.isStatic() && given != 0;
    shape[remainder] =
        isStated && !isKnown ? type.getDimSize(remainder) : count / given;
  }
  if (!rule.require(multiply(shape).equals(count),
                    "the number of elements would change"))
    return emitOpError("(C2) cannot reshape ")
           << formatShape(getShape(getInput())) << " to " << formatList(list);
  return success();
}

OpFoldResult ReshapeOp::fold(FoldAdaptor) {
  if (getInput().getType() == getType() && getType().getNumDynamicDims() <= 1)
    return getInput();
  auto inner = getInput().getDefiningOp<ReshapeOp>();
  if (!inner)
    return {};
  getInputMutable().assign(inner.getInput());
  return getResult();
}

LogicalResult BroadcastOp::inferSizes(SizeRule &rule,
                                      SmallVectorImpl<Extent> &shape) {
  if (failed(checkList(*this)) || failed(checkOneScale(*this)))
    return failure();
  shape = rule.getList(*this);
  if (!requireNotNegative(rule, shape) ||
      !rule.requireBroadcast(rule.getExtents(getInput()), shape))
    return emitOpError("(C1) cannot broadcast ")
           << formatShape(getShape(getInput())) << " to " << formatList(shape);
  return success();
}

OpFoldResult BroadcastOp::fold(FoldAdaptor) {
  return foldIfSameStaticType(getInput(), getType());
}

LogicalResult TransposeOp::inferSizes(SizeRule &rule,
                                      SmallVectorImpl<Extent> &shape) {
  Extents input = rule.getExtents(getInput());
  if (getPermutation().size() != input.size() ||
      !std::is_permutation(getPermutation().begin(), getPermutation().end(),
                           llvm::seq(std::ssize(input)).begin()))
    return emitOpError("(C1) needs a permutation of ")
           << input.size() << " axes";
  shape = applyPermutation(ArrayRef(input), getPermutation());
  return checkOneScale(*this);
}

std::optional<int64_t> TransposeOp::mapAxis(unsigned, int64_t axis) {
  return llvm::find(getPermutation(), axis) - getPermutation().begin();
}

OpFoldResult TransposeOp::fold(FoldAdaptor) {
  if (isIdentityPermutation(getPermutation()) &&
      getInput().getType() == getType())
    return getInput();
  auto inner = getInput().getDefiningOp<TransposeOp>();
  if (!inner)
    return {};
  setPermutation(applyPermutation(inner.getPermutation(), getPermutation()));
  getInputMutable().assign(inner.getInput());
  return getResult();
}

LogicalResult PadOp::inferSizes(SizeRule &rule,
                                SmallVectorImpl<Extent> &shape) {
  shape = rule.getExtents(getInput());
  ArrayRef<int64_t> padding = getPadding();
  if (padding.size() != 2 * shape.size() ||
      !llvm::all_of(padding, llvm::isUInt<32>))
    return emitOpError("(C1) needs ")
           << 2 * shape.size() << " amounts, none negative";
  for (auto [axis, size] : llvm::enumerate(shape))
    size = size + (padding[axis] + padding[shape.size() + axis]);
  return checkOneScale(*this);
}

std::optional<int64_t> PadOp::mapAxis(unsigned, int64_t axis) {
  return keepAxisIf(
      getPadding()[axis] + getPadding()[getType().getRank() + axis] == 0, axis);
}

OpFoldResult PadOp::fold(FoldAdaptor) {
  return foldIfSameStaticType(getInput(), getType());
}

LogicalResult SliceOp::inferSizes(SizeRule &rule,
                                  SmallVectorImpl<Extent> &shape) {
  if (failed(checkList(*this)) || failed(checkAxis(*this, getAxis())))
    return failure();
  Extents list = rule.getList(*this);
  if (list.size() != 2 || !requireNotNegative(rule, list.back()) ||
      !llvm::isInt<32>(getStep()))
    return emitOpError("(C1) needs a first index, a count and a 32-bit step");
  shape = rule.getExtents(getInput());
  const Extent &first = list[0], &count = list[1];
  Extent size = std::exchange(shape[getAxis()], count);
  auto isInside = [&](const Extent &index) {
    return Extent(-1).isLess(index) * index.isLess(size);
  };
  Extent last = first + (count - 1) * getStep();
  if (!rule.require(count.equals(0) +
                        isInside(first) * isInside(last) * count.isAtMost(size),
                    "it would take indices outside its input") &&
      size.isStatic())
    return emitOpError("(C2) cannot take ")
           << formatList(count) << " indices from " << formatList(first)
           << " along an axis of " << formatList(size);
  return success();
}

std::optional<int64_t> SliceOp::mapAxis(unsigned, int64_t axis) {
  return keepAxisIf(std::cmp_not_equal(axis, getAxis()), axis);
}

LogicalResult GatherOp::inferSizes(SizeRule &rule,
                                   SmallVectorImpl<Extent> &shape) {
  if (failed(checkAxis(*this, getAxis())))
    return failure();
  shape = rule.getExtents(getInput());
  Extents indices = rule.getExtents(getIndices());
  shape.insert(shape.erase(shape.begin() + getAxis()), indices.begin(),
               indices.end());
  return success();
}

std::optional<int64_t> GatherOp::mapAxis(unsigned operand, int64_t axis) {
  if (operand == 1)
    return getAxis() + axis;
  if (std::cmp_greater(axis, getAxis()))
    return alignAxis(*this, operand, axis);
  return keepAxisIf(std::cmp_less(axis, getAxis()), axis);
}

LogicalResult ConcatOp::inferSizes(SizeRule &rule,
                                   SmallVectorImpl<Extent> &shape) {
  if (getInputs().empty())
    return emitOpError("(C1) needs an input");
  if (failed(checkAxis(*this, getAxis())))
    return failure();
  shape = rule.getExtents(getInputs().front());
  for (Value input : getInputs().drop_front()) {
    Extents other = rule.getExtents(input);
    bool agrees = other.size() == shape.size();
    for (size_t axis = 0; agrees && axis < shape.size(); ++axis) {
      if (axis == getAxis())
        shape[axis] = shape[axis] + other[axis];
      else
        agrees = rule.unify(shape[axis], other[axis],
                            "its inputs differ on another axis");
    }
    if (!agrees)
      return emitOpError("(C1) cannot join ")
             << formatShape(getShape(getInputs().front())) << " and "
             << formatShape(getShape(input)) << " along axis " << getAxis();
  }
  return success();
}

std::optional<int64_t> ConcatOp::mapAxis(unsigned, int64_t axis) {
  return keepAxisIf(std::cmp_not_equal(axis, getAxis()), axis);
}

OpFoldResult ConcatOp::fold(FoldAdaptor) {
  if (getInputs().size() == 1 && getInputs()[0].getType() == getType())
    return getInputs()[0];
  return {};
}

LogicalResult IotaOp::inferSizes(SizeRule &rule,
                                 SmallVectorImpl<Extent> &shape) {
  if (failed(checkList(*this)))
    return failure();
  Extents list = rule.getList(*this);
  if (list.size() != 2 || !requireNotNegative(rule, list.back()))
    return emitOpError("(C1) needs a first integer and a count of 0 or more");
  shape.push_back(list.back());
  return success();
}

} // namespace qopt
