// Sizes that are numbers, or formulas over the symbolic sizes of other values.

#ifndef QOPT_IR_DIALECT_EXTENT_H
#define QOPT_IR_DIALECT_EXTENT_H

#include "Runtime/Formula.h"
#include "qopt/Support/Tensor.h"

#include "mlir/IR/Value.h"

#include <map>

namespace qopt {

class SizeTable;

/// `factor * atoms + offset`, where each atom is a formula of a `SizeTable`.
/// In this form a reshape cancels products and a window cancels its padding,
/// so sizes that are always equal mostly compare equal.
class Extent {
public:
  Extent(int64_t constant = 0) : offset(constant) {}

  bool isStatic() const { return factor == 0; }
  std::optional<int64_t> getConstant() const {
    return isStatic() ? std::optional(offset) : std::nullopt;
  }
  int64_t getStatic() const {
    assert(isStatic() && "is symbolic");
    return offset;
  }
  int64_t getOffset() const { return offset; }
  /// The value for inputs of a common size, and at least 1. Cost models use it.
  int64_t getTypical() const;

  /// Whether it follows from a `qopt.read_size`, or from the course of a branch
  /// or a loop.
  bool dependsOnData() const;

  /// If false, the two may still turn out equal.
  bool operator==(const Extent &other) const {
    return offset == other.offset && factor == other.factor &&
           atoms == other.atoms;
  }

  Extent operator+(const Extent &other) const;
  Extent operator-(const Extent &other) const { return *this + other * -1; }
  Extent operator*(const Extent &other) const;
  /// Truncates.
  Extent operator/(const Extent &other) const;
  Extent operator%(const Extent &other) const {
    return *this - *this / other * other;
  }
  Extent divideCeil(const Extent &other) const {
    return (*this + other - 1) / other;
  }
  Extent min(const Extent &other) const;
  Extent max(const Extent &other) const;

  /// These give 0 or 1.
  Extent equals(const Extent &other) const;
  Extent isLess(const Extent &other) const;
  Extent isAtMost(const Extent &other) const { return isLess(other + 1); }

private:
  friend class SizeTable;

  Extent(SizeTable &table, runtime::Size atom)
      : table(&table), factor(1), atoms({atom}) {}
  Extent apply(runtime::Formula::Kind kind, const Extent &other) const;
  /// The same value with no offset, unless it is static.
  Extent asProduct() const;
  /// Undoes `asProduct`.
  Extent expand() const;

  SizeTable *table = nullptr;
  int64_t factor = 0;
  int64_t offset = 0;
  /// Sorted, and empty exactly if the factor is 0.
  llvm::SmallVector<runtime::Size, 2> atoms;
};

using Extents = llvm::SmallVector<Extent, 4>;

Extent multiply(llvm::ArrayRef<Extent> extents);

/// The shape as a type has it. A negative size counts as symbolic.
Shape getStaticSizes(llvm::ArrayRef<Extent> shape);

/// The formulas behind some extents, in which equal ones stand once.
class SizeTable {
public:
  SizeTable() = default;
  SizeTable(const SizeTable &) = delete;
  SizeTable &operator=(const SizeTable &) = delete;

  /// The size of an axis of `value`, or `value` itself if it is an integer. An
  /// `Input` formula numbers such values in the order of their first use here.
  Extent getUnknown(mlir::Value value, int64_t axis = 0);
  int64_t numberUnknown(mlir::Value value);
  mlir::Value getUnknownValue(int64_t number) const { return unknowns[number]; }

  /// The formula that computes `extent`.
  runtime::Size getNumber(const Extent &extent);
  llvm::ArrayRef<runtime::Formula> getFormulas() const { return formulas; }
  runtime::Formula operator[](runtime::Size size) const {
    return formulas[llvm::to_underlying(size)];
  }

private:
  friend class Extent;
  using Kind = runtime::Formula::Kind;

  runtime::Size add(Kind kind, int64_t lhs, int64_t rhs);
  runtime::Size add(Kind kind, runtime::Size lhs, runtime::Size rhs);
  /// Adds the sizes of which `size` is the maximum, or else itself.
  void listCandidates(runtime::Size size,
                      llvm::SmallVectorImpl<runtime::Size> &candidates) const;

  std::vector<runtime::Formula> formulas;
  std::vector<int64_t> typicalValues;
  std::vector<bool> dependOnData;
  std::map<std::tuple<Kind, int64_t, int64_t>, runtime::Size> numbers;
  /// What the atoms that `Extent::asProduct` made stand for.
  std::map<runtime::Size, Extent> sums;
  std::vector<mlir::Value> unknowns;
  llvm::DenseMap<mlir::Value, int64_t> unknownNumbers;
};

} // namespace qopt

#endif // QOPT_IR_DIALECT_EXTENT_H
