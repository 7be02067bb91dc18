// The operators that ONNX Runtime's optimizers write. Each is taken apart
// again, since qopt fuses by itself.

#include "Import/Onnx/Operators.h"

#include <cfloat>

using namespace mlir;

namespace qopt::onnx_import {

static Value applyActivation(Node &node, Value x, ArrayRef<float> parameters) {
  StringRef name =
      node.getChoice("activation", {"Relu", "Sigmoid", "Tanh", "LeakyRelu",
                                    "Clip", "HardSigmoid"});
  if (parameters.size() < (name == "LeakyRelu"                       ? 1U
                           : name == "Clip" || name == "HardSigmoid" ? 2U
                                                                     : 0U))
    return node.fail("the activation {0} lacks its parameters", name);
  if (name == "LeakyRelu")
    return node.importAs("PRelu", {x, node.scalar(parameters[0])});
  if (name == "Clip")
    return node.apply(Function::Clamp, {x, parameters[0], parameters[1]});
  if (name == "HardSigmoid")
    return node.apply(
        Function::Clamp,
        {node.add(node.mul(x, parameters[0]), parameters[1]), 0, 1});
  return node.has("activation") ? node.importAs(name, x) : x;
}

static Value importFusedConv(Node &node) {
  Value sum = node.importAs("Conv", node.getInputs().take_front(3));
  return applyActivation(node,
                         node.input(3) ? node.add(sum, node.input(3)) : sum,
                         node.getFloats("activation_params"));
}

static Value importFusedGemm(Node &node) {
  StringRef name =
      node.getChoice("activation", {"Relu", "Elu", "HardSigmoid", "LeakyRelu",
                                    "Selu", "Sigmoid", "Softplus", "Softsign",
                                    "Tanh", "ThresholdedRelu"});
  Value sum = node.importAs("Gemm", node.getInputs());
  return node.has("activation") ? node.importAs(name, sum, "activation_") : sum;
}

static Value importFusedMatMul(Node &node) {
  auto arrange = [&](Value x, StringRef name) {
    int64_t rank = getRank(x);
    bool movesBatch = node.getFlag(("transBatch" + name).str()),
         transposes = node.getFlag(("trans" + name).str());
    if (movesBatch)
      x = node.moveAxis(x, 0, rank - 2);
    return transposes && rank > 1 ? node.moveAxis(x, rank - 1, rank - 2) : x;
  };
  Value product = node.importAs(
      "MatMul", {arrange(node.input(0), "A"), arrange(node.input(1), "B")});
  float factor = node.getFloat("alpha", 1);
  return factor == 1 ? product : node.mul(product, factor);
}

static Value addIfGiven(Node &node, Value x, Value addend) {
  return addend ? node.add(x, addend) : x;
}

static Value normalize(Node &node, Value x, Value scale, Value shift) {
  return addIfGiven(
      node,
      node.mul(node.layerNorm(x, node.getFloat("epsilon", 1e-12F)), scale),
      shift);
}

static Value importSkipLayerNormalization(Node &node) {
  Value sum =
      node.add(addIfGiven(node, node.input(0), node.input(4)), node.input(1));
  node.setOutput(3, sum);
  return normalize(node, sum, node.input(2), node.input(3));
}

static Value importSkipSimplifiedLayerNormalization(Node &node) {
  Value sum =
      node.add(addIfGiven(node, node.input(0), node.input(3)), node.input(1));
  node.setOutput(3, sum);
  return node.mul(
      node.rmsNorm(sum, node.getFloat("epsilon", 1e-12F), /*divides=*/true),
      node.input(2));
}

static Value importEmbedLayerNormalization(Node &node) {
  enum Input : size_t {
    Words,
    Segments,
    WordTable,
    PositionTable,
    SegmentTable,
    Scale,
    Shift,
    Mask,
    Positions
  };
  node.ignore("mask_index_type");
  for (Input input : {WordTable, PositionTable, Scale, Shift})
    if (!node.input(input) || getRank(node.input(Words)) != 2)
      return node.fail(
          "needs ids of rank 2, their tables, a scale and a shift");
  Value ids = node.input(Words);
  Value positions =
      node.input(Positions) ? node.input(Positions) : node.indicesAlong(ids, 1);
  Value words = node.gather(node.input(WordTable), ids, 0);
  Value sum =
      node.add(words, node.gather(node.input(PositionTable), positions, 0));
  if (node.input(Segments) && node.input(SegmentTable))
    sum = node.add(
        sum, node.gather(node.input(SegmentTable), node.input(Segments), 0));
  Value mask = node.input(Mask)
                   ? node.input(Mask)
                   : node.expand(node.scalar(0, getElementType(ids)),
                                 node.getSizes(ids));
  node.setOutput(1, node.squeeze(node.reduce(Combiner::Sum, mask, 1), 1));
  node.setOutput(2, sum);
  return normalize(node, sum, node.input(Scale), node.input(Shift));
}

/// Each factor is `[batch, length, heads * width]`. The mask holds the number
/// of keys of each sequence, or a flag for each key, and perhaps for each
/// query.
static Value attend(Node &node, ArrayRef<Value> factors, Value mask,
                    Value bias) {
  int64_t heads = node.getInt("num_heads", 0);
  if (llvm::is_contained(factors, Value()))
    return {};
  if (heads < 1 ||
      llvm::any_of(
          factors, [](Value x) { return getRank(x) != 3; }) ||
      (mask && (getRank(mask) < 1 || getRank(mask) > 3)))
    return node.fail("needs a positive 'num_heads', inputs of rank 3, and a "
                     "mask of rank 1 to 3");
  auto split = llvm::map_to_vector(factors, [&](Value x) {
    Sizes sizes = node.getSizes(x);
    Size count = node.math.number(heads);
    return node.moveAxis(node.view(x, {sizes[0], sizes[1], count,
                                       node.math.div(sizes[2], count)}),
                         2, 1);
  });
  Value scores = node.matmul(split[0], node.moveAxis(split[1], 3, 2));
  if (!scores)
    return {};
  float scale = node.getFloat("scale", 0);
  scores = node.mul(
      scores, scale != 0 ? node.scalar(scale)
                         : node.div(1, node.sqrt(node.toFloats(node.sizeScalar(
                                           node.getSize(split[0], 3))))));
  scores = addIfGiven(node, scores, bias);

  float hidden = node.getFloat("mask_filter_value", -10000);
  auto hideUnless = [&](Value isSeen) {
    scores = node.add(scores, node.select(isSeen, node.scalar(0), hidden));
  };
  Value key = node.indicesAlong(scores, 3);
  if (mask && getRank(mask) == 1)
    hideUnless(node.less(
        key,
        node.alongAxis(
            node.toIndices(node.view(mask, node.getSize(split[0], 0))), 0, 4)));
  else if (mask)
    hideUnless(node.less(
        0, node.unsqueeze(mask, getRank(mask) == 2 ? Shape{1, 2} : Shape{1})));
  if (node.getFlag("do_rotary") ||
      (node.getFlag("unidirectional") &&
       node.getSize(factors[0], 1) != node.getSize(factors[1], 1)))
    return node.fail("'do_rotary' is not supported, and 'unidirectional' needs "
                     "as many keys as queries");
  if (node.getFlag("unidirectional"))
    scores = node.select(node.less(node.indicesAlong(scores, 2), key), -FLT_MAX,
                         scores);
  return node.flattenFrom(
      node.moveAxis(node.matmul(node.softmax(scores, 3), split[2]), 1, 2), 2);
}

/// The three parts of the last axis of `packed`, of the sizes given, or equal.
static SmallVector<Value> splitInThree(Node &node, Value packed, Shape sizes) {
  if (packed && getRank(packed) > 0 && sizes.empty())
    sizes.assign(3, getShape(packed).back() / 3);
  if (!packed || sizes.size() != 3 || !llvm::all_of(sizes, llvm::isUInt<31>))
    return SmallVector<Value>(3, node.fail("needs three static parts for the "
                                           "queries, the keys and the values"));
  int64_t first = 0;
  return llvm::map_to_vector(sizes, [&](int64_t size) {
    return node.slice(packed, getRank(packed) - 1,
                      node.math.number(std::exchange(first, first + size)),
                      node.math.number(size));
  });
}

static Value importAttention(Node &node) {
  if (node.input(4))
    return node.fail("a past is not supported");
  Shape sizes = node.getInts("qkv_hidden_sizes");
  SmallVector<Value> factors = splitInThree(node, node.input(1), sizes);
  SmallVector<Value> biases = node.input(2)
                                  ? splitInThree(node, node.input(2), sizes)
                                  : SmallVector<Value>(3);
  for (auto [factor, bias] : llvm::zip(factors, biases))
    factor = addIfGiven(node, node.matmul(node.input(0), factor), bias);
  return attend(node, factors, node.input(3), node.input(5));
}

Value attendPacked(Node &node, Value projected, Value mask) {
  return attend(node, splitInThree(node, projected, {}), mask, {});
}

static Value importMultiHeadAttention(Node &node) {
  SmallVector<Value> factors(node.getInputs().take_front(3));
  if (node.input(3)) {
    Shape sizes = llvm::map_to_vector(
        factors, [](Value x) { return getRank(x) == 3 ? getShape(x)[2] : 0; });
    for (auto [factor, bias] :
         llvm::zip(factors, splitInThree(node, node.input(3), sizes)))
      factor = node.add(factor, bias);
  }
  return attend(node, factors, node.input(4), node.input(5));
}

ArrayRef<Operator> getFusedOperators() {
  static constexpr StringLiteral attention =
      "No past or present, and no rotary embedding. Queries, keys and values "
      "have rank 3. The mask has rank 2 or 3, or is a length for each "
      "sequence.";
  static constexpr StringLiteral statistics =
      "No outputs for the mean and the deviation.";
  static constexpr Operator operators[] = {
      {"com.microsoft.Attention", 0, {2, 6}, importAttention, attention},
      {"com.microsoft.EmbedLayerNormalization",
       0,
       {1, 9},
       importEmbedLayerNormalization},
      {"com.microsoft.FusedConv", 0, {2, 4}, onFloats<importFusedConv>},
      {"com.microsoft.FusedGemm", 0, {2, 3}, onFloats<importFusedGemm>},
      {"com.microsoft.FusedMatMul", 0, {2}, onFloats<importFusedMatMul>},
      {"com.microsoft.MultiHeadAttention",
       0,
       {3, 6},
       importMultiHeadAttention,
       attention},
      {"com.microsoft.SkipLayerNormalization",
       0,
       {3, 5},
       importSkipLayerNormalization,
       statistics},
      {"com.microsoft.SkipSimplifiedLayerNormalization",
       0,
       {3, 4},
       importSkipSimplifiedLayerNormalization,
       statistics}};
  return operators;
}

} // namespace qopt::onnx_import
