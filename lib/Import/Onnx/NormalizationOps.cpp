// Normalizations, and softmax.

#include "Import/Onnx/Operators.h"

using namespace mlir;

namespace qopt::onnx_import {

static float getEpsilon(Node &node) { return node.getFloat("epsilon", 1e-5F); }

/// The axes of `x` from `first` on.
static Shape getAxesFrom(Value x, int64_t first) {
  return llvm::to_vector(llvm::seq(first, getRank(x)));
}

/// Shapes a parameter to broadcast along the channels of the first input.
static Value perChannel(Node &node, Value parameter) {
  int64_t rank = getRank(node.input(0));
  return node.alongAxis(parameter, std::min<int64_t>(rank - 1, 1), rank);
}

static Value importBatchNormalization(Node &node) {
  node.ignore("momentum");
  if (node.getFlag("training_mode") || node.getOutputCount() > 1 ||
      (node.getOpset() < 7 && !node.getFlag("is_test")))
    return node.fail("training mode is not supported; export the model for "
                     "inference");
  if (!node.getFlag("spatial", true))
    return node.fail("'spatial' must be 1");
  if (!node.requireRank(0, 1))
    return {};
  Value deviation = node.sqrt(node.add(node.input(4), getEpsilon(node)));
  Value scale = node.div(node.input(1), deviation);
  Value shift = node.sub(node.input(2), node.mul(node.input(3), scale));
  return node.elementwise(
      Function::BatchNorm,
      {node.input(0), perChannel(node, scale), perChannel(node, shift)});
}

/// Normalizes over the axes of `x` from `first` on, and gives the result the
/// shape of the node's input.
static Value normalizeFrom(Node &node, Value x, int64_t first) {
  Value rows = node.layerNorm(node.flattenFrom(x, first), getEpsilon(node));
  return node.view(rows, node.getSizes(node.input(0)));
}

static Value scaleAndShift(Node &node, Value x, Value scale, Value shift) {
  Value scaled = node.mul(x, scale);
  return node.input(2) ? node.add(scaled, shift) : scaled;
}

/// `sqrt(mean(x^2) + epsilon)`.
static Value getRootMeanSquare(Node &node, Value x, ArrayRef<int64_t> axes) {
  Value meanSquare = node.reduce(Combiner::Mean, node.mul(x, x), axes);
  return node.sqrt(node.add(meanSquare, getEpsilon(node)));
}

static Value importLayerNormalization(Node &node) {
  // Floats are the only type there is to compute in.
  node.ignore("stash_type");
  Value x = node.input(0);
  std::optional<int64_t> axis = node.getAxis(-1, getRank(x));
  if (!axis)
    return {};
  if (node.getOutputCount() > 1) {
    Shape axes = getAxesFrom(x, *axis);
    Value mean = node.reduce(Combiner::Mean, x, axes);
    node.setOutput(1, mean);
    node.setOutput(
        2, node.div(1, getRootMeanSquare(node, node.sub(x, mean), axes)));
  }
  return scaleAndShift(node, normalizeFrom(node, x, *axis), node.input(1),
                       node.input(2));
}

static Value importRMSNormalization(Node &node) {
  node.ignore("stash_type");
  Value x = node.input(0);
  std::optional<int64_t> axis = node.getAxis(-1, getRank(x));
  if (!axis)
    return {};
  return node.mul(
      node.div(x, getRootMeanSquare(node, x, getAxesFrom(x, *axis))),
      node.input(1));
}

static Value importInstanceNormalization(Node &node) {
  if (!node.requireRank(0, 2))
    return {};
  Value normal = normalizeFrom(node, node.input(0), 2);
  Value scale = perChannel(node, node.input(1));
  return scaleAndShift(node, normal, scale, perChannel(node, node.input(2)));
}

static Value importGroupNormalization(Node &node) {
  node.ignore("stash_type");
  if (!node.requireRank(0, 2))
    return {};
  Value x = node.input(0);
  int64_t groups = node.getInt("num_groups", 0);
  int64_t channels = getShape(x)[1];
  if (groups < 1 || (channels != anySize && channels % groups != 0))
    return node.fail("{0} channels do not divide into {1} groups",
                     formatShape(channels), groups);
  Sizes sizes = node.getSizes(x);
  Size count = node.math.number(groups);
  Size members = node.math.div(sizes[1], count);
  sizes[1] = members;
  sizes.insert(sizes.begin() + 1, count);
  Value normal = normalizeFrom(node, node.view(x, sizes), 2);

  // At first, the parameters had one value for each group.
  auto spread = [&](Value parameter) {
    if (node.getOpset() < 21)
      parameter =
          node.broadcast(node.alongAxis(parameter, 0, 2), {count, members});
    return perChannel(node, parameter);
  };
  Value scale = spread(node.input(1));
  return scaleAndShift(node, normal, scale, spread(node.input(2)));
}

static Value importLpNormalization(Node &node) {
  Value x = node.input(0);
  std::optional<int64_t> axis = node.getAxis(-1, getRank(x));
  int64_t order = node.getInt("p", 2);
  if (!axis || (order != 1 && order != 2))
    return node.fail("'p' must be 1 or 2");
  Value powers =
      order == 1 ? node.elementwise(Function::Abs, x) : node.mul(x, x);
  Value sum = node.reduce(Combiner::Sum, powers, *axis);
  Value norm = order == 1 ? sum : node.sqrt(sum);
  return node.select(node.equal(norm, 0), 0, node.div(x, norm));
}

static Value importMeanVarianceNormalization(Node &node) {
  Value x = node.input(0);
  std::optional<Shape> axes =
      node.resolveAxes(node.getInts("axes", {0, 2, 3}), getRank(x));
  if (!axes)
    return {};
  Value centered = node.sub(x, node.reduce(Combiner::Mean, x, *axes));
  Value variance =
      node.reduce(Combiner::Mean, node.mul(centered, centered), *axes);
  return node.div(centered, node.add(node.sqrt(variance), 1e-9));
}

static Value importLRN(Node &node) {
  int64_t size = node.getInt("size", 0);
  if (!node.requireRank(0, 2) || size < 1)
    return node.fail("'size' must be positive");
  // The channels become the one spatial axis of a pool.
  Value x = node.input(0);
  Value squares = node.flattenFrom(node.mul(x, x), 2);
  WindowAxis axis{.size = size, .before = (size - 1) / 2, .after = size / 2};
  Value sums =
      node.view(node.pool(Combiner::Sum, squares, {axis}), node.getSizes(x));
  Value base = node.add(node.mul(sums, node.getFloat("alpha", 1e-4F) / size),
                        node.getFloat("bias", 1));
  return node.div(
      x, node.apply(Function::Pow, {base, node.getFloat("beta", 0.75F)}));
}

template <typename Op>
static Value buildRowOp(Node &node, Value x, int64_t axis) {
  return node.onRows<Op>(x, axis);
}

static Value buildLogSoftmax(Node &node, Value x, int64_t axis) {
  Value shifted = node.sub(x, node.reduce(Combiner::Max, x, axis));
  return node.sub(
      shifted, node.log(node.reduce(Combiner::Sum, node.exp(shifted), axis)));
}

template <Value (*build)(Node &, Value, int64_t)>
static Value importSoftmax(Node &node) {
  // Before opset 13, all axes from the given one on were taken together.
  bool flattens = node.getOpset() < 13;
  Value x = node.input(0);
  std::optional<int64_t> axis = node.getAxis(flattens ? 1 : -1, getRank(x));
  if (!axis)
    return {};
  Value result = build(node, flattens ? node.flattenFrom(x, *axis) : x, *axis);
  return node.view(result, node.getSizes(x));
}

ArrayRef<Operator> getNormalizationOperators() {
  static constexpr Operator operators[] = {
      {"BatchNormalization",
       6,
       {5},
       importBatchNormalization,
       "Inference only."},
      {"GroupNormalization", 18, {3}, importGroupNormalization},
      {"Hardmax", 1, {1}, importSoftmax<buildRowOp<HardmaxOp>>},
      {"InstanceNormalization", 1, {3}, importInstanceNormalization},
      {"LayerNormalization", 1, {2, 3}, importLayerNormalization},
      {"LogSoftmax", 1, {1}, importSoftmax<buildLogSoftmax>},
      {"LpNormalization", 1, {1}, importLpNormalization},
      {"LRN", 1, {1}, importLRN},
      {"MeanVarianceNormalization",
       9,
       {1},
       onFloats<importMeanVarianceNormalization>},
      {"RMSNormalization", 23, {2}, importRMSNormalization},
      {"SimplifiedLayerNormalization",
       1,
       {2},
       importRMSNormalization,
       "ONNX Runtime's name for `RMSNormalization`."},
      {"Softmax", 1, {1}, importSoftmax<buildRowOp<SoftmaxOp>>}};
  return operators;
}

} // namespace qopt::onnx_import
