// Gives the model's function more inputs and outputs.

#ifndef QOPT_IR_DIALECT_PORTS_H
#define QOPT_IR_DIALECT_PORTS_H

#include "IR/Dialect/Entry.h"

namespace qopt {

/// As `findEntry`, for a function that must be one block.
mlir::FailureOr<mlir::func::FuncOp> findStraightEntry(mlir::ModuleOp module);

/// Appends ports to a function. Its type follows when this ends, since the
/// context would keep a type and a list of names for each step.
class PortAppender {
public:
  explicit PortAppender(mlir::func::FuncOp function);
  PortAppender(const PortAppender &) = delete;
  PortAppender &operator=(const PortAppender &) = delete;
  ~PortAppender();

  mlir::Value addInput(llvm::StringRef name, mlir::Type type);
  void addOutput(llvm::StringRef name, mlir::Value value);

private:
  mlir::func::FuncOp function;
  llvm::SmallVector<mlir::DictionaryAttr> inputs, outputs;
};

} // namespace qopt

#endif // QOPT_IR_DIALECT_PORTS_H
