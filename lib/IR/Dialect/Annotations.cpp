#include "IR/Dialect/Annotations.h"

#include "Base/Support/InputFile.h"
#include "IR/Dialect/Diagnostics.h"
#include "IR/Dialect/State.h"
#include "IR/Dialect/Types.h"

#include "IR/Dialect/Constants.h"
#include "mlir/IR/Remarks.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace qopt {

StringRef getSourceName(Operation *op) {
  if (auto name = op->getAttrOfType<StringAttr>(attr::name))
    return name;
  if (auto location = op->getLoc()->findInstanceOf<NameLoc>())
    return location.getName();
  return {};
}

StringRef getKind(Operation *op) {
  if (auto quantizable = dyn_cast<QuantizableOpInterface>(op))
    return quantizable.getQuantKind();
  if (isa<ControlFlowOpInterface>(op))
    return op->getName().stripDialect();
  return op->getName().getStringRef();
}

std::string describe(Operation *op) {
  StringRef name = getSourceName(op);
  if (name.empty())
    return getKind(op).str();
  return (getKind(op) + " '" + name + "'").str();
}

std::string describe(Value value) {
  while (isa_and_nonnull<ObserveOp, FakeQuantOp, QuantizeOp, DequantizeOp>(
      value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  if (Operation *op = value.getDefiningOp())
    return "the result of " + describe(op);
  auto argument = cast<BlockArgument>(value);
  unsigned number = argument.getArgNumber();
  if (auto owner =
          dyn_cast<ControlFlowOpInterface>(argument.getOwner()->getParentOp()))
    return number < owner.getCarried() ? "the state of " + describe(owner)
                                       : describe(owner.getInputs()[number]);
  if (auto function =
          dyn_cast<FunctionOpInterface>(argument.getOwner()->getParentOp()))
    if (auto name = function.getArgAttrOfType<StringAttr>(number, attr::name))
      return ("input '" + name.getValue() + "'").str();
  return "input " + std::to_string(number);
}

void moveNamesToLocations(ModuleOp module) {
  module.getBody()->walk([](Operation *op) {
    auto name = op->getAttrOfType<StringAttr>(attr::name);
    if (!name)
      return;
    op->removeAttr(attr::name);
    if (getSourceName(op) != name.getValue())
      op->setLoc(NameLoc::get(name, op->getLoc()));
  });
}

void recordNamesAndVersion(ModuleOp module) {
  Builder builder(module);
  module.walk([&](Operation *op) {
    if (!isa<QuantizableOpInterface, TailOpInterface, ControlFlowOpInterface>(
            op) ||
        isa<TailOpInterface>(op->getParentOp()))
      return;
    if (StringRef name = getSourceName(op); !name.empty())
      op->setAttr(attr::name, builder.getStringAttr(name));
  });
  module->setAttr(attr::version,
                  builder.getI64IntegerAttr(QoptDialect::version));
}

Attribute getOperandSpec(Operation *op, unsigned number) {
  auto specs = op->getAttrOfType<ArrayAttr>(attr::operands);
  if (!specs || number >= specs.size() || isa<UnitAttr>(specs[number]))
    return {};
  return specs[number];
}

Attribute getResultSpec(Operation *op) { return op->getAttr(attr::result); }

void setOperandSpec(Operation *op, unsigned number, Attribute spec) {
  SmallVector<Attribute> specs;
  if (auto existing = op->getAttrOfType<ArrayAttr>(attr::operands))
    llvm::append_range(specs, existing);
  if (specs.size() <= number)
    specs.resize(number + 1, UnitAttr::get(op->getContext()));
  specs[number] = spec;
  op->setAttr(attr::operands, ArrayAttr::get(op->getContext(), specs));
}

void setResultSpec(Operation *op, Attribute spec) {
  op->setAttr(attr::result, spec);
}

CodesAttr getSpecCodes(Attribute spec) {
  return TypeSwitch<Attribute, CodesAttr>(spec)
      .Case<PlainSpecAttr, FixedSpecAttr, DynamicSpecAttr, DerivedSpecAttr>(
          [](auto concrete) { return concrete.getCodes(); });
}

std::optional<int64_t> getSpecAxis(Attribute spec) {
  if (auto plain = dyn_cast<PlainSpecAttr>(spec))
    return plain.getAxis();
  if (auto derived = dyn_cast<DerivedSpecAttr>(spec))
    return derived.getAxis();
  return std::nullopt;
}

bool allowsImplicitSharing(Operation *op) {
  auto flag = op->getAttrOfType<BoolAttr>(attr::allowImplicitSharing);
  return !flag || flag.getValue();
}

bool usesFirstDefaults(Operation *op) {
  for (; op; op = op->getParentOp())
    if (op->hasAttr(attr::defaults))
      return true;
  return false;
}

void keepInFloat(Operation *op, const Twine &reason) {
  auto text = StringAttr::get(op->getContext(), reason);
  op->setAttr(attr::floatReason, text);
  remark::missed(op->getLoc(),
                 remark::RemarkOpts::name("KeptFloat").category("qopt"))
      << remark::add("{0} stays in float", describe(op))
      << remark::reason("{0}", text.getValue());
}

void dropRefineAttributes(ModuleOp module) {
  module->removeDiscardableAttr(attr::refine);
  module.walk([](Operation *op) {
    op->removeDiscardableAttr(attr::seen);
    op->removeDiscardableAttr(attr::balance);
    op->removeDiscardableAttr(attr::pinned);
  });
}

static DictionaryAttr withoutOurs(DictionaryAttr attributes) {
  return DictionaryAttr::get(
      attributes.getContext(),
      llvm::filter_to_vector(attributes, [](NamedAttribute attribute) {
        return !attribute.getName().strref().starts_with("qopt.");
      }));
}

void dropAnnotations(ModuleOp module) {
  moveNamesToLocations(module);
  module.walk([](Operation *op) {
    op->setDiscardableAttrs(withoutOurs(op->getDiscardableAttrDictionary()));
  });
  for (auto function : module.getOps<func::FuncOp>()) {
    SmallVector<DictionaryAttr> arguments;
    SmallVector<DictionaryAttr> results;
    function.getAllArgAttrs(arguments);
    function.getAllResultAttrs(results);
    function.setAllArgAttrs(llvm::map_to_vector(arguments, withoutOurs));
    function.setAllResultAttrs(llvm::map_to_vector(results, withoutOurs));
  }
}

static LogicalResult verifySpec(Operation *op, Attribute spec, Value value) {
  if (!isa<PlainSpecAttr, FixedSpecAttr, DynamicSpecAttr, SharedSpecAttr,
           DerivedSpecAttr>(spec))
    return op->emitOpError("has ") << spec << " where a spec is expected";
  if (!isFloatTensor(value))
    return op->emitOpError("has a spec on ")
           << value.getType() << ", which is not a ranked tensor of f32";
  return success();
}

static LogicalResult verifyOperandSpecs(Operation *op, Attribute value) {
  auto specs = dyn_cast<ArrayAttr>(value);
  if (!specs || specs.size() > op->getNumOperands())
    return op->emitOpError("needs a list of at most ")
           << op->getNumOperands() << " specs in '" << attr::operands << "'";
  for (auto [spec, operand] : llvm::zip(specs, op->getOperands()))
    if (!isa<UnitAttr>(spec) && failed(verifySpec(op, spec, operand)))
      return failure();
  return success();
}

static bool isListOfStrings(Attribute value) {
  auto list = dyn_cast<ArrayAttr>(value);
  return list && llvm::all_of(list, llvm::IsaPred<StringAttr>);
}

LogicalResult verifyAnnotation(Operation *op, NamedAttribute attribute) {
  StringRef key = attribute.getName();
  Attribute value = attribute.getValue();
  auto expect = [&](bool holds, StringRef expected) -> LogicalResult {
    if (holds)
      return success();
    return op->emitError("'") << key << "' must be " << expected;
  };

  if (key == attr::operands)
    return verifyOperandSpecs(op, value);
  if (key == attr::result) {
    if (failed(expect(op->getNumResults() == 1, "on an op with one result")))
      return failure();
    return verifySpec(op, value, op->getResult(0));
  }
  if (key == attr::name || key == attr::floatReason ||
      key == attr::dynamicReason || key == attr::reason || key == attr::target)
    return expect(isa<StringAttr>(value), "a string");
  if (key == attr::allowImplicitSharing)
    return expect(isa<BoolAttr>(value), "true or false");
  if (key == attr::defaults)
    return expect(value == Builder(op).getI64IntegerAttr(1), "1");
  if (key == attr::requested || key == attr::balance || key == attr::pinned ||
      key == attr::integerOnly)
    return expect(isa<UnitAttr>(value), "a unit attribute");
  if (key == attr::rowwise) {
    Builder builder(op);
    return expect(value == builder.getI64IntegerAttr(8) ||
                      value == builder.getI64IntegerAttr(4),
                  "8 or 4");
  }
  if (key == attr::sharing)
    return expect(isListOfStrings(value) && cast<ArrayAttr>(value).size() == 2,
                  "a list of two strings");
  if (key == attr::refine)
    return expect(isListOfStrings(value), "a list of strings");
  if (key == attr::seen)
    return expect(isa<DictionaryAttr>(value), "a dictionary");
  if (key == attr::chain || key == attr::lastUse || key == attr::appends)
    return expect(isa<IntegerAttr>(value), "an integer");
  if (key == attr::state)
    return expect(describesStates(op, value),
                  "on a function, with a first size for each axis of its "
                  "last inputs");
  if (key == attr::kernel)
    return expect(isa<KernelAttr>(value), "a #qopt.kernel");
  if (key == attr::packed)
    return failed(expect(isa<ElementsAttr>(value), "a tensor"))
               ? failure()
               : verifyElements(op, cast<ElementsAttr>(value));
  if (key == attr::entry)
    return expect(isa<FlatSymbolRefAttr>(value), "a symbol");
  if (key == attr::patterns || key == attr::skipPatterns) {
    auto patterns = dyn_cast<DictionaryAttr>(value);
    return expect(patterns &&
                      llvm::all_of(patterns,
                                   [](NamedAttribute pattern) {
                                     return isListOfStrings(pattern.getValue());
                                   }),
                  "a dictionary of lists of strings");
  }
  if (key != attr::version)
    return op->emitError("unknown attribute '") << key << "'";

  auto version = dyn_cast<IntegerAttr>(value);
  if (failed(expect(version && version.getType().isSignlessInteger(64),
                    "an integer")))
    return failure();
  return report(op->getLoc(), checkVersion("the model", version.getInt(),
                                           QoptDialect::version));
}

} // namespace qopt
