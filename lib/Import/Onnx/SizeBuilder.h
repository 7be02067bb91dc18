// Arithmetic on sizes, which are numbers or `index` values.

#ifndef QOPT_IMPORT_ONNX_SIZEBUILDER_H
#define QOPT_IMPORT_ONNX_SIZEBUILDER_H

#include "IR/Dialect/Types.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <map>
#include <set>

namespace qopt::onnx_import {

using Size = mlir::OpFoldResult;
using Sizes = llvm::SmallVector<Size>;

/// Folds what it can, and builds each expression once, so that sizes which are
/// computed alike compare equal. Truth values are the sizes 0 and 1.
class SizeBuilder {
public:
  explicit SizeBuilder(mlir::OpBuilder &builder)
      : builder(&builder), location(builder.getUnknownLoc()) {}

  void setLocation(mlir::Location current) { location = current; }

  Size number(int64_t value) { return builder->getIndexAttr(value); }
  /// A new symbol for the size of an axis.
  Size measure(mlir::Value tensor, int64_t axis);

  /// A new symbol for the value of an i64 tensor of rank 0.
  Size read(mlir::Value scalar);

  bool isNonNegative(Size size) const;
  void assumeNonNegative(Size size) {
    nonNegative.insert(size.getOpaqueValue());
  }

  Size add(Size lhs, Size rhs);
  Size sub(Size lhs, Size rhs);
  Size mul(Size lhs, Size rhs);
  /// Truncates, and gives 0 for a divisor of 0, as `qopt.elementwise` does.
  Size div(Size lhs, Size rhs);
  Size min(Size lhs, Size rhs);
  Size max(Size lhs, Size rhs);
  Size equal(Size lhs, Size rhs);
  Size less(Size lhs, Size rhs);
  Size select(Size condition, Size ifTrue, Size ifFalse);
  Size product(llvm::ArrayRef<Size> factors);

  /// How many of `first`, `first + delta`... come before `end`.
  Size countRange(Size first, Size end, int64_t delta);

  /// The size that two axes broadcast to.
  Size broadcast(Size lhs, Size rhs);

  /// The quotient of two products, if the divisor's symbols all cancel.
  std::optional<Size> cancel(llvm::ArrayRef<Size> dividend,
                             llvm::ArrayRef<Size> divisor);

private:
  template <typename Op>
  Size apply(Size lhs, Size rhs, bool givesNonNegative);
  Size compare(mlir::arith::CmpIPredicate predicate, Size lhs, Size rhs);
  Size choose(mlir::Value condition, Size ifTrue, Size ifFalse);
  mlir::Value materialize(Size size);

  /// Symbols that were broadcast together.
  using Group = std::set<void *>;
  Group getGroup(Size size) const;

  mlir::OpBuilder *builder;
  mlir::Location location;
  /// By the kind of op and its operands.
  std::map<std::array<const void *, 3>, Size> expressions;
  llvm::DenseSet<void *> nonNegative;
  std::map<Group, Size> broadcasts;
  llvm::DenseMap<void *, Group> groups;
};

} // namespace qopt::onnx_import

#endif // QOPT_IMPORT_ONNX_SIZEBUILDER_H
