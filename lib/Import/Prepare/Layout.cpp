// Importers wrap each convolution in transposes. Each pattern here swaps one
// with the op that reads it, so that it travels to the next convolution.

#include "Import/Prepare/Patterns.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace qopt {
namespace {

/// Whether the permutation leaves the elements in the order that they had.
bool movesNothing(ArrayRef<int64_t> shape, ArrayRef<int64_t> permutation) {
  return llvm::is_sorted(llvm::filter_to_vector(
      permutation, [&](int64_t axis) { return shape[axis] != 1; }));
}

/// Reshapes to a shape with one symbolic size at most.
Value reshapeTo(GraphBuilder &graph, Value value, Shape shape) {
  std::ranges::replace(shape, anySize, -1);
  return graph.reshape(value, shape);
}

bool isReshapeInDisguise(ArrayRef<int64_t> shape,
                         ArrayRef<int64_t> permutation) {
  return movesNothing(shape, permutation) && llvm::count(shape, anySize) <= 1 &&
         !llvm::is_contained(shape, 0);
}

/// Rebuilds an op in the layout that its operands had before `lead`.
class Sinker {
public:
  Sinker(Operation *op, TransposeOp lead, PatternRewriter &rewriter)
      : graph(rewriter, op->getLoc()), op(op), lead(lead),
        permutation(lead.getPermutation()),
        inverse(invertPermutationVector(permutation)), rewriter(rewriter) {}

  /// Whether undoing the transpose on `operand` costs nothing, or at least lets
  /// the op fuse with a convolution.
  bool canUndo(Value operand) {
    if (auto transpose = operand.getDefiningOp<TransposeOp>())
      return transpose.getPermutation() == permutation;
    if (isConstant(operand) || isReshapeInDisguise(extend(operand), inverse))
      return true;
    // Between two convolutions the transpose would only go back and forth.
    return lead.getInput().getDefiningOp<ConvOp>() &&
           !operand.getDefiningOp<ConvOp>() &&
           getRank(operand) == getRank(lead);
  }

  Value undo(Value operand) {
    if (auto transpose = operand.getDefiningOp<TransposeOp>())
      return transpose.getInput();
    if (getRank(operand) == 0)
      return operand;
    Shape shape = extend(operand);
    if (isReshapeInDisguise(shape, inverse))
      return reshapeTo(graph, operand, applyPermutation(shape, inverse));
    if (getRank(operand) != getRank(lead))
      operand = graph.reshape(operand, shape);
    return graph.transpose(operand, inverse);
  }

  /// A copy of the op on the untransposed operands.
  Value cloneUndone(ValueRange operands) {
    RankedTensorType type = getTensorType(op->getResult(0));
    return cloneWithOperands(
        rewriter, op,
        llvm::map_to_vector(operands, [&](Value value) { return undo(value); }),
        type.clone(applyPermutation(type.getShape(), inverse)));
  }

  LogicalResult finish(Value rebuilt) {
    GraphBuilder atLead(rewriter, lead.getLoc());
    replaceKeepingType(rewriter, op, atLead.transpose(rebuilt, permutation));
    return success();
  }

  GraphBuilder graph;
  Operation *op;
  TransposeOp lead;
  ArrayRef<int64_t> permutation;
  Shape inverse;

private:
  Shape extend(Value operand) {
    return extendRank(getShape(operand), permutation.size());
  }

