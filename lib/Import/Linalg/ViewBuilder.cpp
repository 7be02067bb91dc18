#include "Import/Linalg/ViewBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace qopt::linalg_import {

Type getComputeType(Type type) {
  type = getElementTypeOrSelf(type);
  if (type.isF64())
    return Float32Type::get(type.getContext());
  if (type.isIndex())
    return IntegerType::get(type.getContext(), 64);
  if (isa<quant::QuantizedType>(type) && !isCodeType(type))
    return {};
  return getStorage(type) ? type : Type();
}

std::optional<double> getSplat(Value value) {
  if (!value)
    return std::nullopt;
  while (auto view = value.getDefiningOp<ReshapeOp>())
    value = view.getInput();
  APInt integer;
  if (!holdsCodes(value) && matchPattern(value, m_ConstantInt(&integer)))
    return integer.roundToDouble(integer.getBitWidth() > 1 &&
                                 !getElementType(value).isUnsignedInteger());
  return getFloatSplat(value);
}

Value ViewBuilder::get(Value source) const {
  if (Value counterpart = conversion.counterparts.lookup(source))
    return counterpart;
  bool isUsable = isa<RankedTensorType>(source.getType()) &&
                  getComputeType(source.getType()) == getElementType(source);
  return isUsable ? source : Value();
}

Value ViewBuilder::convertConstant(Attribute value) {
  if (isa<FloatAttr, IntegerAttr>(value))
    value = DenseElementsAttr::get(
        RankedTensorType::get({}, cast<TypedAttr>(value).getType()), value);
  auto elements = dyn_cast<ElementsAttr>(value);
  if (!isa<DenseElementsAttr, DenseResourceElementsAttr>(value) ||
      !isa<RankedTensorType>(elements.getType()))
    return {};
  Type element = getComputeType(elements.getType());
  if (element != elements.getElementType()) {
    auto dense = dyn_cast<DenseElementsAttr>(value);
    if (!element || !dense)
      return {};
    elements = element.isF32()
                   ? dense.mapValues(element,
                                     [](const APFloat &number) {
                                       return APInt::floatToBits(
                                           number.convertToDouble());
                                     })
                   : dense.mapValues(
                         element, [](const APInt &number) { return number; });
  }
  return ConstantOp::create(getBuilder(), getLocation(), elements);
}

static Shape getKnownShape(ArrayRef<OpFoldResult> sizes) {
  return llvm::map_to_vector(sizes, [](OpFoldResult size) {
    return getConstantIntValue(size).value_or(anySize);
  });
}

Value ViewBuilder::expand(Value x, ArrayRef<Size> sizes) {
  if (!x)
    return {};
  // Linalg never stretches a symbolic size, so only a static 1 may be short.
  auto fills = [](int64_t have, int64_t want) {
    return have != 1 || want == 1;
  };
  Shape shape = getKnownShape(sizes);
  if (getRank(x) > 0 && getRank(x) < std::ssize(sizes))
    x = withRank(x, sizes.size());
  if (llvm::equal(getShape(x), shape, fills))
    return x;
  x = getRepeated(x);
  Value result = broadcast(x, sizes);
  if (result)
    conversion.repeated[result] = x;
  return result;
}

Value ViewBuilder::getRepeated(Value x) const {
  return conversion.repeated.lookup_or(x, x);
}

Value ViewBuilder::view(Value x, ArrayRef<Size> sizes) {
  if (!x)
    return {};
  auto dropOnes = [](Shape shape) {
    llvm::erase(shape, 1);
    return shape;
  };
  Shape shape = getKnownShape(sizes);
  bool keepsAxes = dropOnes(shape) == dropOnes(Shape(getShape(x)));
  if (keepsAxes && getShape(x) != ArrayRef(shape))
    x = conversion.viewed.lookup_or(x, x);
  if (getShape(x) == ArrayRef(shape))
    return x;

  Value result;
  if (llvm::count(shape, anySize) <= 1 && !llvm::is_contained(shape, 0)) {
    std::ranges::replace(shape, anySize, -1);
    result = reshape(x, shape);
  } else {
    result = reshape(x, sizes);
  }
  if (result && keepsAxes)
    conversion.viewed[result] = x;
  return result;
}

Value ViewBuilder::withRank(Value x, int64_t rank) {
  if (!x)
    return {};
  Sizes sizes(rank - getRank(x), index(1));
  llvm::append_range(sizes, getSizes(x));
  return view(x, sizes);
}

Value ViewBuilder::relabel(Value x, ArrayRef<int64_t> from,
                           ArrayRef<int64_t> to) {
  if (!x)
    return {};
  Sizes sizes;
  Shape moved;
  for (int64_t label : to) {
    int64_t axis = llvm::find(from, label) - from.begin();
    bool isNew = label == unlabeled || axis == std::ssize(from);
    sizes.push_back(isNew ? index(1) : getSize(x, axis));
    if (!isNew)
      moved.push_back(axis);
  }
  if (Value small = getRepeated(x); small != x || getRank(x) == 0)
    return expand(getRank(small) == 0 ? small : relabel(small, from, to),
                  sizes);

  // The axes that go away keep their places, and the others trade theirs.
  Shape permutation = llvm::to_vector(llvm::seq(getRank(x)));
  Shape places = moved;
  llvm::sort(places);
  for (auto [place, axis] : llvm::zip(places, moved))
    permutation[place] = axis;
  return view(transpose(x, permutation), sizes);
}

Sizes ViewBuilder::mergeSizes(Value x, ArrayRef<int64_t> counts) {
  OpBuilder &builder = getBuilder();
  auto asValue = [&](Size size) {
    return getValueOrCreateConstantIndexOp(builder, getLocation(), size);
  };
  Sizes sizes;
  int64_t axis = 0;
  for (int64_t count : counts) {
    Size product = index(1);
    for (int64_t end = axis + count; axis < end; ++axis)
      product = getAsOpFoldResult(builder.createOrFold<arith::MulIOp>(
          getLocation(), asValue(getSize(x, axis)), asValue(product)));
    sizes.push_back(product);
  }
  return sizes;
}

Value ViewBuilder::merge(Value x, ArrayRef<int64_t> counts) {
  if (!x)
    return {};
  Sizes sizes = mergeSizes(x, counts);
  Value small = getRepeated(x);
  if (getRank(small) == 0)
    return expand(small, sizes);
  int64_t axis = 0;
  for (int64_t count : counts) {
    // An axis cannot be repeated in part.
    ArrayRef<int64_t> part = getShape(small).slice(axis, count);
    if (multiplySizes(part) != 1 && part != getShape(x).slice(axis, count))
      return view(x, sizes);
    axis += count;
  }
  return expand(view(small, mergeSizes(small, counts)), sizes);
}

Value ViewBuilder::split(Value x, ArrayRef<int64_t> counts,
                         ArrayRef<Size> sizes) {
  if (!x)
    return {};
  Value small = getRepeated(x);
  if (getRank(small) == 0)
    return expand(small, sizes);
  Sizes smallSizes(sizes);
  auto *next = smallSizes.begin();
  for (auto [size, count] : llvm::zip(getShape(small), counts)) {
    if (size == 1)
      std::fill_n(next, count, index(1));
    next += count;
  }
  return expand(view(small, smallSizes), sizes);
}

} // namespace qopt::linalg_import
