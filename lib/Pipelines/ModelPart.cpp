#include "Pipelines/ModelPart.h"

#include "IR/Dialect/Entry.h"
#include "IR/Rewrite/Rewriting.h"

#include "llvm/ADT/BitVector.h"

using namespace mlir;

namespace qopt {

/// Where ops share a name, they come from one node, whose result is the last's.
static llvm::StringMap<Value> nameValues(func::FuncOp function,
                                         const Signature &signature) {
  llvm::StringMap<Value> values;
  Block &body = function.front();
  for (Operation &op : body)
    if (op.getNumResults() == 1 &&
        isa<RankedTensorType>(op.getResult(0).getType()))
      values[getSourceName(&op)] = op.getResult(0);
  for (auto [port, value] :
       llvm::zip(signature.outputs, body.back().getOperands()))
    values[port.name] = value;
  for (auto [port, value] : llvm::zip(signature.inputs, body.getArguments()))
    values[port.name] = value;
  values.erase("");
  return values;
}

LogicalResult cutFunction(ModuleOp module, const GraphCut &cut) {
  if (cut.inputs.empty() && cut.outputs.empty())
    return success();
  func::FuncOp function = *findEntry(module);
  if (!function.getBody().hasOneBlock())
    return emitError(function.getLoc(),
                     "cannot cut a function that is not one block");
  FailureOr<Signature> signature = getSignature(function);
  if (failed(signature))
    return failure();
  llvm::StringMap<Value> values = nameValues(function, *signature);
  for (const std::string &name :
       llvm::concat<const std::string>(cut.inputs, cut.outputs))
    if (!values.contains(name))
      return emitError(function.getLoc(), "cannot cut at '")
             << name << "': no op, input or output has that name";

  for (ArrayRef<std::string> names : {cut.inputs, cut.outputs})
    for (const std::string &name : names)
      if (llvm::count(names, name) > 1)
        return emitError(function.getLoc(), "the cut names '")
               << name << "' twice";

  Builder builder(module);
  Block &body = function.front();
  // A port that stays keeps its type in half precision.
  llvm::StringMap<Attribute> halves;
  for (auto [number, port] : llvm::enumerate(signature->inputs))
    halves[port.name] = function.getArgAttr(number, attr::half);
  for (auto [number, port] : llvm::enumerate(signature->outputs))
    halves[port.name] = function.getResultAttr(number, attr::half);
  auto nameAttribute = [&](const std::string &name) {
    NamedAttrList attributes;
    attributes.set(attr::name, builder.getStringAttr(name));
    if (Attribute half = halves.lookup(name))
      attributes.set(attr::half, half);
    return attributes.getDictionary(module.getContext());
  };
  if (!cut.outputs.empty()) {
    body.back().setOperands(llvm::map_to_vector(
        cut.outputs, [&](const std::string &name) { return values[name]; }));
    function.setType(builder.getFunctionType(body.getArgumentTypes(),
                                             body.back().getOperandTypes()));
    function.setAllResultAttrs(llvm::map_to_vector(cut.outputs, nameAttribute));
  }
  // An input that stays keeps its name, even one that was only its number.
  for (auto [number, port] : llvm::enumerate(signature->inputs))
    function.setArgAttr(number, attr::name, builder.getStringAttr(port.name));
  for (auto [number, name] : llvm::enumerate(cut.inputs)) {
    Value old = values[name];
    if (failed(function.insertArgument(number, old.getType(),
                                       nameAttribute(name), old.getLoc())))
      return failure();
    old.replaceAllUsesWith(body.getArgument(number));
  }
  eraseDeadOps(body);
  llvm::BitVector isUnused(body.getNumArguments());
  for (BlockArgument input :
       llvm::drop_begin(body.getArguments(), cut.inputs.size()))
    isUnused[input.getArgNumber()] = input.use_empty();
  return function.eraseArguments(isUnused);
}

} // namespace qopt
