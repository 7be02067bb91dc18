#include "IR/Dialect/Entry.h"

#include "Base/Support/Limits.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Types.h"

using namespace mlir;

namespace qopt {

static SmallVector<func::FuncOp> getDefinitions(ModuleOp module) {
  return llvm::filter_to_vector(
      module.getOps<func::FuncOp>(),
      [](func::FuncOp function) { return !function.isExternal(); });
}

static SmallVector<func::FuncOp> findCandidates(ModuleOp module) {
  auto chosen = module->getAttrOfType<FlatSymbolRefAttr>(attr::entry);
  SmallVector<func::FuncOp> candidates;
  for (func::FuncOp function : getDefinitions(module)) {
    if (chosen ? function.getName() != chosen.getValue() : !function.isPublic())
      continue;
    if (function.getName() == "main")
      return {function};
    candidates.push_back(function);
  }
  return candidates;
}

static std::string listNames(ArrayRef<func::FuncOp> functions) {
  auto getName = [](func::FuncOp function) { return function.getName(); };
  return llvm::join(llvm::map_range(functions, getName), ", ");
}

func::FuncOp lookUpEntry(ModuleOp module) {
  SmallVector<func::FuncOp> candidates = findCandidates(module);
  return candidates.size() == 1 ? candidates[0] : func::FuncOp();
}

FailureOr<func::FuncOp> findEntry(ModuleOp module) {
  SmallVector<func::FuncOp> candidates = findCandidates(module);
  if (candidates.size() == 1)
    return candidates[0];
  if (auto chosen = module->getAttrOfType<FlatSymbolRefAttr>(attr::entry))
    return emitError(module.getLoc(), "the model has no function '")
           << chosen.getValue() << "'; it has "
           << listNames(getDefinitions(module));
  if (candidates.empty())
    return emitError(module.getLoc(), "the model has no public function");
  return emitError(module.getLoc(), "the model has several public functions (")
         << listNames(candidates)
         << "); choose one as the entry: a subcommand takes --entry, and "
            "--qopt-quantize and --qopt-calibrate the option 'entry'";
}

LogicalResult chooseEntry(ModuleOp module, StringRef name) {
  if (name.empty())
    return success();
  name.consume_front("@");
  module->setAttr(attr::entry,
                  FlatSymbolRefAttr::get(module.getContext(), name));
  return findEntry(module);
}

SmallVector<func::FuncOp> collectCallees(func::FuncOp function) {
  SetVector<func::FuncOp> functions;
  functions.insert(function);
  SymbolTableCollection symbols;
  for (size_t next = 0; next < functions.size(); ++next)
    functions[next]->walk([&](CallOpInterface call) {
      auto callee =
          dyn_cast_or_null<func::FuncOp>(call.resolveCallableInTable(&symbols));
      if (callee && !callee.isExternal())
        functions.insert(callee);
    });
  return llvm::to_vector(functions);
}

SmallVector<func::FuncOp> getModelFunctions(ModuleOp module) {
  func::FuncOp entry = lookUpEntry(module);
  return entry && module->hasAttr(attr::entry) ? collectCallees(entry)
                                               : getDefinitions(module);
}

/// Ours, or the one that the TFLite converter records.
static StringRef findName(DictionaryAttr attributes) {
  if (!attributes)
    return {};
  if (auto name = attributes.getAs<StringAttr>(attr::name))
    return name;
  auto path = attributes.getAs<ArrayAttr>("tf_saved_model.index_path");
  auto name =
      path && !path.empty() ? dyn_cast<StringAttr>(path[0]) : StringAttr();
  return name ? name.getValue() : StringRef();
}

/// Nothing if the attribute is malformed.
static std::optional<runtime::Half> findHalf(DictionaryAttr attributes) {
  if (!attributes || !attributes.contains(attr::half))
    return runtime::Half::None;
  auto type = attributes.getAs<TypeAttr>(attr::half);
  if (!type || !isa<Float16Type, BFloat16Type>(type.getValue()))
    return std::nullopt;
  return type.getValue().isF16() ? runtime::Half::Float16
                                 : runtime::Half::BFloat16;
}

FailureOr<Signature> getSignature(func::FuncOp function) {
  auto addPort = [&](SmallVectorImpl<Port> &ports,
                     SmallVectorImpl<runtime::Half> &halves, StringRef role,
                     Type type, DictionaryAttr attributes) -> LogicalResult {
    std::string name = findName(attributes).str();
    if (name.empty())
      name = (role + Twine(ports.size())).str();
    auto tensor = dyn_cast<RankedTensorType>(type);
    std::optional<ElementType> element = getStorage(type);
    if (!tensor || !element)
      return emitError(function.getLoc(), "the ")
             << role << " '" << name << "' is " << type
             << "; expected a ranked tensor of f32, i8, ui8, i16, ui16, i32, "
                "i64 or i1";
    if (llvm::Error error = checkShape(tensor.getShape()))
      return emitError(function.getLoc(), role)
             << " '" << name << "': " << llvm::toString(std::move(error));
    std::optional<runtime::Half> half = findHalf(attributes);
    if (!half || (*half != runtime::Half::None && *element != ElementType::F32))
      return emitError(function.getLoc(), role)
             << " '" << name << "': " << attr::half
             << " must be f16 or bf16, on a tensor of f32";
    halves.push_back(*half);
    ports.push_back({std::move(name), *element, Shape(tensor.getShape())});
    return success();
  };
  Signature signature;
  for (auto [number, type] : llvm::enumerate(function.getArgumentTypes()))
    if (failed(addPort(signature.inputs, signature.inputHalves, "input", type,
                       function.getArgAttrDict(number))))
      return failure();
  for (auto [number, type] : llvm::enumerate(function.getResultTypes()))
    if (failed(addPort(signature.outputs, signature.outputHalves, "output",
                       type, function.getResultAttrDict(number))))
      return failure();
  return signature;
}

} // namespace qopt
