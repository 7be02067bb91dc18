#include "Inspect/Compare/Probes.h"

#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Dialect/Graphs.h"
#include "Inspect/Compare/Expose.h"

#include "mlir/IR/IRMapping.h"

#include <cmath>

using namespace mlir;

namespace qopt {

class ProbeBuilder::Copy {
public:
  /// Is given a site's number and its value in the twin, and returns the value
  /// that later ops are to read.
  using Visit = function_ref<Value(GraphBuilder &, size_t, Value)>;

  explicit Copy(const ProbeBuilder &source)
      : source(source),
        module(cast<ModuleOp>(source.function->getParentOp()->clone(mapping))),
        function(cast<func::FuncOp>(mapping.lookup(&*source.function))) {}

  Value lookUp(Value original) const { return mapping.lookup(original); }
  Value addInput(Type type) {
    return function.front().addArgument(type, function.getLoc());
  }

  /// What the rounding of a site's weight adds to `result`, which its op gives.
  Value buildWeightError(OpBuilder &builder, size_t site, Value result) const {
    const Original &original = source.originals[site];
    // The op is linear in its weight and bias.
    Operation *error = builder.clone(*result.getDefiningOp());
    setWeights(error, original.weightError, original.biasError);
    if (auto conv = dyn_cast<ConvOp>(error); conv && !original.biasError)
      conv.getBiasMutable().clear();
    if (auto matmul = dyn_cast<MatMulOp>(error); matmul && !original.biasError)
      matmul.getBiasMutable().clear();
    return error->getResult(0);
  }

  /// `value` with the error of its site.
  Value buildRounded(GraphBuilder &builder, size_t site, Value value) const {
    if (auto op = dyn_cast<QuantizeOp>(source.graph.sites[site].op))
      return builder.dequantize(builder.quantize(
          value, getElementType(op.getResult()), op.getDivide()));
    if (!source.originals[site].weightError)
      return value;
    return builder.elementwise(
        Function::Add,
        {value, buildWeightError(builder.getBuilder(), site, value)});
  }

  /// Gives `op`, which has a weight, these constants of the Q/DQ function.
  void setWeights(Operation *op, Value weight, Value bias) const {
    getWeightUse(op)->set(lookUp(weight));
    if (bias)
      op->getOpOperands().back().set(lookUp(bias));
  }

  void removeRounding(Visit visit) {
    DenseMap<Operation *, size_t> sites;
    for (auto [number, site] : llvm::enumerate(source.graph.sites))
      sites[site.op] = number;
    SmallVector<Operation *> ops =
        collectOps(source.function->getRegion(0).front());
    for (Operation &op : llvm::make_pointee_range(ops)) {
      auto site = sites.find(&op);
      if (isa<QuantizeOp>(op))
        bypass(&op, site == sites.end()
                        ? mapping.lookup(&op)->getOperand(0)
                        : visitActivation(&op, site->second, visit));
      else if (site != sites.end())
        visitWeight(mapping.lookup(&op), site->second, visit);
    }
  }

  /// Returns `first` and the result of each layer, in place of the outputs.
  void returnLayers(SmallVector<Value> first) {
    for (Value result : source.graph.results)
      first.push_back(lookUp(result));
    expose(function.front(), first);
    function.front().getTerminator()->setOperands(first);
  }

  Module finish() {
    Block &body = function.front();
    function.walk(captureOutsideValues);
    function.removeArgAttrsAttr();
    function.removeResAttrsAttr();
    function.setType(
        FunctionType::get(function.getContext(), body.getArgumentTypes(),
                          body.getTerminator()->getOperandTypes()));
    return std::move(module);
  }

private:
  Value visitActivation(Operation *original, size_t site, Visit visit) {
    Operation *op = mapping.lookup(original);
    OpBuilder builder(op);
    GraphBuilder graph(builder, op->getLoc());
    Value value = op->getOperand(0);
    if (std::optional<Range> bounds = source.originals[site].impliedClamp)
      value =
          graph.elementwise(Function::Clamp, {value, graph.scalar(bounds->min),
                                              graph.scalar(bounds->max)});
    return visit(graph, site, value);
  }

  void bypass(Operation *quantize, Value replacement) {
    for (Operation *user : quantize->getUsers()) {
      if (!isa<DequantizeOp>(user))
        continue;
      lookUp(user->getResult(0)).replaceAllUsesWith(replacement);
      mapping.map(user->getResult(0), replacement);
    }
  }

  void visitWeight(Operation *op, size_t site, Visit visit) {
    setWeights(op, source.originals[site].weight, source.originals[site].bias);
    OpBuilder builder(op->getContext());
    builder.setInsertionPointAfter(op);
    GraphBuilder graph(builder, op->getLoc());
    Value result = op->getResult(0);
    auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
    Value read = visit(graph, site, result);
    for (OpOperand *use : uses)
      use->set(read);
  }

  const ProbeBuilder &source;
  IRMapping mapping;
  Module module;
  func::FuncOp function;
};

ProbeBuilder::Module ProbeBuilder::buildTapped() const {
  Copy copy(*this);
  copy.returnLayers({});
  return copy.finish();
}

ProbeBuilder::Module ProbeBuilder::buildSurvey() const {
  Copy copy(*this);
  SmallVector<Value> exposed;
  copy.removeRounding([&](GraphBuilder &builder, size_t site, Value value) {
    exposed.push_back(
        originals[site].weightError
            ? copy.buildWeightError(builder.getBuilder(), site, value)
            : value);
    return value;
  });
  copy.returnLayers(std::move(exposed));
  return copy.finish();
}

/// A disturbance can change a size that depends on data. The error is then cut
/// to the shape of its value, or padded with zeros.
static Value fitError(GraphBuilder &graph, Value error, Value value) {
  OpBuilder &builder = graph.getBuilder();
  for (int64_t axis : llvm::seq(getRank(value))) {
    if (getShape(value)[axis] != anySize)
      continue;
    Value end = graph.iota(graph.getSize(error, axis), builder.getIndexAttr(1));
    Value places =
        graph.iota(builder.getIndexAttr(0), graph.getSize(value, axis));
    Shape padding(2 * getRank(value), 0);
    padding[getRank(value) + axis] = 1;
    Value padded = graph.pad(error, padding);
    error = graph.gather(padded,
                         graph.elementwise(Function::Min, {places, end}), axis);
  }
  return error;
}

ProbeBuilder::Module ProbeBuilder::buildDisturbed() const {
  Copy copy(*this);
  bool readsSizes = containsOp<ReadSizeOp, ControlFlowOpInterface>(function);
  copy.removeRounding([&](GraphBuilder &builder, size_t site, Value value) {
    if (graph.sites[site].isNested()) {
      Value isRounded = copy.addInput(
          RankedTensorType::get({}, builder.getBuilder().getI1Type()));
      return builder.elementwise(
          Function::Select,
          {isRounded, copy.buildRounded(builder, site, value), value});
    }
    Value error = copy.addInput(value.getType());
    return builder.elementwise(
        Function::Add,
        {value, readsSizes ? fitError(builder, error, value) : error});
  });
  return copy.finish();
}

} // namespace qopt
