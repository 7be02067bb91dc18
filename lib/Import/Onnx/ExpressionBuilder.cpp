#include "Import/Onnx/ExpressionBuilder.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <cmath>

using namespace mlir;

namespace qopt::onnx_import {

Value ExpressionBuilder::apply(Function function, ArrayRef<Term> terms) {
  Type type;
  for (const Term &term : terms) {
    if (term.tensor)
      type = getElementType(term.tensor);
    else if (!term.number)
      return {};
  }
  return elementwise(function, llvm::map_to_vector(terms, [&](Term term) {
                       return term.number ? scalar(*term.number, type)
                                          : term.tensor;
                     }));
}

Value ExpressionBuilder::convert(Value x, Type elementType) {
  if (!x || getElementType(x) == elementType)
    return x;
  return elementwise(Function::Cast, x, elementType);
}

Value ExpressionBuilder::remainder(Value lhs, Term rhs) {
  return sub(lhs, mul(div(lhs, rhs), rhs));
}

Value ExpressionBuilder::giveSignOfDivisor(Value rest, Value divisor) {
  Value isNegative = less(rest, 0);
  Value isPositive = less(0, rest);
  Value hasOtherSign = select(less(divisor, 0), isPositive, isNegative);
  return select(hasOtherSign, add(rest, divisor), rest);
}

static Value createScalar(GraphBuilder &graph, Type type, const APInt &value) {
  return ConstantOp::create(
      graph.getBuilder(), graph.getLocation(),
      DenseElementsAttr::get(RankedTensorType::get({}, type), value));
}

Value ExpressionBuilder::lowest(Type elementType) {
  if (elementType.isF32())
    return scalar(-INFINITY);
  return createScalar(*this, elementType,
                      APSInt::getMinValue(elementType.getIntOrFloatBitWidth(),
                                          elementType.isUnsignedInteger()));
}

Value ExpressionBuilder::highest(Type elementType) {
  if (elementType.isF32())
    return scalar(INFINITY);
  return createScalar(*this, elementType,
                      APSInt::getMaxValue(elementType.getIntOrFloatBitWidth(),
                                          elementType.isUnsignedInteger()));
}

Value ExpressionBuilder::integers(ArrayRef<int64_t> values) {
  Tensor tensor(ElementType::I64, std::ssize(values));
  llvm::copy(values, tensor.getValues<int64_t>().begin());
  return constant(tensor);
}

Value ExpressionBuilder::floats(ArrayRef<float> values) {
  return createFloatConstant(getBuilder(), getLocation(), std::ssize(values),
                             values);
}

Value ExpressionBuilder::sizeList(ArrayRef<Size> sizes) {
  if (auto known = getConstantIntValues(sizes))
    return integers(*known);
  SmallVector<Value> parts;
  for (Size size : sizes) {
    std::optional<int64_t> known = getConstantIntValue(size);
    parts.push_back(known ? integers(*known) : iota(size, math.number(1)));
  }
  return parts.size() == 1 ? parts[0] : concat(parts, 0);
}

Value ExpressionBuilder::sizeScalar(Size size) {
  if (std::optional<int64_t> known = getConstantIntValue(size))
    return createScalar(*this, getBuilder().getI64Type(), APInt(64, *known));
  return view(sizeList(size), {});
}

std::optional<Sizes> ExpressionBuilder::readSizes(Value list) {
  if (!list)
    return std::nullopt;
  return shapes.readElements(list, [&](Value source, int64_t at) {
    return math.read(
        toIndices(getRank(source) == 0 ? source : pick(source, 0, at)));
  });
}

Size ExpressionBuilder::readCount(Value scalar) {
  std::optional<Sizes> count = readSizes(view(scalar, {}));
  return count ? math.max(count->front(), math.number(0)) : math.number(0);
}

Value ExpressionBuilder::view(Value x, ArrayRef<Size> sizes) {
  if (!x || llvm::equal(getSizes(x), sizes))
    return x;
  if (auto inner = x.getDefiningOp<ReshapeOp>()) {
    x = inner.getInput();
    if (llvm::equal(getSizes(x), sizes))
      return x;
  }
  return reshape(x, sizes);
}

Value ExpressionBuilder::expand(Value x, ArrayRef<Size> sizes) {
  return !x || llvm::equal(getSizes(x), sizes) ? x : broadcast(x, sizes);
}

Value ExpressionBuilder::unsqueeze(Value x, ArrayRef<int64_t> axes) {
  if (!x)
    return {};
  Sizes sizes = getSizes(x);
  Shape ascending(axes);
  llvm::sort(ascending);
  for (int64_t axis : ascending)
    sizes.insert(sizes.begin() + axis, math.number(1));
  return view(x, sizes);
}

Value ExpressionBuilder::squeeze(Value x, ArrayRef<int64_t> axes) {
  if (!x)
    return {};
  Sizes sizes;
  for (int64_t axis : llvm::seq(getRank(x)))
    if (!llvm::is_contained(axes, axis))
      sizes.push_back(getSize(x, axis));
  return view(x, sizes);
}

Value ExpressionBuilder::flattenFrom(Value x, int64_t first) {
  if (!x)
    return {};
  Sizes sizes = getSizes(x);
  Size merged = math.product(ArrayRef(sizes).drop_front(first));
  sizes.truncate(first);
  sizes.push_back(merged);
  return view(x, sizes);
}

Value ExpressionBuilder::alongAxis(Value vector, int64_t axis, int64_t rank) {
  if (!vector)
    return {};
  Sizes sizes(rank - axis, math.number(1));
  sizes[0] = math.product(getSizes(vector));
  return view(vector, sizes);
}

Value ExpressionBuilder::indicesAlong(Value x, int64_t axis) {
  if (!x)
    return {};
  return alongAxis(iota(math.number(0), getSize(x, axis)), axis, getRank(x));
}

Value ExpressionBuilder::take(Value x, int64_t axis, Size first, Size count,
                              int64_t step) {
  if (!x || (isZeroInteger(first) && count == getSize(x, axis)))
    return x;
  return slice(x, axis, first, count, step);
}

Value ExpressionBuilder::repeat(Value x, int64_t axis, Size count, Repeat how) {
  if (!x || isOneInteger(count))
    return x;
  Sizes sizes = getSizes(x);
  Sizes merged = sizes;
  merged[axis] = math.mul(sizes[axis], count);
  if (isOneInteger(sizes[axis]))
    return broadcast(x, merged);
  int64_t added = how == Repeat::Whole ? axis : axis + 1;
  sizes.insert(sizes.begin() + added, count);
  return view(broadcast(unsqueeze(x, added), sizes), merged);
}

} // namespace qopt::onnx_import
