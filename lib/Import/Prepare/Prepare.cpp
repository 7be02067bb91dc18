#include "Import/Prepare/Prepare.h"

#include "IR/Analysis/Dataflow.h"
#include "IR/Analysis/WeightArguments.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Entry.h"
#include "IR/Rewrite/Rewriting.h"
#include "IR/Rewrite/SymbolicShapes.h"
#include "Import/Linalg/Linalg.h"
#include "Import/Prepare/Equivalents.h"
#include "Import/Prepare/Patterns.h"
#include "Import/Prepare/Structure.h"
#include "Import/Prepare/WrittenAnnotations.h"
#include "Import/Tosa/Tosa.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_PREPAREPASS
#include "qopt/Transforms/Passes.h.inc"

namespace {
/// Each phase adds patterns that would hide something from those before: a
/// transpose on its way down splits a layer norm, and cleaning up hides it.
/// The last one is only for the markers of written specs.
enum class Phase { Recognize, Move, CleanUp, Settle };
} // namespace

/// A pattern may ask for the size of a result, which holds other patterns back
/// until it is resolved.
static LogicalResult rewriteWithSizes(func::FuncOp function,
                                      const FrozenRewritePatternSet &patterns,
                                      WrittenAnnotations *written) {
  if (failed(refineShapes(function)))
    return failure();
  FailureOr<bool> changed = resolveSizes(function);
  do {
    if (failed(changed) ||
        failed(rewriteToFixpoint(function, patterns, written)))
      return failure();
    changed = resolveSizes(function);
  } while (failed(changed) || *changed);
  return success();
}

static LogicalResult prepareFunction(func::FuncOp function,
                                     WrittenAnnotations *written) {
  markWeightArguments(function);
  // A stored model keeps its bytes, and a checkpoint its observers.
  bool mayRespell = containsOp<linalg::LinalgOp>(function) &&
                    !containsOp<QuantizeOp, quant::QuantizeCastOp>(function) &&
                    !usesFirstDefaults(function);
  if (failed(replaceWithEquivalents(function)))
    return failure();
  bool hasRegions = convertControlFlow(function);
  if (failed(convertTosa(function)) || failed(convertLinalg(function)) ||
      (hasRegions && failed(resolveCounters(function))))
    return failure();
  SmallVector<Phase> phases = {Phase::Recognize, Phase::Move, Phase::CleanUp};
  if (written) {
    written->attachFlags(function);
    phases.push_back(Phase::Settle);
  }
  for (Phase phase : phases) {
    RewritePatternSet patterns(function.getContext());
    populateAffinePatterns(patterns);
    populateBlockPatterns(patterns);
    populateClampPatterns(patterns);
    populateConstantPatterns(patterns);
    populatePaddingPatterns(patterns);
    populateRecognitionPatterns(patterns);
    populateSimplificationPatterns(patterns);
    if (mayRespell)
      populateRowStatisticsPatterns(patterns);
    if (phase >= Phase::Move)
      populateLayoutPatterns(patterns);
    if (phase >= Phase::CleanUp)
      populateLayoutCleanupPatterns(patterns);
    if (written)
      populateMarkerPatterns(patterns, phase == Phase::Settle);
    if (failed(rewriteWithSizes(function, std::move(patterns), written)))
      return failure();
  }
  return refineShapes(function);
}

static LogicalResult prepare(ModuleOp module, WrittenAnnotations *written) {
  module.getContext()->loadDialect<QoptDialect>();
  moveNamesToLocations(module);
  if (failed(flattenModule(module)))
    return failure();
  if (written)
    written->detach(module);
  for (func::FuncOp function : getModelFunctions(module))
    if (failed(prepareFunction(function, written)))
      return failure();
  return success();
}

LogicalResult prepare(ModuleOp module) { return prepare(module, nullptr); }

void nameAnonymousOps(ModuleOp module) {
  SmallVector<Operation *> anonymous;
  llvm::StringSet<> names;
  module.walk([&](Operation *op) {
    if (getRole(op) && getSourceName(op).empty())
      anonymous.push_back(op);
    names.insert(getSourceName(op));
  });
  llvm::StringMap<unsigned> counts;
  for (Operation *op : anonymous) {
    StringRef kind = getKind(op);
    std::string name;
    do
      name = (kind + "_" + Twine(counts[kind]++)).str();
    while (names.contains(name));
    op->setLoc(
        NameLoc::get(StringAttr::get(op->getContext(), name), op->getLoc()));
  }
}

namespace {

LogicalResult prepareAndName(ModuleOp module) {
  if (!hasWrittenAnnotations(module)) {
    if (failed(prepare(module)))
      return failure();
    nameAnonymousOps(module);
    return success();
  }
  // The first release left such a module as it was, and its checkpoints have
  // the observers of that form.
  if (usesFirstDefaults(module)) {
    nameAnonymousOps(module);
    return success();
  }
  WrittenAnnotations written;
  if (failed(prepare(module, &written)))
    return failure();
  written.replaceLostOps(module);
  nameAnonymousOps(module);
  written.attachSpecs(module);
  return success();
}

struct PreparePass : impl::PreparePassBase<PreparePass> {
  void runOnOperation() override {
    if (failed(prepareAndName(getOperation())))
      return signalPassFailure();
    recordNamesAndVersion(getOperation());
  }
};

} // namespace
} // namespace qopt
