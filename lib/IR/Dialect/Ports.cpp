#include "IR/Dialect/Ports.h"

#include "IR/Dialect/Annotations.h"

using namespace mlir;

namespace qopt {

FailureOr<func::FuncOp> findStraightEntry(ModuleOp module) {
  FailureOr<func::FuncOp> entry = findEntry(module);
  if (succeeded(entry) && !entry->getBody().hasOneBlock())
    return emitError(entry->getLoc(), "the model's function is not one block");
  return entry;
}

static DictionaryAttr makeName(func::FuncOp function, StringRef name) {
  Builder builder(function);
  return builder.getDictionaryAttr(
      builder.getNamedAttr(attr::name, builder.getStringAttr(name)));
}

PortAppender::PortAppender(func::FuncOp function) : function(function) {
  function.getAllArgAttrs(inputs);
  function.getAllResultAttrs(outputs);
}

PortAppender::~PortAppender() {
  Block &body = function.front();
  function.setType(FunctionType::get(function.getContext(),
                                     body.getArgumentTypes(),
                                     body.back().getOperandTypes()));
  function.setAllArgAttrs(inputs);
  function.setAllResultAttrs(outputs);
}

Value PortAppender::addInput(StringRef name, Type type) {
  inputs.push_back(makeName(function, name));
  return function.front().addArgument(type, function.getLoc());
}

void PortAppender::addOutput(StringRef name, Value value) {
  function.front().back().insertOperands(outputs.size(), value);
  outputs.push_back(makeName(function, name));
}

} // namespace qopt
