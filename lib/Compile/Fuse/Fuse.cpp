#include "Compile/Fuse/Fuse.h"

#include "Compile/Fuse/EpilogueBuilder.h"
#include "Compile/Fuse/IntegerOps.h"
#include "Compile/Fuse/MoveConversions.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Entry.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Dialect/Graphs.h"
#include "IR/Rewrite/FakeQuant.h"
#include "IR/Rewrite/Rewriting.h"
#include "Import/Prepare/Prepare.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_FUSEPASS
#include "qopt/Transforms/Passes.h.inc"

static const Target *lookUpTarget(Location location, StringRef name) {
  llvm::Expected<const Target &> target = findTarget(name);
  if (target)
    return &*target;
  emitError(location, llvm::toString(target.takeError()));
  return nullptr;
}

const Target *getRecordedTarget(ModuleOp module) {
  if (auto name = module->getAttrOfType<StringAttr>(attr::target))
    return lookUpTarget(module.getLoc(), name);
  emitError(module.getLoc(), "the module has no target; run --qopt-fuse first");
  return nullptr;
}

/// Rounding keeps the order of values, so an extreme can be taken of the codes.
static void roundBefore(Operation *extreme) {
  auto quantize = extreme->hasOneUse()
                      ? dyn_cast<QuantizeOp>(*extreme->user_begin())
                      : QuantizeOp();
  if (!isScalarConversion(quantize))
    return;
  OpBuilder builder(extreme);
  Value codes = GraphBuilder(builder, quantize.getLoc())
                    .quantize(extreme->getOperand(0), getElementType(quantize),
                              quantize.getDivide());
  quantize.replaceAllUsesWith(
      cloneWithOperands(builder, extreme, codes, quantize.getType()));
  quantize.erase();
  extreme->erase();
}

static void fuseKernels(const Match &match) {
  SmallVector<Match, 0> kernels = splitIntoKernels(match);
  auto locations = llvm::map_to_vector(
      match.ops, [](Operation *op) { return op->getLoc(); });
  for (const Match &kernel : kernels) {
    // `explain` tells by locations which ops are fused with which.
    Operation *anchor = kernel.getAnchor();
    if (kernels.size() > 1) {
      locations.insert(locations.begin(), anchor->getLoc());
      anchor->setLoc(FusedLoc::get(anchor->getContext(), locations));
    }
    if (isa<PoolOp, ReduceOp>(anchor) && getRole(anchor) == Role::Movement &&
        kernel.ops.size() == 1)
      roundBefore(anchor);
    else if (isa<ElementwiseOp, TailOpInterface>(anchor))
      fuseMatch(kernel);
  }
}

static LogicalResult fuseFunction(func::FuncOp function,
                                  const PatternTable &table) {
  RewritePatternSet patterns(function.getContext());
  populateMoveConversionPatterns(patterns);
  if (failed(rewriteToFixpoint(function, std::move(patterns))))
    return failure();
  SmallVector<Block *> graphs = collectGraphs(function.front());
  for (Block *graph : llvm::reverse(graphs)) {
    SmallVector<Match, 0> matches =
        findMatches(*graph, table, ConstantValues(*graph), [](Operation *op) {
          return isa_and_nonnull<QoptDialect>(op->getDialect());
        });
    llvm::for_each(matches, fuseKernels);
    eraseDeadOps(*graph);
  }
  return success();
}

LogicalResult fuse(ModuleOp module, StringRef targetName) {
  auto recorded = module->getAttrOfType<StringAttr>(attr::target);
  if (targetName.empty())
    targetName = recorded ? recorded.getValue() : "host";
  const Target *target = lookUpTarget(module.getLoc(), targetName);
  if (!target)
    return failure();
  if (recorded && recorded.getValue() != target->name)
    return emitError(module.getLoc(), "the model was fused for the target '")
           << recorded.getValue() << "', not for '" << target->name
           << "'; start from the model as it was before fusion";

  for (auto function : module.getOps<func::FuncOp>())
    if (failed(freezeFakeQuant(function)))
      return failure();
  FailureOr<PatternTable> table = getPatternTable(module);
  if (failed(table) || failed(prepare(module)))
    return failure();
  llvm::erase_if(*table, std::mem_fn(&FusionPattern::onlySkips));
  for (func::FuncOp function : getModelFunctions(module))
    if (failed(fuseFunction(function, *table)))
      return failure();
  module->setAttr(attr::target,
                  StringAttr::get(module.getContext(), target->name));
  recordNamesAndVersion(module);
  return success();
}

namespace {

struct FusePass : impl::FusePassBase<FusePass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(fuse(getOperation(), target)))
      signalPassFailure();
  }
};

} // namespace
} // namespace qopt
