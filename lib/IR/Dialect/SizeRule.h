// What an op's `inferSizes` is written against. The one rule then serves the
// verifier, the importers and the compiled code, on numbers, formulas and SSA
// values.

#ifndef QOPT_IR_DIALECT_SIZERULE_H
#define QOPT_IR_DIALECT_SIZERULE_H

#include "IR/Dialect/Extent.h"
#include "IR/Dialect/Types.h"

namespace qopt {

/// This knows only what types and constants say. Each other size is an unknown
/// of its own.
class SizeRule {
public:
  virtual ~SizeRule() = default;

  virtual Extents getExtents(mlir::Value tensor);
  virtual Extent getExtent(mlir::Value integer);

  /// An op's list of sizes, which mixes numbers with `index` values.
  template <typename Op>
  Extents getList(Op op) {
    Extents list;
    auto value = op.getSizes().begin();
    for (int64_t number : op.getStaticSizes())
      list.push_back(number == anySize ? getExtent(*value++) : number);
    return list;
  }

  /// The op is valid only if `condition` is not 0. Each of these returns false
  /// if that can never hold. `problem` is the error for inputs that break it.
  bool require(const Extent &condition, llvm::StringRef problem);
  /// The two are equal, so `size` becomes `other` if that is static.
  bool unify(Extent &size, const Extent &other, llvm::StringRef problem);
  bool requireBroadcast(llvm::ArrayRef<Extent> from, llvm::ArrayRef<Extent> to);
  /// `shape` grows to what both broadcast to.
  bool broadcast(llvm::SmallVectorImpl<Extent> &shape,
                 llvm::ArrayRef<Extent> other);

  SizeTable table;

protected:
  /// Is told of each requirement that does not always hold.
  virtual void assume(const Extent &, llvm::StringRef) {}
};

/// The shape that `values` broadcast to, or an error on `op` that starts with
/// `constraint`.
mlir::LogicalResult broadcastOperands(SizeRule &rule, mlir::Operation *op,
                                      mlir::ValueRange values,
                                      llvm::StringRef constraint,
                                      llvm::SmallVectorImpl<Extent> &shape);

/// Writes extents as `arith` and `tensor.dim` ops. It builds each formula once,
/// so it must be asked in the order of the block.
class SizeReifier {
public:
  explicit SizeReifier(SizeTable &table) : table(table) {}

  /// Offers a value that already computes `extent`.
  void define(const Extent &extent, mlir::Value value) {
    values.try_emplace(table.getNumber(extent), value);
  }
  mlir::Value reify(mlir::OpBuilder &builder, mlir::Location location,
                    const Extent &extent);

private:
  mlir::Value reify(mlir::ImplicitLocOpBuilder &builder, runtime::Size size);

  SizeTable &table;
  std::map<runtime::Size, mlir::Value> values;
};

/// `ReifyRankedShapedTypeOpInterface`, from the op's `inferSizes`.
mlir::LogicalResult reifySizes(SizeOpInterface op, mlir::OpBuilder &builder,
                               mlir::ReifiedRankedShapedTypeDims &shapes);

} // namespace qopt

#endif // QOPT_IR_DIALECT_SIZERULE_H
