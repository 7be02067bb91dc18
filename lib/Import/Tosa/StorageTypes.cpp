#include "Import/Tosa/Integer.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"

using namespace mlir;

namespace qopt {

static bool isTosa(Operation *op) {
  return op && isa_and_nonnull<tosa::TosaDialect>(op->getDialect());
}

static Type getStorageType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return type;
  Type element = tensor.getElementType();
  if (auto codes = dyn_cast<quant::QuantizedType>(element))
    element = IntegerType::get(
        type.getContext(), codes.getStorageTypeIntegralWidth(),
        codes.isSigned() ? IntegerType::Signless : IntegerType::Unsigned);
  if (element.isInteger(48) || element.isInteger(4))
    element =
        IntegerType::get(type.getContext(), element.isInteger(4) ? 8 : 64);
  return tensor.clone(element);
}

static void retypeConstant(tosa::ConstOp op, RankedTensorType type) {
  auto values = dyn_cast<DenseIntElementsAttr>(op.getValues());
  if (values && values.getType() != type)
    op.setValuesAttr(
        values.mapValues(type.getElementType(), [&](const APInt &x) {
          return x.sext(type.getElementTypeBitWidth());
        }));
}

/// The ops of other dialects keep reading and giving codes.
static void retype(Value value) {
  Type old = value.getType(), storage = getStorageType(old);
  if (storage == old)
    return;
  auto isForTosa = [](OpOperand &use) { return isTosa(use.getOwner()); };
  auto isForOthers = [&](OpOperand &use) {
    return !isForTosa(use) && !isa<func::ReturnOp>(use.getOwner());
  };
  bool isOwn = isTosa(value.getDefiningOp()) ||
               (isa<BlockArgument>(value) &&
                llvm::none_of(value.getUses(), isForOthers));
  if ((!isOwn && llvm::none_of(value.getUses(), isForTosa)) ||
      (!getStorage(old) &&
       (!isOwn || llvm::any_of(value.getUses(), isForOthers))))
    return;
  if (isa<BlockArgument>(value) && llvm::none_of(value.getUses(), isForTosa))
    return;
  OpBuilder builder(value.getContext());
  builder.setInsertionPointAfterValue(value);
  if (isOwn)
    value.setType(storage);
  if (auto constant = value.getDefiningOp<tosa::ConstOp>())
    retypeConstant(constant, getTensorType(value));
  auto uses = llvm::to_vector(llvm::make_pointer_range(value.getUses()));
  llvm::erase_if(uses, [&](OpOperand *use) {
    return isOwn ? !isForOthers(*use) : !isForTosa(*use);
  });
  if (uses.empty())
    return;
  Value cast =
      BitcastOp::create(builder, value.getLoc(), isOwn ? old : storage, value);
  for (OpOperand *use : uses)
    use->set(cast);
}

void useStorageTypes(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return;
  SmallVector<Value> values(function.getArguments());
  function.walk(
      [&](Operation *op) { llvm::append_range(values, op->getResults()); });
  llvm::for_each(values, retype);
  function.setType(FunctionType::get(
      function.getContext(), function.front().getArgumentTypes(),
      function.front().back().getOperandTypes()));
}

} // namespace qopt
