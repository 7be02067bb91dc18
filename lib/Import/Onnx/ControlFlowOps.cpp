// Branches and loops whose course is known on import. They become plain nodes.

#include "Import/Onnx/Operators.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace qopt::onnx_import {

static constexpr int64_t maxUnrolledSteps = 1024;

bool requireUnrollable(Node &node, int64_t length) {
  if (length >= 1 && length <= maxUnrolledSteps)
    return true;
  node.fail("it needs a static number of steps from 1 to {0}{1}",
            maxUnrolledSteps,
            length == anySize
                ? "; unless it depends on data, pin the inputs with --shape"
                : "");
  return false;
}

/// The one integer or bool of `tensor`, or nothing after an error.
static std::optional<int64_t> getKnownValue(Node &node, Value tensor,
                                            StringRef what) {
  Value scalar = node.view(tensor, {});
  std::optional<Sizes> elements =
      scalar ? node.shapes.getElements(scalar) : std::nullopt;
  std::optional<int64_t> value =
      elements ? getConstantIntValue(elements->front()) : std::nullopt;
  if (!value)
    node.fail(elements ? "its {0} depends on a symbolic size; unless that "
                         "depends on data, pin the inputs with --shape"
                       : "its {0} depends on data, which is not supported",
              what);
  return value;
}

static Value setOutputs(Node &node, ArrayRef<Value> results) {
  if (results.size() != node.getOutputCount())
    return node.fail("its graph must give each of its outputs");
  for (auto [number, result] : llvm::enumerate(results))
    node.setOutput(number, result);
  return results.front();
}

static Value importIf(Node &node) {
  std::optional<int64_t> holds =
      getKnownValue(node, node.input(0), "condition");
  if (!holds)
    return {};
  node.ignore(*holds ? "else_branch" : "then_branch");
  auto results = node.inlineGraph(*holds ? "then_branch" : "else_branch");
  return results ? setOutputs(node, *results) : Value();
}

namespace {

/// What a loop hands from step to step, and what it collects of each.
struct Unrolled {
  /// The body takes `before`, the state and `after`.
  bool step(Node &node, ArrayRef<Value> before, ArrayRef<Value> after) {
    auto results = node.inlineGraph(
        "body",
        llvm::to_vector(llvm::concat<const Value>(before, state, after)));
    if (!results || results->size() < state.size()) {
      node.fail("its body must give each value that it carries");
      return false;
    }
    state.assign(ArrayRef(*results).take_front(state.size()));
    collected.resize(results->size() - state.size());
    for (auto [list, result] :
         llvm::zip(collected, llvm::drop_begin(*results, state.size())))
      list.push_back(node.unsqueeze(result, 0));
    return true;
  }

  SmallVector<Value> state;
  SmallVector<SmallVector<Value>> collected;
};

} // namespace

static Value importLoop(Node &node) {
  std::optional<int64_t> trips =
      node.input(0) ? getKnownValue(node, node.input(0), "trip count")
                    : INT64_MAX;
  Value always = node.scalar(1, node.getBuilder().getI1Type());
  Unrolled loop{{node.input(1) ? node.input(1) : always}};
  llvm::append_range(loop.state, node.getInputs().drop_front(std::min<size_t>(
                                     2, node.getInputs().size())));
  node.ignore("body");
  for (int64_t trip = 0; trips && trip < *trips; ++trip) {
    if (node.input(1) &&
        !getKnownValue(node, loop.state[0], "condition").value_or(0))
      break;
    if (!requireUnrollable(node, trip + 1) ||
        !loop.step(node, node.sizeScalar(node.math.number(trip)), {}))
      return {};
  }
  SmallVector<Value> results(llvm::drop_begin(loop.state));
  if (loop.collected.empty() && results.size() < node.getOutputCount())
    return node.fail("it makes no trip that gives its last outputs");
  for (ArrayRef<Value> list : loop.collected)
    results.push_back(node.concat(list, 0));
  return setOutputs(node, results);
}

/// One entry of a list attribute, which is all zeros if it is absent.
static int64_t getEntry(Node &node, StringRef name, size_t number) {
  Shape list = node.getInts(name);
  return number < list.size() ? list[number] : 0;
}

static Value importScan(Node &node) {
  int64_t count = node.getInt("num_scan_inputs", 0);
  if (count < 1 || count > std::ssize(node.getInputs()))
    return node.fail(
        "'num_scan_inputs' must be from 1 to the number of inputs");
  SmallVector<Value> sequences;
  for (auto [number, input] :
       llvm::enumerate(node.getInputs().take_back(count))) {
    std::optional<Shape> axis = node.resolveAxes(
        getEntry(node, "scan_input_axes", number), getRank(input));
    if (!axis)
      return {};
    sequences.push_back(node.moveAxis(input, axis->front(), 0));
  }
  int64_t length = getShape(sequences[0])[0];
  if (!llvm::all_of(sequences, [&](Value x) {
        return requireUnrollable(node, getShape(x)[0]) &&
               getShape(x)[0] == length;
      }))
    return node.fail("its sequences differ in length");

  Unrolled loop{llvm::to_vector(node.getInputs().drop_back(count))};
  for (int64_t step : llvm::seq(length)) {
    SmallVector<Value> elements;
    for (auto [number, sequence] : llvm::enumerate(sequences))
      elements.push_back(node.pick(
          sequence, 0,
          getEntry(node, "scan_input_directions", number) ? length - 1 - step
                                                          : step));
    if (!loop.step(node, {}, elements))
      return {};
  }
  node.ignore("scan_output_axes");
  node.ignore("scan_output_directions");
  for (auto [number, list] : llvm::enumerate(loop.collected)) {
    if (getEntry(node, "scan_output_directions", number))
      std::ranges::reverse(list);
    Value joined = node.concat(list, 0);
    auto axis =
        joined ? node.resolveAxes(getEntry(node, "scan_output_axes", number),
                                  getRank(joined))
               : std::nullopt;
    if (!axis)
      return {};
    loop.state.push_back(node.moveAxis(joined, 0, axis->front()));
  }
  return setOutputs(node, loop.state);
}

ArrayRef<Operator> getControlFlowOperators() {
  static constexpr Operator operators[] = {
      {"If",
       1,
       {1},
       importIf,
       "The condition is a constant. Only the branch that it takes is read."},
      {"Loop",
       1,
       {0, Arity::many},
       importLoop,
       "It is unrolled, so its trip count and its conditions are constants, "
       "with at most 1024 trips."},
      {"Scan",
       9,
       {1, Arity::any},
       importScan,
       "It is unrolled, so the sequences have a static length of at most "
       "1024."}};
  return operators;
}

} // namespace qopt::onnx_import
