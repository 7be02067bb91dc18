// Each row of an attention's result needs only that row of its scores.

#include "Compile/Legalize/RowBlocks.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Graphs.h"
#include "IR/Rewrite/ControlFlow.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace qopt::codegen {

/// Enough to pay for packing the keys and the values again for each block.
static constexpr int64_t maxBlockRows = 256;

static Extent isLong(const Extent &length) {
  return Extent(2 * maxBlockRows).isLess(length);
}

static bool multipliesActivations(Operation *op) {
  return isa<MatMulOp>(op) && !isConstant(op->getOperand(1));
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

} // namespace qopt::codegen
