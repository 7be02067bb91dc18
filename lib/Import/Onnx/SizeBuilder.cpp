#include "Import/Onnx/SizeBuilder.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace qopt::onnx_import {

Value SizeBuilder::materialize(Size size) {
  return getValueOrCreateConstantIndexOp(*builder, location, size);
}

bool SizeBuilder::isNonNegative(Size size) const {
  if (std::optional<int64_t> known = getConstantIntValue(size))
    return *known >= 0;
  return nonNegative.contains(size.getOpaqueValue());
}

Size SizeBuilder::measure(Value tensor, int64_t axis) {
  Size size =
      tensor::DimOp::create(*builder, location, tensor, axis).getResult();
  nonNegative.insert(size.getOpaqueValue());
  return size;
}

Size SizeBuilder::read(Value scalar) {
  return ReadSizeOp::create(*builder, location, scalar).getResult();
}

template <typename Op>
Size SizeBuilder::apply(Size lhs, Size rhs, bool givesNonNegative) {
  Size &result = expressions[{TypeID::get<Op>().getAsOpaquePointer(),
                              lhs.getOpaqueValue(), rhs.getOpaqueValue()}];
  if (result)
    return result;
  Value left = materialize(lhs);
  Value right = materialize(rhs);
  result = getAsOpFoldResult(builder->createOrFold<Op>(location, left, right));
  if (givesNonNegative)
    nonNegative.insert(result.getOpaqueValue());
  return result;
}

Size SizeBuilder::add(Size lhs, Size rhs) {
  return apply<arith::AddIOp>(lhs, rhs,
                              isNonNegative(lhs) && isNonNegative(rhs));
}

Size SizeBuilder::sub(Size lhs, Size rhs) {
  return apply<arith::SubIOp>(lhs, rhs, false);
}

Size SizeBuilder::mul(Size lhs, Size rhs) {
  return apply<arith::MulIOp>(lhs, rhs,
                              isNonNegative(lhs) && isNonNegative(rhs));
}

Size SizeBuilder::div(Size lhs, Size rhs) {
  // The one quotient that overflows would not fold.
  if (isConstantIntValue(rhs, -1))
    return sub(number(0), lhs);
  if (std::optional<Size> exact = cancel(lhs, rhs);
      exact && isa<Attribute>(rhs))
    return *exact;
  Size byZero = equal(rhs, number(0));
  Size quotient = apply<arith::DivSIOp>(
      lhs, add(rhs, byZero), isNonNegative(lhs) && isNonNegative(rhs));
  return select(byZero, number(0), quotient);
}

Size SizeBuilder::min(Size lhs, Size rhs) {
  if (isZeroInteger(less(rhs, lhs)))
    return lhs;
  return apply<arith::MinSIOp>(lhs, rhs,
                               isNonNegative(lhs) && isNonNegative(rhs));
}

Size SizeBuilder::max(Size lhs, Size rhs) {
  if (isZeroInteger(less(lhs, rhs)))
    return lhs;
  return apply<arith::MaxSIOp>(lhs, rhs,
                               isNonNegative(lhs) || isNonNegative(rhs));
}

Size SizeBuilder::choose(Value condition, Size ifTrue, Size ifFalse) {
  Value first = materialize(ifTrue);
  Value second = materialize(ifFalse);
  Size result = getAsOpFoldResult(builder->createOrFold<arith::SelectOp>(
      location, condition, first, second));
  if (isNonNegative(ifTrue) && isNonNegative(ifFalse))
    nonNegative.insert(result.getOpaqueValue());
  return result;
}

Size SizeBuilder::compare(arith::CmpIPredicate predicate, Size lhs, Size rhs) {
  Value left = materialize(lhs);
  Value right = materialize(rhs);
  return choose(
      builder->createOrFold<arith::CmpIOp>(location, predicate, left, right),
      number(1), number(0));
}

Size SizeBuilder::equal(Size lhs, Size rhs) {
  // Exporters test every size for -1 before they expand to it.
  for (auto [size, other] : {std::pair(lhs, rhs), std::pair(rhs, lhs)})
    if (isNonNegative(size) && getConstantIntValue(other).value_or(0) < 0)
      return number(0);
  return compare(arith::CmpIPredicate::eq, lhs, rhs);
}

