#include "IR/Dialect/Extent.h"

#include "qopt/Dialect/Qopt.h"

#include <numeric>

namespace qopt {

using runtime::Size;
using enum runtime::Formula::Kind;

/// A chain of squares would have exponentially many.
static constexpr size_t maxAtoms = 32;

/// A size that overflows stays too large for any buffer.
static int64_t evaluate(runtime::Formula::Kind kind, int64_t lhs, int64_t rhs) {
  int64_t result = 0;
  return runtime::evaluate(kind, lhs, rhs, result) ? result : INT64_MAX;
}

int64_t Extent::getTypical() const {
  int64_t product = factor;
  for (Size atom : atoms)
    product = evaluate(Multiply, product,
                       table->typicalValues[llvm::to_underlying(atom)]);
  return std::max<int64_t>(evaluate(Add, product, offset), 1);
}

bool Extent::dependsOnData() const {
  return llvm::any_of(atoms, [&](Size atom) -> bool {
    return table->dependOnData[llvm::to_underlying(atom)];
  });
}

Extent Extent::apply(runtime::Formula::Kind kind, const Extent &other) const {
  if (isStatic() && other.isStatic())
    return evaluate(kind, offset, other.offset);
  SizeTable &owner = isStatic() ? *other.table : *table;
  Size lhs = owner.getNumber(*this);
  return {owner, owner.add(kind, lhs, owner.getNumber(other))};
}

Extent Extent::asProduct() const {
  if (offset == 0)
    return *this;
  int64_t common =
      std::min(factor, offset) == INT64_MIN ? 1 : std::gcd(factor, offset);
  Extent sum = *this;
  sum.factor /= common;
  sum.offset /= common;
  Extent product(*table, table->getNumber(sum));
  table->sums.try_emplace(product.atoms[0], sum);
  product.factor = common;
  return product;
}

Extent Extent::expand() const {
  if (atoms.empty())
    return factor;
  auto sum = table->sums.find(atoms[0]);
  return atoms.size() == 1 && sum != table->sums.end() ? sum->second * factor
                                                       : *this;
}

Extent Extent::operator+(const Extent &other) const {
  Extent sum = isStatic() ? other : *this;
  int64_t total = 0;
  if (llvm::AddOverflow(offset, other.offset, total))
    return apply(Add, other);
  if (!isStatic() && !other.isStatic() &&
      (atoms != other.atoms ||
       llvm::AddOverflow(factor, other.factor, sum.factor))) {
    Extent lhs = *this, rhs = other;
    lhs.offset = rhs.offset = 0;
    sum = std::tie(lhs.atoms, lhs.factor) < std::tie(rhs.atoms, rhs.factor)
              ? lhs.apply(Add, rhs)
              : rhs.apply(Add, lhs);
  }
  sum.offset = total;
  return sum.isStatic() ? Extent(total) : sum;
}

Extent Extent::operator*(const Extent &other) const {
  if (*this == 0 || other == 0)
    return 0;
  if (isStatic() || other.isStatic()) {
    Extent product = isStatic() ? other : *this;
    int64_t number = isStatic() ? offset : other.offset;
    bool overflows =
        llvm::MulOverflow(product.factor, number, product.factor) ||
        llvm::MulOverflow(product.offset, number, product.offset);
    return overflows ? apply(Multiply, other) : product;
  }
  Extent product = asProduct(), rhs = other.asProduct();
  if (product.atoms.size() + rhs.atoms.size() > maxAtoms ||
      llvm::MulOverflow(product.factor, rhs.factor, product.factor))
    return apply(Multiply, other);
  product.atoms.append(rhs.atoms);
  llvm::sort(product.atoms);
  return product;
}

Extent Extent::operator/(const Extent &other) const {
  if (isStatic())
    return apply(Divide, other);
  Extent above = asProduct();
  Extent below = other.isStatic() ? other : other.asProduct();
  int64_t number = below.isStatic() ? below.offset : below.factor;
  if (number <= 0 || above.factor % number != 0 ||
      !std::ranges::includes(above.atoms, below.atoms))
    return apply(Divide, other);
  Extent quotient;
  quotient.table = table;
  quotient.factor = above.factor / number;
  std::ranges::set_difference(above.atoms, below.atoms,
                              std::back_inserter(quotient.atoms));
  return quotient.expand();
}

Extent Extent::min(const Extent &other) const {
  return *this == other ? *this : apply(Min, other);
}

// Broadcasting takes the maximum of the same few sizes in many orders, and
// each order must give the same formula.
Extent Extent::max(const Extent &other) const {
  if (*this == other)
    return *this;
  if (isStatic() && other.isStatic())
    return apply(Max, other);
  SizeTable &owner = isStatic() ? *other.table : *table;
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
  if (factor == other.factor && atoms == other.atoms)
    return offset == other.offset;
  return apply(Equal, other);
}

Extent Extent::isLess(const Extent &other) const {
  if (factor == other.factor && atoms == other.atoms)
    return offset < other.offset;
  return apply(Less, other);
}

Extent multiply(llvm::ArrayRef<Extent> extents) {
  Extent product = 1;
  for (const Extent &extent : extents)
    product = product * extent;
  return product;
}

Shape getStaticSizes(llvm::ArrayRef<Extent> shape) {
  return llvm::map_to_vector(shape, [](const Extent &extent) {
    int64_t size = extent.getConstant().value_or(anySize);
    return size < 0 ? anySize : size;
  });
}

/// One sample, which is a sentence or a photo.
static int64_t guessSize(mlir::Value value, int64_t axis) {
  auto type = llvm::dyn_cast<mlir::RankedTensorType>(value.getType());
  if (type && type.getRank() > 1 && axis == 0)
    return 1;
  return type && type.getRank() > 3 ? 224 : 128;
}

Size SizeTable::add(Kind kind, int64_t lhs, int64_t rhs) {
  auto [entry, isNew] =
      numbers.try_emplace({kind, lhs, rhs}, static_cast<Size>(formulas.size()));
  if (!isNew)
    return entry->second;
  formulas.push_back({kind, lhs, rhs});
  typicalValues.push_back(
      kind == Number  ? lhs
      : kind == Input ? guessSize(unknowns[lhs], rhs)
                      : evaluate(kind, typicalValues[lhs], typicalValues[rhs]));
  dependOnData.push_back(
      kind == Input
          ? llvm::isa_and_present<ReadSizeOp, ControlFlowOpInterface>(
                unknowns[lhs].getDefiningOp())
          : kind != Number && (dependOnData[lhs] || dependOnData[rhs]));
  return entry->second;
}

Size SizeTable::add(Kind kind, Size lhs, Size rhs) {
  return add(kind, llvm::to_underlying(lhs), llvm::to_underlying(rhs));
}

void SizeTable::listCandidates(Size size,
                               llvm::SmallVectorImpl<Size> &candidates) const {
  for (; (*this)[size].kind == Max; size = static_cast<Size>((*this)[size].lhs))
    candidates.push_back(static_cast<Size>((*this)[size].rhs));
  candidates.push_back(size);
}

int64_t SizeTable::numberUnknown(mlir::Value value) {
  auto [entry, isNew] = unknownNumbers.try_emplace(value, unknowns.size());
  if (isNew)
    unknowns.push_back(value);
  return entry->second;
}

Extent SizeTable::getUnknown(mlir::Value value, int64_t axis) {
  return {*this, add(Input, numberUnknown(value), axis)};
}

Size SizeTable::getNumber(const Extent &extent) {
  if (extent.isStatic())
    return add(Number, extent.offset, 0);
  Size value = extent.atoms.front();
  for (Size atom : llvm::drop_begin(extent.atoms))
    value = add(Multiply, value, atom);
  if (extent.factor != 1)
    value = add(Multiply, value, add(Number, extent.factor, 0));
  if (extent.offset != 0)
    value = add(Add, value, add(Number, extent.offset, 0));
  return value;
}

} // namespace qopt
