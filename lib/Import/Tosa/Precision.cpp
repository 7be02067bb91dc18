#include "Import/Tosa/Precision.h"

#include "IR/Dialect/Types.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"

using namespace mlir;

namespace qopt {

static bool holdsDoubles(Value value) { return getElementType(value).isF64(); }

/// Whether `op` stays valid when its f64 operands and results become f32.
static bool canNarrow(Operation *op) {
  if (auto constant = dyn_cast<tosa::ConstOp>(op))
    return isa<DenseFPElementsAttr>(constant.getValues());
  return isa_and_nonnull<tosa::TosaDialect>(op->getDialect()) &&
         op->getNumRegions() == 0 && !isa<tosa::ClampOp>(op);
}

static bool isWeightInHalves(Operation *op) {
  if (!isa<tosa::ConstOp>(op) || !canNarrow(op))
    return false;
  Type element = getElementType(op->getResult(0));
  return (element.isF16() || element.isBF16()) &&
         llvm::all_of(op->getUsers(), llvm::IsaPred<tosa::CastOp>);
}

static void retype(OpResult result) {
  ShapedType type =
      cast<ShapedType>(result.getType())
          .cloneWith(std::nullopt, Float32Type::get(result.getContext()));
  result.setType(type);
  auto constant = dyn_cast<tosa::ConstOp>(result.getOwner());
  if (!constant)
    return;
  auto values = cast<DenseFPElementsAttr>(constant.getValues());
  constant.setValuesAttr(
      values.mapValues(type.getElementType(), [](const APFloat &value) {
        return APInt::floatToBits(value.convertToDouble());
      }));
}

void useSinglePrecision(Operation *root) {
  SmallVector<OpResult> doubles;
  bool areAllInside = true;
  root->walk([&](Operation *op) {
    if (isWeightInHalves(op))
      retype(op->getOpResult(0));
    for (Value operand :
         llvm::make_filter_range(op->getOperands(), holdsDoubles))
      areAllInside &= canNarrow(op) && operand.getDefiningOp() &&
                      canNarrow(operand.getDefiningOp());
    if (canNarrow(op))
      llvm::copy_if(op->getResults(), std::back_inserter(doubles),
                    holdsDoubles);
  });
  if (areAllInside)
    llvm::for_each(doubles, retype);
}

} // namespace qopt
