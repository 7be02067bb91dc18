// Branches and loops. ONNX's graphs see the tensors around them, so an argument
// that does not change is only another name for its input.

#include "Export/Onnx/Exporter.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Graphs.h"

using namespace mlir;

namespace qopt::onnx_export {

static void definePlain(Exporter &out, Value value, const Name &name) {
  out.define(value, {name, value.getType().isIndex()
                               ? Layout()
                               : getPlainLayout(getRank(value))});
}

static Port describeValue(Value value, const Name &name = {}) {
  return {name, getStoredType(value), Shape(getShape(value))};
}

/// What `graph` returns, or nothing after an error.
static SmallVector<Port> writeWith(Exporter &out, Block &graph,
                                   ArrayRef<Name> arguments) {
  for (auto [argument, name] : llvm::zip_equal(graph.getArguments(), arguments))
    definePlain(out, argument, name);
  if (failed(writeGraph(out, graph)))
    return {};
  return llvm::map_to_vector(graph.back().getOperands(), [&](Value value) {
    return describeValue(value, out.get(value));
  });
}

static SmallVector<Name> write(Exporter &out, IfOp op, ArrayRef<Name> inputs) {
  auto branch = [&](StringRef attribute, Region &region) -> Graph::Subgraph {
    return {attribute, {}, [&](ArrayRef<Name>) {
              return writeWith(out, region.front(), inputs);
            }};
  };
  return out.add("If", out.cast(out.get(op.getCondition()), ElementType::Bool),
                 {branch("then_branch", op.getThenRegion()),
                  branch("else_branch", op.getElseRegion())},
                 op.getNumResults());
}

/// ONNX stacks what the trips give, so each part loses its first axis, of
/// size 1.
static SmallVector<Name> write(Exporter &out, LoopOp op,
                               ArrayRef<Name> inputs) {
  Block &body = op.getBody().front();
  size_t carried = op.getCarried();
  for (Value part : llvm::drop_begin(body.back().getOperands(), carried))
    if (getShape(part)[0] != 1) {
      emitError(op.getLoc(), "cannot export ")
          << describe(op) << ": ONNX collects one index from each trip";
      return {};
    }
  SmallVector<Name> given = {
      out.add("Squeeze", out.get(op.getTrips())),
      op.getHasFlag() ? inputs[0] : out.scalar(1, ElementType::Bool)};
  llvm::append_range(given, inputs.take_front(carried));

  Graph::Subgraph trip{"body",
                       {{"", ElementType::I64}, {"", ElementType::Bool}}};
  for (Value state : body.getArguments().take_front(carried))
    trip.inputs.push_back(describeValue(state));
  trip.write = [&](ArrayRef<Name> names) {
    SmallVector<Name> arguments(names.drop_front(2));
    for (auto [number, input] :
         llvm::drop_begin(llvm::enumerate(inputs), carried))
      arguments.push_back(
          isScanned(op, number) ? out.add("Gather", {input, names[0]}) : input);
    SmallVector<Port> returned = writeWith(out, body, arguments);
    if (returned.empty())
      return returned;
    for (Port &part : llvm::drop_begin(returned, carried)) {
      part.name = out.add("Squeeze", {part.name, out.integers(0)});
      part.shape.erase(part.shape.begin());
    }
    returned.insert(returned.begin(), op.getHasFlag()
                                          ? returned[0]
                                          : Port{names[1], ElementType::Bool});
    return returned;
  };
  return out.add("Loop", given, trip, op.getNumResults());
}

LogicalResult writeControlFlow(Exporter &out, ControlFlowOpInterface op) {
  auto inputs = llvm::map_to_vector(
      op.getInputs(), [&](Value input) { return out.get(input); });
  SmallVector<Name> results = isa<IfOp>(op)
                                  ? write(out, cast<IfOp>(*op), inputs)
                                  : write(out, cast<LoopOp>(*op), inputs);
  for (auto [result, name] : llvm::zip(op->getResults(), results))
    definePlain(out, result, name);
  return failure(results.empty());
}

} // namespace qopt::onnx_export
