// The qopt dialect. docs/reference/dialect.md describes it.

#ifndef QOPT_DIALECT_QOPT_H
#define QOPT_DIALECT_QOPT_H

#include "qopt/Interfaces/Quantizable.h"
#include "qopt/Numerics/Calibration.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace qopt {

class Extent;
class GraphBuilder;
class SizeRule;

/// Whether `type` is a `!quant.uniform` type that the dialect supports.
bool isCodeType(mlir::Type type);

llvm::StringRef stringifyScheme(Scheme scheme);
std::optional<Scheme> symbolizeScheme(llvm::StringRef keyword);
llvm::StringRef stringifyMethod(Method method);
std::optional<Method> symbolizeMethod(llvm::StringRef keyword);

namespace detail {
mlir::FailureOr<llvm::SmallVector<int64_t>> inferShape(mlir::Operation *op);
mlir::LogicalResult verifyResultShape(mlir::Operation *op);
mlir::LogicalResult verifyTail(mlir::Operation *op);
} // namespace detail

} // namespace qopt

#include "qopt/Dialect/Dialect.h.inc"
#include "qopt/Dialect/Enums.h.inc"
#include "qopt/Dialect/Interfaces.h.inc"

#define GET_ATTRDEF_CLASSES
#include "qopt/Dialect/Attributes.h.inc"

#define GET_OP_CLASSES
#include "qopt/Dialect/Ops.h.inc"

#endif // QOPT_DIALECT_QOPT_H
