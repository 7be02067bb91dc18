// Each trip of a loop runs as a function of its own, with static shapes.

#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Graphs.h"
#include "IR/Dialect/Shapes.h"
#include "IR/Interpreter/Interpreter.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace qopt {

static InFlightDiagnostic refuse(LoopOp loop) {
  return emitError(loop.getLoc(), "cannot run ") << describe(loop) << ": ";
}

/// `tensors` has an entry for each input that is no size.
static FailureOr<std::vector<Tensor>>
runTrip(LoopOp loop, ArrayRef<Tensor> tensors, RefineShapes refineShapes) {
  OpBuilder builder(loop.getContext());
  OwningOpRef<func::FuncOp> function = func::FuncOp::create(
      loop.getLoc(), "trip", builder.getFunctionType({}, {}));
  Block &body = loop.getBody().front(), &copy = *function->addEntryBlock();
  builder.setInsertionPointToEnd(&copy);
  IRMapping mapping;
  for (auto [argument, input] :
       llvm::zip_equal(body.getArguments(), loop.getInputs())) {
    if (input.getType().isIndex()) {
      mapping.map(argument,
                  builder.clone(*input.getDefiningOp())->getResult(0));
      continue;
    }
    ArrayRef<int64_t> shape = tensors[copy.getNumArguments()].getShape();
    if (!llvm::equal(shape, getShape(argument), mayEqual))
      return refuse(loop) << "an input does not have the shape of its argument";
    mapping.map(argument, copy.addArgument(getTensorType(argument).clone(shape),
                                           loop.getLoc()));
  }
  for (Operation &op : body.without_terminator())
    builder.clone(op, mapping);
  func::ReturnOp::create(
      builder, loop.getLoc(),
      llvm::map_to_vector(body.back().getOperands(),
                          [&](Value value) { return mapping.lookup(value); }));
  if (failed(refineShapes(*function)))
    return failure();
  return interpret(*function, tensors, refineShapes);
}

static Tensor takeElement(const Tensor &sequence, int64_t index) {
  Tensor element(sequence.getType(), sequence.getShape().drop_front());
  size_t bytes = element.getBytes().size();
  llvm::copy(sequence.getBytes().slice(index * bytes, bytes),
             element.getBytes().begin());
  return element;
}

/// What the trips gave for `result`, or nothing if the parts do not fit.
static std::optional<Tensor> join(ArrayRef<Tensor> parts, Value result) {
  Shape shape(parts.empty() ? getShape(result) : parts.front().getShape());
  std::ranges::replace(shape, anySize, 0);
  shape[0] = 0;
  for (const Tensor &part : parts) {
    if (part.getShape().drop_front() != ArrayRef(shape).drop_front())
      return std::nullopt;
    shape[0] += part.getShape()[0];
  }
  Tensor joined(*getStorage(result.getType()), shape);
  char *end = joined.getBytes().begin();
  for (const Tensor &part : parts)
    end = llvm::copy(part.getBytes(), end);
  return joined;
}

FailureOr<std::vector<Tensor>>
interpret(LoopOp loop, function_ref<const Tensor &(Value)> getInput,
          RefineShapes refineShapes) {
  std::optional<int64_t> trips = getConstantIntValue(loop.getTrips());
  std::vector<Tensor> arguments;
  for (auto [number, input] : llvm::enumerate(loop.getInputs())) {
    if (!trips || (input.getType().isIndex() && !getConstantIntValue(input)))
      return refuse(loop) << "its sizes are not static";
    if (isScanned(loop, number) && getShape(input)[0] != trips)
      return refuse(loop)
             << "a sequence does not have an element for each trip";
    if (!input.getType().isIndex())
      arguments.push_back(getInput(input));
  }

  std::vector<std::vector<Tensor>> collected(loop.getNumResults());
  for (int64_t trip = 0;
       trip < trips && (!loop.getHasFlag() || arguments[0].getBytes()[0] != 0);
       ++trip) {
    for (auto [number, input] : llvm::enumerate(loop.getInputs()))
      if (isScanned(loop, number))
        arguments[number] = takeElement(getInput(input), trip);
    auto returned = runTrip(loop, arguments, refineShapes);
    if (failed(returned))
      return failure();
    for (auto [number, tensor] : llvm::enumerate(*returned))
      (number < loop.getCarried() ? arguments[number]
                                  : collected[number].emplace_back()) =
          std::move(tensor);
  }

  std::vector<Tensor> results;
  for (auto [number, result] : llvm::enumerate(loop.getResults())) {
    std::optional<Tensor> contents = number < loop.getCarried()
                                         ? std::move(arguments[number])
                                         : join(collected[number], result);
    if (!contents)
      return refuse(loop) << "its trips give tensors that cannot be joined";
    if (!llvm::equal(contents->getShape(), getShape(result), mayEqual))
      return refuse(loop) << "a result does not have the shape of its type";
    results.push_back(std::move(*contents));
  }
  return results;
}

} // namespace qopt
