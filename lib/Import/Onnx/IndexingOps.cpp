// Operators that cut, join and pad.

#include "Import/Onnx/Operators.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace qopt::onnx_import {

//===----------------------------------------------------------------------===//
// Cutting and joining
//===----------------------------------------------------------------------===//

static Value importConcat(Node &node) {
  std::optional<int64_t> axis = node.getAxis(1, getRank(node.input(0)));
  if (!axis)
    return {};
  return node.concat(node.getInputs(), *axis);
}

/// Counts a negative bound from the end, and brings it to `[least, most]`.
static Size resolveBound(SizeBuilder &math, Size bound, Size size, Size least,
                         Size most) {
  // "To the end" is written as a number that no size reaches.
  int64_t known = getConstantIntValue(bound).value_or(0);
  if (!llvm::isInt<40>(known))
    return known > 0 ? most : least;
  bound = math.select(math.less(bound, math.number(0)), math.add(bound, size),
                      bound);
  return math.min(math.max(bound, least), most);
}

static Value sliceAxis(Node &node, Value x, int64_t axis, Size start, Size end,
                       int64_t step) {
  if (!x || step == 0 || !llvm::isInt<32>(step))
    return node.fail("a step must fit 32 bits, and not be 0");
  SizeBuilder &math = node.math;
  Size size = node.getSize(x, axis);
  Size zero = math.number(0);
  Size most = step > 0 ? size : math.sub(size, math.number(1));
  start = resolveBound(math, start, size, zero, most);
  end = resolveBound(math, end, size, step > 0 ? zero : math.number(-1), most);
  return node.take(x, axis, start, math.countRange(start, end, step), step);
}

static Value importSlice(Node &node) {
  Value x = node.input(0);
  std::optional<Sizes> starts = node.getSizeList(1, "starts");
  std::optional<Sizes> ends = node.getSizeList(2, "ends");
  std::optional<Shape> axes = node.getAxes(3, "axes");
  std::optional<Shape> steps = node.getIntList(4, "steps");
  if (!starts || !ends || !axes || !steps)
    return {};
  if (axes->empty())
    axes =
        llvm::to_vector(llvm::seq(std::min(std::ssize(*starts), getRank(x))));
  if (steps->empty())
    steps->assign(starts->size(), 1);
  if (!llvm::all_equal(
          {starts->size(), ends->size(), axes->size(), steps->size()}))
    return node.fail("'starts', 'ends', 'axes' and 'steps' differ in length");

  for (auto [axis, start, end, step] : llvm::zip(*axes, *starts, *ends, *steps))
    x = sliceAxis(node, x, axis, start, end, step);
  return x;
}

static Value importSplit(Node &node) {
  Value x = node.input(0);
  std::optional<int64_t> axis = node.getAxis(0, getRank(x));
  std::optional<Sizes> parts = node.getSizeList(1, "split");
  auto count = static_cast<int64_t>(node.getOutputCount());
  if (!axis || !parts)
    return {};
  SizeBuilder &math = node.math;
  Size size = node.getSize(x, *axis);
  if (parts->empty()) {
    // Rounding up leaves the last part smaller.
    Size each = math.countRange(math.number(0), size, count);
    parts->assign(count - 1, each);
    parts->push_back(math.sub(size, math.mul(each, math.number(count - 1))));
  }
  if (std::ssize(*parts) != count || node.getInt("num_outputs", count) != count)
    return node.fail("there must be one part for each of the {0} outputs",
                     count);
  Size first = math.number(0);
  for (auto [number, part] : llvm::enumerate(*parts)) {
    node.setOutput(number, node.take(x, *axis, first, part));
    first = math.add(first, part);
  }
  if (isZeroInteger(math.equal(first, size)))
    return node.fail("the parts do not add up to the size of the axis");
  return node.getOutputs()[0];
}

//===----------------------------------------------------------------------===//
// Padding
//===----------------------------------------------------------------------===//

/// Pads one axis with its own elements.
static Value padByIndex(Node &node, Value x, int64_t axis, Size before,
                        Size after, StringRef mode) {
  if (!x || (isZeroInteger(before) && isZeroInteger(after)))
    return x;
  Size size = node.getSize(x, axis);
  Value indices = node.iota(node.math.sub(node.math.number(0), before),
                            node.math.add(size, node.math.add(before, after)));
  Value count = node.sizeScalar(size);
  Value last = node.sub(count, 1);
  if (mode == "edge") {
    indices = node.apply(Function::Clamp, {indices, 0, last});
  } else if (mode == "wrap") {
    indices = node.modulo(indices, count);
  } else {
    Value period = node.max(node.mul(last, 2), 1);
    Value phase = node.modulo(indices, period);
    indices = node.min(phase, node.sub(period, phase));
  }
  return node.gather(x, indices, axis);
}

/// For amounts or a value that are not constants.
static Value padByJoining(Node &node, Value x, int64_t axis, Size before,
                          Size after) {
  if (!x)
    return {};
  Value value = node.input(2)
                    ? node.view(node.input(2), {})
                    : node.scalar(node.getFloat("value", 0), getElementType(x));
  Sizes sizes = node.getSizes(x);
  SmallVector<Value> parts = {x};
  sizes[axis] = before;
  if (!isZeroInteger(before))
    parts.insert(parts.begin(), node.broadcast(value, sizes));
  sizes[axis] = after;
  if (!isZeroInteger(after))
    parts.push_back(node.broadcast(value, sizes));
  return parts.size() == 1 ? x : node.concat(parts, axis);
}

