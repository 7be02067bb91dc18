#include "IR/Dialect/Entry.h"

#include "Base/Support/Limits.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Types.h"

using namespace mlir;

namespace qopt {

FailureOr<func::FuncOp> findEntry(ModuleOp module) {
  SmallVector<func::FuncOp> candidates;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function.isExternal() || !function.isPublic())
      continue;
    if (function.getName() == "main")
      return function;
    candidates.push_back(function);
  }
  if (candidates.size() == 1)
    return candidates[0];
  if (candidates.empty())
    return emitError(module.getLoc(), "the model has no public function");
  auto getName = [](func::FuncOp function) { return function.getName(); };
  return emitError(module.getLoc(), "the model has several public functions (")
         << llvm::join(llvm::map_range(candidates, getName), ", ")
         << "); name the one to use 'main', or make the others private";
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
