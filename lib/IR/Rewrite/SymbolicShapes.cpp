#include "IR/Rewrite/SymbolicShapes.h"

#include "IR/Analysis/SizeAnalysis.h"
#include "IR/Dialect/AxisNames.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Dialect/Graphs.h"
#include "IR/Rewrite/ControlFlow.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace qopt {

void refineType(Value value, ArrayRef<int64_t> shape) {
  Shape merged(getShape(value));
  for (auto [size, known] : llvm::zip(merged, shape))
    if (size == anySize)
      size = known;
  value.setType(getTensorType(value).clone(merged));
}

/// Whether the value's users accept any type that fits.
static bool hasLenientUsers(Value value) {
  return llvm::all_of(
      value.getUsers(),
      llvm::IsaPred<GraphOpInterface, ControlFlowOpInterface, ReturnOp,
                    func::ReturnOp, tensor::DimOp, tensor::CastOp>);
}

static void removeCast(tensor::CastOp cast, RewriterBase &rewriter) {
  Value source = cast.getSource();
  if (!isa<RankedTensorType>(source.getType()) || !hasLenientUsers(cast))
    return;
  if (isa<RankedTensorType>(cast.getType()) &&
      source.getDefiningOp<GraphOpInterface>() && hasLenientUsers(source))
    refineType(source, getShape(cast));
  rewriter.replaceOp(cast, source);
}

void detachEpilogue(TailOpInterface op) {
  Location location = op.getLoc();
  Value result = op->getResult(0);
  Type accumulator = op.getAccumulatorType();
  OpBuilder builder(op.getContext());
  builder.setInsertionPointAfter(op);
  SmallVector<Value> operands = {result};
  llvm::append_range(operands, op.getTailOperands());
  auto map = MapOp::create(builder, location, result.getType(), operands);
  map.getTail().takeBody(op.getTail());
  result.replaceAllUsesExcept(map, map);

  op.getTailOperandsMutable().clear();
  Block *identity =
      builder.createBlock(&op.getTail(), {}, accumulator, location);
  YieldOp::create(builder, location, identity->getArgument(0));
  result.setType(
      RankedTensorType::get(Shape(getRank(result), anySize), accumulator));
}

static bool outgrowsAccumulator(TailOpInterface op, ArrayRef<int64_t> shape) {
  for (Value operand : op.getTailOperands())
    for (auto [size, other] :
         llvm::zip(llvm::reverse(shape), llvm::reverse(getShape(operand))))
      if (size == 1 && other != 1)
        return true;
  return false;
}

LogicalResult refineShapes(Block &graph, Nesting nesting) {
  IRRewriter rewriter(graph.front().getContext());
  for (Operation *next = &graph.front(); next;) {
    Operation &op = *std::exchange(next, next->getNextNode());
    if (auto control = dyn_cast<ControlFlowOpInterface>(op)) {
      if (Operation *first = foldBranch(control)) {
        next = first;
        continue;
      }
      if (nesting == Nesting::Deep && failed(refineGraphs(control)))
        return failure();
      for (OpResult result : op.getResults())
        if (hasLenientUsers(result))
          refineType(
              result,
              inferResultType(control, result.getResultNumber()).getShape());
    } else if (auto cast = dyn_cast<tensor::CastOp>(op)) {
      removeCast(cast, rewriter);
    } else if (auto graphOp = dyn_cast<GraphOpInterface>(op)) {
      FailureOr<Shape> shape = graphOp.inferShape();
      if (failed(shape))
        return failure();
      if (auto fused = dyn_cast<TailOpInterface>(op);
          fused && outgrowsAccumulator(fused, *shape)) {
        detachEpilogue(fused);
        next = op.getNextNode();
      }
      Value result = op.getResult(0);
      if (isa<TensorType>(result.getType()) && hasLenientUsers(result))
        refineType(result, *shape);
    } else if (op.getNumResults() == 1 &&
               op.getResult(0).getType().isIntOrIndex()) {
      SmallVector<Value> folded;
      rewriter.setInsertionPoint(&op);
      if (succeeded(rewriter.tryFold(&op, folded)) && !folded.empty())
        rewriter.replaceOp(&op, folded);
    }
  }
  return success();
}

LogicalResult refineShapes(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return success();
  Block &body = function.front();
  if (failed(refineShapes(body, Nesting::Deep)))
    return failure();
  function.setType(FunctionType::get(function.getContext(),
                                     body.getArgumentTypes(),
                                     body.getTerminator()->getOperandTypes()));
  return success();
}

LogicalResult refineAndVerify(func::FuncOp function) {
  return failed(refineShapes(function)) ? failure() : verify(function);
}

static FailureOr<bool> resolveSizes(Block &graph) {
  auto measuresResult = [](Operation &op) {
    auto dim = dyn_cast<tensor::DimOp>(op);
    return dim && dim.getSource().getDefiningOp<SizeOpInterface>();
  };
  if (llvm::none_of(graph, measuresResult))
    return false;
  SizeAnalysis sizes(graph);
  SizeReifier reifier(sizes.table);
  SmallVector<std::pair<Value, Value>> replacements;
  for (Operation &op : graph) {
    if (failed(sizes.visit(&op)))
      return failure();
    Value size = op.getNumResults() == 1 ? op.getResult(0) : Value();
    if (!size || !size.getType().isIndex() || !sizes.isKnown(size))
      continue;
    OpBuilder builder(&op);
    if (measuresResult(op))
      replacements.emplace_back(
          size, reifier.reify(builder, op.getLoc(), sizes.getExtent(size)));
    else
      reifier.define(sizes.getExtent(size), size);
  }
  for (auto [size, formula] : replacements) {
    size.replaceAllUsesWith(formula);
    size.getDefiningOp()->erase();
  }
  return !replacements.empty();
}

FailureOr<bool> resolveSizes(func::FuncOp function) {
  bool hasChanged = false;
  if (function.getBody().hasOneBlock())
    for (Block *graph : collectGraphs(function.front())) {
      FailureOr<bool> changed = resolveSizes(*graph);
      if (failed(changed))
        return failure();
      hasChanged |= *changed;
    }
  return hasChanged;
}

LogicalResult specializeShapes(func::FuncOp function, ArrayRef<Shape> inputs) {
  for (auto [argument, shape] :
       llvm::zip_equal(function.getArguments(), inputs))
    refineType(argument, shape);
  auto getSize = [&](InputAxis place) {
    return getShape(function.getArgument(place.input))[place.axis];
  };
  for (const EqualAxes &axes : findEqualAxes(function))
    if (!mayEqual(getSize(axes.first), getSize(axes.second)))
      return emitError(function.getLoc(), axes.message)
             << ", but have " << getSize(axes.first) << " and "
             << getSize(axes.second);
  return refineAndVerify(function);
}

} // namespace qopt
