// Gives the model's function more inputs and outputs.

#ifndef QOPT_IR_DIALECT_PORTS_H
#define QOPT_IR_DIALECT_PORTS_H

#include "IR/Dialect/Entry.h"

namespace qopt {

/// As `findEntry`, for a function that must be one block.
mlir::FailureOr<mlir::func::FuncOp> findStraightEntry(mlir::ModuleOp module);

mlir::Value appendInput(mlir::func::FuncOp function, llvm::StringRef name,
                        mlir::Type type);
void appendOutput(mlir::func::FuncOp function, llvm::StringRef name,
                  mlir::Value value);

} // namespace qopt

#endif // QOPT_IR_DIALECT_PORTS_H
