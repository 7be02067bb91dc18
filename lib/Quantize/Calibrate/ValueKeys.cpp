#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/GraphBuilder.h"
#include "Quantize/Calibrate/Statistics.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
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
  for (Region &region : op->getRegions())
    for (Operation &nested : region.getOps())
      nested.print(stream,
                   OpPrintingFlags().printGenericOpForm().useLocalScope());
}

std::vector<Observation> findObservations(ModuleOp module) {
  SymbolTable symbols(module);
  ConstantValues constants(module);
  std::vector<Observation> observations;
  DenseMap<Value, std::string> hashes;
  Region spelled;
  auto visit = [&](Operation &op) {
    if (auto observe = dyn_cast<ObserveOp>(op)) {
      auto observer =
          symbols.lookup<ObserverOp>(observe.getObserverAttr().getAttr());
      std::string key = hashes.lookup(observe.getInput());
      hashes[observe] = key;
      if (std::optional<int64_t> axis = getSpecAxis(observer.getSpec()))
        key += "/" + std::to_string(*axis);
      observations.push_back({observe, observer, std::move(key),
                              constants.contains(observe.getInput())});
      return;
    }
    std::string text;
    llvm::raw_string_ostream stream(text);
    printMeaning(&op, stream);
    for (Value operand : op.getOperands())
      stream << hashes[operand];
    for (OpResult result : op.getResults()) {
      stream << result.getType();
      hashes[result] = hash(text);
    }
  };
  for (auto function : module.getOps<func::FuncOp>()) {
    for (BlockArgument argument : function.getArguments())
      hashes[argument] = hash(
          llvm::formatv("{0} {1}", argument.getArgNumber(), argument.getType())
              .str());
    for (Operation &op : function.getOps()) {
      auto norm = dyn_cast<RmsNormOp>(op);
      if (!norm) {
        visit(op);
        continue;
      }
      // Statistics that were saved for its spelled form describe it too.
      OpBuilder builder(module.getContext());
      builder.setInsertionPointToEnd(&spelled.emplaceBlock());
      GraphBuilder graph(builder, norm.getLoc());
      Value result = norm.decompose(graph);
      llvm::for_each(spelled.back(), visit);
      hashes[norm] = hashes.lookup(result);
    }
  }
  return observations;
}

} // namespace qopt
