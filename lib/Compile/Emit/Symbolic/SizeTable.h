// Arithmetic on sizes that are known only when a model runs.

#ifndef QOPT_COMPILE_EMIT_SYMBOLIC_SIZETABLE_H
#define QOPT_COMPILE_EMIT_SYMBOLIC_SIZETABLE_H

#include "Runtime/Plan.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/Twine.h"

#include <map>
#include <optional>

namespace qopt::codegen {

class SizeTable;

/// A number times a product of formulas. Keeping products apart lets a reshape
/// cancel them, so that sizes which are always equal mostly compare equal.
class Extent {
public:
  Extent(int64_t constant = 0) : factor(constant) {}

  std::optional<int64_t> getConstant() const {
    return atoms.empty() ? std::optional(factor) : std::nullopt;
  }
  /// If false, the two may still turn out equal.
  bool operator==(const Extent &other) const {
    return factor == other.factor && atoms == other.atoms;
  }

  Extent operator+(const Extent &other) const;
  Extent operator-(const Extent &other) const { return *this + other * -1; }
  Extent operator*(const Extent &other) const;
  /// Truncates.
  Extent operator/(const Extent &other) const;
  Extent min(const Extent &other) const;
  Extent max(const Extent &other) const;
  /// These give 0 or 1.
  Extent equals(const Extent &other) const;
  Extent isLess(const Extent &other) const;
  Extent isAtMost(const Extent &other) const {
    return Extent(1) - other.isLess(*this);
  }

private:
  friend class SizeTable;
  Extent(SizeTable &table, runtime::Size atom)
      : table(&table), factor(1), atoms({atom}) {}
  Extent apply(runtime::Formula::Kind kind, const Extent &other) const;

  SizeTable *table = nullptr;
  int64_t factor;
  /// Sorted.
  llvm::SmallVector<runtime::Size, 2> atoms;
};

using Extents = llvm::SmallVector<Extent, 4>;

Extent multiply(llvm::ArrayRef<Extent> extents);

/// The formulas that the runtime evaluates for each set of input shapes, with
/// equal ones standing once, and the conditions on their values.
class SizeTable {
public:
  struct Requirement {
    runtime::Size condition;
    std::string message;
  };

  SizeTable() = default;
  SizeTable(const SizeTable &) = delete;
  SizeTable &operator=(const SizeTable &) = delete;

  Extent getInputSize(int64_t input, int64_t axis);
  /// The formula that computes `extent`.
  runtime::Size getNumber(const Extent &extent);
  /// Refuses input shapes for which `condition` is 0.
  void require(const Extent &condition, const llvm::Twine &message);

  llvm::ArrayRef<runtime::Formula> getFormulas() const { return formulas; }
  llvm::ArrayRef<Requirement> getRequirements() const { return requirements; }

private:
  friend class Extent;
  using Kind = runtime::Formula::Kind;

  runtime::Size add(Kind kind, int64_t lhs, int64_t rhs);
  runtime::Size add(Kind kind, runtime::Size lhs, runtime::Size rhs);
  /// Adds the sizes of which `size` is the maximum, or else itself.
  void listCandidates(runtime::Size size,
                      llvm::SmallVectorImpl<runtime::Size> &candidates) const;

  std::vector<runtime::Formula> formulas;
  std::map<std::tuple<Kind, int64_t, int64_t>, runtime::Size> numbers;
  std::vector<Requirement> requirements;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_SYMBOLIC_SIZETABLE_H
