#include "Import/Prepare/SiteMarkers.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace qopt {

/// The fields in their order, with the axes last.
static constexpr StringLiteral markerAttribute = "site";

std::optional<SiteMarker> SiteMarker::of(Operation *op) {
  auto list = isa_and_nonnull<ObserveOp>(op)
                  ? op->getAttrOfType<DenseI64ArrayAttr>(markerAttribute)
                  : nullptr;
  if (!list)
    return std::nullopt;
  return SiteMarker{.site = list[0],
                    .isResult = list[1] != 0,
                    .axes = Shape(list.asArrayRef().drop_front(3)),
                    .keepsAxes = list[2] != 0};
}

ObserveOp SiteMarker::build(OpBuilder &builder, Location location,
                            Value input) const {
  Shape list = {site, isResult, keepsAxes};
  llvm::append_range(list, axes);
  auto op = ObserveOp::create(
      builder, location, input,
      FlatSymbolRefAttr::get(builder.getContext(), markerAttribute),
      StringAttr());
  op->setAttr(markerAttribute, builder.getDenseI64ArrayAttr(list));
  return op;
}

ObserveOp SiteMarker::markResult(Operation *op) const {
  OpBuilder builder(op->getContext());
  builder.setInsertionPointAfter(op);
  ObserveOp marker = build(builder, builder.getUnknownLoc(), op->getResult(0));
  op->getResult(0).replaceAllUsesExcept(marker, marker);
  return marker;
}

bool onlyChangesLayout(Operation *op) {
  return isa_and_nonnull<TransposeOp, ReshapeOp, tensor::CastOp>(op);
}

namespace {

enum class Direction { Up, Down };

/// The axis of `to` along which a reshape leaves the elements of `axis`.
std::optional<int64_t> findReshapedAxis(ArrayRef<int64_t> from, int64_t axis,
                                        ArrayRef<int64_t> to) {
  auto holdAsMany = [](ArrayRef<int64_t> lhs, ArrayRef<int64_t> rhs) {
    int64_t count = multiplySizes(lhs);
    return count != anySize && count == multiplySizes(rhs);
  };
  for (int64_t other : llvm::reverse(llvm::seq(std::ssize(to))))
    if (holdAsMany(from[axis], to[other]) &&
        (holdAsMany(from.take_front(axis), to.take_front(other)) ||
         holdAsMany(from.drop_front(axis), to.drop_front(other))))
      return other;
  return std::nullopt;
}

/// The marker as it would stand on the other side of `op`, if it can.
std::optional<SiteMarker> moveAcross(SiteMarker marker, Operation *op,
                                     Direction direction) {
  Value from = op->getOperand(0);
  Value to = op->getResult(0);
  if (op->hasAttr(originAttribute) || !isFloatTensor(from) ||
      !isFloatTensor(to))
    return std::nullopt;
  if (direction == Direction::Up)
    std::swap(from, to);
  for (int64_t &axis : marker.axes) {
    // Sharing analysis reports an axis that does not exist.
    if (axis < 0 || axis >= getRank(from))
      return std::nullopt;
    std::optional<int64_t> moved = axis;
    if (auto transpose = dyn_cast<TransposeOp>(op))
      moved = direction == Direction::Up
                  ? transpose.getPermutation()[axis]
                  : invertPermutationVector(transpose.getPermutation())[axis];
    else if (isa<ReshapeOp>(op))
      moved = findReshapedAxis(getShape(from), axis, getShape(to));
    else if (getShape(from)[axis] != getShape(to)[axis])
      moved.reset();
    if (!moved || (marker.keepsAxes && moved != axis))
      return std::nullopt;
    axis = *moved;
  }
  llvm::sort(marker.axes);
  return marker;
}

/// A result's marker goes to the op that computes. An operand's lets by what
/// its reader may cancel or absorb.
LogicalResult raiseMarker(ObserveOp op, PatternRewriter &rewriter,
                          bool isSettling) {
  std::optional<SiteMarker> marker = SiteMarker::of(op);
  Operation *producer = op.getInput().getDefiningOp();
  if (!marker || !producer)
    return rewriter.notifyMatchFailure(op, "not a marker on an op's result");
  bool gains = marker->isResult
                   ? onlyChangesLayout(producer) && producer->hasOneUse()
                   : !isSettling && isa<TransposeOp, PadOp>(producer);
  if (!gains || isConstant(producer->getOperand(0)))
    return rewriter.notifyMatchFailure(op, "the marker is in its place");
  marker = moveAcross(*marker, producer, Direction::Up);
  if (!marker)
    return rewriter.notifyMatchFailure(op, "the spec would not carry over");
  Value marked = marker->build(rewriter, op.getLoc(), producer->getOperand(0));
  rewriter.replaceOp(
      op, cloneWithOperands(rewriter, producer, marked, op.getType()));
  return success();
}

/// Above the marker, a change to a constant's layout can fold.
LogicalResult lowerMarker(ObserveOp op, PatternRewriter &rewriter,
                          bool isSettling) {
  std::optional<SiteMarker> marker = SiteMarker::of(op);
  if (!marker || !op->hasOneUse())
    return rewriter.notifyMatchFailure(op, "not a marker with one reader");
  Operation *reader = *op->user_begin();
  bool gains = isConstant(op.getInput()) && onlyChangesLayout(reader);
  if (!marker->isResult)
    gains |= isa<ReshapeOp, tensor::CastOp>(reader) ||
             (isSettling && isa<TransposeOp, PadOp>(reader));
  if (!gains)
    return rewriter.notifyMatchFailure(op, "the marker is in its place");
  marker = moveAcross(*marker, reader, Direction::Down);
  if (!marker)
    return rewriter.notifyMatchFailure(op, "the spec would not carry over");
  rewriter.setInsertionPoint(reader);
  Value moved = cloneWithOperands(rewriter, reader, op.getInput(),
                                  reader->getResult(0).getType());
  rewriter.replaceOp(reader, marker->build(rewriter, op.getLoc(), moved));
  rewriter.eraseOp(op);
  return success();
}

struct MoveMarker : OpRewritePattern<ObserveOp> {
  MoveMarker(MLIRContext *context, bool isSettling)
      : OpRewritePattern(context), isSettling(isSettling) {}

  LogicalResult matchAndRewrite(ObserveOp op,
                                PatternRewriter &rewriter) const override {
    if (auto marker = SiteMarker::of(op);
        marker && !marker->isResult && op->use_empty()) {
      rewriter.eraseOp(op);
      return success();
    }
    return success(succeeded(lowerMarker(op, rewriter, isSettling)) ||
                   succeeded(raiseMarker(op, rewriter, isSettling)));
  }

  bool isSettling;
};

} // namespace

void populateMarkerPatterns(RewritePatternSet &patterns, bool isSettling) {
  patterns.add<MoveMarker>(patterns.getContext(), isSettling);
}

} // namespace qopt
