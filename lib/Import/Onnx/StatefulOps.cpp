// Layers of language models that hand a state from one run to the next.

#include "Import/Onnx/Operators.h"
#include "Import/Onnx/Windows.h"

using namespace mlir;

namespace qopt::onnx_import {

static Value importCausalConvWithState(Node &node) {
  Value x = node.input(0), weight = node.input(1);
  int64_t dilation = node.getInt("dilation", 1);
  bool activates =
      node.getChoice("activation", {"none", "silu", "swish"}) != "none";
  if (!node.requireFloats(0, 3) || !node.requireFloats(1, 3) ||
      getShape(weight)[2] < 1 || getShape(weight)[0] < 1 || dilation < 1 ||
      !llvm::isUInt<24>(dilation))
    return node.fail("needs a static weight, and a 'dilation' from 1 to 2^24");
  WindowAxis axis{.size = getShape(weight)[2], .dilation = dilation};
  Sizes sizes = node.getSizes(x);
  Size history = node.math.number(axis.getSpan() - 1);
  Value past = node.input(3) ? node.input(3)
                             : node.zeros({sizes[0], sizes[1], history},
                                          getElementType(x));
  Value padded = node.concat({past, x}, 2);
  node.setOutput(1, node.slice(padded, 2, sizes[2], history));
  if (getShape(x)[2] == 0)
    return x;
  Value sum =
      node.conv(toChannelsLast(node, padded), toChannelsLast(node, weight),
                node.input(2) ? std::optional(node.input(2)) : std::nullopt,
                {axis}, getShape(weight)[0]);
  if (activates)
    sum = node.mul(sum, node.elementwise(Function::Sigmoid, sum));
  return toChannelsFirst(node, sum);
}

static Value importLinearAttention(Node &node) {
  enum Input : size_t { Query, Key, Values, Past, Decay, Beta };
  SizeBuilder &math = node.math;
  StringRef rule = node.getChoice("update_rule",
                                  {"gated_delta", "linear", "gated", "delta"});
  bool decays = rule.starts_with("gated"), corrects = rule.ends_with("delta");
  int64_t queryHeads = node.getInt("q_num_heads", 0),
          keyHeads = node.getInt("kv_num_heads", 0);
  int64_t valueHeads = node.getInt("v_num_heads", 0);
  valueHeads = valueHeads == 0 ? keyHeads : valueHeads;
  int64_t outputHeads = std::max(queryHeads, valueHeads);
  node.ignore("chunk_size");
  if (!llvm::all_of(
          ArrayRef({Query, Key, Values, Decay, Beta}),
          [&](Input input) { return node.requireFloats(input, 3); }) ||
      std::min({queryHeads, keyHeads, valueHeads}) < 1 ||
      !llvm::isUInt<16>(outputHeads) || (decays && !node.input(Decay)) ||
      (corrects && !node.input(Beta)))
    return node.fail(
        "needs positive numbers of heads, and the inputs of its 'update_rule'");
  int64_t length = getShape(node.input(Query))[1];
  if (!requireUnrollable(node, length))
    return {};

  // One token of an input as `[batch, heads, 1, width]`, with each head
  // repeated.
  auto getToken = [&](Input input, int64_t time, int64_t heads,
                      int64_t repeated) {
    Sizes sizes = node.getSizes(node.input(input));
    Value token = node.view(node.pick(node.input(input), 1, time),
                            {sizes[0], math.number(heads), math.number(1),
                             math.div(sizes[2], math.number(heads))});
    return node.repeat(token, 1, math.number(repeated / heads),
                       ExpressionBuilder::Repeat::Each);
  };
  Value state = node.input(Past) ? node.input(Past) : node.scalar(0);
  SmallVector<Value> outputs, states;
  for (int64_t time : llvm::seq(length)) {
    Value key = getToken(Key, time, keyHeads, valueHeads),
          update = getToken(Values, time, valueHeads, valueHeads);
    if (decays)
      state = node.mul(
          state, node.exp(node.moveAxis(
                     getToken(Decay, time, valueHeads, valueHeads), 3, 2)));
    Value column = node.moveAxis(key, 3, 2);
    if (corrects) {
      Value rate = node.unsqueeze(node.pick(node.input(Beta), 1, time), {2, 3});
      update =
          node.mul(node.sub(update, node.reduce(Combiner::Sum,
                                                node.mul(column, state), 2)),
                   rate);
    }
    state = node.add(state, node.mul(column, update));
    Value query = getToken(Query, time, queryHeads, outputHeads);
    Value shared = node.repeat(state, 1, math.number(outputHeads / valueHeads),
                               ExpressionBuilder::Repeat::Each);
    outputs.push_back(
        node.unsqueeze(node.flattenFrom(node.matmul(query, shared), 1), 1));
    states.push_back(node.unsqueeze(state, 1));
  }
  node.setOutput(1, state);
  node.setOutput(2, node.concat(states, 1));
  float scale = node.getFloat("scale", 0);
  Value width = node.toFloats(node.sizeScalar(
      math.div(node.getSize(node.input(Query), 2), math.number(queryHeads))));
  return node.mul(node.concat(outputs, 1), scale != 0
                                               ? node.scalar(scale)
                                               : node.div(1, node.sqrt(width)));
}

ArrayRef<Operator> getStatefulOperators() {
  static constexpr Operator operators[] = {
      {"CausalConvWithState", 1, {2, 4}, importCausalConvWithState},
      {"LinearAttention",
       1,
       {3, 6},
       importLinearAttention,
       "It is unrolled, so the sequence has a static length of at most 1024."}};
  return operators;
}

} // namespace qopt::onnx_import
