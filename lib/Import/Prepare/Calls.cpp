#include "IR/Dialect/Entry.h"
#include "Import/Prepare/Structure.h"

#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace qopt {
namespace {

class Inliner {
public:
  explicit Inliner(ModuleOp module) : symbols(module) {}

  /// Callees are flattened before they are copied, so each is visited once.
  LogicalResult flatten(func::FuncOp function) {
    constexpr size_t maxDepth = 256;
    if (done.contains(function))
      return success();
    if (!open.insert(function).second || open.size() > maxDepth)
      return emitError(function.getLoc(), "the function '")
             << function.getName()
             << "' calls itself, or calls nest deeper than " << maxDepth;
    WalkResult walk = function.walk([&](Operation *op) -> WalkResult {
      if (isa<ml_program::GlobalLoadConstOp, ml_program::GlobalLoadOp>(op))
        foldLoad(op);
      else if (auto call = dyn_cast<func::CallOp>(op))
        return inlineCall(call);
      return success();
    });
    open.erase(function);
    done.insert(function);
    return failure(walk.wasInterrupted());
  }

private:
  void foldLoad(Operation *load) {
    auto global = symbols.lookup<ml_program::GlobalOp>(
        load->getAttrOfType<SymbolRefAttr>("global").getRootReference());
    auto value = global && !global.getIsMutable()
                     ? dyn_cast_or_null<TypedAttr>(global.getValueAttr())
                     : TypedAttr();
    if (value && value.getType() == load->getResultTypes()[0] &&
        arith::ConstantOp::isBuildableWith(value, value.getType()))
      IRRewriter(load).replaceOpWithNewOp<arith::ConstantOp>(load, value);
  }

  LogicalResult inlineCall(func::CallOp call) {
    // Functions that each call the next twice would expand without end.
    constexpr int64_t maxOps = 1 << 20;
    auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
    if (!callee || !callee.getBody().hasOneBlock())
      return success();
    if (failed(flatten(callee)))
      return failure();
    callee.walk([&](Operation *) { ++copiedOps; });
    if (copiedOps > maxOps)
      return emitError(call.getLoc(), "the model's calls expand to more than ")
             << maxOps << " ops";
    IRRewriter rewriter(call);
    IRMapping copies;
    copies.map(callee.getArguments(), call.getOperands());
    for (Operation &op : callee.front().without_terminator())
      rewriter.clone(op, copies);
    rewriter.replaceOp(
        call, llvm::map_to_vector(callee.front().back().getOperands(),
                                  [&](Value x) { return copies.lookup(x); }));
    return success();
  }

  SymbolTable symbols;
  DenseSet<Operation *> open, done;
  int64_t copiedOps = 0;
};

} // namespace

static void eraseUnusedSymbols(ModuleOp module) {
  Operation *entry = lookUpEntry(module);
  auto isPrivate = [&](Operation &op) {
    return isa<func::FuncOp, ml_program::GlobalOp>(op) && &op != entry &&
           SymbolTable::getSymbolVisibility(&op) ==
               SymbolTable::Visibility::Private;
  };
  // With no public function, there is nothing to tell use by.
  if (llvm::all_of(module.getOps<func::FuncOp>(),
                   [&](func::FuncOp function) { return isPrivate(*function); }))
    return;
  for (bool hasErased = llvm::any_of(module.getOps(), isPrivate); hasErased;) {
    hasErased = false;
    DenseSet<StringAttr> used;
    module.walk([&](Operation *op) {
      for (NamedAttribute attribute : op->getAttrDictionary())
        if (!isa<ElementsAttr>(attribute.getValue()))
          attribute.getValue().walk([&](SymbolRefAttr reference) {
            used.insert(reference.getRootReference());
          });
    });
    for (Operation &op : llvm::make_early_inc_range(module.getOps()))
      if (isPrivate(op) && !used.contains(SymbolTable::getSymbolName(&op))) {
        op.erase();
        hasErased = true;
      }
  }
}

LogicalResult flattenModule(ModuleOp module) {
  Inliner inliner(module);
  for (func::FuncOp function : getModelFunctions(module))
    if (failed(inliner.flatten(function)))
      return failure();
  eraseUnusedSymbols(module);
  return success();
}

} // namespace qopt
