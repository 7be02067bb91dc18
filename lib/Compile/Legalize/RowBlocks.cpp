// Loops that take ops through a few of their rows at a time, so that what lies
// between them is small.

#include "Compile/Legalize/RowOps.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Dialect/Graphs.h"
#include "IR/Rewrite/ControlFlow.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Remarks.h"

using namespace mlir;

namespace qopt::codegen {

/// Enough to pay for packing the keys and the values again for each block.
static constexpr int64_t maxBlockRows = 256;

static Extent isLong(const Extent &length) {
  return Extent(2 * maxBlockRows).isLess(length);
}

static OpFoldResult reify(SizeReifier &reifier, GraphBuilder &graph,
                          const Extent &size) {
  if (size.isStatic())
    return graph.getBuilder().getIndexAttr(size.getStatic());
  return reifier.reify(graph.getBuilder(), graph.getLocation(), size);
}

static bool multipliesActivations(Operation *op) {
  return isa<MatMulOp>(op) && !isConstant(op->getOperand(1));
}

/// `parts` is the blocks, one after another along the first axis.
static Value joinBlocks(GraphBuilder &graph, Value parts, int64_t axis,
                        SmallVector<OpFoldResult> shape, OpFoldResult blocks,
                        OpFoldResult blockRows, OpFoldResult allRows) {
  OpFoldResult rows = std::exchange(shape[axis], blockRows);
  shape.insert(shape.begin(), blocks);
  Value moved = graph.moveAxis(graph.reshape(parts, shape), 0, axis);
  shape.erase(shape.begin());
  shape[axis] = allRows;
  Value whole = graph.reshape(moved, shape);
  return allRows == rows
             ? whole
             : graph.slice(whole, axis, graph.getBuilder().getIndexAttr(0),
                           rows);
}

static LogicalResult loopOverBlocks(const RowOps &rows, int64_t mostRows,
                                    SizeAnalysis &sizes, SizeReifier &reifier) {
  auto [last, axis] = rows.getLast();
  Value whole = last->getResult(0);
  OpBuilder builder(last);
  Location location = last->getLoc();
  GraphBuilder graph(builder, location);
  auto reify = [&](const Extent &size) {
    return codegen::reify(reifier, graph, size);
  };
  Extents shape = sizes.getExtents(whole);
  Extent length = shape[axis];
  Extent blocks = length.divideCeil(mostRows);
  Extent blockRows = length.divideCeil(blocks.max(1));
  OpFoldResult count = reify(blockRows), trips = reify(blocks),
               allRows = reify(blocks * blockRows);

  // The last block is filled up with copies of the last row.
  Value lastRow = graph.iota(reify(length - 1), builder.getIndexAttr(1));
  Value numbers = graph.reshape(
      graph.elementwise(
          Function::Min,
          {graph.iota(builder.getIndexAttr(0), allRows), lastRow}),
      {trips, count});
  auto listed = llvm::map_to_vector(shape, reify);
  auto loop =
      LoopOp::create(builder, location, whole.getType(),
                     getValueOrCreateConstantIndexOp(builder, location, trips),
                     numbers, /*carried=*/0, /*scanned=*/1);
  Value parts = loop.getResult(0);
  auto users = llvm::to_vector(llvm::make_pointer_range(last->getUses()));
  Type type = whole.getType();

  Block *body = builder.createBlock(&loop.getBody(), {},
                                    getArgumentType(loop, 0), location);
  for (Operation *op : rows.getOps())
    op->moveBefore(body, body->end());
  ReturnOp::create(builder, location, whole);
  rows.narrow(count, [&](Value value, int64_t own, Operation *user) {
    builder.setInsertionPoint(user);
    return graph.gather(value, body->getArgument(0), own);
  });
  finishControlFlow(loop);

  builder.setInsertionPointAfter(loop);
  Value result = joinBlocks(graph, parts, axis, listed, trips, count, allRows);
  result.setType(type);
  sizes.setExtents(result, shape);
  for (OpOperand *use : users)
    use->set(result);
  remark::passed(location, remark::RemarkOpts::name("Blocked").category("qopt"))
      << remark::add("{0} runs on blocks of axis {1}", describe(last), axis);
  return refineGraphs(loop);
}

/// `fromEnd` is 2 for the tokens, and 3 for the heads.
static std::optional<RowOps> findAttention(MatMulOp op, int64_t fromEnd,
                                           SizeAnalysis &sizes) {
  std::optional<RowOps> rows = RowOps::find(op, getRank(op) - fromEnd, sizes);
  if (rows && llvm::count_if(rows->getOps(), multipliesActivations) < 2)
    return std::nullopt;
  return rows;
}

/// Takes a head at a time if it can, and in each a block of tokens at a time.
static LogicalResult loopOverAttention(MatMulOp last, SizeAnalysis &sizes,
                                       SizeReifier &reifier);

/// The same for an op that has moved into a branch or a loop.
static LogicalResult loopInside(MatMulOp last, SizeAnalysis &outer) {
  SizeAnalysis sizes(*last->getBlock(), &outer);
  SizeReifier reifier(sizes.table);
  return failed(sizes.run()) ? failure()
                             : loopOverAttention(last, sizes, reifier);
}

static LogicalResult loopOverAttention(MatMulOp last, SizeAnalysis &sizes,
                                       SizeReifier &reifier) {
  bool hasHeads = getRank(last) > 3 && getShape(last).end()[-3] > 1;
  if (auto heads = hasHeads ? findAttention(last, 3, sizes) : std::nullopt)
    return failed(loopOverBlocks(*heads, 1, sizes, reifier))
               ? failure()
               : loopInside(last, sizes);
  std::optional<RowOps> rows = findAttention(last, 2, sizes);
  return rows ? loopOverBlocks(*rows, maxBlockRows, sizes, reifier) : success();
}

/// Blocks cost copies, so inputs that turn out short keep the ops as they are.
static LogicalResult loopWhere(const Extent &condition, MatMulOp last,
                               const RowOps &rows, SizeAnalysis &sizes,
                               SizeReifier &reifier) {
  OpBuilder builder(last);
  Location location = last.getLoc();
  GraphBuilder graph(builder, location);
  Extents shape = sizes.getExtents(last);
  auto listed = llvm::map_to_vector(
      shape, [&](const Extent &size) { return reify(reifier, graph, size); });
  auto branch =
      IfOp::create(builder, location, Type(last.getType()),
                   reifier.reify(builder, location, condition), ValueRange());
  Value result = graph.reshape(branch.getResult(0), listed);
  result.setType(last.getType());
  sizes.setExtents(result, shape);
  last.getResult().replaceAllUsesWith(result);

  Block *blocked = builder.createBlock(&branch.getThenRegion());
  for (Operation *op : rows.getOps())
    op->moveBefore(blocked, blocked->end());
  ReturnOp::create(builder, location, last.getResult());
  IRMapping copies;
  branch.getThenRegion().cloneInto(&branch.getElseRegion(), copies);
  captureOutsideValues(branch);
  return failed(refineGraphs(branch)) ? failure() : loopInside(last, sizes);
}

LogicalResult blockAttention(SizeAnalysis &sizes) {
  SizeReifier reifier(sizes.table);
  for (MatMulOp op : llvm::to_vector(sizes.getGraph().getOps<MatMulOp>())) {
    if (!multipliesActivations(op) || op->getBlock() != &sizes.getGraph())
      continue;
    Extents scores = sizes.getExtents(op.getInput());
    Extent pays = isLong(scores.back()) * isLong(scores.end()[-2]);
    std::optional<RowOps> rows =
        pays == 0 ? std::nullopt : findAttention(op, 2, sizes);
    if (rows && failed(pays == 1 ? loopOverAttention(op, sizes, reifier)
                                 : loopWhere(pays, op, *rows, sizes, reifier)))
      return failure();
  }
  return success();
}

static int64_t countBytes(Value tensor) {
  RankedTensorType type = getTensorType(tensor);
  return type.hasStaticShape()
             ? type.getNumElements() * getByteWidth(*getStorage(type))
             : 0;
}

/// Whether one sample has enough pixels to pay for reading the weights.
static bool hasLargeSamples(ConvOp op) {
  constexpr int64_t minPixels = 150;
  ArrayRef<int64_t> shape = getShape(op);
  return op.getType().hasStaticShape() && shape.front() > 1 &&
         countElements(shape.drop_front().drop_back()) >= minPixels;
}

/// Whether what would stay in the cache is much more than what a loop copies.
static bool gainsFromLoop(const RowOps &samples) {
  constexpr int64_t minBytes = 8 << 20, minBytesPerCopied = 4;
  int64_t inside = 0;
  for (Operation *op : samples.getOps())
    inside += countBytes(op->getResult(0));
  int64_t copied = countBytes(samples.getLast().first->getResult(0));
  for (Value input : samples.getInputs())
    copied += countBytes(input);
  return inside >= std::max(minBytes, minBytesPerCopied * copied);
}

LogicalResult loopOverSamples(SizeAnalysis &sizes) {
  SizeReifier reifier(sizes.table);
  DenseSet<Operation *> seen;
  auto convolutions = llvm::to_vector(sizes.getGraph().getOps<ConvOp>());
  for (ConvOp op : llvm::reverse(convolutions)) {
    if (seen.contains(op) || !hasLargeSamples(op))
      continue;
    std::optional<RowOps> samples = RowOps::find(op, 0, sizes);
    if (!samples)
      continue;
    seen.insert_range(samples->getOps());
    if (gainsFromLoop(*samples) &&
        failed(loopOverBlocks(*samples, 1, sizes, reifier)))
      return failure();
  }
  return success();
}

} // namespace qopt::codegen
