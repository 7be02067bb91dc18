// Recurrent layers of a static length. They are unrolled, so every later stage
// treats their steps like any other nodes.

#include "Import/Onnx/Operators.h"

using namespace mlir;

namespace qopt::onnx_import {

namespace {

enum Input : size_t { X, W, R, B, Lengths, FirstHidden, FirstCell, Peepholes };

/// One direction of a layer. Each gate has products of its own, so that its
/// activation can join their epilogue.
class Direction {
public:
  /// `x` is `[time, batch, inputs]`.
  Direction(Node &node, Value x, int64_t number, int64_t gates,
            ArrayRef<StringRef> activations)
      : node(node), number(number), hidden(getShape(node.input(R)).back()),
        activations(activations),
        limit(node.has("clip") ? std::optional(node.getFloat("clip", 0))
                               : std::nullopt) {
    for (int64_t gate : llvm::seq(gates)) {
      projected.push_back(node.matmul(x, getWeight(W, gate), getPart(B, gate)));
      weights.push_back(getWeight(R, gate));
      biases.push_back(getPart(B, gates + gate));
    }
  }

  /// What the input adds to a gate now.
  Value fromInput(int64_t gate) { return node.pick(projected[gate], 0, time); }
  Value fromState(int64_t gate, Value state) {
    return node.matmul(state, weights[gate], biases[gate]);
  }
  Value sum(int64_t gate, Value state) {
    Value recurrent = fromState(gate, state);
    return node.add(recurrent, fromInput(gate));
  }

  /// The layer's activation `which`, of a gate's sum.
  Value activate(size_t which, Value x) {
    return apply(which,
                 limit ? node.apply(Function::Clamp, {x, -*limit, *limit}) : x);
  }
  Value apply(size_t which, Value x) {
    return node.elementwise(*symbolizeFunction(activations[which].lower()), x);
  }

  /// This direction's slice of an optional input, for one gate.
  std::optional<Value> getPart(Input input, int64_t gate) {
    if (!node.input(input))
      return std::nullopt;
    return node.slice(node.pick(node.input(input), 0, number), 0,
                      node.math.number(gate * hidden),
                      node.math.number(hidden));
  }

  Node &node;
  int64_t time = 0;

private:
  Value getWeight(Input input, int64_t gate) {
    return node.transpose(*getPart(input, gate), {1, 0});
  }

