// The parts of a transformer that newer opsets write as one node.

#include "Import/Onnx/Heads.h"
#include "Import/Onnx/Operators.h"

#include <cmath>

using namespace mlir;

namespace qopt::onnx_import {

Value splitHeads(Node &node, Value x, int64_t heads, StringRef headsAttribute) {
  if (isFloatTensor(x) && getRank(x) == 4)
    return x;
  if (!isFloatTensor(x) || getRank(x) != 3 || heads < 1)
    return node.fail(
        "needs floats of rank 4, or of rank 3 and a positive '{0}'",
        headsAttribute);
  Sizes sizes = node.getSizes(x);
  Size count = node.math.number(heads);
  Size width = node.math.div(sizes[2], count);
  return node.moveAxis(node.view(x, {sizes[0], sizes[1], count, width}), 2, 1);
}

static Value splitHeads(Node &node, Value x, StringRef headsAttribute) {
  return splitHeads(node, x, node.getInt(headsAttribute, 0), headsAttribute);
}

/// Gives a result the form of the first input.
static Value joinHeads(Node &node, Value x) {
  if (getRank(node.input(0)) == 4)
    return x;
  return node.flattenFrom(node.moveAxis(x, 1, 2), 2);
}

//===----------------------------------------------------------------------===//
// Attention
//===----------------------------------------------------------------------===//

// The optional inputs of `Attention`.
static constexpr size_t maskInput = 3;
static constexpr size_t pastKeysInput = 4;
static constexpr size_t keyCountsInput = 6;

/// The keys (1) or the values (2), after those of the past, for each head of
/// the queries.
static Value getMemory(Node &node, size_t number, Value queries) {
  Value x = splitHeads(node, node.input(number), "kv_num_heads");
  if (Value past = node.input(pastKeysInput + number - 1))
    x = node.concat({past, x}, 2);
  node.setOutput(number, x);
  if (!x || !queries)
    return {};
  Size sharers = node.math.div(node.getSize(queries, 1), node.getSize(x, 1));
  return node.repeat(x, 1, sharers, ExpressionBuilder::Repeat::Each);
}

/// Conditions on the positions of a key and a query, for one to see the other.
static SmallVector<Value> getPositionLimits(Node &node, Value scores) {
  SmallVector<Value> limits;
  Value key = node.indicesAlong(scores, 3);
  Value query = node.indicesAlong(scores, 2);
  if (Value past = node.input(pastKeysInput)) {
    query = node.add(query, node.sizeScalar(node.getSize(past, 2)));
  } else if (node.input(keyCountsInput)) {
    Value counts = node.alongAxis(node.input(keyCountsInput), 0, 4);
    limits.push_back(node.less(key, counts));
    query = node.add(
        query, node.sub(counts, node.sizeScalar(node.getSize(scores, 2))));
  }
  auto limitDistance = [&](Value from, Value to, int64_t most) {
    if (most >= 0)
      limits.push_back(node.elementwise(
          Function::LessEqual,
          {node.sub(to, from), node.sizeScalar(node.math.number(most))}));
  };
  int64_t ahead = node.getInt("right_window_size", -1);
  limitDistance(query, key, node.getFlag("is_causal") ? 0 : ahead);
  limitDistance(key, query, node.getInt("left_window_size", -1));
  return limits;
}

static Value applyMasks(Node &node, Value scores) {
  SmallVector<Value> masks = getPositionLimits(node, scores);
  if (node.input(maskInput))
    masks.push_back(node.input(maskInput));
  int64_t keys = getShape(scores).back();
  for (Value mask : masks) {
    if (mask && !isFloatTensor(mask))
      mask = node.select(mask, node.scalar(0), -INFINITY);
    // A short mask hides the keys past its end. Before opset 24 said so, a last
    // axis of 1 was broadcast like any other.
    int64_t length =
        mask && getRank(mask) > 0 ? getShape(mask).back() : anySize;
    if (keys != anySize && length != anySize && length < keys &&
        (length != 1 || node.getOpset() >= 24)) {
      Shape padding(2 * getRank(mask), 0);
      padding.back() = keys - length;
      mask = node.pad(mask, padding, -INFINITY);
    }
    scores = node.add(scores, mask);
  }
  return scores;
}

static Value importAttention(Node &node) {
  // Floats are the only type there is to compute in.
  node.ignore("softmax_precision");
  Value queries = splitHeads(node, node.input(0), "q_num_heads");
  Value keys = getMemory(node, 1, queries);
  Value values = getMemory(node, 2, queries);
  Value products = node.matmul(queries, node.moveAxis(keys, 3, 2));
  if (!products)
    return {};

  Value width = node.convert(node.sizeScalar(node.getSize(queries, 3)),
                             getElementType(products));
  Value scores = node.has("scale")
                     ? node.mul(products, node.getFloat("scale", 1))
                     : node.mul(products, node.div(1, node.sqrt(width)));
  Value capped = scores;
  if (float cap = node.getFloat("softcap", 0); cap != 0)
    capped =
        node.mul(node.elementwise(Function::Tanh, node.div(scores, cap)), cap);
  Value masked = applyMasks(node, capped);
  Value weights = node.softmax(masked, 3);
  // A query that sees no key gets zeros, where softmax gives NaN.
  if (masked != capped)
    weights = node.select(
        node.equal(node.reduce(Combiner::Max, masked, 3), -INFINITY), 0,
        weights);

  std::array stages = {scores, capped, masked, weights};
  uint64_t stage = node.getInt("qk_matmul_output_mode", 0);
  if (stage >= stages.size())
    return node.fail("'qk_matmul_output_mode' must be from 0 to 3");
  node.setOutput(3, stages[stage]);
  return joinHeads(node, node.matmul(weights, values));
}

//===----------------------------------------------------------------------===//
// Rotary embedding
//===----------------------------------------------------------------------===//

/// The cosines (1) or the sines (2), as `[batch, 1, length, pairs]`.
static Value getRotation(Node &node, size_t number) {
  Value table = node.input(number);
  if (node.input(3))
    table = node.gather(table, node.input(3), 0);
  if (!table || getRank(table) != 3)
    return node.fail("the angles must come to [batch, length, pairs]");
  return node.unsqueeze(table, 1);
}

/// Turns the first `pairs` pairs of each head.
static Value rotate(Node &node, Value x, Value cos, Value sin, Size pairs,
                    bool interleaves) {
  if (!x)
    return {};
  SizeBuilder &math = node.math;
  Size width = node.getSize(x, 3);
  int64_t stride = interleaves ? 2 : 1;
  Value real = node.slice(x, 3, math.number(0), pairs, stride);
  Value imaginary =
      node.slice(x, 3, interleaves ? math.number(1) : pairs, pairs, stride);
  SmallVector<Value> parts = {
      node.sub(node.mul(real, cos), node.mul(imaginary, sin)),
      node.add(node.mul(real, sin), node.mul(imaginary, cos))};
  if (interleaves)
    parts = {node.flattenFrom(
        node.concat({node.unsqueeze(parts[0], 4), node.unsqueeze(parts[1], 4)},
                    4),
        3)};
  if (Size rotated = math.mul(pairs, math.number(2)); rotated != width)
    parts.push_back(node.slice(x, 3, rotated, math.sub(width, rotated)));
  return parts.size() == 1 ? parts[0] : node.concat(parts, 3);
}

static Value importRotaryEmbedding(Node &node) {
  Value x = splitHeads(node, node.input(0), "num_heads");
  if (!x)
    return {};
  SizeBuilder &math = node.math;
  int64_t asked = node.getInt("rotary_embedding_dim", 0);
  Size pairs = math.div(asked == 0 ? node.getSize(x, 3) : math.number(asked),
                        math.number(2));
  Value cos = getRotation(node, 1);
  Value sin = getRotation(node, 2);
  return joinHeads(
      node, rotate(node, x, cos, sin, pairs, node.getFlag("interleaved")));
}

Value rotateByTables(Node &node, Value x, Value positions, size_t tables,
                     bool interleaves) {
  Value cos = node.input(tables), sin = node.input(tables + 1);
  if (!cos || !sin || getRank(cos) != 2 || getRank(sin) != 2 || !positions ||
      getRank(positions) != 2)
    return node.fail("needs matrices of cosines, of sines and of positions");
  Size pairs = node.getSize(cos, 1);
  cos = node.unsqueeze(node.gather(cos, positions, 0), 1);
  sin = node.unsqueeze(node.gather(sin, positions, 0), 1);
  return rotate(node, x, cos, sin, pairs, interleaves);
}

static Value importRotaryByTables(Node &node) {
  // ONNX Runtime never reads it.
  node.ignore("scale");
  // The tables tell how much is turned.
  node.ignore("rotary_embedding_dim");
  Value x = node.input(0), positions = node.input(1);
  if (node.getFlag("is_packed_batching") || !node.requireFloats(2, 2))
    return node.fail("packed batches are not supported");
  int64_t heads = node.getInt("num_heads", 0),
          pairs = getShape(node.input(2))[1];
  if (heads == 0 && getRank(x) == 3 && pairs > 0)
    heads = getShape(x)[2] / (2 * pairs);
  x = splitHeads(node, x, heads, "num_heads");
  if (x && getRank(positions) < 2)
    positions = node.add(node.unsqueeze(node.positions(node.getSize(x, 2)), 0),
                         positions);
  return joinHeads(node, rotateByTables(node, x, positions, /*tables=*/2,
                                        node.getFlag("interleaved")));
}

ArrayRef<Operator> getAttentionOperators() {
  static constexpr Operator operators[] = {
      {"Attention",
       23,
       {3, 7},
       importAttention,
       "A mask that is shorter than the keys needs static lengths."},
      {"RotaryEmbedding", 23, {3, 4}, importRotaryEmbedding},
      {"com.microsoft.GroupQueryAttention",
       0,
       {1, 17},
       onFloats<importGroupQueryAttention>,
       "A float cache that grows with each run, not one of a fixed size. The "
       "sequences of a batch have one length once there is a past. No head "
       "sinks or smooth softmax."},
      {"com.microsoft.RotaryEmbedding", 0, {4}, importRotaryByTables}};
  return operators;
}

} // namespace qopt::onnx_import
