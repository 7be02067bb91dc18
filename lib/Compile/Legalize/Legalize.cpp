#include "Compile/Legalize/Legalize.h"

#include "Compile/Fuse/EpilogueBuilder.h"
#include "Compile/Legalize/Maps.h"
#include "Compile/Legalize/RowBlocks.h"
#include "Compile/Legalize/Windows.h"
#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Dialect/Graphs.h"
#include "IR/Interpreter/Interpreter.h"
#include "IR/Rewrite/ControlFlow.h"
#include "IR/Rewrite/Rewriting.h"
#include "IR/Rewrite/SymbolicShapes.h"
#include "Import/Linalg/Linalg.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace qopt::codegen {

/// Sizes become formulas, and need no kernel.
static bool computesSize(Operation *op) {
  bool readsData =
      !isa<tensor::DimOp, ReadSizeOp>(op) &&
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>);
  return !readsData && op->getNumResults() == 1 && op->getNumRegions() == 0 &&
         op->getResult(0).getType().isIntOrIndex() && isMemoryEffectFree(op);
}

bool isForeign(Operation *op) {
  return !isa<GraphOpInterface, ControlFlowOpInterface>(op) &&
         !op->hasTrait<OpTrait::IsTerminator>() && !computesSize(op) &&
         (op->getNumResults() != 1 || !isConstant(op->getResult(0)));
}

std::string describeForeign(Operation *op) {
  std::string text = ("'" + op->getName().getStringRef() + "'").str();
  if (StringRef name = getSourceName(op); !name.empty())
    text += (" at '" + name + "'").str();
  return text;
}

LogicalResult checkSupported(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return function.emitError("cannot run a function that is not one block");
  bool isSupported = true;
  for (Operation *op : collectOps(function.front())) {
    if (!isForeign(op))
      continue;
    isSupported = false;
    std::string cause = explainRefusal(op);
    InFlightDiagnostic error = emitError(op->getLoc(), "unsupported op ")
                               << describeForeign(op);
    if (op->getNumOperands() > 0)
      error << ", from " << op->getOperandTypes();
    error << " to " << op->getResultTypes() << (cause.empty() ? "" : ": ")
          << cause;
  }
  return success(isSupported);
}

/// Makes each type as static as the formulas show it to be, and detaches each
/// epilogue that some inputs would make larger than its op.
static LogicalResult tightenTypes(Block &graph, SizeAnalysis *outer) {
  SizeAnalysis sizes(graph, outer);
  for (Operation &op : graph.without_terminator()) {
    if (auto fused = dyn_cast<TailOpInterface>(op);
        fused && sizes.mayOutgrowAccumulator(fused))
      detachEpilogue(fused);
    if (failed(sizes.visit(&op)))
      return failure();
    if (auto control = dyn_cast<ControlFlowOpInterface>(op))
      for (Block &inner : getGraphs(control))
        if (failed(tightenTypes(inner, &sizes)))
          return failure();
    for (Value result : op.getResults())
      if (auto type = dyn_cast<RankedTensorType>(result.getType()))
        result.setType(type.clone(getStaticSizes(sizes.getExtents(result))));
      else if (result.getType().isIntOrIndex() && !sizes.isKnown(result))
        return emitError(op.getLoc(), "a library cannot compute a size with '")
               << op.getName()
               << "'; pin the inputs' shapes, as 'qopt import --shape' does";
  }
  return success();
}

static LogicalResult tightenTypes(func::FuncOp function) {
  Block &body = function.front();
  if (failed(tightenTypes(body, nullptr)))
    return failure();
  function.setType(FunctionType::get(function.getContext(),
                                     body.getArgumentTypes(),
                                     body.getTerminator()->getOperandTypes()));
  return resolveSizes(function);
}

static bool isEmpty(Value tensor) {
  return getTensorType(tensor).hasStaticShape() &&
         countElements(getShape(tensor)) == 0;
}

/// Replaces each tensor that does not depend on the inputs with a constant.
static void foldConstants(Block &graph) {
  ConstantValues constants(graph);
  for (Operation &op : graph.without_terminator()) {
    if (auto control = dyn_cast<ControlFlowOpInterface>(op)) {
      for (Block &inner : getGraphs(control))
        foldConstants(inner);
      continue;
    }
    Value value = op.getResult(0);
    if (!isa<TensorType>(value.getType()) || isConstant(value))
      continue;
    std::optional<Tensor> contents;
    if (isEmpty(value))
      contents.emplace(*getStorage(value.getType()), getShape(value));
    else if (constants.contains(value) &&
             llvm::any_of(value.getUsers(), [&](Operation *user) {
               return user->getNumResults() == 0 ||
                      !constants.contains(user->getResult(0));
             }))
      contents = evaluateConstant(value);
    if (!contents)
      continue;
    OpBuilder builder(&op);
    value.replaceAllUsesWith(
        createConstant(builder, op.getLoc(), *contents, getElementType(value)));
  }
  // An observer is never dead, but an empty tensor gives it nothing to see.
  for (auto op : llvm::make_early_inc_range(graph.getOps<ObserveOp>()))
    if (isEmpty(op))
      op.erase();
  eraseDeadOps(graph);
}

LogicalResult checkLegalized(func::FuncOp function) {
  if (failed(checkSupported(function)))
    return failure();
  for (Operation *op : collectOps(function.front())) {
    if (!isa<GraphOpInterface>(op))
      continue;
    auto conv = dyn_cast<ConvOp>(*op);
    auto matmul = dyn_cast<MatMulOp>(*op);
    if (isa<DecomposableOpInterface, ElementwiseOp>(*op) ||
        isScalarConversion(op) || (conv && conv.getBias()) ||
        (matmul && matmul.getBias()) || isEmpty(op->getResult(0)))
      return emitError(op->getLoc(), describe(op))
             << " has no kernel as it stands; run --qopt-legalize first";
  }
  return success();
}

LogicalResult legalize(func::FuncOp function) {
  if (failed(checkSupported(function)))
    return failure();
  // A single step of a stream need not copy its state into a loop and out.
  unrollLoops(function.front(), 1);
  if (failed(formAttention(function)) || failed(tightenTypes(function)))
    return failure();
  formAppends(function);
  moveNamesToLocations(function->getParentOfType<ModuleOp>());
  foldConstants(function.front());
  expand(function);
  if (failed(tightenTypes(function)))
    return failure();
  foldConstants(function.front());
  auto narrow = [](SizeAnalysis &sizes) {
    dropUnusedRows(sizes);
    return blockAttention(sizes);
  };
  if (failed(SizeAnalysis::forEachGraph(function.front(), narrow)) ||
      failed(tightenTypes(function)))
    return failure();
  foldConstants(function.front());
  SmallVector<Block *> graphs = collectGraphs(function.front());
  for (Block *graph : llvm::reverse(graphs))
    mergeIntoMaps(*graph);

  // A loop comes last, so that it does not part a layer from its epilogue.
  auto join = [](SizeAnalysis &sizes) {
    absorbMaps(sizes.getGraph(), sizes);
    return loopOverSamples(sizes);
  };
  if (failed(SizeAnalysis::forEachGraph(function.front(), join)) ||
      failed(tightenTypes(function)))
    return failure();
  foldConstants(function.front());
  if (failed(rewriteWindows(function)))
    return failure();
  for (Block *graph : collectGraphs(function.front()))
    eraseDeadOps(*graph);
  return success();
}

} // namespace qopt::codegen
