// Layers of language models that hand a state from one run to the next.

#include "Import/Onnx/ControlFlow.h"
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
  enum Input : size_t { Query, Key, Updates, Past, Decay, Beta };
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
          ArrayRef({Query, Key, Updates, Decay, Beta}),
          [&](Input input) { return node.requireFloats(input, 3); }) ||
      std::min({queryHeads, keyHeads, valueHeads}) < 1 ||
      !llvm::isUInt<16>(outputHeads) || (decays && !node.input(Decay)) ||
      (corrects && !node.input(Beta)))
    return node.fail(
        "needs positive numbers of heads, and the inputs of its 'update_rule'");

  // An input as `[time, batch, heads, 1, width]`, with each head repeated.
  auto getTokens = [&](Input input, int64_t heads, int64_t repeated) {
    Value x = node.moveAxis(node.input(input), 1, 0);
    Sizes sizes = node.getSizes(x);
    return node.repeat(
        node.view(x, {sizes[0], sizes[1], math.number(heads), math.number(1),
                      math.div(sizes[2], math.number(heads))}),
        2, math.number(repeated / heads), ExpressionBuilder::Repeat::Each);
  };
  LoopInputs loop{.trips = node.getSize(node.input(Query), 1),
                  .sequences = {getTokens(Query, queryHeads, outputHeads),
                                getTokens(Key, keyHeads, valueHeads),
                                getTokens(Updates, valueHeads, valueHeads)}};
  if (decays)
    loop.sequences.push_back(node.exp(
        node.moveAxis(getTokens(Decay, valueHeads, valueHeads), 4, 3)));
  if (corrects)
    loop.sequences.push_back(
        node.unsqueeze(node.moveAxis(node.input(Beta), 1, 0), {3, 4}));
  if (llvm::is_contained(loop.sequences, Value()))
    return {};
  Value keys = loop.sequences[Key];
  loop.state = {
      node.input(Past)
          ? node.input(Past)
          : node.zeros({node.getSize(keys, 1), math.number(valueHeads),
                        node.getSize(keys, 4),
                        node.getSize(loop.sequences[Updates], 4)},
                       getElementType(keys))};

  Values results = buildLoop(node, loop, [&](ArrayRef<Value> arguments) {
    Value state = arguments.consume_front(), update = arguments[Updates];
    if (decays)
      state = node.mul(state, arguments[Updates + 1]);
    Value column = node.moveAxis(arguments[Key], 3, 2);
    if (corrects)
      update =
          node.mul(node.sub(update, node.reduce(Combiner::Sum,
                                                node.mul(column, state), 2)),
                   arguments.back());
    state = node.add(state, node.mul(column, update));
    Value shared = node.repeat(state, 1, math.number(outputHeads / valueHeads),
                               ExpressionBuilder::Repeat::Each);
    Value output = node.flattenFrom(node.matmul(arguments[Query], shared), 1);
    Values given = {state, node.unsqueeze(output, 0)};
    if (node.getOutputCount() > 2)
      given.push_back(node.unsqueeze(state, 0));
    return given;
  });
  if (results.empty())
    return {};
  node.setOutput(1, results[0]);
  if (results.size() > 2)
    node.setOutput(2, node.moveAxis(results[2], 0, 1));
  float scale = node.getFloat("scale", 0);
  Value width = node.toFloats(node.sizeScalar(
      math.div(node.getSize(node.input(Query), 2), math.number(queryHeads))));
  return node.mul(node.moveAxis(results[1], 0, 1),
                  scale != 0 ? node.scalar(scale)
                             : node.div(1, node.sqrt(width)));
}

ArrayRef<Operator> getStatefulOperators() {
  static constexpr Operator operators[] = {
      {"CausalConvWithState", 1, {2, 4}, importCausalConvWithState},
      {"LinearAttention", 1, {3, 6}, importLinearAttention}};
  return operators;
}

} // namespace qopt::onnx_import
