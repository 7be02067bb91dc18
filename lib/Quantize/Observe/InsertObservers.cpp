#include "IR/Analysis/Sharing.h"
#include "IR/Dialect/Annotations.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Remarks.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_INSERTOBSERVERSPASS
#include "qopt/Transforms/Passes.h.inc"

namespace {

class Inserter {
public:
  explicit Inserter(ModuleOp module) : builder(module), symbols(module) {}

  void insert(func::FuncOp function, const Sharing &sharing) {
    createObservers(function, sharing.groups);
    // Results come first, since every user reads the observed result.
    for (const Site &site : sharing.sites)
      if (!site.use)
        observeResult(site);
    for (const Site &site : sharing.sites)
      if (site.use)
        observeUse(site);
    for (const Site &site : sharing.sites) {
      site.op->removeAttr(attr::operands);
      site.op->removeAttr(attr::result);
      site.op->removeAttr(attr::allowImplicitSharing);
    }
  }

private:
  void createObservers(func::FuncOp function, ArrayRef<SharingGroup> groups) {
    names.clear();
    while (names.size() < groups.size()) {
      StringAttr name = builder.getStringAttr("obs" + Twine(nextNumber++));
      if (!symbols.lookup(name))
        names.push_back(FlatSymbolRefAttr::get(name));
    }
    builder.setInsertionPoint(function);
    for (auto [group, name] : llvm::zip(groups, names)) {
      ArrayAttr sources;
      if (!group.sources.empty())
        sources = builder.getArrayAttr(llvm::map_to_vector(
            group.sources,
            [&](unsigned source) -> Attribute { return names[source]; }));
      ObserverOp::create(builder, function.getLoc(), name.getAttr(), group.spec,
                         sources, /*min=*/nullptr, /*max=*/nullptr);
    }
  }

  ObserveOp observe(const Site &site) {
    Value value = site.getValue();
    // A region rounds for itself what it reads from outside.
    if (site.op->getBlock() == value.getParentBlock())
      builder.setInsertionPointAfterValue(value);
    else
      builder.setInsertionPointToStart(site.op->getBlock());
    // The usual reason goes without saying.
    StringAttr why;
    if (!site.why.empty())
      why = builder.getStringAttr(site.why);
    remark::analysis(site.op->getLoc(),
                     remark::RemarkOpts::name("Observer").category("qopt"))
        << remark::add("{0} is in the group {1}", describe(value),
                       names[site.group].getValue())
        << remark::reason("{0}", why ? why.getValue() : ownSpecReason);
    return ObserveOp::create(builder, site.op->getLoc(), value,
                             names[site.group], why);
  }

  void observeResult(const Site &site) {
    Value result = site.getValue();
    ObserveOp observed = observe(site);
    result.replaceAllUsesExcept(observed, observed);
    observedAs[{observed, names[site.group], site.op->getBlock()}] = observed;
  }

  void observeUse(const Site &site) {
    Value &observed =
        observedAs[{site.getValue(), names[site.group], site.op->getBlock()}];
    if (!observed)
      observed = observe(site);
    site.use->set(observed);
  }

  OpBuilder builder;
  SymbolTable symbols;
  unsigned nextNumber = 0;
  /// The observer of each group of the current function.
  SmallVector<FlatSymbolRefAttr> names;
  /// What a use of a value reads when it is in a group, and in a block.
  DenseMap<std::tuple<Value, Attribute, Block *>, Value> observedAs;
};

struct InsertObserversPass
    : impl::InsertObserversPassBase<InsertObserversPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    Inserter inserter(module);
    for (auto function : module.getOps<func::FuncOp>()) {
      FailureOr<Sharing> sharing = analyzeSharing(function);
      if (failed(sharing))
        return signalPassFailure();
      inserter.insert(function, *sharing);
    }
    recordNamesAndVersion(module);
  }
};

} // namespace
} // namespace qopt
