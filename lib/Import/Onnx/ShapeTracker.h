// Evaluates a model's shape arithmetic while its ops are built.

#ifndef QOPT_IMPORT_ONNX_SHAPETRACKER_H
#define QOPT_IMPORT_ONNX_SHAPETRACKER_H

#include "IR/Dialect/Extent.h"
#include "Import/Onnx/SizeBuilder.h"

namespace qopt::onnx_import {

/// ONNX computes shapes as small integer tensors, and qopt as `index` values.
/// This watches a builder, and knows of each new tensor its sizes and, if it is
/// such a list, its elements. So operators are imported in one way, whether
/// they work on data or on shapes, and those on shapes end up dead.
class ShapeTracker : mlir::OpBuilder::Listener {
public:
  explicit ShapeTracker(mlir::OpBuilder &builder) : math(builder) {
    builder.setListener(this);
  }
  ShapeTracker(const ShapeTracker &) = delete;

  /// Symbolic axes of inputs are equal if they have the same name.
  void nameAxis(mlir::Value input, int64_t axis, llvm::StringRef name);

  Size getSize(mlir::Value tensor, int64_t axis);
  Sizes getSizes(mlir::Value tensor);
  /// Whether those ever gave a symbolic size. If not, nothing that was built
  /// relies on the names.
  bool hasGivenSymbols() const { return gaveSymbol; }

  /// The contents of a tensor that depends on no input.
  std::optional<Tensor> evaluate(mlir::Value tensor) const;

  /// The elements of a short list of integers or bools that depends at most on
  /// the shapes of the inputs.
  std::optional<Sizes> getElements(mlir::Value tensor);

  /// The elements of any short list of integers. Those that depend on data come
  /// from `read`, which is given a list and the number of an element.
  std::optional<Sizes>
  readElements(mlir::Value tensor,
               llvm::function_ref<Size(mlir::Value, int64_t)> read,
               int depth = 0);

  /// Calls `build`, whose ops go into a graph of their own, and then forgets
  /// them, since nothing outside may use them.
  void buildApart(llvm::function_ref<void()> build);

  SizeBuilder math;

private:
  void notifyOperationInserted(mlir::Operation *op,
                               mlir::OpBuilder::InsertPoint) override;

  Size findSize(mlir::Value tensor, int64_t axis);
  /// Null for a quotient, which is simpler as a new symbol.
  Size build(const SizeTable &table, runtime::Size size);
  void inferSizes(mlir::Operation *op);
  using FindElements = llvm::function_ref<std::optional<Sizes>(mlir::Value)>;
  std::optional<Sizes> inferElements(mlir::Operation *op,
                                     FindElements findElements);
  Size applyFunction(ElementwiseOp op, llvm::ArrayRef<Size> operands);

  bool gaveSymbol = false;
  llvm::StringMap<Size> namedSizes;
  llvm::DenseMap<std::pair<mlir::Value, int64_t>, Size> symbolicSizes;
  llvm::DenseMap<mlir::Value, Sizes> lists;
  /// Kept apart, since reading clamps: these serve as sizes, and not as data.
  llvm::DenseMap<mlir::Value, Sizes> readLists;
  /// Those that `evaluate` will compute, each with the steps that it takes.
  llvm::DenseMap<mlir::Value, uint64_t> constants;
};

/// The elements of a tensor of integers or bools.
llvm::SmallVector<int64_t> getIntegers(const Tensor &tensor);

} // namespace qopt::onnx_import

#endif // QOPT_IMPORT_ONNX_SHAPETRACKER_H
