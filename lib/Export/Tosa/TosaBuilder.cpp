#include "Export/Tosa/TosaBuilder.h"

#include "mlir/Dialect/Tosa/Utils/ConversionUtils.h"

using namespace mlir;

namespace qopt::tosa_export {

Value TosaBuilder::constant(unsigned bits, Sizes shape,
                            ArrayRef<int64_t> values) {
  auto type = RankedTensorType::get(shape, getIntegerType(bits));
  auto elements = llvm::map_to_vector<0>(values, [&](int64_t value) {
    return APInt(bits, value, /*isSigned=*/bits > 1, /*implicitTrunc=*/true);
  });
  return tosa::ConstOp::create(*this, type,
                               DenseElementsAttr::get(type, elements));
}

Value TosaBuilder::floatNumber(float value) {
  auto type = RankedTensorType::get(1, getF32Type());
  return tosa::ConstOp::create(*this, type,
                               DenseElementsAttr::get(type, value));
}

Value TosaBuilder::listSizes(Sizes sizes) {
  return tosa::getTosaConstShape(*this, sizes);
}

Shape TosaBuilder::alignRanks(MutableArrayRef<Value> operands) {
  int64_t rank = 0;
  for (Value operand : operands)
    rank = std::max(rank, getRank(operand));
  Shape shape(rank, 1);
  for (Value &operand : operands) {
    operand = reshape(operand, extendRank(getShape(operand), rank));
    for (auto [size, own] : llvm::zip_equal(shape, getShape(operand)))
      size = std::max(size, own);
  }
  return shape;
}

Value TosaBuilder::cast(Value x, unsigned bits) {
  Type type = getIntegerType(bits);
  return getElementType(x) == type ? x : map<tosa::CastOp>(x, type);
}

Value TosaBuilder::multiply(Value x, Value y, int64_t shift) {
  SmallVector<Value> operands = {x, y};
  Shape shape = alignRanks(operands);
  operands.push_back(number(shift, 8));
  return emit<tosa::MulOp>(
      shape, isFloatTensor(x) ? Type(getF32Type()) : getI32Type(), operands);
}

Value TosaBuilder::shiftRight(Value x, Value count) {
  return map<tosa::ArithmeticRightShiftOp>(
      {x, count}, {}, NamedAttribute("round", getBoolAttr(true)));
}

Value TosaBuilder::clamp(Value x, int64_t low, int64_t high) {
  unsigned bits = getBits(x);
  low = std::clamp(low, llvm::minIntN(bits), llvm::maxIntN(bits));
  high = std::clamp(high, low, llvm::maxIntN(bits));
  bool raises = low > llvm::minIntN(bits), lowers = high < llvm::maxIntN(bits);
  if (bits < 32 && (raises || lowers))
    return map<tosa::ClampOp>(
        x, {},
        {{"min_val", getIntegerAttr(getElementType(x), low)},
         {"max_val", getIntegerAttr(getElementType(x), high)}});
  if (raises)
    x = map<tosa::MaximumOp>({x, number(low)});
  return lowers ? map<tosa::MinimumOp>({x, number(high)}) : x;
}

Value TosaBuilder::rescale(Value x, ArrayRef<double> ratios, int64_t zeroPoint,
                           unsigned bits, int64_t newZeroPoint) {
  constexpr int minShift = 2, maxShift = 62;
  bool isScale32 = getBits(x) <= 32;
  int precision = isScale32 ? 31 : 15;
  SmallVector<int64_t> multipliers, shifts;
  for (double ratio : ratios) {
    int exponent = 0;
    std::frexp(ratio, &exponent);
    int shift = std::clamp(precision - exponent, minShift, maxShift);
    shifts.push_back(shift);
    multipliers.push_back(static_cast<int64_t>(std::min<double>(
        std::round(std::ldexp(ratio, shift)), llvm::maxUIntN(precision))));
  }
  int64_t count = std::ssize(ratios);
  return emit<tosa::RescaleOp>(
      getShape(x), getIntegerType(bits),
      {x, constant(precision + 1, count, multipliers),
       constant(8, count, shifts), number(zeroPoint, getBits(x)),
       number(newZeroPoint, bits)},
      {{"scale32", getBoolAttr(isScale32)},
       {"rounding_mode",
        getAttr<tosa::RoundingModeAttr>(tosa::RoundingMode::SINGLE_ROUND)},
       {"per_channel", getBoolAttr(count > 1)},
       {"input_unsigned", getBoolAttr(false)},
       {"output_unsigned", getBoolAttr(false)}});
}

Value TosaBuilder::reshape(Value x, Sizes shape) {
  if (auto earlier = x.getDefiningOp<tosa::ReshapeOp>())
    x = earlier.getInput1();
  if (getShape(x) == shape)
    return x;
  if (auto known = x.getDefiningOp<tosa::ConstOp>()) {
    RankedTensorType type = getTensorType(x).clone(shape);
    return tosa::ConstOp::create(
        *this, type,
        mlir::cast<DenseElementsAttr>(known.getValues()).reshape(type));
  }
  return emit<tosa::ReshapeOp>(shape, getElementType(x), {x, listSizes(shape)});
}

Value TosaBuilder::transpose(Value x, Sizes permutation) {
  if (llvm::is_sorted(permutation))
    return x;
  auto shape = llvm::map_to_vector(
      permutation, [&](int64_t axis) { return getShape(x)[axis]; });
  return emit<tosa::TransposeOp>(
      shape, getElementType(x), x,
      NamedAttribute("perms", getDenseI32ArrayAttr(
                                  llvm::to_vector_of<int32_t>(permutation))));
}

Value TosaBuilder::broadcast(Value x, Sizes shape) {
  x = reshape(x, extendRank(getShape(x), shape.size()));
  if (getShape(x) == shape)
    return x;
  Shape multiples;
  for (auto [size, own] : llvm::zip_equal(shape, getShape(x)))
    multiples.push_back(size / own);
  return emit<tosa::TileOp>(shape, getElementType(x),
                            {x, listSizes(multiples)});
}

Value TosaBuilder::slice(Value x, int64_t axis, int64_t first, int64_t count) {
  Shape start(getRank(x), 0), shape(getShape(x));
  start[axis] = first;
  if (std::exchange(shape[axis], count) == count)
    return x;
  return emit<tosa::SliceOp>(shape, getElementType(x),
                             {x, listSizes(start), listSizes(shape)});
}

/// One axis at a time, since MLIR 22's validation refuses more than six
/// amounts.
Value TosaBuilder::pad(Value x, Sizes amounts, int64_t value) {
  Shape shape(getShape(x));
  for (size_t axis : llvm::seq(shape.size())) {
    int64_t before = amounts[axis], after = amounts[shape.size() + axis];
    if (before == 0 && after == 0)
      continue;
    Shape view = {countElements(Sizes(shape).take_front(axis)), shape[axis],
                  countElements(Sizes(shape).drop_front(axis + 1))};
    x = reshape(x, view);
    view[1] = shape[axis] += before + after;
    x = emit<tosa::PadOp>(
        view, getElementType(x),
        {x, listSizes({0, 0, before, after, 0, 0}), number(value, getBits(x))});
  }
  return reshape(x, shape);
}

Value TosaBuilder::concat(ArrayRef<Value> parts, int64_t axis) {
  // What TOSA's level 8K allows in one op.
  constexpr size_t maxParts = 64;
  if (parts.size() == 1)
    return parts[0];
  if (parts.size() > maxParts)
    return concat({concat(parts.take_front(parts.size() / 2), axis),
                   concat(parts.drop_front(parts.size() / 2), axis)},
                  axis);
  Shape shape(getShape(parts[0]));
  for (Value part : parts.drop_front())
    shape[axis] += getShape(part)[axis];
  return emit<tosa::ConcatOp>(shape, getElementType(parts[0]), parts,
                              NamedAttribute("axis", getI32IntegerAttr(axis)));
}

Value TosaBuilder::gather(Value x, Value indices, int64_t axis) {
  Sizes shape = getShape(x);
  int64_t outer = countElements(shape.take_front(axis));
  int64_t inner = countElements(shape.drop_front(axis + 1));
  int64_t count = countElements(getShape(indices));
  Value rows = emit<tosa::GatherOp>(
      {outer, count, inner}, getElementType(x),
      {reshape(x, {outer, shape[axis], inner}),
       broadcast(reshape(indices, {1, count}), {outer, count})});
  return reshape(rows, llvm::to_vector(llvm::concat<const int64_t>(
                           shape.take_front(axis), getShape(indices),
                           shape.drop_front(axis + 1))));
}

} // namespace qopt::tosa_export
