#include "Compile/Legalize/Windows.h"

#include "Compile/Forms/Sparse.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Interpreter/Evaluate.h"
#include "IR/Interpreter/Scalar.h"
#include "IR/Rewrite/SymbolicShapes.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;

namespace qopt::codegen {

/// With few channels a tap is too short to fill a dot product. Once the last
/// spatial axis needs no padding, a whole row of the window is one tap.
static LogicalResult padNarrowInput(ConvOp op, PatternRewriter &rewriter) {
  constexpr int64_t maxNarrowChannels = 7;
  WindowAxis axis = getWindow(op).back();
  int64_t rank = getRank(op);
  if (getShape(op.getWeight()).back() > maxNarrowChannels ||
      op.getGroups() != 1 || axis.size == 1 || axis.dilation != 1 ||
      axis.inputDilation != 1 || std::min(axis.before, axis.after) < 0 ||
      axis.before + axis.after == 0)
    return rewriter.notifyMatchFailure(op, "gains nothing from a padded copy");
  Shape amounts(2 * rank, 0);
  Shape padding(op.getPadding());
  std::swap(amounts[rank - 2], padding[rank - 3]);
  std::swap(amounts[2 * rank - 2], padding.back());
  Value padded =
      GraphBuilder(rewriter, op.getLoc()).pad(op.getInput(), amounts);
  rewriter.modifyOpInPlace(op, [&] {
    op.getInputMutable().assign(padded);
    op.setPadding(padding);
  });
  return success();
}

/// The largest element of a window is the largest of its rows' largest.
static LogicalResult separateMaximum(PoolOp op, PatternRewriter &rewriter) {
  Window rest = getWindow(op), rows(rest.size());
  int64_t all = multiplySizes(op.getWindow());
  rows.back() = std::exchange(rest.back(), {});
  if (op.getCombiner() != Combiner::Max || op->hasAttr(attr::kernel) ||
      rows.back().stride > 2 ||
      2 * (rows.back().size + all / rows.back().size) >= all)
    return rewriter.notifyMatchFailure(op, "is small, or no maximum");
  Value largest = GraphBuilder(rewriter, op.getLoc())
                      .pool(Combiner::Max, op.getInput(), rows);
  auto withLast = [](ArrayRef<int64_t> list, int64_t last) {
    Shape changed(list);
    changed.back() = last;
    return changed;
  };
  Shape padding = withLast(op.getPadding(), 0);
  padding[rest.size() - 1] = 0;
  rewriter.modifyOpInPlace(op, [&] {
    op.getInputMutable().assign(largest);
    op.setWindow(withLast(op.getWindow(), 1));
    op.setStrides(withLast(op.getStrides(), 1));
    op.setDilations(withLast(op.getDilations(), 1));
    op.setPadding(padding);
  });
  return success();
}

namespace {

/// Along an axis whose input is spread out by `count`, only every `count`th tap
/// meets it, and which those are depends on the output's phase. So the phases
/// are the output channels of an ordinary convolution with `taps` taps.
struct Phases {
  explicit Phases(const WindowAxis &axis)
      : count(axis.inputDilation), taps(llvm::divideCeil(axis.size, count)),
        added(count * taps - axis.size),
        excess(2 + axis.before + axis.after - axis.size) {
    int64_t first = count - 1 - axis.before - added;
    before = -llvm::divideFloorSigned(first, count);
    skipped = first + count * before;
    after = llvm::divideCeilSigned(skipped + excess, count) - 2 - before + taps;
  }

  /// The original tap, which is negative for one that was added.
  int64_t getTap(int64_t tap, int64_t phase) const {
    return count * tap + count - 1 - phase - added;
  }

