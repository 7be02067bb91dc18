#include "Compile/Legalize/RowBlocks.h"

#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Graphs.h"
#include "IR/Rewrite/ControlFlow.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Remarks.h"

using namespace mlir;

namespace qopt::codegen {

OpFoldResult reify(SizeReifier &reifier, GraphBuilder &graph,
                   const Extent &size) {
  if (size.isStatic())
    return graph.getBuilder().getIndexAttr(size.getStatic());
  return reifier.reify(graph.getBuilder(), graph.getLocation(), size);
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

LogicalResult loopOverBlocks(const RowOps &rows, int64_t mostRows,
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

} // namespace qopt::codegen
