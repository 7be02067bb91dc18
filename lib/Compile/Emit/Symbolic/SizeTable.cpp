#include "Compile/Emit/Symbolic/SizeTable.h"

#include "Runtime/Layout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

namespace qopt::codegen {

using runtime::Size;
using enum runtime::Formula::Kind;

Extent Extent::apply(runtime::Formula::Kind kind, const Extent &other) const {
  if (!getConstant() || !other.getConstant()) {
    SizeTable &owner = getConstant() ? *other.table : *table;
    Size lhs = owner.getNumber(*this);
    return {owner, owner.add(kind, lhs, owner.getNumber(other))};
  }
  // A size that overflows stays too large for any buffer.
  int64_t result = 0;
  return runtime::evaluate(kind, factor, other.factor, result) ? result
                                                               : INT64_MAX;
}

Extent Extent::operator+(const Extent &other) const {
  if (factor == 0 || other.factor == 0)
    return factor == 0 ? other : *this;
  Extent sum = *this;
  if (atoms != other.atoms ||
      llvm::AddOverflow(factor, other.factor, sum.factor))
    return apply(Add, other);
  return sum.factor == 0 ? Extent() : sum;
}

Extent Extent::operator*(const Extent &other) const {
  if (factor == 0 || other.factor == 0)
    return 0;
  Extent product;
  if (llvm::MulOverflow(factor, other.factor, product.factor))
    return apply(Multiply, other);
  product.table = getConstant() ? other.table : table;
  std::ranges::merge(atoms, other.atoms, std::back_inserter(product.atoms));
  return product;
}

Extent Extent::operator/(const Extent &other) const {
  if (other.factor <= 0 || factor % other.factor != 0 ||
      !std::ranges::includes(atoms, other.atoms))
    return apply(Divide, other);
  Extent quotient = factor / other.factor;
  quotient.table = table;
  std::ranges::set_difference(atoms, other.atoms,
                              std::back_inserter(quotient.atoms));
  return quotient;
}

Extent Extent::min(const Extent &other) const {
  return *this == other ? *this : apply(Min, other);
}

/// Broadcasting takes the maximum of the same few sizes in many orders, and
/// each order must give the same formula.
Extent Extent::max(const Extent &other) const {
  if (*this == other)
    return *this;
  if (getConstant() && other.getConstant())
    return apply(Max, other);
  SizeTable &owner = getConstant() ? *other.table : *table;
  llvm::SmallVector<Size> candidates;
  owner.listCandidates(owner.getNumber(*this), candidates);
  owner.listCandidates(owner.getNumber(other), candidates);
  llvm::sort(candidates);
  candidates.erase(llvm::unique(candidates), candidates.end());
  Size largest = candidates.front();
  for (Size candidate : llvm::drop_begin(candidates))
    largest = owner.add(Max, largest, candidate);
  return {owner, largest};
}

Extent Extent::equals(const Extent &other) const {
  return *this == other ? 1 : apply(Equal, other);
}

Extent Extent::isLess(const Extent &other) const {
  return *this == other ? 0 : apply(Less, other);
}

Extent multiply(llvm::ArrayRef<Extent> extents) {
  Extent product = 1;
  for (const Extent &extent : extents)
    product = product * extent;
  return product;
}

Size SizeTable::add(Kind kind, int64_t lhs, int64_t rhs) {
  auto [entry, isNew] =
      numbers.try_emplace({kind, lhs, rhs}, static_cast<Size>(formulas.size()));
  if (isNew)
    formulas.push_back({kind, lhs, rhs});
  return entry->second;
}

Size SizeTable::add(Kind kind, Size lhs, Size rhs) {
  return add(kind, llvm::to_underlying(lhs), llvm::to_underlying(rhs));
}

void SizeTable::listCandidates(Size size,
                               llvm::SmallVectorImpl<Size> &candidates) const {
  runtime::Formula formula = formulas[llvm::to_underlying(size)];
  if (formula.kind != Max)
    return candidates.push_back(size);
  listCandidates(static_cast<Size>(formula.lhs), candidates);
  listCandidates(static_cast<Size>(formula.rhs), candidates);
}

Extent SizeTable::getInputSize(int64_t input, int64_t axis) {
  return {*this, add(Input, input, axis)};
}

Size SizeTable::getNumber(const Extent &extent) {
  llvm::ArrayRef<Size> atoms = extent.atoms;
  Size product = extent.factor == 1 && !atoms.empty()
                     ? atoms.consume_front()
                     : add(Number, extent.factor, 0);
  for (Size atom : atoms)
    product = add(Multiply, product, atom);
  return product;
}

void SizeTable::require(const Extent &condition, const llvm::Twine &message) {
  if (condition.getConstant().value_or(0) != 0)
    return;
  Size number = getNumber(condition);
  if (llvm::none_of(requirements, [&](const Requirement &earlier) {
        return earlier.condition == number;
      }))
    requirements.push_back({number, message.str()});
}

} // namespace qopt::codegen
