#include "Import/Onnx/ControlFlow.h"
#include "Import/Onnx/Operators.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace qopt::onnx_import {

/// The one integer or bool of `tensor`, or null after an error.
static Size readScalar(Node &node, Value tensor, StringRef what) {
  std::optional<Sizes> elements = node.readSizes(node.view(tensor, {}));
  if (!elements)
    node.fail("its {0} must be one integer or bool", what);
  return elements ? elements->front() : Size();
}

static Value setOutputs(Node &node, ArrayRef<Value> results) {
  if (results.size() != node.getOutputCount() || results.empty())
    return node.fail("its graph must give each of its outputs");
  for (auto [number, result] : llvm::enumerate(results))
    node.setOutput(number, result);
  return results.front();
}

static Value importIf(Node &node) {
  Size condition = readScalar(node, node.input(0), "condition");
  if (!condition)
    return {};
  node.ignore("then_branch");
  node.ignore("else_branch");
  return setOutputs(node,
                    buildIf(
                        node, condition,
                        [&](auto) { return node.inlineGraph("then_branch"); },
                        [&](auto) { return node.inlineGraph("else_branch"); }));
}

/// Imports the body. What it gives after the state gains an axis, so that
/// joining it with the other trips' stacks it.
static Values importTrip(Node &node, Value number, ArrayRef<Value> arguments,
                         size_t carried) {
  node.getTrips().push_back(number);
  Values results = node.inlineGraph("body", arguments);
  node.getTrips().pop_back();
  for (Value &result :
       llvm::drop_begin(results, std::min(carried, results.size())))
    result = node.unsqueeze(result, 0);
  return results;
}

static bool isTrue(Node &node, Value flag) {
  std::optional<Sizes> elements =
      flag ? node.shapes.getElements(flag) : std::nullopt;
  return elements && isOneInteger(elements->front());
}

static Value importLoop(Node &node) {
  Size trips = node.input(0) ? readScalar(node, node.input(0), "trip count")
                             : node.math.number(INT64_MAX);
  Type flagType = node.getBuilder().getI1Type();
  Value always = node.scalar(1, flagType);
  Value flag = node.input(1) ? node.view(node.input(1), {}) : always;
  if (!trips || !flag || getElementType(flag) != flagType)
    return node.fail("its condition must be one bool");

  // The state is the flag, the number of the trip, and what ONNX carries.
  LoopInputs loop{trips, {flag, node.sizeScalar(node.math.number(0))}};
  llvm::append_range(loop.state, node.getInputs().drop_front(std::min<size_t>(
                                     2, node.getInputs().size())));
  loop.hasFlag = node.input(1) && !isTrue(node, flag);
  auto trip = [&](ArrayRef<Value> state) {
    // No trip starts with a false flag, unless there is none to heed.
    Values arguments = {state[1], node.input(1) ? always : state[0]};
    llvm::append_range(arguments, state.drop_front(2));
    Values results = importTrip(node, state[1], arguments, state.size() - 1);
    if (!results.empty()) {
      results[0] = node.view(results[0], {});
      loop.hasFlag |= node.input(1) && !isTrue(node, results[0]);
      results.insert(results.begin() + 1, node.add(state[1], 1));
    }
    return results;
  };
  Values results = buildLoop(node, loop, trip);
  if (results.empty())
    return {};
  return setOutputs(node, ArrayRef(results).drop_front(2));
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
  LoopInputs loop{.state = Values(node.getInputs().drop_back(count))};
  for (auto [number, input] :
       llvm::enumerate(node.getInputs().take_back(count))) {
    std::optional<Shape> axis = node.resolveAxes(
        getEntry(node, "scan_input_axes", number), getRank(input));
    if (!axis)
      return {};
    Value sequence = node.moveAxis(input, axis->front(), 0);
    loop.sequences.push_back(getEntry(node, "scan_input_directions", number)
                                 ? reverse(node, sequence)
                                 : sequence);
  }
  if (llvm::is_contained(loop.sequences, Value()))
    return {};
  loop.trips = node.getSize(loop.sequences[0], 0);
  loop.sequences.push_back(node.positions(loop.trips));
  Values results = buildLoop(node, loop, [&](ArrayRef<Value> arguments) {
    return importTrip(node, arguments.back(), arguments.drop_back(),
                      loop.state.size());
  });
  if (results.empty())
    return {};

  node.ignore("scan_output_axes");
  node.ignore("scan_output_directions");
  for (auto [number, stacked] :
       llvm::enumerate(llvm::drop_begin(results, loop.state.size()))) {
    std::optional<Shape> axis = node.resolveAxes(
        getEntry(node, "scan_output_axes", number), getRank(stacked));
    if (!axis)
      return {};
    if (getEntry(node, "scan_output_directions", number))
      stacked = reverse(node, stacked);
    stacked = node.moveAxis(stacked, 0, axis->front());
  }
  return setOutputs(node, results);
}

ArrayRef<Operator> getControlFlowOperators() {
  static constexpr Operator operators[] = {
      {"If",
       1,
       {1},
       importIf,
       "Both branches give tensors of one rank, unless the condition is a "
       "constant. PyTorch's branch for `squeeze` always drops the axis."},
      {"Loop",
       1,
       {0, Arity::many},
       importLoop,
       "What it carries may change its sizes, but not its rank."},
      {"Scan", 9, {1, Arity::any}, importScan}};
  return operators;
}

} // namespace qopt::onnx_import
