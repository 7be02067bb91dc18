// Convolutions and matrix products of floats.

#include "Import/Onnx/Contractions.h"
#include "Import/Onnx/Operators.h"
#include "Import/Onnx/Windows.h"

using namespace mlir;

namespace qopt::onnx_import {

static std::optional<Value> getBias(Node &node) {
  return node.input(2) ? std::optional(node.input(2)) : std::nullopt;
}

static Value importConv(Node &node) {
  return buildConv(node, node.input(0), node.input(1), getBias(node));
}

/// From `[inputs, outputs / groups, window...]` to the weight of the ordinary
/// convolution that does the same.
static Value transposeWeight(Node &node, Value weight, int64_t groups) {
  Shape shape(getShape(weight));
  int64_t rank = std::ssize(shape);
  if (groups < 1 || shape[0] % groups != 0)
    return node.fail("{0} channels do not divide into {1} groups", shape[0],
                     groups);
  for (int64_t axis = 2; axis < rank; ++axis)
    weight = node.take(weight, axis, node.math.number(shape[axis] - 1),
                       node.math.number(shape[axis]), -1);
  if (groups == 1)
    return node.moveAxis(weight, 0, rank - 1);

  Shape split = {groups, shape[0] / groups};
  split.append(shape.begin() + 1, shape.end());
  Shape merged = {groups * shape[1]};
  merged.append(shape.begin() + 2, shape.end());
  merged.push_back(shape[0] / groups);
  return node.reshape(node.moveAxis(node.reshape(weight, split), 1, rank),
                      merged);
}

/// The window of the ordinary convolution over the spread-out input.
static std::optional<Window> readTransposedWindow(Node &node) {
  Value x = node.input(0);
  std::optional<Window> window = readWindow(node, x, node.input(1));
  if (!window)
    return std::nullopt;
  auto extras = getWindowList(node, "output_padding", window->size(), 0);
  auto outputs = getWindowList(node, "output_shape", window->size(), 1);
  if (!extras || !outputs)
    return std::nullopt;
  StringRef autoPad = getAutoPad(node);

  for (auto [axis, size, extra, output] :
       llvm::zip(*window, getShape(x).drop_front(2), *extras, *outputs)) {
    // So far the padding is ONNX's, which crops the output.
    auto crop = [&](int64_t total) {
      splitPadding(axis, std::max<int64_t>(total, 0), autoPad);
      axis.after += std::min<int64_t>(total, 0);
    };
    if (node.has("output_shape")) {
      if (size == anySize) {
        node.fail("'output_shape' needs static spatial sizes");
        return std::nullopt;
      }
      crop((size - 1) * axis.stride + axis.getSpan() + extra - output);
    } else if (autoPad != "NOTSET") {
      crop(autoPad == "VALID" ? 0 : axis.getSpan() + extra - axis.stride);
    }
    axis.before = axis.getSpan() - 1 - axis.before;
    axis.after = axis.getSpan() - 1 - axis.after + extra;
    axis.inputDilation = std::exchange(axis.stride, 1);
  }
  return window;
}

static Value importConvTranspose(Node &node) {
  std::optional<Window> window = readTransposedWindow(node);
  if (!window)
    return {};
  int64_t groups = node.getInt("group", 1);
  Value x = toChannelsLast(node, node.input(0));
  Value weight = transposeWeight(node, node.input(1), groups);
  return toChannelsFirst(node,
                         node.conv(x, weight, getBias(node), *window, groups));
}

/// `qopt.matmul` takes no plain integers, so this sums all the products.
static Value multiplyIntegers(Node &node, Value lhs, Value rhs) {
  if (getRank(lhs) < 2 || getRank(rhs) < 2 ||
      !mayEqual(getShape(lhs).back(), getShape(rhs).end()[-2]))
    return node.fail("cannot multiply {0} by {1}", formatShape(getShape(lhs)),
                     formatShape(getShape(rhs)));
  Value products = node.mul(node.unsqueeze(lhs, getRank(lhs)),
                            node.unsqueeze(rhs, getRank(rhs) - 2));
  if (!products)
    return {};
  int64_t depth = getRank(products) - 2;
  return node.squeeze(node.reduce(Combiner::Sum, products, depth), depth);
}

static Value importMatMul(Node &node) {
  if (isFloatTensor(node.input(0)))
    return buildMatMul(node, node.input(0), node.input(1));
  return onMatrices(node, node.input(0), node.input(1), [&](Value a, Value b) {
    return multiplyIntegers(node, a, b);
  });
}

static Value importGemm(Node &node) {
  // Before opset 7, this had to be set for the addend to broadcast.
  node.ignore("broadcast");
  Value a = node.input(0);
  Value b = node.input(1);
  if (getRank(b) != 2)
    return node.fail("the second factor must be a matrix, but is {0}",
                     formatShape(getShape(b)));
  if (int64_t rank = getRank(a); node.getFlag("transA") && rank >= 2)
    a = node.moveAxis(a, rank - 1, rank - 2);
  b = node.getFlag("transB") ? node.transpose(b, {1, 0}) : b;
  auto scale = [&](Value x, float factor) {
    return factor == 1 ? x : node.mul(x, factor);
  };
  // Scaling the weight costs nothing at run time, and keeps the bias a bias.
  b = scale(b, node.getFloat("alpha", 1));
  float beta = node.getFloat("beta", 1);
  if (!node.input(2) || beta == 0)
    return buildMatMul(node, a, b);

  Value c = scale(node.input(2), beta);
  if (!b || !c)
    return {};
  int64_t outputs = getShape(b)[1];
  if (outputs != anySize && getRank(c) <= 2 &&
      extendRank(getShape(c), 2) == Shape{1, outputs})
    return buildMatMul(node, a, b, node.flattenFrom(c, 0));
  return node.add(buildMatMul(node, a, b), c);
}

ArrayRef<Operator> getContractionOperators() {
  static constexpr Operator operators[] = {
      {"Conv",
       1,
       {2, 3},
       importConv,
       "The weight's shape is static. `auto_pad` of `SAME_*` with a stride "
       "needs static spatial sizes."},
      {"ConvTranspose",
       1,
       {2, 3},
       importConvTranspose,
       "The weight's shape is static. `output_shape` needs static spatial "
       "sizes."},
      {"Einsum",
       12,
       {1, Arity::any},
       importEinsum,
       "An axis that repeats within an operand is static."},
      {"Gemm", 1, {2, 3}, importGemm, "Floats only."},
      {"MatMul",
       1,
       {2},
       importMatMul,
       "On integers, it holds all the products in memory."}};
  return operators;
}

} // namespace qopt::onnx_import
