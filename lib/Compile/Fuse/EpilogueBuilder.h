// Turns ops on tensors into the scalar ops of an epilogue.

#ifndef QOPT_COMPILE_FUSE_EPILOGUEBUILDER_H
#define QOPT_COMPILE_FUSE_EPILOGUEBUILDER_H

#include "qopt/Dialect/Qopt.h"

#include "mlir/IR/IRMapping.h"

namespace qopt {

class EpilogueBuilder {
public:
  using Value = mlir::Value;

  /// `accumulator` is null for the epilogue of a map.
  EpilogueBuilder(mlir::Location location, mlir::Type accumulator);

  Value getAccumulator() const { return body->getArgument(0); }

  /// Says that `element` stands for `tensor` from here on.
  void define(Value tensor, Value element) { elements.map(tensor, element); }

  /// The element of `tensor`. Unless that is known, the epilogue comes to read
  /// the tensor, or the codes that it was dequantized from.
  Value getElement(Value tensor);

  Value constant(float value);
  Value apply(Function function, llvm::ArrayRef<Value> operands,
              mlir::Type result = {});

  /// Adds an elementwise op, a map, or a conversion with one scale.
  Value append(mlir::Operation *op);

  /// Gives the epilogue, ending in `result`, to an op that has none.
  void attach(TailOpInterface op, Value result);

  /// Makes the epilogue, ending in `result`, a map.
  Value createMap(mlir::OpBuilder &at, mlir::RankedTensorType type,
                  Value result);

private:
  mlir::Location location;
  std::unique_ptr<mlir::Block> body;
  mlir::OpBuilder builder;
  mlir::IRMapping elements;
  llvm::SmallVector<Value> operands;
};

/// Whether `op` is a quantize or dequantize that can be part of an epilogue.
bool isScalarConversion(mlir::Operation *op);

} // namespace qopt

#endif // QOPT_COMPILE_FUSE_EPILOGUEBUILDER_H