Size SizeBuilder::less(Size lhs, Size rhs) {
  if (isNonNegative(lhs) && getConstantIntValue(rhs).value_or(1) <= 0)
    return number(0);
  return compare(arith::CmpIPredicate::slt, lhs, rhs);
}

Size SizeBuilder::select(Size condition, Size ifTrue, Size ifFalse) {
  if (std::optional<int64_t> known = getConstantIntValue(condition))
    return *known ? ifTrue : ifFalse;
  auto test = cast<Value>(condition).getDefiningOp<arith::SelectOp>();
  if (test && isOneInteger(test.getTrueValue()) &&
      isZeroInteger(test.getFalseValue()))
    return choose(test.getCondition(), ifTrue, ifFalse);
  return select(equal(condition, number(0)), ifFalse, ifTrue);
}

Size SizeBuilder::product(ArrayRef<Size> factors) {
  Size result = number(1);
  for (Size factor : factors)
    result = mul(result, factor);
  return result;
}

Size SizeBuilder::countRange(Size first, Size end, int64_t delta) {
  Size distance = max(delta > 0 ? sub(end, first) : sub(first, end), number(0));
  Size stride = delta > 0 ? number(delta) : sub(number(0), number(delta));
  return div(add(distance, sub(stride, number(1))), stride);
}

SizeBuilder::Group SizeBuilder::getGroup(Size size) const {
  auto found = groups.find(size.getOpaqueValue());
  return found == groups.end() ? Group{size.getOpaqueValue()} : found->second;
}

/// Whether `capped` is `min(size, n)`, as when the first rows of a table of
/// positions are taken. If `size` is 1, then so is that.
static bool isCapped(Size capped, Size size) {
  auto value = dyn_cast<Value>(capped);
  auto min = value ? value.getDefiningOp<arith::MinSIOp>() : nullptr;
  return min && Size(min.getLhs()) == size &&
         getConstantIntValue(min.getRhs()).value_or(0) >= 1;
}

Size SizeBuilder::broadcast(Size lhs, Size rhs) {
  for (auto [size, other] : {std::pair(lhs, rhs), std::pair(rhs, lhs)}) {
    if (isa<Attribute>(size))
      return isOneInteger(size) ? other : size;
    if (isCapped(other, size))
      return size;
  }

  // The result depends only on which symbols took part. That is why adding the
  // same mask in every layer makes no new sizes.
  Group group = getGroup(lhs);
  group.merge(getGroup(rhs));
  if (group.size() == 1)
    return lhs;
  Size &result = broadcasts[group];
  if (!result) {
    result = select(equal(lhs, number(1)), rhs, lhs);
    groups[result.getOpaqueValue()] = group;
  }
  return result;
}

namespace {

/// A number times some symbols.
struct Product {
  int64_t coefficient = 1;
  Sizes symbols;
};

} // namespace

static std::optional<Product> factorize(ArrayRef<Size> sizes) {
  // A chain of squares has exponentially many factors.
  constexpr int maxCost = 256;
  Product product;
  Sizes pending(llvm::reverse(sizes));
  for (int cost = 0; !pending.empty(); ++cost) {
    Size size = pending.pop_back_val();
    std::optional<int64_t> known = getConstantIntValue(size);
    if (cost == maxCost ||
        llvm::MulOverflow(product.coefficient, known.value_or(1),
                          product.coefficient))
      return std::nullopt;
    if (known)
      continue;
    if (auto mul = cast<Value>(size).getDefiningOp<arith::MulIOp>())
      pending.append({mul.getRhs(), mul.getLhs()});
    else
      product.symbols.push_back(size);
  }
  return product;
}

std::optional<Size> SizeBuilder::cancel(ArrayRef<Size> dividend,
                                        ArrayRef<Size> divisor) {
  std::optional<Product> above = factorize(dividend);
  std::optional<Product> below = factorize(divisor);
  if (!above || !below || below->coefficient <= 0 ||
      above->coefficient % below->coefficient != 0)
    return std::nullopt;
  for (Size symbol : below->symbols) {
    auto *match = llvm::find(above->symbols, symbol);
    if (match == above->symbols.end())
      return std::nullopt;
    above->symbols.erase(match);
  }
  return mul(product(above->symbols),
             number(above->coefficient / below->coefficient));
}

} // namespace qopt::onnx_import
