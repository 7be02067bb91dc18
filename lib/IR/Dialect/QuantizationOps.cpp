#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Types.h"

#include <cmath>

using namespace mlir;

namespace qopt {

LogicalResult ObserverOp::verify() {
  ArrayRef<float> min = getMin().value_or(ArrayRef<float>());
  ArrayRef<float> max = getMax().value_or(ArrayRef<float>());
  if (!llvm::equal(min, max, [](float low, float high) {
        return std::isfinite(low) && std::isfinite(high) && low <= high;
      }))
    return emitOpError("(C1) needs as many minima as maxima, finite and in "
                       "order");
  if (isa<DerivedSpecAttr>(getSpec()) != getSources().has_value())
    return emitOpError("(C2) needs sources exactly if its spec is derived");
  return success();
}

LogicalResult ObserverOp::verifySymbolUses(SymbolTableCollection &symbols) {
  if (!getSources())
    return success();
  for (auto source : getSources()->getAsRange<FlatSymbolRefAttr>())
    if (!symbols.lookupNearestSymbolFrom<ObserverOp>(*this, source))
      return emitOpError("(C3) has no observer ") << source;
  return success();
}

template <typename Op>
static LogicalResult verifyObserver(Op op, SymbolTableCollection &symbols) {
  auto observer =
      symbols.lookupNearestSymbolFrom<ObserverOp>(op, op.getObserverAttr());
  if (!observer)
    return op.emitOpError("(C1) has no observer ") << op.getObserverAttr();
  std::optional<int64_t> axis = getSpecAxis(observer.getSpec());
  ArrayRef<int64_t> shape = getShape(op.getInput());
  if (axis &&
      (*axis < 0 || *axis >= std::ssize(shape) || shape[*axis] == anySize))
    return op.emitOpError("(C2) has no static axis ")
           << *axis << " in " << formatShape(shape);
  auto dynamic = dyn_cast<DynamicSpecAttr>(observer.getSpec());
  if (dynamic && dynamic.getAxes().back() >= std::ssize(shape))
    return op.emitOpError("(C2) has no axis ")
           << dynamic.getAxes().back() << " in " << formatShape(shape);
  return success();
}

LogicalResult ObserveOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyObserver(*this, symbols);
}
LogicalResult FakeQuantOp::verifySymbolUses(SymbolTableCollection &symbols) {
  return verifyObserver(*this, symbols);
}

static LogicalResult verifyScaleCount(Operation *op, Value codes) {
  Quantization quantization = Quantization::of(codes);
  std::optional<int64_t> axis = quantization.axis;
  if (axis && (*axis < 0 || *axis >= getRank(codes) ||
               getShape(codes)[*axis] != std::ssize(quantization.params)))
    return op->emitOpError("(C1) has ")
           << quantization.params.size() << " scales for axis " << *axis
           << " of " << formatShape(getShape(codes));
  return success();
}

LogicalResult QuantizeOp::verify() {
  return verifyScaleCount(*this, getResult());
}
LogicalResult DequantizeOp::verify() {
  return verifyScaleCount(*this, getInput());
}

LogicalResult BitcastOp::verify() {
  auto from = dyn_cast<IntegerType>(withoutCodes(getElementType(getInput())));
  auto to = dyn_cast<IntegerType>(withoutCodes(getElementType(getResult())));
  if (!from || !to || from.getWidth() != to.getWidth())
    return emitOpError("(C1) needs integers or codes of one width");
  return success();
}

OpFoldResult BitcastOp::fold(FoldAdaptor) {
  if (getInput().getType() == getType())
    return getInput();
  auto inner = getInput().getDefiningOp<BitcastOp>();
  if (!inner)
    return {};
  getInputMutable().assign(inner.getInput());
  return getResult();
}

} // namespace qopt
