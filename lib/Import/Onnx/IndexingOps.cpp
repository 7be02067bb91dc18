// Operators that cut, join, pad and look up.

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
static Value padByIndex(Node &node, Value x, int64_t axis, int64_t before,
                        int64_t after, StringRef mode) {
  if (!x || (before == 0 && after == 0))
    return x;
  Size size = node.getSize(x, axis);
  Value indices =
      node.iota(node.math.number(-before),
                node.math.add(size, node.math.number(before + after)));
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

static std::optional<double> getPadValue(Node &node) {
  if (!node.input(2))
    return node.getFloat("value", 0);
  std::optional<Tensor> value = node.getConstant(2, "constant_value");
  if (!value)
    return std::nullopt;
  if (value->size() == 1 && value->getType() == ElementType::F32)
    return value->getValues<float>()[0];
  if (value->size() == 1 && llvm::isInt<54>(getIntegers(*value)[0]))
    return getIntegers(*value)[0];
  node.fail("'constant_value' must be one float, or an integer below 2^53");
  return std::nullopt;
}

/// The amounts before each axis of the input, then those after.
static std::optional<Shape> getPadding(Node &node) {
  int64_t rank = getRank(node.input(0));
  std::optional<Shape> pads = node.getIntList(1, "pads");
  std::optional<Shape> axes = node.input(3) ? node.getAxes(3, "axes")
                                            : llvm::to_vector(llvm::seq(rank));
  if (!pads || !axes)
    return std::nullopt;
  if (pads->size() != 2 * axes->size() ||
      !llvm::all_of(*pads, llvm::isInt<32>)) {
    node.fail("'pads' needs two 32-bit amounts for each of {0} axes",
              axes->size());
    return std::nullopt;
  }
  Shape padding(2 * rank, 0);
  for (auto [number, axis] : llvm::enumerate(*axes)) {
    padding[axis] = (*pads)[number];
    padding[rank + axis] = (*pads)[axes->size() + number];
  }
  return padding;
}

/// Takes off what the negative amounts of `padding` ask for.
static Value crop(Node &node, Value x, ArrayRef<int64_t> padding) {
  int64_t rank = std::ssize(padding) / 2;
  for (int64_t axis = 0; x && axis < rank; ++axis) {
    int64_t first = std::max<int64_t>(-padding[axis], 0);
    int64_t removed = first + std::max<int64_t>(-padding[rank + axis], 0);
    x = node.take(
        x, axis, node.math.number(first),
        node.math.sub(node.getSize(x, axis), node.math.number(removed)));
  }
  return x;
}

static Value importPad(Node &node) {
  Value x = node.input(0);
  int64_t rank = getRank(x);
  StringRef mode =
      node.getChoice("mode", {"constant", "reflect", "edge", "wrap"});
  std::optional<Shape> padding = getPadding(node);
  std::optional<double> value = getPadValue(node);
  if (!padding || !value)
    return {};
  Shape added = llvm::map_to_vector(
      *padding, [](int64_t amount) { return std::max<int64_t>(amount, 0); });
  if (mode == "constant") {
    bool grows = llvm::count(added, 0) != 2 * rank;
    return crop(node, grows ? node.pad(x, added, *value) : x, *padding);
  }
  x = crop(node, x, *padding);
  for (int64_t axis : llvm::seq(rank))
    x = padByIndex(node, x, axis, added[axis], added[rank + axis], mode);
  return x;
}

//===----------------------------------------------------------------------===//
// Looking up
//===----------------------------------------------------------------------===//

static Value importGather(Node &node) {
  std::optional<int64_t> axis = node.getAxis(0, getRank(node.input(0)));
  if (!axis)
    return {};
  return node.gather(node.input(0), node.input(1), *axis);
}

/// Looks up `data` at coordinates on its leading axes. They broadcast together.
static Value gatherAt(Node &node, Value data, ArrayRef<Value> coordinates) {
  Sizes sizes = node.getSizes(data);
  Value offsets = coordinates[0];
  for (size_t axis = 1; axis < coordinates.size(); ++axis)
    offsets = node.add(node.mul(offsets, node.sizeScalar(sizes[axis])),
                       coordinates[axis]);
  Sizes merged = {
      node.math.product(ArrayRef(sizes).take_front(coordinates.size()))};
  merged.append(sizes.begin() + coordinates.size(), sizes.end());
  return node.gather(node.view(data, merged), offsets, 0);
}

/// Counts negative indices from the end, and makes one that is out of range an
/// error. As part of an offset, it would land in another row unnoticed.
static Value resolveIndices(Node &node, Value indices, Size size) {
  return node.gather(node.iota(node.math.number(0), size), indices, 0);
}

static Value importGatherElements(Node &node) {
  Value data = node.input(0);
  Value indices = node.input(1);
  std::optional<int64_t> axis = node.getAxis(0, getRank(data));
  if (!axis || getRank(indices) != getRank(data))
    return node.fail("the data and the indices must have one rank");
  SmallVector<Value> coordinates;
  for (int64_t at : llvm::seq(getRank(data)))
    coordinates.push_back(
        at == *axis ? resolveIndices(node, indices, node.getSize(data, at))
                    : node.indicesAlong(indices, at));
  return gatherAt(node, data, coordinates);
}

static Value importGatherND(Node &node) {
  Value data = node.input(0);
  Value indices = node.input(1);
  int64_t batchAxes = node.getInt("batch_dims", 0);
  int64_t last = getRank(indices) - 1;
  if (batchAxes < 0 || batchAxes > last || getShape(indices)[last] < 1 ||
      getShape(indices)[last] > getRank(data) - batchAxes)
    return node.fail("cannot index {0} by {1} with {2} batch axes",
                     formatShape(getShape(data)),
                     formatShape(getShape(indices)), batchAxes);
  SmallVector<Value> coordinates;
  for (int64_t axis : llvm::seq(batchAxes))
    coordinates.push_back(
        node.alongAxis(node.indicesAlong(indices, axis), axis, last));
  for (int64_t at : llvm::seq(getShape(indices)[last])) {
    Value column = node.squeeze(
        node.take(indices, last, node.math.number(at), node.math.number(1)),
        last);
    coordinates.push_back(
        resolveIndices(node, column, node.getSize(data, batchAxes + at)));
  }
  return gatherAt(node, data, coordinates);
}

/// With constant indices, each row of the result is known to be a row of the
/// data or of the updates. Models build masks in this way.
static Value importScatterND(Node &node) {
  node.getChoice("reduction", {"none"});
  Value data = node.input(0);
  std::optional<Tensor> indices = node.getConstant(1, "indices");
  if (!indices || !node.requireRank(1, 1))
    return {};
  int64_t depth = indices->getShape().back();
  ArrayRef<int64_t> indexed = getShape(data).take_front(depth);
  int64_t rows = multiplySizes(indexed);
  if (isFloatTensor(node.input(1)) || depth < 1 || depth > getRank(data) ||
      rows < 0 || rows > 1 << 24)
    return node.fail(
        "'indices' must be integers, into static axes with at most "
        "2^24 positions");

  Shape sources = llvm::to_vector(llvm::seq(rows));
  Shape coordinates = getIntegers(*indices);
  int64_t updates = indices->size() / depth;
  for (int64_t update : llvm::seq(updates)) {
    int64_t row = 0;
    for (auto [size, index] :
         llvm::zip(indexed, ArrayRef(coordinates).drop_front(update * depth))) {
      if (index < -size || index >= size)
        return node.fail("index {0} is outside an axis of {1}", index, size);
      row = row * size + (index + size) % size;
    }
    sources[row] = rows + update;
  }
  Sizes sizes = node.getSizes(data);
  auto asRows = [&](Value x, int64_t count) {
    Sizes shape = {node.math.number(count)};
    shape.append(sizes.begin() + depth, sizes.end());
    return node.view(x, shape);
  };
  Value both =
      node.concat({asRows(data, rows), asRows(node.input(2), updates)}, 0);
  return node.view(node.gather(both, node.integers(sources), 0), sizes);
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
      {"Concat", 1, {1, Arity::any}, importConcat},
      {"Gather", 1, {2}, importGather},
      {"GatherElements", 11, {2}, importGatherElements},
      {"GatherND",
       11,
       {2},
       importGatherND,
       "The last axis of `indices` is static."},
      {"Pad", 2, {1, 4}, importPad, "Inputs after the first are constants."},
      {"ScatterND",
       11,
       {3},
       importScatterND,
       "`indices` is a constant, and its axes are static. No `reduction`."},
      {"Slice",
       1,
       {1, 5},
       importSlice,
       "`starts` and `ends` are shape arithmetic. `axes` and `steps` are "
       "constants."},
      {"Split", 2, {1, 2}, importSplit, "`split` is shape arithmetic."},
      {"Trilu", 14, {1, 2}, importTrilu}};
  return operators;
}

} // namespace qopt::onnx_import
