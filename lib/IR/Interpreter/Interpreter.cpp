#include "IR/Interpreter/Interpreter.h"

#include "Base/Support/Error.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/External.h"
#include "IR/Interpreter/Evaluate.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace qopt {

using reference::Frame;

static bool hasStaticSizes(Operation *op) {
  auto isStatic = [](Value value) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    return type ? type.hasStaticShape()
                : getConstantIntValue(value).has_value();
  };
  return op->getNumResults() == 1 && isStatic(op->getResult(0)) &&
         llvm::all_of(op->getOperands(), isStatic);
}

static llvm::Expected<Tensor> evaluateOp(Operation *op, const Frame &frame) {
  if (!hasStaticSizes(op))
    return makeError("its shapes are not static");
  if (isConstant(op->getResult(0)))
    return readConstant(op->getResult(0));
  return TypeSwitch<Operation *, llvm::Expected<Tensor>>(op)
      .Case<ReshapeOp, BitcastOp, ObserveOp, AllReduceOp>(
          [&](auto) { return reference::evaluateCopy(op, frame); })
      .Case<
#define GET_OP_LIST
#include "qopt/Dialect/Ops.cpp.inc"
          >([&](auto concrete) -> llvm::Expected<Tensor> {
        if constexpr (requires { reference::evaluate(concrete, frame); })
          return reference::evaluate(concrete, frame);
        else
          return makeError("it has no evaluator");
      })
      .Default([](auto) { return makeError("it is no qopt op"); });
}

static bool isTensor(Value value) { return isa<TensorType>(value.getType()); }

FailureOr<std::vector<Tensor>> interpret(func::FuncOp function,
                                         ArrayRef<Tensor> inputs,
                                         RefineShapes refineShapes) {
  Frame frame;
  for (auto [argument, input] :
       llvm::zip_equal(function.getArguments(), inputs))
    frame.set(argument, input);

  Block &body = function.front();
  DenseMap<Value, unsigned> usesDone;
  for (Operation *next = &body.front(); next != body.getTerminator();) {
    Operation &op = *std::exchange(next, next->getNextNode());
    if (auto read = dyn_cast<ReadSizeOp>(op); read && refineShapes) {
      // Folding the read makes the shapes that follow from it static.
      OpBuilder builder(read);
      Value known =
          createConstant(builder, op.getLoc(), frame[read.getInput()]);
      read.getInputMutable().assign(known);
      if (failed(refineShapes(function)))
        return failure();
      next = known.getDefiningOp()->getNextNode();
      continue;
    }
    if (auto loop = dyn_cast<LoopOp>(op); loop && refineShapes) {
      auto results = interpret(
          loop, [&](Value input) -> const Tensor & { return frame[input]; },
          refineShapes);
      if (failed(results))
        return failure();
      for (auto [value, contents] :
           llvm::zip_equal(op.getResults(), *results)) {
        value.setType(getTensorType(value).clone(contents.getShape()));
        frame.set(value, std::move(contents));
      }
      if (failed(refineShapes(function)))
        return failure();
      next = op.getNextNode();
      continue;
    }
    if (llvm::none_of(op.getResults(), isTensor))
      continue;
    if (auto external = dyn_cast<ExternalOp>(op)) {
      auto read = [&](Value input) { return frame[input]; };
      FailureOr<Tensor> result = evaluateExternal(
          external, llvm::map_to_vector<0>(external.getInputs(), read),
          getShape(external));
      if (failed(result))
        return failure();
      frame.set(external, std::move(*result));
      continue;
    }
    llvm::Expected<Tensor> result = evaluateOp(&op, frame);
    if (!result)
      return emitError(op.getLoc(), "cannot run ")
             << describe(&op) << ": " << llvm::toString(result.takeError());
    frame.set(op.getResult(0), std::move(*result));
    for (Value operand : op.getOperands())
      if (operand.hasNUses(++usesDone[operand]))
        frame.take(operand);
  }

  std::vector<Tensor> outputs;
  for (Value value : body.getTerminator()->getOperands())
    outputs.push_back(frame[value]);
  return outputs;
}

std::optional<Tensor> evaluateConstant(Value value) {
  Frame frame;
  SmallVector<Value> pending = {value};
  while (!pending.empty()) {
    Value next = pending.back();
    if (frame.has(next)) {
      pending.pop_back();
      continue;
    }
    Operation *op = next.getDefiningOp();
    if (!op || !isTensor(next))
      return std::nullopt;
    for (Value operand : op->getOperands())
      if (isTensor(operand) && !frame.has(operand))
        pending.push_back(operand);
    if (pending.back() != next)
      continue;
    std::optional<Tensor> result =
        llvm::expectedToStdOptional(evaluateOp(op, frame));
    if (!result)
      return std::nullopt;
    frame.set(next, std::move(*result));
  }
  return frame.take(value);
}

} // namespace qopt
