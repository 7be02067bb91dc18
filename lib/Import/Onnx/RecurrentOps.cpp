// A recurrent layer becomes products of its whole input, and a loop over their
// results.

#include "Import/Onnx/ControlFlow.h"
#include "Import/Onnx/Operators.h"

using namespace mlir;

namespace qopt::onnx_import {

namespace {

enum Input : size_t { X, W, R, B, Lengths, FirstHidden, FirstCell, Peepholes };

/// One direction of a layer. Each gate has products of its own, so that its
/// activation can join their epilogue.
class Direction {
public:
  Direction(Node &node, int64_t number, int64_t gates,
            ArrayRef<StringRef> activations)
      : node(node), gates(gates), number(number),
        hidden(getShape(node.input(R)).back()), activations(activations),
        limit(node.has("clip") ? std::optional(node.getFloat("clip", 0))
                               : std::nullopt) {}

  /// What `x`, which is `[time, batch, inputs]`, adds to each gate.
  Values project(Value x) {
    return llvm::map_to_vector(llvm::seq(gates), [&](int64_t gate) {
      return node.matmul(x, getWeight(W, gate), getPart(B, gate));
    });
  }

  Value fromInput(int64_t gate) { return projected[gate]; }
  Value fromState(int64_t gate, Value state) {
    return node.matmul(state, getWeight(R, gate), getPart(B, gates + gate));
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
  int64_t gates;
  /// What the input adds to each gate in this step.
  ArrayRef<Value> projected;

private:
  Value getWeight(Input input, int64_t gate) {
    return node.transpose(*getPart(input, gate), {1, 0});
  }

  int64_t number;
  int64_t hidden;
  ArrayRef<StringRef> activations;
  std::optional<float> limit;
};

/// The hidden state, and for an LSTM the cell.
using State = Values;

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
static Value recur(Direction &layer, const Cell &cell, Value x, bool isReversed,
                   State &state) {
  Node &node = layer.node;
  auto orient = [&](Value sequence) {
    return isReversed ? reverse(node, sequence) : sequence;
  };
  Value lengths = node.alongAxis(node.input(Lengths), 0, 2);
  Sizes stateSizes = {node.getSize(x, 1), node.getSize(node.input(R), 2)};
  LoopInputs loop{node.getSize(x, 0), state, layer.project(orient(x))};
  if (lengths)
    loop.sequences.push_back(orient(
        node.convert(node.positions(loop.trips), getElementType(lengths))));

  Values results = buildLoop(node, loop, [&](ArrayRef<Value> arguments) {
    State old(arguments.take_front(cell.states));
    layer.projected = arguments.drop_front(cell.states);
    State next = cell.advance(layer, old);
    Value output = next[0];
    if (lengths) {
      Value isActive = node.less(arguments.back(), lengths);
      output = node.select(isActive, output, 0);
      for (auto [fresh, kept] : llvm::zip(next, old))
        fresh = node.select(isActive, fresh, kept);
    }
    next.push_back(node.unsqueeze(output, 0));
    return next;
  });
  if (results.empty())
    return {};
  for (auto [last, result] : llvm::zip(state, results)) {
    last = node.view(result, stateSizes);
    if (lengths)
      last = node.select(node.less(0, lengths), last, 0);
  }
  stateSizes.insert(stateSizes.begin(), loop.trips);
  return orient(node.view(results.back(), stateSizes));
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
    Direction layer(node, number, cell.gates,
                    ArrayRef(activations).slice(number * each, each));
    outputs.push_back(node.unsqueeze(
        recur(layer, cell, x, direction == "reverse" || number == 1, state),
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
  static constexpr StringLiteral limit =
      "The activations are `Relu`, `Sigmoid` and `Tanh`.";
  static constexpr Operator operators[] = {
      {"GRU", 7, {3, 6}, importGru, limit},
      {"LSTM", 7, {3, 8}, importLstm, limit},
      {"RNN", 7, {3, 6}, importRnn, limit}};
  return operators;
}

} // namespace qopt::onnx_import
