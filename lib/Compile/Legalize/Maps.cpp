#include "Compile/Legalize/Maps.h"

#include "Compile/Forms/Channelwise.h"
#include "Compile/Fuse/EpilogueBuilder.h"
#include "IR/Rewrite/Rewriting.h"

#include "IR/Dialect/Constants.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace qopt::codegen {

/// Bounds the code in one kernel.
static constexpr size_t maxOpsPerMap = 64;

static bool isMappable(Operation *op) {
  return isa<ElementwiseOp, MapOp>(op) || isScalarConversion(op);
}

/// `root`, and the ops of its shape that only it needs, with users first.
static SmallVector<Operation *> growMap(Operation *root) {
  SmallVector<Operation *> ops = {root};
  for (size_t i = 0; i < ops.size() && ops.size() < maxOpsPerMap; ++i) {
    for (Value operand : ops[i]->getOperands()) {
      Operation *producer = operand.getDefiningOp();
      if (producer && isMappable(producer) &&
          !llvm::is_contained(ops, producer) &&
          getShape(operand) == getShape(root->getResult(0)) &&
          llvm::all_of(operand.getUsers(), [&](Operation *user) {
            return llvm::is_contained(ops, user);
          }))
        ops.push_back(producer);
    }
  }
  return ops;
}

void mergeIntoMaps(Block &block) {
  for (Operation *op = &block.back(); op; op = op->getPrevNode()) {
    if (!isMappable(op) || op->use_empty())
      continue;
    SmallVector<Operation *> ops = growMap(op);
    EpilogueBuilder epilogue(
        FusedLoc::get(op->getContext(),
                      llvm::map_to_vector(
                          llvm::reverse(ops),
                          [](Operation *member) { return member->getLoc(); })),
        Type());
    Value element;
    for (Operation *member : llvm::reverse(ops))
      element = epilogue.append(member);
    OpBuilder builder(op);
    Value map =
        epilogue.createMap(builder, getTensorType(op->getResult(0)), element);
    op->getResult(0).replaceAllUsesWith(map);
    for (Operation *member : ops)
      member->erase();
    op = map.getDefiningOp();
  }
  eraseDeadOps(block);
}

/// An epilogue is emitted several times for each tile, so it must stay short.
static constexpr size_t maxEpilogueOps = 48;
/// With fewer columns an epilogue runs on partial vectors, and a map on full
/// ones.
static constexpr int64_t minColumns = 8;

static size_t countEpilogueOps(TailOpInterface op) {
  return op.getTail().empty() ? 0 : op.getTail().front().getOperations().size();
}

/// The columns that one tile of `op` can span, or 0 if it is no contraction.
static int64_t countColumns(Operation *op, SizeAnalysis &sizes) {
  if (!isa<ConvOp, MatMulOp, BlockMatMulOp>(op))
    return 0;
  int64_t outputs = sizes.getExtents(op->getResult(0)).back().getTypical();
  auto conv = dyn_cast<ConvOp>(op);
  return conv && !(isDepthwise(conv) && isConstant(conv.getWeight()))
             ? outputs / conv.getGroups()
             : outputs;
}

/// The last op that could take `map` into its epilogue, or null.
static TailOpInterface findHost(MapOp map, SizeAnalysis &sizes) {
  TailOpInterface host;
  for (Value operand : map->getOperands()) {
    auto op = operand.getDefiningOp<TailOpInterface>();
    if (op &&
        (isFloatTensor(operand) || getElementType(operand).isInteger(32)) &&
        sizes.getExtents(operand) == sizes.getExtents(map) &&
        operand.hasOneUse() && countColumns(op, sizes) >= minColumns &&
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

void absorbMaps(Block &block, SizeAnalysis &sizes) {
  for (MapOp map : llvm::make_early_inc_range(block.getOps<MapOp>()))
    if (TailOpInterface host = findHost(map, sizes))
      absorb(host, map);
}

} // namespace qopt::codegen
