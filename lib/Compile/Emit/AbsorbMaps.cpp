#include "Compile/Emit/AbsorbMaps.h"

#include "Compile/Emit/Kernels/Kernels.h"
#include "IR/Dialect/Types.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace qopt::codegen {

/// An epilogue is emitted several times for each tile, so it must stay short.
static constexpr size_t maxEpilogueOps = 48;
/// With fewer columns an epilogue runs on partial vectors, and a map on full
/// ones.
static constexpr int64_t minColumns = 8;

static size_t countEpilogueOps(TailOpInterface op) {
  return op.getTail().empty() ? 0 : op.getTail().front().getOperations().size();
}

/// The columns that one tile of `op` can span, or 0 if it is no contraction.
static int64_t countColumns(Operation *op) {
  if (!isa<ConvOp, MatMulOp>(op))
    return 0;
  int64_t outputs = getShape(op->getResult(0)).back();
  auto conv = dyn_cast<ConvOp>(op);
  return conv && !isDepthwise(conv) ? outputs / conv.getGroups() : outputs;
}

/// The last op that could take `map` into its epilogue, or null.
static TailOpInterface findHost(MapOp map) {
  TailOpInterface host;
  for (Value operand : map->getOperands()) {
    auto op = operand.getDefiningOp<TailOpInterface>();
    if (op && isFloatTensor(operand) && getShape(operand) == getShape(map) &&
        operand.hasOneUse() && countColumns(op) >= minColumns &&
        countEpilogueOps(op) + countEpilogueOps(map) <= maxEpilogueOps &&
        (!host || host->isBeforeInBlock(op)))
      host = op;
  }
  return host;
}

static void absorb(TailOpInterface host, MapOp map) {
  Location location = map.getLoc();
  OpBuilder builder(map);
  if (host.getTail().empty()) {
    Block *empty = builder.createBlock(&host.getTail(), {},
                                       host.getAccumulatorType(), location);
    YieldOp::create(builder, location, empty->getArgument(0));
  }
  Block &epilogue = host.getTail().front();
  Block &body = map.getTail().front();
  Operation *yield = epilogue.getTerminator();
  Value result = host->getResult(0);

  IRMapping elements;
  for (auto [tensor, element] :
       llvm::zip(map->getOperands(), body.getArguments())) {
    if (tensor != result)
      host.getTailOperandsMutable().append(tensor);
    elements.map(element, tensor == result ? yield->getOperand(0)
                                           : epilogue.addArgument(
                                                 element.getType(), location));
  }
  builder.setInsertionPoint(yield);
  for (Operation &nested : body.without_terminator())
    builder.clone(nested, elements);
  yield->setOperand(0, elements.lookup(body.getTerminator()->getOperand(0)));

  // The map's other operands may be computed after the host.
  host->moveBefore(map);
  host->setLoc(builder.getFusedLoc({host.getLoc(), location}));
  result.setType(map.getType());
  map.getResult().replaceAllUsesWith(result);
  map.erase();
}

void absorbMaps(Block &block) {
  for (MapOp map : llvm::make_early_inc_range(block.getOps<MapOp>()))
    if (TailOpInterface host = findHost(map))
      absorb(host, map);
}

} // namespace qopt::codegen
