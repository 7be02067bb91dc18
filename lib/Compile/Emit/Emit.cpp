#include "Compile/Emit/Emit.h"

#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Forms/BlockLayout.h"
#include "Compile/Forms/Choice.h"
#include "IR/Dialect/Blocks.h"
#include "IR/Rewrite/Rewriting.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace qopt::codegen {

namespace {

/// An op that becomes a launch, and the chain that ends in it, if any.
struct KernelRoot {
  Operation *op;
  RowChain chain;
};

} // namespace

static SmallVector<KernelRoot> findKernelRoots(const Unit &unit, Block &body) {
  SmallVector<KernelRoot> roots;
  DenseSet<Operation *> chained;
  for (Operation &op : llvm::reverse(body)) {
    if (!isa<GraphOpInterface>(op) ||
        isa<ReshapeOp, BitcastOp, ObserveOp, ExternalOp>(op) ||
        chained.contains(&op))
      continue;
    Attribute number = op.getAttr(attr::chain);
    roots.push_back({&op, findRowChain(unit, &op, [&](Operation *other) {
                       return number && other->getAttr(attr::chain) == number;
                     })});
    chained.insert_range(roots.back().chain);
  }
  std::ranges::reverse(roots);
  return roots;
}

/// `type` is null if the op needs no packed weights.
static LogicalResult checkPacked(Operation *op, Type type) {
  auto packed = op->getAttrOfType<TypedAttr>(attr::packed);
  if (type && (!packed || packed.getType() != type))
    return emitError(op->getLoc(), describe(op))
           << " has no weights for its kernel; run --qopt-pack-weights first";
  return success();
}

static FailureOr<Value> generateTiled(KernelLibrary &library, Operation *op) {
  FailureOr<Choice> choice = getChoice(library, op);
  if (failed(choice))
    return failure();
  if (failed(checkPacked(op, getPackedType(library, op, *choice))))
    return failure();
  switch (choice->form) {
  case KernelForm::Winograd:
    return generateWinograd(library, cast<ConvOp>(op), choice->tile);
  case KernelForm::Sparse:
    return generateSparse(library, cast<ConvOp>(op));
  case KernelForm::Interleaved:
    return generateInterleaved(library, cast<ConvOp>(op), choice->tile);
  case KernelForm::Channelwise:
    return generateChannelwise(library, op, choice->tile);
  default:
    return generateDirect(library, op, choice->tile);
  }
}

static FailureOr<Value> generateKernel(KernelLibrary &library,
                                       const KernelRoot &root) {
  Operation *op = root.op;
  if (!root.chain.empty())
    return generate(library, root.chain);
  if (isTiled(op))
    return generateTiled(library, op);
  if (BlocksAttr weights = getBlocks(op);
      weights && failed(checkPacked(op, getPackedType(weights))))
    return failure();
  auto isStatic = [](Type type) {
    return cast<ShapedType>(type).hasStaticShape();
  };
  Value launch =
      TypeSwitch<Operation *, Value>(op)
          .Case<MapOp, BroadcastOp, TransposeOp, SliceOp, PadOp, ConcatOp,
                GatherOp, IotaOp, CumulativeOp, ScatterOp, TopKOp, SuppressOp,
                SnapOp, AllReduceOp, BlockMatMulOp, BlockGatherOp, AttentionOp,
                AppendOp>(
              [&](auto concrete) { return generate(library, concrete); })
          .Case<ConvWeightGradOp, PoolGradOp, GatherGradOp>([&](auto concrete) {
            return llvm::all_of(op->getOperandTypes(), isStatic)
                       ? generate(library, concrete)
                       : Value();
          })
          .Default(Value());
  if (!launch)
    return emitError(op->getLoc(), "there is no kernel for ")
           << describe(op) << " with a result of "
           << op->getResult(0).getType();
  return launch;
}

/// The ops that made demands of the inputs' shapes are gone, so assertions say
/// them.
static LogicalResult assertRequirements(KernelLibrary &library) {
  Operation *owner = library.getGraph().getParentOp();
  ImplicitLocOpBuilder builder(owner->getLoc(), owner->getContext());
  builder.setInsertionPointToEnd(&library.prologue);
  for (const auto &[condition, message] : library.sizes.getRequirements()) {
    // The graph of a branch or a loop may never run.
    if (condition == 0 && isa<func::FuncOp>(owner))
      return emitError(builder.getLoc(), message);
    Value value = library.reify(condition);
    Value holds = arith::CmpIOp::create(builder, arith::CmpIPredicate::ne,
                                        value, library.reify(0));
    cf::AssertOp::create(builder, holds, message);
  }
  return success();
}

static LogicalResult replaceWithLaunches(KernelLibrary &library, Block &body) {
  for (auto reduce : body.getOps<ReduceOp>()) {
    if (!reducesRows(reduce) || !reduce->hasAttr(attr::kernel))
      continue;
    if (failed(getChoice(library, reduce)))
      return failure();
    splitMagnitudeSearch(library, reduce);
  }
  for (const KernelRoot &root : findKernelRoots(library, body)) {
    FailureOr<Value> launch = generateKernel(library, root);
    if (failed(launch))
      return failure();
    root.op->getResult(0).replaceAllUsesWith(*launch);
    root.op->erase();
  }
  return assertRequirements(library);
}

/// Puts each op of the prologue as early as its operands allow. That is the
/// start, unless a size is read from data.
static void placePrologue(Block &prologue, Block &body) {
  auto ops = llvm::to_vector(llvm::make_pointer_range(prologue));
  body.getOperations().splice(body.begin(), prologue.getOperations());
  for (Operation *op : ops)
    for (Value operand : op->getOperands())
      if (Operation *source = operand.getDefiningOp();
          source && op->isBeforeInBlock(source))
        op->moveAfter(source);
}

LogicalResult emitKernels(Unit &unit, KernelModule &kernels) {
  Block &body = unit.getGraph();
  KernelLibrary library(unit, kernels);
  LogicalResult result = replaceWithLaunches(library, body);
  placePrologue(library.prologue, body);
  eraseDeadOps(body);
  // Ops that read one tensor may each have asked for the same copy of it.
  if (auto function = dyn_cast<func::FuncOp>(body.getParentOp())) {
    IRRewriter rewriter(function.getContext());
    DominanceInfo dominance(function);
    eliminateCommonSubExpressions(rewriter, dominance, function);
  }
  return result;
}

} // namespace qopt::codegen
