// ONNX Runtime's attention for decoders, spelled out so that the compiler finds
// it as it finds any other.

#include "Import/Onnx/Heads.h"

#include <cmath>

using namespace mlir;

namespace qopt::onnx_import {
namespace {

enum Input : size_t {
  Queries,
  Keys,
  Values,
  PastKeys,
  PastValues,
  LastPositions,
  TotalLength,
  Cosines,
  Sines,
  Positions,
  Bias,
  HeadSinks,
  KeyScales,
  ValueScales,
  QueryNorm,
  KeyNorm,
  QueryLengths
};

bool checkSupported(Node &node) {
  for (Input input : {HeadSinks, KeyScales, ValueScales, QueryLengths})
    if (node.input(input)) {
      node.fail("head sinks, quantized caches and padded queries are not "
                "supported");
      return false;
    }
  if (node.getInt("smooth_softmax", 0) == 1 || node.getFlag("qk_output") ||
      node.getFlag("sliding_window_cache"))
    node.fail("'smooth_softmax', 'qk_output' and 'sliding_window_cache' are "
              "not supported");
  else if (!node.input(LastPositions) || !node.input(TotalLength) ||
           !node.input(Keys) != !node.input(Values) ||
           !node.input(PastKeys) != !node.input(PastValues))
    node.fail("needs both lengths, and values wherever it has keys");
  else
    return node.requireFloats(Queries, 3) && node.requireFloats(PastKeys, 4);
  return false;
}

/// The queries, the keys and the values, with an axis for their heads.
SmallVector<Value, 3> getFactors(Node &node, int64_t heads, int64_t groups) {
  if (node.input(Keys))
    return {splitHeads(node, node.input(Queries), heads, "num_heads"),
            splitHeads(node, node.input(Keys), groups, "kv_num_heads"),
            splitHeads(node, node.input(Values), groups, "kv_num_heads")};
  Value all =
      splitHeads(node, node.input(Queries), heads + 2 * groups, "num_heads");
  auto take = [&](int64_t first, int64_t count) {
    return node.slice(all, 1, node.math.number(first), node.math.number(count));
  };
  return {take(0, heads), take(heads, groups), take(heads + groups, groups)};
}

/// The position of each query, as `[batch, length]`. The run fails unless the
/// new keys belong right behind the past ones.
Value findPositions(Node &node) {
  Size length = node.getSize(node.input(Queries), 1);
  Size past = node.input(PastKeys) ? node.getSize(node.input(PastKeys), 2)
                                   : node.math.number(0);
  Value total = node.sizeScalar(node.math.add(past, length));
  Value lengths = node.add(node.toIndices(node.input(LastPositions)), 1);
  Value stated = node.view(node.toIndices(node.input(TotalLength)), {});
  Value gap = node.add(
      node.abs(node.sub(total, stated)),
      node.min(node.abs(node.sub(total, lengths)), node.sizeScalar(past)));
  Value zeros = node.gather(node.integers(0), node.flattenFrom(gap, 0), 0);
  return node.add(node.unsqueeze(zeros, 1), node.iota(past, length));
}

Value applyMask(Node &node, Value scores, Value positions) {
  Value key = node.indicesAlong(scores, 3);
  Value query = node.unsqueeze(positions, {1, 3});
  Value isSeen =
      node.getFlag("causal", true)
          ? node.elementwise(Function::LessEqual, {key, query})
          : node.less(
                key, node.alongAxis(node.add(node.toIndices(node.flattenFrom(
                                                 node.input(LastPositions), 0)),
                                             1),
                                    0, 4));
  if (int64_t window = node.getInt("local_window_size", -1); window >= 0)
    isSeen = node.both(isSeen, node.less(node.sub(query, key), window));
  Value bias = node.input(Bias) ? node.input(Bias) : node.scalar(0);
  return node.add(scores, node.select(isSeen, bias, -INFINITY));
}

} // namespace

Value importGroupQueryAttention(Node &node) {
  int64_t heads = node.getInt("num_heads", 0);
  int64_t groups = node.getInt("kv_num_heads", 0);
  if (!llvm::isUInt<16>(heads) || groups < 1 || heads < 1 ||
      heads % groups != 0)
    return node.fail("'num_heads' must be a multiple of 'kv_num_heads'");
  if (!checkSupported(node))
    return {};
  SmallVector<Value, 3> factors = getFactors(node, heads, groups);
  Value positions = findPositions(node);
  float epsilon = node.getFloat("qk_norm_epsilon", 1e-6F);
  bool interleaves = node.getFlag("rotary_interleaved");
  for (Input input : {Queries, Keys}) {
    Value &x = factors[input];
    float own = node.getFloat(
        input == Queries ? "q_norm_epsilon" : "k_norm_epsilon", epsilon);
    if (Value gain = node.input(QueryNorm + size_t{input}))
      x = node.mul(node.rmsNorm(x, own, /*divides=*/false), gain);
    if (node.getFlag("do_rotary"))
      x = rotateByTables(
          node, x, node.input(Positions) ? node.input(Positions) : positions,
          Cosines, interleaves);
  }
  for (Input input : {Keys, Values}) {
    Value &x = factors[input];
    if (Value past = node.input(PastKeys + size_t{input} - Keys))
      x = node.concat({past, x}, 2);
    node.setOutput(input, x);
    if (!x || !positions)
      return {};
    x = node.repeat(x, 1, node.math.number(heads / groups),
                    ExpressionBuilder::Repeat::Each);
  }

  Value scores =
      node.matmul(factors[Queries], node.moveAxis(factors[Keys], 3, 2));
  if (!scores)
    return {};
  float scale = node.getFloat("scale", 0);
  scores = node.mul(
      scores, scale != 0
                  ? node.scalar(scale)
                  : node.div(1, node.sqrt(node.toFloats(node.sizeScalar(
                                    node.getSize(factors[Queries], 3))))));
  if (float cap = node.getFloat("softcap", 0); cap != 0)
    scores =
        node.mul(node.elementwise(Function::Tanh, node.div(scores, cap)), cap);
  Value weights = node.softmax(applyMask(node, scores, positions), 3);
  return node.flattenFrom(
      node.moveAxis(node.matmul(weights, factors[Values]), 1, 2), 2);
}

} // namespace qopt::onnx_import
