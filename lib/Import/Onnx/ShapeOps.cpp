// Operators that make tensors, measure them, or change their shape.

#include "Import/Onnx/Operators.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <cmath>

using namespace mlir;

namespace qopt::onnx_import {

//===----------------------------------------------------------------------===//
// Making and measuring
//===----------------------------------------------------------------------===//

static Value importIdentity(Node &node) { return node.input(0); }

static Value importDropout(Node &node) {
  node.ignore("ratio");
  node.ignore("seed");
  bool trains = node.getOpset() < 7 && !node.getFlag("is_test");
  if (node.input(2)) {
    std::optional<Shape> mode = node.getIntList(2, "training_mode");
    trains = !mode || llvm::is_contained(*mode, 1);
  }
  if (trains)
    return node.fail("training mode is not supported; export the model for "
                     "inference");
  // The mask was of floats before opset 10.
  Type mask = node.getOpset() < 10 ? Type() : node.getBuilder().getI1Type();
  if (node.getOutputCount() > 1)
    node.setOutput(
        1, node.broadcast(node.scalar(1, mask), node.getSizes(node.input(0))));
  return node.input(0);
}

static Value importConstant(Node &node) {
  if (node.has("value_float"))
    return node.scalar(node.getFloat("value_float", 0));
  if (node.has("value_floats"))
    return node.floats(node.getFloats("value_floats"));
  if (node.has("value_int"))
    return node.sizeScalar(node.math.number(node.getInt("value_int", 0)));
  if (node.has("value_ints"))
    return node.integers(node.getInts("value_ints"));
  node.ignore("value");
  node.refuseOtherAttributes();
  return node.getTensor("value");
}

static Value importConstantOfShape(Node &node) {
  std::optional<Sizes> sizes = node.getSizeList(0, "input");
  if (!sizes)
    return {};
  Value value = node.has("value") ? node.getTensor("value") : node.scalar(0);
  return node.expand(node.view(value, {}), *sizes);
}

static Value importEyeLike(Node &node) {
  Value x = node.input(0);
  Type type = node.getType("dtype", getElementType(x));
  if (getRank(x) != 2 || !type)
    return node.fail("the input must be a matrix");
  Value diagonal =
      node.add(node.indicesAlong(x, 0),
               node.sizeScalar(node.math.number(node.getInt("k", 0))));
  return node.convert(node.equal(diagonal, node.indicesAlong(x, 1)), type);
}

static Value importOneHot(Node &node) {
  Value indices = node.toIndices(node.input(0));
  std::optional<int64_t> axis = node.getAxis(-1, getRank(indices) + 1);
  std::optional<Sizes> depth = node.readSizes(node.toIndices(node.input(1)));
  if (!axis || !depth || depth->size() != 1)
    return node.fail("'depth' must be one number");
  indices =
      node.select(node.less(indices, 0),
                  node.add(indices, node.sizeScalar(depth->front())), indices);
  Value classes = node.alongAxis(node.iota(node.math.number(0), depth->front()),
                                 *axis, getRank(indices) + 1);
  Value off = node.pick(node.input(2), 0, 0),
        on = node.pick(node.input(2), 0, 1);
  return node.select(node.equal(node.unsqueeze(indices, *axis), classes), on,
                     off);
}

static Value importShape(Node &node) {
  Sizes sizes = node.getSizes(node.input(0));
  int64_t rank = std::ssize(sizes);
  auto getBound = [&](StringRef name, int64_t fallback) {
    int64_t bound = node.getInt(name, fallback);
    return std::clamp<int64_t>(bound < 0 ? bound + rank : bound, 0, rank);
  };
  int64_t start = getBound("start", 0);
  int64_t end = std::max(getBound("end", rank), start);
  return node.sizeList(ArrayRef(sizes).slice(start, end - start));
}

static Value importSize(Node &node) {
  return node.sizeScalar(node.math.product(node.getSizes(node.input(0))));
}

/// A scalar integer, or a float that is known to be one.
static std::optional<Size> getWholeNumber(Node &node, Value scalar) {
  if (isFloatTensor(scalar)) {
    if (std::optional<Tensor> contents = node.shapes.evaluate(scalar)) {
      float value = contents->getValues<float>()[0];
      if (std::abs(value) <= 0x1p24F && value == std::floor(value))
        return node.math.number(static_cast<int64_t>(value));
    }
    auto cast = scalar.getDefiningOp<ElementwiseOp>();
    if (!cast || cast.getFunction() != Function::Cast)
      return std::nullopt;
    scalar = cast.getInputs()[0];
  }
  std::optional<Sizes> elements = node.shapes.getElements(scalar);
  return elements ? std::optional(elements->front()) : std::nullopt;
}

/// Nothing unless all inputs are constant floats, which are then divided
/// exactly.
static std::optional<double> countFractionalSteps(Node &node) {
  SmallVector<double> operands;
  for (Value input : node.getInputs())
    if (auto contents = node.shapes.evaluate(input);
        contents && isFloatTensor(input))
      operands.push_back(contents->getValues<float>()[0]);
  if (operands.size() != 3)
    return std::nullopt;
  return std::ceil((operands[1] - operands[0]) / operands[2]);
}

/// For inputs that are fractions, or that depend on data.
static Value buildComputedRange(Node &node) {
  Type type = getElementType(node.input(0));
  bool isReal = type.isF32();
  auto getOperand = [&](size_t number) {
    Value operand = node.view(node.input(number), {});
    return isReal ? operand : node.toIndices(operand);
  };
  Value start = getOperand(0), delta = getOperand(2);
  Value distance = node.sub(getOperand(1), start);
  Value count =
      isReal ? node.toIndices(
                   node.elementwise(Function::Ceil, node.div(distance, delta)))
             : node.div(node.add(distance,
                                 node.sub(delta, node.apply(Function::Clamp,
                                                            {delta, -1, 1}))),
                        delta);
  std::optional<double> known = countFractionalSteps(node);
  if (known && !(std::abs(*known) < 0x1p36))
    return node.fail("the range has no end");
  Value steps =
      node.positions(known ? node.math.number(std::max<int64_t>(*known, 0))
                           : node.readCount(count));
  return node.convert(
      node.add(node.mul(isReal ? node.toFloats(steps) : steps, delta), start),
      type);
}

static Value importRange(Node &node) {
  // This concerns 16-bit floats only.
  node.ignore("stash_type");
  Sizes operands;
  for (Value input : node.getInputs()) {
    if (getRank(input) > 1 || multiplySizes(getShape(input)) != 1)
      return node.fail("the inputs must be scalars");
    if (std::optional<Size> whole = getWholeNumber(node, input))
      operands.push_back(*whole);
  }
  if (operands.size() != 3 || !getConstantIntValue(operands[2]))
    return buildComputedRange(node);
  int64_t delta = *getConstantIntValue(operands[2]);
  if (delta == 0)
    return node.fail("'delta' must not be 0");

  Size count = node.math.countRange(operands[0], operands[1], delta);
  Value range =
      node.iota(delta == 1 ? operands[0] : node.math.number(0), count);
  if (delta != 1) {
    range = node.mul(range, node.sizeScalar(operands[2]));
    range = node.add(range, node.sizeScalar(operands[0]));
  }
  return node.convert(range, getElementType(node.input(0)));
}

//===----------------------------------------------------------------------===//
// Changing shapes
//===----------------------------------------------------------------------===//

/// Gives 0 and -1 their meanings, in a shape whose sizes are not known yet.
static void resolveComputedSizes(Node &node, Sizes &sizes) {
  SizeBuilder &math = node.math;
  Sizes own = node.getSizes(node.input(0));
  auto isOpen = [&](Size size) {
    return isa<Value>(size) && !math.isNonNegative(size);
  };
  for (auto [size, copied] : llvm::zip(sizes, own))
    if (isOpen(size) && !node.getFlag("allowzero"))
      size = math.select(size, size, copied);
  if (llvm::is_contained(sizes, math.number(-1)))
    return;
  Size rest = math.div(math.product(own),
                       math.sub(math.number(0), math.product(sizes)));
  for (Size &size : sizes)
    if (isOpen(size))
      size = math.select(math.equal(size, math.number(-1)), rest, size);
}

static Value importReshape(Node &node) {
  Value x = node.input(0);
  std::optional<Sizes> sizes = node.getSizeList(1, "shape");
  if (!sizes)
    return {};
  if (!node.getFlag("allowzero"))
    for (auto [axis, size] : llvm::enumerate(*sizes))
      if (isZeroInteger(size) && std::cmp_less(axis, getRank(x)))
        size = node.getSize(x, axis);

  if (node.input(1) && !node.shapes.getElements(node.input(1)))
    resolveComputedSizes(node, *sizes);

  // Where the symbolic sizes cancel, what remains may well be static.
  if (Size *rest = llvm::find(*sizes, node.math.number(-1));
      rest != sizes->end()) {
    *rest = node.math.number(1);
    *rest = node.math.cancel(node.getSizes(x), *sizes)
                .value_or(node.math.number(-1));
  }
  return node.view(x, *sizes);
}

static Value importFlatten(Node &node) {
  Sizes sizes = node.getSizes(node.input(0));
  int64_t rank = std::ssize(sizes);
  std::optional<int64_t> axis =
      node.getInt("axis", 1) == rank ? rank : node.getAxis(1, rank);
  if (!axis)
    return {};
  return node.view(node.input(0),
                   {node.math.product(ArrayRef(sizes).take_front(*axis)),
                    node.math.product(ArrayRef(sizes).drop_front(*axis))});
}

static Value importSqueeze(Node &node) {
  Value x = node.input(0);
  ArrayRef<int64_t> shape = getShape(x);
  std::optional<Shape> axes = node.getAxes(1, "axes");
  if (!axes)
    return {};
  if (axes->empty()) {
    if (llvm::is_contained(shape, anySize))
      return node.fail("'axes' is needed for the symbolic shape {0}",
                       formatShape(shape));
    for (int64_t axis : llvm::seq(getRank(x)))
      if (shape[axis] == 1)
        axes->push_back(axis);
  }
  return node.squeeze(x, *axes);
}

static Value importUnsqueeze(Node &node) {
  Value x = node.input(0);
  std::optional<Shape> axes = node.getIntList(1, "axes");
  if (axes)
    axes = node.resolveAxes(*axes, getRank(x) + axes->size());
  return axes ? node.unsqueeze(x, *axes) : Value();
}

static Value importTranspose(Node &node) {
  Value x = node.input(0);
  Shape reversed = llvm::to_vector(llvm::reverse(llvm::seq(getRank(x))));
  return node.transpose(x, node.getInts("perm", reversed));
}

static Value importExpand(Node &node) {
  Value x = node.input(0);
  std::optional<Sizes> sizes = node.getSizeList(1, "shape");
  if (!sizes)
    return {};
  Sizes own = node.getSizes(x);
  if (sizes->size() < own.size())
    sizes->insert(sizes->begin(), own.size() - sizes->size(),
                  node.math.number(1));
  // A static size is kept, so that `broadcast` reports one that disagrees.
  for (auto [size, other] :
       llvm::zip(llvm::reverse(*sizes), llvm::reverse(own)))
    size = node.math.broadcast(size, other);
  return node.expand(x, *sizes);
}

static Value importTile(Node &node) {
  Value x = node.input(0);
  std::optional<Sizes> repeats = node.getSizeList(1, "repeats");
  if (!repeats || std::ssize(*repeats) != getRank(x))
    return node.fail("'repeats' needs a number for each axis");
  for (auto [axis, count] : llvm::enumerate(*repeats))
    x = node.repeat(x, axis, count, ExpressionBuilder::Repeat::Whole);
  return x;
}

/// Splits the axes of a 4-D input into `parts`, and merges them in a new order.
static Value shuffleBlocks(Node &node, ArrayRef<Size> parts,
                           ArrayRef<int64_t> order, ArrayRef<Size> merged) {
  return node.view(node.transpose(node.view(node.input(0), parts), order),
                   merged);
}

static std::optional<Size> getBlockSize(Node &node) {
  int64_t size = node.getInt("blocksize", 0);
  if (getRank(node.input(0)) == 4 && size > 0 && llvm::isInt<16>(size))
    return node.math.number(size);
  node.fail("needs an input of rank 4, and a positive 'blocksize'");
  return std::nullopt;
}

static Value importDepthToSpace(Node &node) {
  std::optional<Size> block = getBlockSize(node);
  if (!block)
    return {};
  SizeBuilder &math = node.math;
  Sizes in = node.getSizes(node.input(0));
  Size depth = math.div(in[1], math.mul(*block, *block));
  Sizes out = {in[0], depth, math.mul(in[2], *block), math.mul(in[3], *block)};
  if (node.getChoice("mode", {"DCR", "CRD"}) == "DCR")
    return shuffleBlocks(node, {in[0], *block, *block, depth, in[2], in[3]},
                         {0, 3, 4, 1, 5, 2}, out);
  return shuffleBlocks(node, {in[0], depth, *block, *block, in[2], in[3]},
                       {0, 1, 4, 2, 5, 3}, out);
}

static Value importSpaceToDepth(Node &node) {
  std::optional<Size> block = getBlockSize(node);
  if (!block)
    return {};
  SizeBuilder &math = node.math;
  Sizes in = node.getSizes(node.input(0));
  Sizes out = {in[0], math.product({in[1], *block, *block}),
               math.div(in[2], *block), math.div(in[3], *block)};
  bool channelsFirst = node.getChoice("mode", {"DCR", "CRD"}) == "CRD";
  return shuffleBlocks(
      node, {in[0], in[1], out[2], *block, out[3], *block},
      channelsFirst ? Shape{0, 1, 3, 5, 2, 4} : Shape{0, 3, 5, 1, 2, 4}, out);
}

ArrayRef<Operator> getShapeOperators() {
  static constexpr StringLiteral axes = "`axes` is a constant.";
  static constexpr Operator operators[] = {
      {"Constant", 1, {0}, importConstant, "Not sparse."},
      {"ConstantOfShape", 9, {1}, importConstantOfShape},
      {"DepthToSpace", 1, {1}, importDepthToSpace},
      {"Dropout", 6, {1, 3}, importDropout, "Inference only."},
      {"Expand", 8, {2}, importExpand},
      {"EyeLike", 9, {1}, importEyeLike},
      {"Flatten", 1, {1}, importFlatten},
      {"Identity", 1, {1}, importIdentity},
      {"OneHot", 9, {3}, importOneHot},
      {"Range", 11, {3}, importRange},
      {"Reshape",
       5,
       {2},
       importReshape,
       "A symbolic size of 0 stays 0, and copies no size."},
      {"Shape", 1, {1}, importShape},
      {"Size", 1, {1}, importSize},
      {"SpaceToDepth", 1, {1}, importSpaceToDepth},
      {"Squeeze",
       1,
       {1, 2},
       importSqueeze,
       "`axes` is a constant, and is needed if the shape is symbolic."},
      {"Tile", 6, {2}, importTile},
      {"Transpose", 1, {1}, importTranspose},
      {"Unsqueeze", 1, {1, 2}, importUnsqueeze, axes}};
  return operators;
}

} // namespace qopt::onnx_import
