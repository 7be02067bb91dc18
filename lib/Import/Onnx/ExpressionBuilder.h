// Short spellings for the expressions that many operators expand to.

#ifndef QOPT_IMPORT_ONNX_EXPRESSIONBUILDER_H
#define QOPT_IMPORT_ONNX_EXPRESSIONBUILDER_H

#include "IR/Dialect/GraphBuilder.h"
#include "Import/Onnx/ShapeTracker.h"

namespace qopt::onnx_import {

/// As in `GraphBuilder`, a null operand gives a null result.
class ExpressionBuilder : public GraphBuilder {
public:
  ExpressionBuilder(mlir::OpBuilder &builder, mlir::Location location,
                    ShapeTracker &shapes)
      : GraphBuilder(builder, location), shapes(shapes), math(shapes.math) {
    math.setLocation(location);
  }

  /// A tensor, or a number that takes the element type of the tensors near it.
  struct Term {
    Term(Value tensor) : tensor(tensor) {}
    Term(double number) : number(number) {}
    Value tensor;
    std::optional<double> number;
  };

  Value apply(Function function, llvm::ArrayRef<Term> terms);
  Value add(Term lhs, Term rhs) { return apply(Function::Add, {lhs, rhs}); }
  Value sub(Term lhs, Term rhs) { return apply(Function::Sub, {lhs, rhs}); }
  Value mul(Term lhs, Term rhs) { return apply(Function::Mul, {lhs, rhs}); }
  Value div(Term lhs, Term rhs) { return apply(Function::Div, {lhs, rhs}); }
  Value min(Term lhs, Term rhs) { return apply(Function::Min, {lhs, rhs}); }
  Value max(Term lhs, Term rhs) { return apply(Function::Max, {lhs, rhs}); }
  Value less(Term lhs, Term rhs) { return apply(Function::Less, {lhs, rhs}); }
  Value equal(Term lhs, Term rhs) { return apply(Function::Equal, {lhs, rhs}); }
  Value exp(Value x) { return elementwise(Function::Exp, x); }
  Value log(Value x) { return elementwise(Function::Log, x); }
  Value sqrt(Value x) { return elementwise(Function::Sqrt, x); }
  Value abs(Value x) { return elementwise(Function::Abs, x); }
  Value floor(Value x) { return elementwise(Function::Floor, x); }
  Value toFloats(Value x) { return convert(x, getBuilder().getF32Type()); }
  Value toIndices(Value x) { return convert(x, getBuilder().getI64Type()); }
  Value differ(Term lhs, Term rhs) {
    return elementwise(Function::Not, equal(lhs, rhs));
  }
  Value select(Value condition, Term ifTrue, Term ifFalse) {
    return apply(Function::Select, {condition, ifTrue, ifFalse});
  }
  Value convert(Value x, mlir::Type elementType);
  /// The remainder of integers, with the sign of the dividend.
  Value remainder(Value lhs, Term rhs);
  /// The remainder of integers, with the sign of the divisor.
  Value modulo(Value lhs, Value rhs) {
    return giveSignOfDivisor(remainder(lhs, rhs), rhs);
  }
  Value giveSignOfDivisor(Value rest, Value divisor);

  /// Constants of rank 0 that no value of the type is below, or above.
  Value lowest(mlir::Type elementType);
  Value highest(mlir::Type elementType);
  Value integers(llvm::ArrayRef<int64_t> values);
  Value floats(llvm::ArrayRef<float> values);
  /// Sizes as data, in a vector of i64.
  Value sizeList(llvm::ArrayRef<Size> sizes);
  /// A size as data, of rank 0.
  Value sizeScalar(Size size);

  /// The elements of a short list of integers as sizes, which may depend on
  /// data.
  std::optional<Sizes> readSizes(Value list);
  /// For one integer that is a count, and so not negative.
  Size readCount(Value scalar);
  Value zeros(llvm::ArrayRef<Size> sizes, mlir::Type elementType) {
    return expand(scalar(0, elementType), sizes);
  }
  Value positions(Size count) { return iota(math.number(0), count); }
  Value both(Value lhs, Value rhs) {
    return elementwise(Function::And, {lhs, rhs});
  }

  Size getSize(Value x, int64_t axis) { return shapes.getSize(x, axis); }
  Sizes getSizes(Value x) { return shapes.getSizes(x); }

  /// Builds nothing if `x` has these sizes, and never stacks two reshapes.
  Value view(Value x, llvm::ArrayRef<Size> sizes);
  /// Broadcasts, unless `x` has these sizes.
  Value expand(Value x, llvm::ArrayRef<Size> sizes);
  /// Adds axes of size 1, numbered as in the result.
  Value unsqueeze(Value x, llvm::ArrayRef<int64_t> axes);
  Value squeeze(Value x, llvm::ArrayRef<int64_t> axes);
  /// Merges the axes from `first` on.
  Value flattenFrom(Value x, int64_t first);
  /// Shapes a vector to broadcast along `axis` of a tensor of `rank`.
  Value alongAxis(Value vector, int64_t axis, int64_t rank);
  /// The index of each element of `x` on one axis, shaped to broadcast.
  Value indicesAlong(Value x, int64_t axis);
  /// Builds nothing if this takes the whole axis.
  Value take(Value x, int64_t axis, Size first, Size count, int64_t step = 1);
  /// The index `at` of an axis, which is dropped.
  Value pick(Value x, int64_t axis, int64_t at) {
    return squeeze(slice(x, axis, math.number(at), math.number(1)), axis);
  }
  /// From "ab": "abab" for `Whole`, and "aabb" for `Each`.
  enum class Repeat { Whole, Each };
  Value repeat(Value x, int64_t axis, Size count, Repeat how);

  ShapeTracker &shapes;
  SizeBuilder &math;
};

} // namespace qopt::onnx_import

#endif // QOPT_IMPORT_ONNX_EXPRESSIONBUILDER_H
