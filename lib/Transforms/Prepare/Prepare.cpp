#include "Transforms/Prepare/Prepare.h"

#include "Analysis/Dataflow.h"
#include "Dialect/Annotations.h"
#include "Linalg/Linalg.h"
#include "Tosa/Tosa.h"
#include "Transforms/Prepare/Equivalents.h"
#include "Transforms/Prepare/Patterns.h"
#include "Transforms/Rewriting.h"
#include "Transforms/SymbolicShapes.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/IR/Remarks.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_PREPAREPASS
#include "qopt/Transforms/Passes.h.inc"

namespace {
/// Each phase adds patterns that would hide something from those before: a
/// transpose on its way down splits a layer norm, and cleaning up hides it.
enum class Phase { Recognize, Move, CleanUp };
} // namespace

static LogicalResult prepareFunction(func::FuncOp function) {
  if (failed(replaceWithEquivalents(function)) ||
      failed(convertTosa(function)) || failed(convertLinalg(function)))
    return failure();
  for (Phase phase : {Phase::Recognize, Phase::Move, Phase::CleanUp}) {
    RewritePatternSet patterns(function.getContext());
    populateAffinePatterns(patterns);
    populateClampPatterns(patterns);
    populateConstantPatterns(patterns);
    populatePaddingPatterns(patterns);
    populateRecognitionPatterns(patterns);
    populateSizePatterns(patterns);
    populateSimplificationPatterns(patterns);
    if (phase >= Phase::Move)
      populateLayoutPatterns(patterns);
    if (phase == Phase::CleanUp)
      populateLayoutCleanupPatterns(patterns);
    if (failed(refineShapes(function)) ||
        failed(rewriteToFixpoint(function, std::move(patterns))))
      return failure();
  }
  return refineShapes(function);
}

LogicalResult prepare(ModuleOp module) {
  module.getContext()->loadDialect<QoptDialect>();
  moveNamesToLocations(module);
  eraseUnusedGlobals(module);
  for (auto function : module.getOps<func::FuncOp>())
    if (failed(prepareFunction(function)))
      return failure();
  return success();
}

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

bool hasWrittenAnnotations(ModuleOp module) {
  return module
      .walk([](Operation *op) {
        for (StringRef name : {attr::operands, attr::result, attr::floatReason,
                               attr::allowImplicitSharing})
          if (op->hasAttr(name))
            return WalkResult::interrupt();
        return WalkResult::advance();
      })
      .wasInterrupted();
}

struct PreparePass : impl::PreparePassBase<PreparePass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (hasWrittenAnnotations(module))
      remark::missed(module.getLoc(),
                     remark::RemarkOpts::name("NotPrepared").category("qopt"))
          << remark::reason("the module has annotations that would be lost");
    else if (failed(prepare(module)))
      return signalPassFailure();
    nameAnonymousOps(module);
    recordNamesAndVersion(module);
  }
};

} // namespace
} // namespace qopt
