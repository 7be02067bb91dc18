#include "Train/Trainer/Step.h"

#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Dialect/Ports.h"
#include "IR/Rewrite/Rewriting.h"
#include "IR/Rewrite/RunPasses.h"
#include "IR/Rewrite/SymbolicShapes.h"
#include "Train/Trainer/Batch.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"

#include <cmath>

using namespace mlir;

namespace qopt {

//===----------------------------------------------------------------------===//
// Parameters
//===----------------------------------------------------------------------===//

/// The use of the value that `use` reads, before any observer saw it.
static OpOperand *skipObservers(OpOperand *use) {
  while (isa_and_nonnull<FakeQuantOp, ObserveOp>(use->get().getDefiningOp()))
    use = &use->get().getDefiningOp()->getOpOperand(0);
  return use;
}

static bool isVector(Value value) {
  return llvm::count(getShape(value), 1) + 1 >= getRank(value);
}

/// Whether `constant` is something that a network learns, given its `use`.
static bool isLearned(Value constant, OpOperand &use) {
  Operation *user = use.getOwner();
  if (isa<ConvOp, MatMulOp>(user))
    return true;
  if (auto gather = dyn_cast<GatherOp>(user))
    return gather.getWeightOperand().has_value();
  // Uniform constants belong to formulas, and larger ones are often masks.
  auto elementwise = dyn_cast<ElementwiseOp>(user);
  using enum Function;
  return elementwise &&
         llvm::is_contained({Add, Mul, Fma, BatchNorm},
                            elementwise.getFunction()) &&
         isVector(constant) && !getFloatSplat(constant) &&
         llvm::all_of(readConstant(constant).getValues<float>(),
                      [](float value) { return std::isfinite(value); });
}

SmallVector<Value> separateParameters(func::FuncOp function) {
  SetVector<Value> parameters;
  for (Operation &op : function.front()) {
    for (OpOperand &use : op.getOpOperands()) {
      OpOperand *source = skipObservers(&use);
      Value constant = source->get();
      if (!isFloatTensor(constant) || !isConstant(constant) ||
          !isLearned(constant, use))
        continue;
      if (isVector(constant) && !constant.hasOneUse()) {
        Operation *shared = constant.getDefiningOp();
        source->set(OpBuilder(shared).clone(*shared)->getResult(0));
      }
      parameters.insert(source->get());
    }
  }
  return SmallVector<Value>(parameters.getArrayRef());
}

//===----------------------------------------------------------------------===//
// Losses
//===----------------------------------------------------------------------===//

using enum Function;

/// The first output, or what it is the softmax of.
static Value findLogits(Value output) {
  Value value = output;
  while (
      isa_and_nonnull<FakeQuantOp, ObserveOp, ReshapeOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  auto softmax = value.getDefiningOp<SoftmaxOp>();
  return softmax ? softmax.getInput() : output;
}

static Value buildCrossEntropy(GraphBuilder &graph, func::FuncOp function,
                               const StepOptions &options) {
  Value logits = findLogits(function.front().getTerminator()->getOperand(0));
  Shape shape = llvm::filter_to_vector(getShape(logits),
                                       [](int64_t size) { return size != 1; });
  auto refuse = [&] {
    return emitError(function.getLoc(), "the model's first output has the "
                                        "shape ")
           << formatShape(getShape(logits));
  };
  if (!isFloatTensor(logits) || shape.empty()) {
    refuse() << ", but labels need a float score for each of several classes";
    return {};
  }
  int64_t classes = shape.pop_back_val();
  int64_t rows = countElements(shape);
  int64_t highest = *llvm::max_element(options.labels);
  if (rows != options.labelsPerSample || highest >= classes) {
    refuse() << ", so each sample needs " << rows << " labels below " << classes
             << "; found " << options.labelsPerSample << ", up to " << highest;
    return {};
  }

  OpBuilder &builder = graph.getBuilder();
  Value labels = PortAppender(function).addInput(
      "labels", RankedTensorType::get({rows, 1}, builder.getI64Type()));
  Value isTrue = graph.elementwise(
      Equal, {labels, graph.iota(builder.getIndexAttr(0),
                                 builder.getIndexAttr(classes))});
  Value scores = graph.reshape(logits, {rows, classes});
  scores =
      graph.elementwise(Sub, {scores, graph.reduce(Combiner::Max, scores, 1)});
  Value total = graph.reduce(Combiner::Sum, graph.elementwise(Exp, scores), 1);
  Value chosen = graph.reduce(
      Combiner::Sum,
      graph.elementwise(Select, {isTrue, scores, graph.scalar(0)}), 1);
  Value losses =
      graph.elementwise(Sub, {graph.elementwise(Log, total), chosen});
  return graph.reshape(graph.reduce(Combiner::Mean, losses, 0), Shape());
}

/// The mean squared distance from a copy of the model that rounds nothing,
/// summed over the outputs.
static Value buildDistillation(GraphBuilder &graph, func::FuncOp function) {
  Block &body = function.front();
  IRMapping teacher;
  for (Operation *op :
       llvm::to_vector(llvm::make_pointer_range(body.without_terminator()))) {
    if (isa<FakeQuantOp, ObserveOp>(op))
      teacher.map(op->getResult(0), teacher.lookupOrDefault(op->getOperand(0)));
    else
      graph.getBuilder().clone(*op, teacher);
  }
  Value loss;
  for (Value output : body.getTerminator()->getOperands()) {
    if (!isFloatTensor(output) || countElements(getShape(output)) == 0)
      continue;
    Value error = graph.reshape(
        graph.elementwise(Sub, {output, teacher.lookupOrDefault(output)}),
        Shape{-1});
    Value mean =
        graph.reduce(Combiner::Mean, graph.elementwise(Mul, {error, error}), 0);
    loss = loss ? graph.elementwise(Add, {loss, mean}) : mean;
  }
  if (!loss)
    emitError(function.getLoc(), "the model has no float output to learn from, "
                                 "or only one whose shape depends on data");
  return graph.reshape(loss, Shape());
}

//===----------------------------------------------------------------------===//
// The step
//===----------------------------------------------------------------------===//

static LogicalResult runPass(ModuleOp module, std::unique_ptr<Pass> pass) {
  PassManager passes(module.getContext());
  passes.addPass(std::move(pass));
  return runPasses(passes, module);
}

OwningOpRef<ModuleOp> buildStep(ModuleOp model, const StepOptions &options) {
  IRMapping copies;
  OwningOpRef<ModuleOp> module = cast<ModuleOp>(model->clone(copies));
  moveNamesToLocations(*module);
  func::FuncOp function = *findEntry(*module);
  if (failed(specializeShapes(function, options.inputs)))
    return nullptr;

  Operation *terminator = function.front().getTerminator();
  OpBuilder builder(terminator);
  GraphBuilder graph(builder, NameLoc::get(builder.getStringAttr("loss")));
  Value loss = options.labels.empty() || terminator->getNumOperands() == 0
                   ? buildDistillation(graph, function)
                   : buildCrossEntropy(graph, function, options);
  if (!loss)
    return nullptr;
  terminator->setOperands({});
  (void)function.eraseResults(BitVector(function.getNumResults(), true));

  unsigned sampleInputs = function.getNumArguments();
  {
    PortAppender ports(function);
    ports.addOutput("loss", loss);
    for (auto [number, parameter] : llvm::enumerate(options.parameters))
      copies.lookup(parameter).replaceAllUsesWith(ports.addInput(
          "parameter" + std::to_string(number), parameter.getType()));
  }
  if (failed(runPass(*module, createExpandFakeQuantPass())))
    return nullptr;
  eraseDeadOps(function.front());

  DifferentiatePassOptions gradients{.outputs = {0}};
  for (unsigned number : options.trained)
    gradients.inputs.push_back(sampleInputs + number);
  if (failed(batchFunction(function, sampleInputs, options.batch)))
    return nullptr;
  if (getRank(terminator->getOperand(0)) == 0) {
    emitError(function.getLoc(), "the model's output does not depend on its "
                                 "inputs, so it cannot be trained");
    return nullptr;
  }
  if (failed(runPass(*module, createDifferentiatePass(gradients))))
    return nullptr;
  return module;
}

} // namespace qopt
