#include "Import/Prepare/Patterns.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

#include <cfloat>

using namespace mlir;

namespace qopt {
namespace {

/// A pad of only the spatial axes of an image. At a model's input, the change
/// to channels last comes after it.
struct SpatialPad {
  PadOp pad;
  TransposeOp transpose;
  Shape before, after;

  double getValue() { return pad.getValue().convertToDouble(); }

  Value buildUnpadded(OpBuilder &builder) {
    if (!transpose)
      return pad.getInput();
    return GraphBuilder(builder, transpose.getLoc())
        .transpose(pad.getInput(), transpose.getPermutation());
  }
};

std::optional<SpatialPad> matchSpatialPad(Value image) {
  auto transpose = image.getDefiningOp<TransposeOp>();
  auto pad = (transpose ? transpose.getInput() : image).getDefiningOp<PadOp>();
  if (!pad || !isFloatTensor(pad))
    return std::nullopt;
  SpatialPad found{pad, transpose,
                   Shape(pad.getPadding().take_front(getRank(pad))),
                   Shape(pad.getPadding().take_back(getRank(pad)))};
  for (Shape *amounts : {&found.before, &found.after}) {
    if (transpose)
      applyPermutationToVector(*amounts, transpose.getPermutation());
    if (amounts->front() != 0 || amounts->pop_back_val() != 0)
      return std::nullopt;
    amounts->erase(amounts->begin());
  }
  return found;
}

bool isNeutral(SpatialPad &pad, ConvOp op) {
  return pad.getValue() == 0 && !op.getInputDilations();
}

bool isNeutral(SpatialPad &pad, PoolOp op) {
  // The lowest float would be the result of a window that holds nothing else.
  bool alwaysSeesInput = true;
  for (auto [axis, before, after] :
       llvm::zip(getWindow(op), pad.before, pad.after))
    alwaysSeesInput &= axis.dilation == 1 && axis.before + before < axis.size &&
                       axis.after + after < axis.size;
  double value = pad.getValue();
  return op.getCombiner() == Combiner::Max &&
         (value < -FLT_MAX || (value == -FLT_MAX && alwaysSeesInput));
}

template <typename Op>
LogicalResult absorbPadding(Op op, PatternRewriter &rewriter) {
  std::optional<SpatialPad> pad = matchSpatialPad(op.getInput());
  if (!pad || !isNeutral(*pad, op))
    return rewriter.notifyMatchFailure(op, "no padding to absorb");
  Shape padding(op.getPadding());
  for (auto [total, amount] :
       llvm::zip(padding, llvm::concat<int64_t>(pad->before, pad->after)))
    total += amount;
  Value input = pad->buildUnpadded(rewriter);
  rewriter.modifyOpInPlace(op, [&] {
    op.getInputMutable().assign(input);
    op.setPadding(padding);
  });
  return success();
}

int64_t countPositions(const WindowAxis &axis, int64_t size) {
  return (axis.getPaddedSize(size) - axis.getSpan()) / axis.stride + 1;
}

/// TOSA wants windows to end where the input does, so its exporters slice off
/// what a strided window would not reach anyway.
template <typename Op>
LogicalResult skipIdleSlice(Op op, PatternRewriter &rewriter) {
  auto slice = op.getInput().template getDefiningOp<SliceOp>();
  Window window = getWindow(op);
  if (!slice || slice.getAxis() == 0 || slice.getAxis() > window.size() ||
      slice.getStep() != 1 || slice.getStaticSizes()[0] != 0)
    return rewriter.notifyMatchFailure(op,
                                       "does not read the start of an image");
  const WindowAxis &axis = window[slice.getAxis() - 1];
  int64_t kept = getShape(slice)[slice.getAxis()];
  int64_t whole = getShape(slice.getInput())[slice.getAxis()];
  if (kept == anySize || whole == anySize || axis.after != 0 ||
      countPositions(axis, kept) != countPositions(axis, whole))
    return rewriter.notifyMatchFailure(op, "the slice has an effect");
  rewriter.modifyOpInPlace(
      op, [&] { op.getInputMutable().assign(slice.getInput()); });
  return success();
}

/// For the same reason they trim the padding after an axis.
template <typename Op>
LogicalResult evenOutPadding(Op op, PatternRewriter &rewriter) {
  Shape padding(op.getPadding());
  Window window = getWindow(op);
  for (auto [number, axis] : llvm::enumerate(window)) {
    int64_t size = getShape(op.getInput())[number + 1];
    WindowAxis even = axis;
    even.after = std::max(axis.before, axis.after);
    if (size != anySize &&
        countPositions(even, size) == countPositions(axis, size))
      padding[window.size() + number] = even.after;
  }
  if (op.getPadding() == ArrayRef(padding))
    return rewriter.notifyMatchFailure(op,
                                       "the padding is as even as it can be");
  rewriter.modifyOpInPlace(op, [&] { op.setPadding(padding); });
  return success();
}

int64_t countRealTaps(const WindowAxis &axis, int64_t position,
                      int64_t paddedSize) {
  return llvm::count_if(llvm::seq(axis.size), [&](int64_t tap) {
    int64_t index = position * axis.stride + tap * axis.dilation;
    return axis.before <= index && index < paddedSize - axis.after;
  });
}

/// Whether `counts` holds, for each position of `pool`, how many elements under
/// `window` are not padding.
bool countsRealElements(Value counts, PoolOp pool, const Window &window) {
  Shape shape = extendRank(getShape(counts), getRank(pool));
  Shape positions(getShape(pool).drop_front().drop_back());
  ArrayRef<int64_t> padded = getShape(pool.getInput()).drop_front();
  if (shape.front() != 1 || shape.back() != 1 ||
      ShapedType::isDynamicShape(padded.drop_back()) ||
      ShapedType::isDynamicShape(positions))
    return false;
  Tensor values = readConstant(counts);
  Shape strides = computeStrides(shape);
  for (int64_t i = 0; i < countElements(positions); ++i) {
    int64_t count = 1;
    int64_t offset = 0;
    Shape place = delinearize(i, computeStrides(positions));
    for (auto [axis, position, along] : llvm::enumerate(place, window)) {
      count *= countRealTaps(along, position, padded[axis]);
      offset += position % shape[axis + 1] * strides[axis + 1];
    }
    if (count == 0 || values.getValues<float>()[offset] != count)
      return false;
  }
  return true;
}

/// Linalg has no average pool that leaves its padding out: it sums with zeros,
/// and divides each position by a count of its own.
LogicalResult recognizePaddedMean(ElementwiseOp op, PatternRewriter &rewriter) {
  if (op.getFunction() != Function::Div)
    return rewriter.notifyMatchFailure(op, "not a quotient");
  auto pool = op.getInputs()[0].getDefiningOp<PoolOp>();
  Value counts = op.getInputs()[1];
  auto pad = pool ? matchSpatialPad(pool.getInput()) : std::nullopt;
  if (!pad || pad->getValue() != 0 || pool.getCombiner() != Combiner::Sum ||
      !pool.getTail().empty() || pool.getType() != op.getType() ||
      !isConstant(counts) || hasPadding(pool))
    return rewriter.notifyMatchFailure(op,
                                       "not a sum with zeros over a constant");
  Window window = getWindow(pool);
  for (auto [axis, before, after] :
       llvm::zip(window, pad->before, pad->after)) {
    axis.before = before;
    axis.after = after;
  }
  if (!countsRealElements(counts, pool, window))
    return rewriter.notifyMatchFailure(op, "not the counts of the windows");
  GraphBuilder graph(rewriter, pool.getLoc());
  replaceKeepingType(
      rewriter, op,
      graph.pool(Combiner::Mean, pad->buildUnpadded(rewriter), window));
  return success();
}

} // namespace

void populatePaddingPatterns(RewritePatternSet &patterns) {
  patterns.add(absorbPadding<ConvOp>);
  patterns.add(absorbPadding<PoolOp>);
  patterns.add(skipIdleSlice<ConvOp>);
  patterns.add(skipIdleSlice<PoolOp>);
  patterns.add(evenOutPadding<ConvOp>);
  patterns.add(evenOutPadding<PoolOp>);
  patterns.add(recognizePaddedMean);
}

} // namespace qopt
