// Arithmetic on symbolic sizes. Each is held as a list of one int64.

#include "Export/Onnx/Exporter.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace qopt::onnx_export {

static StringRef getComparison(arith::CmpIOp op) {
  using enum arith::CmpIPredicate;
  switch (op.getPredicate()) {
  case eq:
    return "Equal";
  case slt:
    return "Less";
  case sle:
    return "LessOrEqual";
  case sgt:
    return "Greater";
  case sge:
    return "GreaterOrEqual";
  default:
    return {};
  }
}

static StringRef getNodeType(Operation *op) {
  return TypeSwitch<Operation *, StringRef>(op)
      .Case([](arith::AddIOp) { return "Add"; })
      .Case([](arith::SubIOp) { return "Sub"; })
      .Case([](arith::MulIOp) { return "Mul"; })
      .Case<arith::DivSIOp, arith::DivUIOp>([](auto) { return "Div"; })
      .Case([](arith::MinSIOp) { return "Min"; })
      .Case([](arith::MaxSIOp) { return "Max"; })
      .Case([](arith::SelectOp) { return "Where"; })
      .Case([](arith::CmpIOp compare) { return getComparison(compare); })
      .Default(StringRef());
}

std::optional<Placed> writeSize(Exporter &out, Operation *op) {
  if (auto constant = dyn_cast<arith::ConstantIndexOp>(op))
    return Placed{out.integers(constant.value())};
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    std::optional<int64_t> index = dim.getConstantIndex();
    if (!index)
      return std::nullopt;
    Layout layout = out.getLayout(dim.getSource());
    int64_t axis = findAxis(layout, *index);
    return Placed{out.add("Shape", out.get(dim.getSource(), layout),
                          {{"start", axis}, {"end", axis + 1}})};
  }
  if (auto read = dyn_cast<ReadSizeOp>(op)) {
    Name list = out.add("Reshape", {out.get(read.getInput()), out.integers(1)});
    auto limit = static_cast<double>(runtime::clampReadSize(INT64_MAX));
    return Placed{out.add("Clip", {list, out.scalar(-limit, ElementType::I64),
                                   out.scalar(limit, ElementType::I64)})};
  }
  StringRef type = getNodeType(op);
  if (type.empty() || !op->getOperands().back().getType().isIndex())
    return std::nullopt;
  return Placed{
      out.add(type, llvm::map_to_vector(op->getOperands(), [&](Value operand) {
                return out.get(operand);
              }))};
}

} // namespace qopt::onnx_export