/// Nothing unless it is a constant that a double holds.
static std::optional<double> getPadValue(Node &node) {
  if (!node.input(2))
    return node.getFloat("value", 0);
  std::optional<Tensor> value = node.shapes.evaluate(node.input(2));
  if (!value || value->size() != 1)
    return std::nullopt;
  if (value->getType() == ElementType::F32)
    return value->getValues<float>()[0];
  int64_t integer = getIntegers(*value)[0];
  return llvm::isInt<54>(integer) ? std::optional<double>(integer)
                                  : std::nullopt;
}

/// The amounts before each axis of the input, then those after.
static std::optional<Sizes> getPadding(Node &node) {
  int64_t rank = getRank(node.input(0));
  std::optional<Sizes> pads = node.getSizeList(1, "pads");
  std::optional<Shape> axes = node.input(3) ? node.getAxes(3, "axes")
                                            : llvm::to_vector(llvm::seq(rank));
  if (!pads || !axes)
    return std::nullopt;
  if (pads->size() != 2 * axes->size() || !llvm::all_of(*pads, [](Size pad) {
        return llvm::isInt<32>(getConstantIntValue(pad).value_or(0));
      })) {
    node.fail("'pads' needs two 32-bit amounts for each of {0} axes",
              axes->size());
    return std::nullopt;
  }
  Sizes padding(2 * rank, node.math.number(0));
  for (auto [number, axis] : llvm::enumerate(*axes)) {
    padding[axis] = (*pads)[number];
    padding[rank + axis] = (*pads)[axes->size() + number];
  }
  return padding;
}

/// Takes off what the negative amounts of `padding` ask for.
static Value crop(Node &node, Value x, ArrayRef<Size> padding) {
  SizeBuilder &math = node.math;
  auto getExcess = [&](Size amount) {
    return math.isNonNegative(amount)
               ? math.number(0)
               : math.max(math.sub(math.number(0), amount), math.number(0));
  };
  int64_t rank = std::ssize(padding) / 2;
  for (int64_t axis = 0; x && axis < rank; ++axis) {
    Size first = getExcess(padding[axis]);
    Size removed = math.add(first, getExcess(padding[rank + axis]));
    x = node.take(x, axis, first, math.sub(node.getSize(x, axis), removed));
  }
  return x;
}

static Value pad(Node &node, ArrayRef<Size> padding, StringRef mode) {
  Value x = node.input(0);
  int64_t rank = getRank(x);
  Sizes added = llvm::map_to_vector(padding, [&](Size amount) {
    return node.math.max(amount, node.math.number(0));
  });
  if (mode != "constant") {
    x = crop(node, x, padding);
    for (int64_t axis : llvm::seq(rank))
      x = padByIndex(node, x, axis, added[axis], added[rank + axis], mode);
    return x;
  }
  std::optional<double> value = getPadValue(node);
  if (std::optional<Shape> amounts = getConstantIntValues(added);
      amounts && value)
    x = llvm::count(*amounts, 0) != 2 * rank ? node.pad(x, *amounts, *value)
                                             : x;
  else
    for (int64_t axis : llvm::seq(rank))
      x = padByJoining(node, x, axis, added[axis], added[rank + axis]);
  return crop(node, x, padding);
}

static Value importPad(Node &node) {
  StringRef mode =
      node.getChoice("mode", {"constant", "reflect", "edge", "wrap"});
  node.ignore("value");
  std::optional<Sizes> padding = getPadding(node);
  return padding ? pad(node, *padding, mode) : Value();
}

static Value importCenterCropPad(Node &node) {
  Value x = node.input(0);
  SizeBuilder &math = node.math;
  int64_t rank = getRank(x);
  std::optional<Sizes> sizes = node.getSizeList(1, "shape");
  std::optional<Shape> axes = node.resolveAxes(
      node.getInts("axes", llvm::to_vector(llvm::seq(rank))), rank);
  if (!sizes || !axes || sizes->size() != axes->size())
    return node.fail("'shape' needs a size for each axis");
  Sizes padding(2 * rank, math.number(0));
  for (auto [axis, size] : llvm::zip(*axes, *sizes)) {
    Size growth = math.sub(size, node.getSize(x, axis));
    padding[axis] = math.div(growth, math.number(2));
    padding[rank + axis] = math.sub(growth, padding[axis]);
  }
  return pad(node, padding, "constant");
}

static Value importTrilu(Node &node) {
  if (!node.requireRank(0, 2))
    return {};
  Value x = node.input(0);
  Value diagonal = node.indicesAlong(x, getRank(x) - 2);
  if (node.input(1))
    diagonal = node.add(diagonal, node.view(node.input(1), {}));
  Value column = node.indicesAlong(x, getRank(x) - 1);
  if (!node.getFlag("upper", true))
    std::swap(diagonal, column);
  return node.select(node.elementwise(Function::LessEqual, {diagonal, column}),
                     x, 0);
}

ArrayRef<Operator> getIndexingOperators() {
  static constexpr Operator operators[] = {
      {"CenterCropPad", 18, {2}, importCenterCropPad},
      {"Concat", 1, {1, Arity::any}, importConcat},
      {"Pad", 2, {1, 4}, importPad, "`axes` is a constant."},
      {"Slice", 1, {1, 5}, importSlice, "`axes` and `steps` are constants."},
      {"Split", 2, {1, 2}, importSplit},
      {"Trilu", 14, {1, 2}, importTrilu}};
  return operators;
}

} // namespace qopt::onnx_import
