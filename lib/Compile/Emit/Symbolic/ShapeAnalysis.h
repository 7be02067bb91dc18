// The shape of each tensor, in terms of the inputs' symbolic dimensions.

#ifndef QOPT_COMPILE_EMIT_SYMBOLIC_SHAPEANALYSIS_H
#define QOPT_COMPILE_EMIT_SYMBOLIC_SHAPEANALYSIS_H

#include "Compile/Emit/Symbolic/SizeTable.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt::codegen {

/// The shape as a type has it. A negative size, which fails its requirement,
/// counts as symbolic.
llvm::SmallVector<int64_t> getStaticSizes(llvm::ArrayRef<Extent> shape);

/// A new analysis knows the shapes that are static.
class ShapeAnalysis {
public:
  /// Finds the shape of each graph op's result, and makes its type as static as
  /// that shows it to be. What the verifier would check of static shapes
  /// becomes a requirement of the table. An epilogue that may not fit its op is
  /// detached. Run it again once the function has new ops.
  mlir::LogicalResult run(mlir::func::FuncOp function);

  Extents getExtents(mlir::Value tensor) const;
  /// For a tensor that no graph op makes.
  void setExtents(mlir::Value tensor, Extents extents) {
    shapes[tensor] = std::move(extents);
  }
  /// An op's list of sizes, which mixes numbers with `index` values.
  Extents getSizes(llvm::ArrayRef<int64_t> numbers,
                   mlir::ValueRange values) const;

  SizeTable &getTable() { return table; }

private:
  std::optional<Extent> inferSize(mlir::Operation *op) const;

  SizeTable table;
  llvm::DenseMap<mlir::Value, Extents> shapes;
  llvm::DenseMap<mlir::Value, Extent> sizes;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_SYMBOLIC_SHAPEANALYSIS_H
