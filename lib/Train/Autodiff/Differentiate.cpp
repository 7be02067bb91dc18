// Reverse-mode differentiation of a function of one block.

#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Ports.h"
#include "IR/Rewrite/Rewriting.h"
#include "Train/Autodiff/Rules.h"
#include "qopt/Transforms/Passes.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_DIFFERENTIATEPASS
#include "qopt/Transforms/Passes.h.inc"

using autodiff::Backward;

Value Backward::sumTo(Value value, ArrayRef<int64_t> shape) {
  if (getShape(value) == shape)
    return value;
  Shape axes;
  for (auto [axis, size] : llvm::enumerate(extendRank(shape, getRank(value))))
    if (size != getShape(value)[axis])
      axes.push_back(axis);
  return reshape(reduce(Combiner::Sum, value, axes), shape);
}

namespace {

/// Fails for an op that has no rule.
FailureOr<Value> deriveOperand(Backward &graph, Operation *op,
                               unsigned operand) {
  auto fused = dyn_cast<TailOpInterface>(op);
  if (fused && !fused.getTail().empty())
    return failure();
  return TypeSwitch<Operation *, FailureOr<Value>>(op)
      .Case<BroadcastOp, ObserveOp>([&](auto) { return graph.gradient; })
      .Case<ElementwiseOp, SnapOp, ConvOp, MatMulOp, ConcatOp>(
          [&](auto concrete) { return derive(graph, concrete, operand); })
      .Case<PoolOp, ReduceOp, SoftmaxOp, LayerNormOp, RmsNormOp, ReshapeOp,
            TransposeOp, PadOp, SliceOp, GatherOp>(
          [&](auto concrete) { return derive(graph, concrete); })
      .Case([&](CumulativeOp running) -> FailureOr<Value> {
        if (running.getFunction() != Function::Add)
          return failure();
        return derive(graph, running);
      })
      .Default([](auto) { return failure(); });
}

class Differentiator {
public:
  Differentiator(Block &body, ArrayRef<Value> variables)
      : builder(body.getTerminator()), varied(llvm::from_range, variables) {
    for (Operation &op : body.without_terminator()) {
      if (isa<AllReduceOp>(op) ||
          llvm::none_of(op.getOperands(),
                        [&](Value value) { return varied.contains(value); }))
        continue;
      path.push_back(&op);
      for (Value result : op.getResults())
        if (!getElementType(result).isIntOrIndex())
          varied.insert(result);
    }
  }

  void add(Value value, Value gradient) {
    Value &sum = gradients[value];
    sum = sum ? GraphBuilder(builder, gradient.getLoc())
                    .elementwise(Function::Add, {sum, gradient})
              : gradient;
  }

  LogicalResult run() {
    for (Operation *op : llvm::reverse(path))
      for (Value result : op->getResults())
        if (Value gradient = gradients.lookup(result);
            gradient && failed(propagate(op, gradient)))
          return failure();
    return success();
  }

  Value getGradient(Value value) {
    if (Value gradient = gradients.lookup(value))
      return gradient;
    return createConstant(builder, value.getLoc(),
                          Tensor(ElementType::F32, getShape(value)));
  }

private:
  LogicalResult propagate(Operation *op, Value gradient) {
    Backward graph(builder, op->getLoc(), gradient);
    for (OpOperand &operand : op->getOpOperands()) {
      Value value = operand.get();
      if (!varied.contains(value))
        continue;
      if (!isFloatTensor(value))
        return refuse(op);
      if (!getTensorType(value).hasStaticShape())
        return refuse(op) << ", whose shapes are not static";
      FailureOr<Value> part =
          deriveOperand(graph, op, operand.getOperandNumber());
      if (failed(part))
        return refuse(op);
      if (*part)
        add(value, graph.sumTo(*part, getShape(value)));
    }
    return success();
  }

  static InFlightDiagnostic refuse(Operation *op) {
    return emitError(op->getLoc(), "cannot differentiate ") << describe(op);
  }

  OpBuilder builder;
  /// The values that depend on the variables, and the ops that read them.
  DenseSet<Value> varied;
  SmallVector<Operation *> path;
  DenseMap<Value, Value> gradients;
};

/// The numbers that were `chosen`, or if none were, those of all float tensors.
FailureOr<SmallVector<unsigned>> selectPorts(func::FuncOp function,
                                             StringRef role, ValueRange values,
                                             ArrayRef<unsigned> chosen) {
  SmallVector<unsigned> numbers(chosen);
  for (auto [number, value] : llvm::enumerate(values))
    if (chosen.empty() && isFloatTensor(value))
      numbers.push_back(number);
  for (unsigned number : numbers)
    if (number >= values.size() || !isFloatTensor(values[number]) ||
        !getTensorType(values[number]).hasStaticShape())
      return emitError(function.getLoc(), "cannot differentiate: ")
             << role << " " << number << " is no float tensor of static shape";
  return numbers;
}

struct DifferentiatePass : impl::DifferentiatePassBase<DifferentiatePass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<func::FuncOp> entry = findStraightEntry(getOperation());
    if (failed(entry) || failed(differentiate(*entry)))
      return signalPassFailure();
    recordNamesAndVersion(getOperation());
  }

  LogicalResult differentiate(func::FuncOp function) {
    Block &body = function.front();
    Operation *terminator = body.getTerminator();
    FailureOr<Signature> ports = getSignature(function);
    auto from = selectPorts(function, "input", body.getArguments(), *inputs);
    auto to =
        selectPorts(function, "output", terminator->getOperands(), *outputs);
    if (failed(ports) || failed(from) || failed(to))
      return failure();

    moveNamesToLocations(getOperation());
    Differentiator differentiator(
        body, llvm::map_to_vector(*from, [&](unsigned number) -> Value {
          return body.getArgument(number);
        }));
    PortAppender added(function);
    for (unsigned number : *to) {
      Value output = terminator->getOperand(number);
      differentiator.add(output,
                         added.addInput("grad_" + ports->outputs[number].name,
                                        output.getType()));
    }
    if (failed(differentiator.run()))
      return failure();
    for (unsigned number : *from)
      added.addOutput("grad_" + ports->inputs[number].name,
                      differentiator.getGradient(body.getArgument(number)));
    eraseDeadOps(body);
    return success();
  }
};

} // namespace
} // namespace qopt