  int64_t number;
  int64_t hidden;
  ArrayRef<StringRef> activations;
  std::optional<float> limit;
  SmallVector<Value> projected;
  SmallVector<Value> weights;
  SmallVector<std::optional<Value>> biases;
};

/// The hidden state, and for an LSTM the cell.
using State = SmallVector<Value, 2>;

struct Cell {
  int64_t gates;
  size_t states;
  SmallVector<StringRef> activations;
  State (*advance)(Direction &, const State &);
};

} // namespace

static State advanceRnn(Direction &layer, const State &state) {
  return {layer.activate(0, layer.sum(0, state[0]))};
}

static State advanceGru(Direction &layer, const State &state) {
  Node &node = layer.node;
  Value update = layer.activate(0, layer.sum(0, state[0]));
  Value reset = layer.activate(0, layer.sum(1, state[0]));
  Value recurrent = node.getFlag("linear_before_reset")
                        ? node.mul(layer.fromState(2, state[0]), reset)
                        : layer.fromState(2, node.mul(reset, state[0]));
  Value fresh = layer.activate(1, node.add(recurrent, layer.fromInput(2)));
  return {node.add(node.mul(update, node.sub(state[0], fresh)), fresh)};
}

static State advanceLstm(Direction &layer, const State &state) {
  Node &node = layer.node;
  auto openGate = [&](int64_t gate, Value cell) {
    Value sum = layer.sum(gate, state[0]);
    std::optional<Value> peephole = layer.getPart(Peepholes, gate);
    return layer.activate(0, peephole ? node.add(sum, node.mul(cell, *peephole))
                                      : sum);
  };
  Value input = openGate(0, state[1]);
  Value forget =
      node.getFlag("input_forget") ? node.sub(1, input) : openGate(2, state[1]);
  Value fresh = node.mul(input, layer.activate(1, layer.sum(3, state[0])));
  Value cell = node.add(node.mul(forget, state[1]), fresh);
  Value output = openGate(1, cell);
  return {node.mul(output, layer.apply(2, cell)), cell};
}

/// Gives the hidden states as `[time, batch, hidden]`, and leaves the last
/// `state`.
static Value unroll(Direction &layer, const Cell &cell, int64_t length,
                    bool isReversed, State &state) {
  Node &node = layer.node;
  Value lengths = node.alongAxis(node.input(Lengths), 0, 2);
  SmallVector<Value> outputs(length);
  for (int64_t done = 0; done < length && state[0]; ++done) {
    layer.time = isReversed ? length - 1 - done : done;
    State next = cell.advance(layer, state);
    Value output = next[0];
    if (lengths) {
      Value isActive = node.less(layer.time, lengths);
      output = node.select(isActive, output, 0);
      for (auto [fresh, old] : llvm::zip(next, state))
        fresh = node.select(isActive, fresh, old);
    }
    outputs[layer.time] = node.unsqueeze(output, 0);
    state = next;
  }
  if (lengths)
    for (Value &last : state)
      last = node.select(node.less(0, lengths), last, 0);
  return node.concat(outputs, 0);
}

static bool checkShapes(Node &node, const Cell &cell, int64_t directions) {
  for (Input input : {X, W, R, FirstHidden, FirstCell})
    if (!node.requireFloats(input, 3))
      return false;
  int64_t hidden = getShape(node.input(R)).back();
  auto startsWith = [&](Input input, int64_t parts) {
    return !node.input(input) || getShape(node.input(input)).take_front(2) ==
                                     ArrayRef({directions, parts * hidden});
  };
  if (hidden > 0 && node.getInt("hidden_size", hidden) == hidden &&
      startsWith(W, cell.gates) && startsWith(R, cell.gates) &&
      startsWith(B, 2 * cell.gates) && startsWith(Peepholes, 3))
    return true;
  node.fail("its weights do not fit 'hidden_size' and 'direction'");
  return false;
}

static Value importLayer(Node &node, const Cell &cell) {
  StringRef direction =
      node.getChoice("direction", {"forward", "reverse", "bidirectional"});
  int64_t directions = direction == "bidirectional" ? 2 : 1;
  if (!checkShapes(node, cell, directions))
    return {};
  SmallVector<StringRef> activations = node.getStrings("activations");
  size_t each = cell.activations.size();
  for (int64_t number = activations.empty() ? directions : 0; number > 0;
       --number)
    activations.append(cell.activations);
  if (activations.size() < each * directions ||
      !llvm::all_of(activations, [](StringRef name) {
        return llvm::is_contained({"relu", "sigmoid", "tanh"}, name.lower());
      }))
    return node.fail("'activations' needs {0} of Relu, Sigmoid and Tanh",
                     each * directions);

  // With this layout the batch leads, in all but the weights.
  bool isBatchFirst = node.getFlag("layout");
  auto swapBatch = [&](Value x) {
    return isBatchFirst ? node.moveAxis(x, 0, 1) : x;
  };
  Value x = swapBatch(node.input(X));
  int64_t length = getShape(x)[0];
  if (!requireUnrollable(node, length))
    return {};

  SmallVector<Value> outputs, lasts[2];
  for (int64_t number : llvm::seq(directions)) {
    State state;
    for (size_t part : llvm::seq(cell.states))
      state.push_back(
          node.input(FirstHidden + part)
              ? node.pick(swapBatch(node.input(FirstHidden + part)), 0, number)
              : node.broadcast(
                    node.scalar(0),
                    {node.getSize(x, 1), node.getSize(node.input(R), 2)}));
    for (Value &first : state)
      first = node.view(first,
                        {node.getSize(x, 1), node.getSize(node.input(R), 2)});
    Direction layer(node, x, number, cell.gates,
                    ArrayRef(activations).slice(number * each, each));
    outputs.push_back(
        node.unsqueeze(unroll(layer, cell, length,
                              direction == "reverse" || number == 1, state),
                       1));
    for (auto [list, last] : llvm::zip(lasts, state))
      list.push_back(node.unsqueeze(last, 0));
  }
  for (size_t part : llvm::seq(cell.states))
    node.setOutput(1 + part, swapBatch(node.concat(lasts[part], 0)));
  Value all = node.concat(outputs, 1);
  return isBatchFirst ? node.moveAxis(all, 2, 0) : all;
}

static Value importRnn(Node &node) {
  return importLayer(node, {1, 1, {"Tanh"}, advanceRnn});
}

static Value importGru(Node &node) {
  return importLayer(node, {3, 1, {"Sigmoid", "Tanh"}, advanceGru});
}

static Value importLstm(Node &node) {
  return importLayer(node, {4, 2, {"Sigmoid", "Tanh", "Tanh"}, advanceLstm});
}

ArrayRef<Operator> getRecurrentOperators() {
  static constexpr StringLiteral unrolled =
      "It is unrolled, so the sequence has a static length of at most 1024. "
      "The activations are `Relu`, `Sigmoid` and `Tanh`.";
  static constexpr Operator operators[] = {
      {"GRU", 7, {3, 6}, importGru, unrolled},
      {"LSTM", 7, {3, 8}, importLstm, unrolled},
      {"RNN", 7, {3, 6}, importRnn, unrolled}};
  return operators;
}

} // namespace qopt::onnx_import