  int64_t count, taps, added;
  /// The original result has `count * (inputs - 1) + excess` elements.
  int64_t excess;
  int64_t before = 0, after = 0;
  /// The outputs before the original's first.
  int64_t skipped = 0;
};

} // namespace

static bool isPerChannelConstant(Value operand) {
  return isConstant(operand) && !holdsCodes(operand) &&
         (getRank(operand) == 0 ||
          countElements(getShape(operand)) == getShape(operand).back());
}

static bool canSplitPhases(ConvOp op) {
  Window window = getWindow(op);
  if (!op.getInputDilations() || op.getGroups() != 1 ||
      op->hasAttr(attr::kernel) || !isConstant(op.getWeight()))
    return false;
  // Wide gaps cost too much to be kept for the sign of a sum that underflows.
  constexpr int64_t maxExactSpread = 4;
  bool isFloat = isFloatTensor(op.getInput());
  if (isFloat &&
      (!isFiniteConstant(op.getWeight()) ||
       (!hidesSignOfZero(op) &&
        *llvm::max_element(*op.getInputDilations()) <= maxExactSpread)))
    return false;
  // A tap that is added would make NaN of an infinite input.
  return llvm::all_of(window, [&](const WindowAxis &axis) {
    return axis.stride == 1 && axis.dilation == 1 &&
           axis.size >= axis.inputDilation &&
           std::min(axis.before, axis.after) >= 0 &&
           (!isFloat || axis.size % axis.inputDilation == 0);
  });
}

/// As `[phases... * outputs, taps..., channels]`.
static Value splitWeight(GraphBuilder &graph, Value weight,
                         ArrayRef<Phases> axes) {
  Tensor whole = readConstant(weight);
  Shape strides = reference::getStrides(whole.getShape());
  int64_t outputs = whole.getShape().front(),
          channels = whole.getShape().back();
  Shape counts, shape;
  for (const Phases &axis : axes) {
    counts.push_back(axis.count);
    shape.push_back(axis.taps);
  }
  Shape lines = counts;
  lines.push_back(outputs);
  lines.append(shape);
  shape.insert(shape.begin(), countElements(counts) * outputs);
  shape.push_back(channels);

  std::optional<Quantization> codes;
  if (holdsCodes(weight))
    codes = Quantization::of(weight);
  Tensor split(whole.getType(), shape);
  size_t width = getByteWidth(whole.getType());
  reference::Cursor cursor(lines);
  for (int64_t at = 0; at < split.size(); at += channels, cursor.advance()) {
    ArrayRef<int64_t> index = cursor.getIndex();
    int64_t output = index[axes.size()], source = output * strides[0];
    bool isAdded = false;
    for (auto [number, axis] : llvm::enumerate(axes)) {
      int64_t tap = axis.getTap(index[axes.size() + 1 + number], index[number]);
      isAdded |= tap < 0;
      source += tap * strides[1 + number];
    }
    char *target = &split.getBytes()[at * width];
    if (isAdded)
      std::fill_n(target, channels, codes->getChannel(output).zeroPoint);
    else
      llvm::copy(whole.getBytes().slice(source * width, channels * width),
                 target);
  }
  if (!codes)
    return graph.constant(split);
  for (int64_t row = std::ssize(codes->params); codes->axis && row < shape[0];
       ++row)
    codes->params.push_back(QParams(codes->params[row - outputs]));
  return graph.constant(split, codes->getElementType(weight.getContext()));
}

static Value repeatConstant(GraphBuilder &graph, Value constant,
                            int64_t times) {
  Tensor once = readConstant(constant);
  if (once.size() == 1)
    return constant;
  Tensor all(once.getType(), times * once.size());
  for (char *next = all.getBytes().data(); times > 0; --times)
    next = llvm::copy(once.getBytes(), next);
  return graph.constant(all);
}

/// Moves the phases of `split` from its channels to their axes.
static Value interleavePhases(GraphBuilder &graph, Value split, Value input,
                              ArrayRef<Phases> axes, int64_t outputs) {
  OpBuilder &builder = graph.getBuilder();
  auto scale = [&](OpFoldResult size, int64_t factor, int64_t offset) {
    ArithBuilder math(builder, graph.getLocation());
    auto get = [&](OpFoldResult value) {
      return getValueOrCreateConstantIndexOp(builder, graph.getLocation(),
                                             value);
    };
    if (std::optional<int64_t> known = getConstantIntValue(size))
      return OpFoldResult(builder.getIndexAttr(*known * factor + offset));
    Value product = math.mul(get(size), get(builder.getIndexAttr(factor)));
    return OpFoldResult(math.add(product, get(builder.getIndexAttr(offset))));
  };
  SmallVector<OpFoldResult> apart = graph.getSizes(split), joined = apart;
  apart.pop_back();
  Shape order = {0};
  for (auto [number, axis] : llvm::enumerate(axes)) {
    apart.push_back(builder.getIndexAttr(axis.count));
    joined[1 + number] = scale(joined[1 + number], axis.count, 0);
    llvm::append_values(order, 1 + number, 1 + axes.size() + number);
  }
  order.push_back(std::ssize(apart));
  apart.push_back(joined.back() = builder.getIndexAttr(outputs));
  Value result = split;
  if (axes.size() > 1)
    result = graph.transpose(graph.reshape(split, apart), order);
  result = graph.reshape(result, joined);
  for (auto [number, axis] : llvm::enumerate(axes))
    if (axis.skipped != 0 || axis.excess % axis.count != 0)
      result =
          graph.slice(result, 1 + number, builder.getIndexAttr(axis.skipped),
                      scale(graph.getSize(input, 1 + number), axis.count,
                            axis.excess - axis.count));
  return result;
}

static LogicalResult splitPhases(ConvOp op, PatternRewriter &rewriter) {
  if (!canSplitPhases(op))
    return rewriter.notifyMatchFailure(op,
                                       "is not transposed in the usual way");
  if (!llvm::all_of(op.getTailOperands(), isPerChannelConstant)) {
    detachEpilogue(op);
    op.getResult().setType(op.getType().clone(*op.inferShape()));
  }
  SmallVector<Phases, 3> axes;
  Shape padding(op.getPadding().size());
  for (auto [number, axis] : llvm::enumerate(getWindow(op))) {
    padding[number] = axes.emplace_back(axis).before;
    padding[padding.size() / 2 + number] = axes.back().after;
  }
  GraphBuilder graph(rewriter, op.getLoc());
  int64_t outputs = getShape(op.getWeight()).front();
  Value weight = splitWeight(graph, op.getWeight(), axes);
  auto operands = llvm::map_to_vector(op.getTailOperands(), [&](Value operand) {
    return repeatConstant(graph, operand, getShape(weight).front() / outputs);
  });
  auto split = cast<ConvOp>(rewriter.clone(*op));
  split.getWeightMutable().assign(weight);
  split.getTailOperandsMutable().assign(operands);
  split.setPadding(padding);
  split.setInputDilations(std::nullopt);
  split.getResult().setType(op.getType().clone(*split.inferShape()));
  Value result = interleavePhases(graph, split, op.getInput(), axes, outputs);
  result.setType(op.getType());
  rewriter.replaceOp(op, result);
  return success();
}

LogicalResult rewriteWindows(func::FuncOp function) {
  auto apply = [&](auto... rewrites) {
    RewritePatternSet patterns(function.getContext());
    (patterns.add(rewrites), ...);
    walkAndApplyPatterns(function, std::move(patterns));
  };
  apply(splitPhases, separateMaximum);
  apply(padNarrowInput);
  return resolveSizes(function);
}

} // namespace qopt::codegen
