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

Value appendInput(func::FuncOp function, StringRef name, Type type) {
  (void)function.insertArgument(function.getNumArguments(), type,
                                makeName(function, name), function.getLoc());
  return function.getArguments().back();
}

void appendOutput(func::FuncOp function, StringRef name, Value value) {
  unsigned number = function.getNumResults();
  (void)function.insertResult(number, value.getType(),
                              makeName(function, name));
  function.front().getTerminator()->insertOperands(number, value);
}

} // namespace qopt
