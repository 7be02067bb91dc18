// Turns ops on tensors into the scalar ops of a tail.

#ifndef QOPT_COMPILE_FUSE_TAILBUILDER_H
#define QOPT_COMPILE_FUSE_TAILBUILDER_H

#include "qopt/Dialect/Qopt.h"

#include "mlir/IR/IRMapping.h"

namespace qopt {

class TailBuilder {
public:
  using Value = mlir::Value;

  /// `accumulator` is null for the tail of a map.
  TailBuilder(mlir::Location location, mlir::Type accumulator);

  Value getAccumulator() const { return body->getArgument(0); }

  /// Says that `element` stands for `tensor` from here on.
  void define(Value tensor, Value element) { elements.map(tensor, element); }

  /// The element of `tensor`. Unless that is known, the tail comes to read the
  /// tensor, or the codes that it was dequantized from.
  Value getElement(Value tensor);

  Value constant(float value);
  Value apply(Function function, llvm::ArrayRef<Value> operands,
              mlir::Type result = {});

  /// Adds an elementwise op, a map, or a conversion with one scale.
  Value append(mlir::Operation *op);

  /// Gives the tail, ending in `result`, to an op that has none.
  void attach(TailOpInterface op, Value result);

  /// Makes the tail, ending in `result`, a map.
  Value createMap(mlir::OpBuilder &at, mlir::RankedTensorType type,
                  Value result);

private:
  mlir::Location location;
  std::unique_ptr<mlir::Block> body;
  mlir::OpBuilder builder;
  mlir::IRMapping elements;
  llvm::SmallVector<Value> operands;
};

/// Whether `op` is a quantize or dequantize that can be part of a tail.
bool isScalarConversion(mlir::Operation *op);

} // namespace qopt

#endif // QOPT_COMPILE_FUSE_TAILBUILDER_H
