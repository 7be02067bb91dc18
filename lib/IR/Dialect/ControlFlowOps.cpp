#include "IR/Dialect/Graphs.h"
#include "IR/Dialect/Shapes.h"

using namespace mlir;

namespace qopt {

static bool fits(Type lhs, Type rhs) {
  auto left = dyn_cast<RankedTensorType>(lhs);
  auto right = dyn_cast<RankedTensorType>(rhs);
  if (!left || !right)
    return lhs == rhs;
  return left.getElementType() == right.getElementType() &&
         llvm::equal(left.getShape(), right.getShape(), mayEqual);
}

static LogicalResult verifyFit(Operation *op, StringRef what, TypeRange found,
                               TypeRange expected) {
  if (llvm::equal(found, expected, fits))
    return success();
  return op->emitOpError(what)
         << " (" << found << "), which do not fit (" << expected << ")";
}

/// `returned` is what each trip or branch must give.
static LogicalResult verifyGraphs(ControlFlowOpInterface op,
                                  TypeRange returned) {
  auto given =
      llvm::map_to_vector(llvm::seq(op.getInputs().size()), [&](size_t number) {
        return getArgumentType(op, number);
      });
  for (Block &graph : getGraphs(op)) {
    if (graph.empty() || !isa<ReturnOp>(graph.back()) || returned.empty())
      return op.emitOpError("(C2) needs a result, and a qopt.return at the end "
                            "of each graph");
    if (failed(verifyFit(op, "(C1) has a graph with the arguments",
                         graph.getArgumentTypes(), given)) ||
        failed(verifyFit(op, "(C2) has a graph that returns",
                         graph.back().getOperandTypes(), returned)))
      return failure();
  }
  return success();
}

LogicalResult IfOp::verifyRegions() {
  return verifyGraphs(*this, getResultTypes());
}

LogicalResult LoopOp::verifyRegions() {
  auto hasAxis = [](Type type) {
    return isa<TensorType>(type) && cast<TensorType>(type).getRank() > 0;
  };
  size_t carried = getCarried();
  SmallVector<Type> inputs(getInputs().getTypes()), returned(getResultTypes());
  if (carried + getScanned() > inputs.size() || carried > returned.size())
    return emitOpError("(C1) has too few inputs or results for what it carries "
                       "and scans");
  if (!llvm::all_of(ArrayRef(inputs).slice(carried, getScanned()), hasAxis) ||
      !llvm::all_of(llvm::drop_begin(returned, carried), hasAxis))
    return emitOpError("(C4) can only scan and collect tensors with an axis");
  if (getHasFlag() &&
      (carried == 0 ||
       inputs[0] != RankedTensorType::get({}, Builder(*this).getI1Type())))
    return emitOpError("(C5) needs a tensor<i1> at the start of its state");

  for (Type &collected : llvm::drop_begin(returned, carried)) {
    Shape shape(cast<ShapedType>(collected).getShape());
    shape[0] = anySize;
    collected = cast<RankedTensorType>(collected).clone(shape);
  }
  // With no trip, the results need not fit what a trip would return.
  SmallVector<Type> state(
      ValueRange(getBody().getArguments().take_front(carried)).getTypes());
  llvm::copy(state, returned.begin());
  if (failed(verifyGraphs(*this, returned)))
    return failure();
  return verifyFit(*this, "(C3) ends with the state",
                   getResults().take_front(carried).getTypes(), state);
}

} // namespace qopt
