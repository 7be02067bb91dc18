#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Entry.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Dialect/Graphs.h"
#include "Quantize/Calibrate/Statistics.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;

namespace qopt {

static std::string hash(StringRef bytes) {
  llvm::XXH128_hash_t digest =
      llvm::xxh3_128bits(llvm::arrayRefFromStringRef(bytes));
  return llvm::utohexstr(digest.high64, /*LowerCase=*/true, 16) +
         llvm::utohexstr(digest.low64, /*LowerCase=*/true, 16);
}

/// Prints what `op` does, without its operands and without qopt's annotations.
static void printMeaning(Operation *op, raw_ostream &stream) {
  if (op->getNumResults() == 1 && isConstant(op->getResult(0))) {
    Tensor storage;
    ArrayRef<char> bytes = viewConstant(op->getResult(0), storage);
    stream << hash({bytes.data(), bytes.size()});
    return;
  }
  stream << op->getName();
  for (NamedAttribute attribute : op->getAttrDictionary())
    if (!attribute.getName().strref().starts_with("qopt."))
      stream << attribute.getName() << attribute.getValue();
  if (isa<ControlFlowOpInterface>(op))
    return;
  // Observers must not change a key, so a region that has any is only listed.
  if (containsOp<QuantizableOpInterface>(op) && !getRole(op) &&
      !isa<TailOpInterface>(op))
    return op->walk([&](Operation *nested) {
      if (nested != op && !isa<ObserveOp>(nested))
        printMeaning(nested, stream);
    });
  for (Region &region : op->getRegions())
    for (Operation &nested : region.getOps())
      nested.print(stream,
                   OpPrintingFlags().printGenericOpForm().useLocalScope());
}

namespace {

/// Names each value by a hash of all that computes it.
class KeyFinder {
public:
  explicit KeyFinder(ModuleOp module) : symbols(module), constants(module) {}

  void visitFunction(func::FuncOp function, bool isEntry) {
    scope = isEntry ? "" : function.getName().str();
    visitRegion(function.getBody());
  }

  std::vector<Observation> observations;

private:
  void visitRegion(Region &region) {
    for (auto [number, block] : llvm::enumerate(region)) {
      llvm::SaveAndRestore inner(
          scope, number ? scope + "^" + std::to_string(number) : scope);
      for (BlockArgument argument : block.getArguments())
        hashes[argument] =
            hash(llvm::formatv("{0}{1} {2}", scope, argument.getArgNumber(),
                               argument.getType())
                     .str());
      for (Operation &op : block)
        visit(op);
    }
  }

  void visit(Operation &op) {
    if (auto observe = dyn_cast<ObserveOp>(op))
      return visitObserve(observe);
    if (auto norm = dyn_cast<RmsNormOp>(op))
      return visitSpelledForm(norm);
    std::string text;
    llvm::raw_string_ostream stream(text);
    printMeaning(&op, stream);
    for (Value operand : op.getOperands())
      stream << hashes[operand];
    if (auto control = dyn_cast<ControlFlowOpInterface>(op))
      visitGraphs(control, text);
    else if (containsOp<ObserveOp>(&op))
      for (Region &region : op.getRegions()) {
        llvm::SaveAndRestore inner(
            scope,
            hash(scope + text + std::to_string(region.getRegionNumber())));
        visitRegion(region);
      }
    for (OpResult result : op.getResults()) {
      stream << result.getType();
      hashes[result] = hash(text);
    }
  }

  void visitObserve(ObserveOp observe) {
    auto observer =
        symbols.lookup<ObserverOp>(observe.getObserverAttr().getAttr());
    std::string key = hashes.lookup(observe.getInput());
    hashes[observe] = key;
    if (!scope.empty())
      key = hash(scope + key);
    if (std::optional<int64_t> axis = getSpecAxis(observer.getSpec()))
      key += "/" + std::to_string(*axis);
    observations.push_back({observe, observer, std::move(key),
                            constants.contains(observe.getInput())});
  }

  /// Statistics that were saved for its spelled form describe it too.
  void visitSpelledForm(RmsNormOp norm) {
    OpBuilder builder(norm.getContext());
    builder.setInsertionPointToEnd(&spelled.emplaceBlock());
    GraphBuilder graph(builder, norm.getLoc());
    Value result = norm.decompose(graph);
    for (Operation &op : spelled.back())
      visit(op);
    hashes[norm] = hashes.lookup(result);
  }

  /// `text` describes the op and its operands, and gains what it returns.
  void visitGraphs(ControlFlowOpInterface control, std::string &text) {
    llvm::raw_string_ostream stream(text);
    for (Block &graph : getGraphs(control)) {
      // A loop's state depends on its own graph.
      if (control.getCarried() > 0)
        for (Operation *op : collectOps(graph))
          if (!isa<ObserveOp>(op))
            printMeaning(op, stream);
      std::string context = hash(text);
      for (BlockArgument argument : graph.getArguments())
        hashes[argument] =
            hash(context + std::to_string(argument.getArgNumber()));
      for (Operation &op : graph)
        visit(op);
      for (Value returned : graph.back().getOperands())
        stream << hashes[returned];
    }
  }

  SymbolTable symbols;
  ConstantValues constants;
  DenseMap<Value, std::string> hashes;
  Region spelled;
  /// Tells apart equal ops in different functions and regions.
  std::string scope;
};

} // namespace

std::vector<Observation> findObservations(ModuleOp module, bool onlyReachable) {
  KeyFinder finder(module);
  func::FuncOp entry = lookUpEntry(module);
  for (func::FuncOp function : entry &&onlyReachable
                                   ? collectCallees(entry)
                                   : getModelFunctions(module))
    finder.visitFunction(function, function == entry);
  return std::move(finder.observations);
}

} // namespace qopt
