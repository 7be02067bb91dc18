// Each row of an attention's result needs only that row of its scores.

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
static Value joinBlocks(GraphBuilder &graph, Value parts,
                        SmallVector<OpFoldResult> shape, OpFoldResult blocks,
                        OpFoldResult blockRows, OpFoldResult allRows) {
  int64_t axis = std::ssize(shape) - 2;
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

static LogicalResult loopOverBlocks(MatMulOp last, const RowOps &rows,
                                    SizeAnalysis &sizes, SizeReifier &reifier) {
  OpBuilder builder(last);
  Location location = last.getLoc();
  GraphBuilder graph(builder, location);
  auto reify = [&](const Extent &size) {
    return codegen::reify(reifier, graph, size);
  };
  Extents shape = sizes.getExtents(last);
  Extent length = shape.end()[-2];
  Extent blocks = length.divideCeil(maxBlockRows);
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
      LoopOp::create(builder, location, Type(last.getType()),
                     getValueOrCreateConstantIndexOp(builder, location, trips),
                     numbers, /*carried=*/0, /*scanned=*/1);
  Value parts = loop.getResult(0);
  auto users = llvm::to_vector(llvm::make_pointer_range(last->getUses()));
  RankedTensorType type = last.getType();

  Block *body = builder.createBlock(&loop.getBody(), {},
                                    getArgumentType(loop, 0), location);
  for (Operation *op : rows.getOps())
    op->moveBefore(body, body->end());
  ReturnOp::create(builder, location, last.getResult());
  rows.narrow(count, [&](Value value, int64_t axis, Operation *user) {
    builder.setInsertionPoint(user);
    return graph.gather(value, body->getArgument(0), axis);
  });
  finishControlFlow(loop);

  builder.setInsertionPointAfter(loop);
  Value result = joinBlocks(graph, parts, listed, trips, count, allRows);
  result.setType(type);
  sizes.setExtents(result, shape);
  for (OpOperand *use : users)
    use->set(result);
  remark::passed(location, remark::RemarkOpts::name("Blocked").category("qopt"))
      << remark::add("{0} runs on blocks of its rows",
                     describe(last.getOperation()));
  return refineGraphs(loop);
}

static std::optional<RowOps> findAttention(MatMulOp op, SizeAnalysis &sizes) {
  std::optional<RowOps> rows = RowOps::find(op, getRank(op) - 2, sizes);
  if (rows && llvm::count_if(rows->getOps(), multipliesActivations) < 2)
    return std::nullopt;
  return rows;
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
  if (failed(refineGraphs(branch)))
    return failure();

  SizeAnalysis inner(*blocked, &sizes);
  SizeReifier innerReifier(inner.table);
  if (failed(inner.run()))
    return failure();
  std::optional<RowOps> moved = findAttention(last, inner);
  return moved ? loopOverBlocks(last, *moved, inner, innerReifier) : success();
}

LogicalResult blockAttention(SizeAnalysis &sizes) {
  SizeReifier reifier(sizes.table);
  for (MatMulOp op : llvm::to_vector(sizes.getGraph().getOps<MatMulOp>())) {
    if (!multipliesActivations(op) || op->getBlock() != &sizes.getGraph())
      continue;
    Extents scores = sizes.getExtents(op.getInput());
    Extent pays = isLong(scores.back()) * isLong(scores.end()[-2]);
    std::optional<RowOps> rows =
        pays == 0 ? std::nullopt : findAttention(op, sizes);
    if (rows && failed(pays == 1 ? loopOverBlocks(op, *rows, sizes, reifier)
                                 : loopWhere(pays, op, *rows, sizes, reifier)))
      return failure();
  }
  return success();
}

} // namespace qopt::codegen
