#include "IR/Dialect/SizeRule.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

namespace qopt {

Extents SizeRule::getExtents(Value tensor) {
  Extents shape;
  for (auto [axis, size] : llvm::enumerate(getShape(tensor)))
    shape.push_back(size == anySize ? table.getUnknown(tensor, axis) : size);
  return shape;
}

Extent SizeRule::getExtent(Value integer) {
  if (std::optional<int64_t> constant = getConstantIntValue(integer))
    return integer.getType().isInteger(1) ? *constant != 0 : *constant;
  return table.getUnknown(integer);
}

bool SizeRule::require(const Extent &condition, StringRef problem) {
  if (condition.getConstant().value_or(0) == 0)
    assume(condition, problem);
  return condition != 0;
}

bool SizeRule::unify(Extent &size, const Extent &other, StringRef problem) {
  if (!require(size.equals(other), problem))
    return false;
  if (other.isStatic())
    size = other;
  return true;
}

bool SizeRule::requireBroadcast(ArrayRef<Extent> from, ArrayRef<Extent> to) {
  return from.size() <= to.size() &&
         llvm::equal(from, to.take_back(from.size()),
                     [&](const Extent &size, const Extent &target) {
                       return size == target || size == 1 ||
                              require(size.equals(target) + size.equals(1),
                                      "its operands do not broadcast");
                     });
}

bool SizeRule::broadcast(SmallVectorImpl<Extent> &shape,
                         ArrayRef<Extent> other) {
  Extents merged(shape.begin(), shape.end());
  if (merged.size() < other.size())
    merged.insert(merged.begin(), other.size() - merged.size(), 1);
  for (auto [size, next] :
       llvm::zip(llvm::reverse(merged), llvm::reverse(other)))
    if (next != 1 && (size == 1 || !size.isStatic()))
      size = size == 1 || next.isStatic() ? next : size.max(next);
  if (!requireBroadcast(shape, merged) || !requireBroadcast(other, merged))
    return false;
  shape = std::move(merged);
  return true;
}

LogicalResult broadcastOperands(SizeRule &rule, Operation *op,
                                ValueRange values, StringRef constraint,
                                SmallVectorImpl<Extent> &shape) {
  for (Value value : values)
    if (!rule.broadcast(shape, rule.getExtents(value)))
      return op->emitOpError(constraint)
             << " cannot broadcast " << formatShape(getStaticSizes(shape))
             << " with " << formatShape(getShape(value));
  return success();
}

FailureOr<Shape> detail::inferShape(Operation *op) {
  SizeRule rule;
  Extents shape;
  if (failed(cast<SizeOpInterface>(op).inferSizes(rule, shape)))
    return failure();
  return getStaticSizes(shape);
}

Value SizeReifier::reify(OpBuilder &builder, Location location,
                         const Extent &extent) {
  ImplicitLocOpBuilder located(location, builder);
  return reify(located, table.getNumber(extent));
}

Value SizeReifier::reify(ImplicitLocOpBuilder &builder, runtime::Size size) {
  using enum runtime::Formula::Kind;
  Value &value = values[size];
  if (value)
    return value;
  auto number = [&](int64_t constant) -> Value {
    return arith::ConstantIndexOp::create(builder, constant);
  };
  auto [kind, first, second] = table[size];
  if (kind == Number)
    return value = number(first);
  if (kind == Input) {
    Value unknown = table.getUnknownValue(first);
    if (isa<TensorType>(unknown.getType()))
      return value = tensor::DimOp::create(builder, unknown, second);
    return value = unknown.getType().isIndex()
                       ? unknown
                       : arith::IndexCastUIOp::create(
                             builder, builder.getIndexType(), unknown);
  }
  Value lhs = reify(builder, static_cast<runtime::Size>(first));
  Value rhs = reify(builder, static_cast<runtime::Size>(second));
  switch (kind) {
  case Add:
    return value = arith::AddIOp::create(builder, lhs, rhs);
  case Multiply:
    return value = arith::MulIOp::create(builder, lhs, rhs);
  case Divide:
    return value = arith::DivSIOp::create(builder, lhs, rhs);
  case Min:
    return value = arith::MinSIOp::create(builder, lhs, rhs);
  case Max:
    return value = arith::MaxSIOp::create(builder, lhs, rhs);
  default:
    Value holds = arith::CmpIOp::create(
        builder,
        kind == Equal ? arith::CmpIPredicate::eq : arith::CmpIPredicate::slt,
        lhs, rhs);
    Value one = number(1);
    return value = arith::SelectOp::create(builder, holds, one, number(0));
  }
}

LogicalResult reifySizes(SizeOpInterface op, OpBuilder &builder,
                         ReifiedRankedShapedTypeDims &shapes) {
  SizeRule rule;
  Extents extents;
  Value result = op->getResult(0);
  if (!isa<TensorType>(result.getType()) ||
      failed(op.inferSizes(rule, extents)))
    return failure();
  SizeReifier reifier(rule.table);
  SmallVector<OpFoldResult> &shape = shapes.emplace_back();
  for (auto [size, extent] : llvm::zip(getShape(result), extents))
    shape.push_back(size == anySize ? OpFoldResult(reifier.reify(
                                          builder, op.getLoc(), extent))
                                    : builder.getIndexAttr(size));
  return success();
}

} // namespace qopt