  PatternRewriter &rewriter;
};

std::optional<Sinker> findSinker(Operation *op, ValueRange operands,
                                 PatternRewriter &rewriter) {
  Value result = op->getResult(0);
  auto fused = dyn_cast<TailOpInterface>(op);
  if (!isa<TensorType>(result.getType()) || (fused && !fused.getTail().empty()))
    return std::nullopt;
  for (Value operand : operands) {
    auto lead = operand.getDefiningOp<TransposeOp>();
    if (!lead || getRank(lead) != getRank(result))
      continue;
    Sinker sinker(op, lead, rewriter);
    if (llvm::all_of(operands,
                     [&](Value value) { return sinker.canUndo(value); }))
      return sinker;
  }
  return std::nullopt;
}

template <typename Op>
LogicalResult sinkThroughMap(Op op, PatternRewriter &rewriter) {
  for (Value value : {op->getOperand(0), Value(op)})
    if (holdsCodes(value) && Quantization::of(value).axis)
      return rewriter.notifyMatchFailure(op, "the scales are tied to an axis");
  std::optional<Sinker> sinker = findSinker(op, op->getOperands(), rewriter);
  if (!sinker)
    return rewriter.notifyMatchFailure(op, "no transpose to sink");
  return sinker->finish(sinker->cloneUndone(op->getOperands()));
}

template <typename Op>
LogicalResult sinkThroughAxisOp(Op op, PatternRewriter &rewriter) {
  ValueRange tensors = op.getODSOperands(0);
  std::optional<Sinker> sinker = findSinker(op, tensors, rewriter);
  if (!sinker)
    return rewriter.notifyMatchFailure(op, "no transpose to sink");
  Value rebuilt = sinker->cloneUndone(tensors);
  auto clone = rebuilt.getDefiningOp<Op>();
  rewriter.modifyOpInPlace(
      clone, [&] { clone.setAxis(sinker->permutation[op.getAxis()]); });
  return sinker->finish(rebuilt);
}

LogicalResult sinkThroughPad(PadOp op, PatternRewriter &rewriter) {
  std::optional<Sinker> sinker = findSinker(op, op.getInput(), rewriter);
  if (!sinker)
    return rewriter.notifyMatchFailure(op, "no transpose to sink");
  size_t rank = getRank(op);
  Shape padding =
      applyPermutation(op.getPadding().take_front(rank), sinker->inverse);
  llvm::append_range(padding, applyPermutation(op.getPadding().take_back(rank),
                                               sinker->inverse));
  return sinker->finish(sinker->graph.pad(sinker->lead.getInput(), padding,
                                          op.getValue().convertToDouble()));
}

LogicalResult sinkThroughReduce(ReduceOp op, PatternRewriter &rewriter) {
  std::optional<Sinker> sinker = findSinker(op, op.getInput(), rewriter);
  if (!sinker)
    return rewriter.notifyMatchFailure(op, "no transpose to sink");
  Shape axes = llvm::map_to_vector(
      op.getAxes(), [&](int64_t axis) { return sinker->permutation[axis]; });
  llvm::sort(axes);
  if (axes.back() - axes.front() >= std::ssize(axes))
    return rewriter.notifyMatchFailure(op, "the axes would not be adjacent");
  return sinker->finish(
      sinker->graph.reduce(op.getCombiner(), sinker->lead.getInput(), axes));
}

/// A reshape between a contraction and its activation would keep them apart.
LogicalResult sinkReshape(ElementwiseOp op, PatternRewriter &rewriter) {
  if (!isOnTensors(op) || !getTensorType(op).hasStaticShape())
    return rewriter.notifyMatchFailure(op, "the shape is not static");
  ReshapeOp lead;
  SmallVector<Value> operands;
  int64_t channels = 1;
  for (Value input : op.getInputs()) {
    if (isConstant(input) && variesOnlyByChannel(getShape(input))) {
      channels = std::max(channels, countElements(getShape(input)));
      operands.push_back(input);
      continue;
    }
    auto reshape = input.getDefiningOp<ReshapeOp>();
    if (!reshape || getShape(input) != getShape(op) ||
        !isa_and_nonnull<ConvOp, ElementwiseOp>(
            reshape.getInput().getDefiningOp()) ||
        (lead && getShape(lead.getInput()) != getShape(reshape.getInput())))
      return rewriter.notifyMatchFailure(op, "the operands are not alike");
    lead = reshape;
    operands.push_back(reshape.getInput());
  }
  if (!lead || getRank(lead.getInput()) == 0 ||
      (channels != 1 && channels != getShape(lead.getInput()).back()))
    return rewriter.notifyMatchFailure(op, "the channels would change");

  GraphBuilder graph(rewriter, op.getLoc());
  for (Value &operand : operands)
    if (isConstant(operand) && getRank(operand) > 1)
      operand = graph.reshape(operand, getShape(operand).take_back());
  Value rebuilt = graph.elementwise(op.getFunction(), operands,
                                    getElementType(op.getResult()));
  rewriter.replaceOp(
      op, GraphBuilder(rewriter, lead.getLoc()).reshape(rebuilt, getShape(op)));
  return success();
}

/// A reshape of the rows of a linear layer can come before it as well as after,
/// and there it usually meets its inverse.
LogicalResult hoistReshape(ReshapeOp op, PatternRewriter &rewriter) {
  auto matmul = op.getInput().getDefiningOp<MatMulOp>();
  if (!matmul || !matmul->hasOneUse() || !matmul.getTail().empty() ||
      getRank(matmul.getWeight()) != 2 || getRank(op) < 2)
    return rewriter.notifyMatchFailure(op, "not after a linear layer");
  ArrayRef<int64_t> weight = getShape(matmul.getWeight());
  if (ShapedType::isDynamicShape(weight) || getShape(op).back() != weight[1])
    return rewriter.notifyMatchFailure(op, "the columns change");
  SmallVector<OpFoldResult> sizes =
      getMixedValues(op.getStaticSizes(), op.getSizes(), rewriter);
  sizes.back() = rewriter.getIndexAttr(weight[0]);
  Value rows =
      GraphBuilder(rewriter, op.getLoc()).reshape(matmul.getInput(), sizes);
  rewriter.replaceOp(op,
                     cloneWithOperands(rewriter, matmul, rows, op.getType()));
  return success();
}

LogicalResult replaceIdleTranspose(TransposeOp op, PatternRewriter &rewriter) {
  if (!isReshapeInDisguise(getShape(op.getInput()), op.getPermutation()))
    return rewriter.notifyMatchFailure(op, "elements move");
  GraphBuilder graph(rewriter, op.getLoc());
  replaceKeepingType(rewriter, op,
                     reshapeTo(graph, op.getInput(), Shape(getShape(op))));
  return success();
}

} // namespace

void populateLayoutPatterns(RewritePatternSet &patterns) {
  patterns.add(sinkThroughMap<ElementwiseOp>);
  patterns.add(sinkThroughMap<QuantizeOp>);
  patterns.add(sinkThroughMap<DequantizeOp>);
  patterns.add(sinkThroughMap<BitcastOp>);
  patterns.add(sinkThroughAxisOp<ConcatOp>);
  patterns.add(sinkThroughAxisOp<SliceOp>);
  patterns.add(sinkThroughPad);
  patterns.add(sinkThroughReduce);
  patterns.add(sinkReshape);
  patterns.add(hoistReshape);
}

void populateLayoutCleanupPatterns(RewritePatternSet &patterns) {
  patterns.add(replaceIdleTranspose);
}

} // namespace qopt
