// Writes conversions as the casts of upstream's `quant` dialect.

#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Types.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/Dialect/Quant/IR/Quant.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_LOWERTOQUANTPASS
#include "qopt/Transforms/Passes.h.inc"

/// Null for an op that is no conversion.
static Value lower(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Type type = op->getResultTypes()[0];
  if (isa<QuantizeOp>(op))
    return quant::QuantizeCastOp::create(b, type, op->getOperand(0));
  if (isa<DequantizeOp>(op))
    return quant::DequantizeCastOp::create(b, type, op->getOperand(0));
  auto constant = dyn_cast<ConstantOp>(op);
  if (!constant || !isa<TensorType>(type) ||
      !arith::ConstantOp::isBuildableWith(constant.getValue(),
                                          constant.getValue().getType()))
    return {};
  Value stored = arith::ConstantOp::create(b, constant.getValue());
  return holdsCodes(constant) ? quant::StorageCastOp::create(b, type, stored)
                              : stored;
}

namespace {

struct LowerToQuantPass : impl::LowerToQuantPassBase<LowerToQuantPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (!module.getOps<ObserverOp>().empty()) {
      emitError(module.getLoc(), "the model still has observers; run "
                                 "--qopt-calibrate and --qopt-convert first");
      return signalPassFailure();
    }
    Operation *left = nullptr;
    module.walk([&](Operation *op) {
      if (!isa_and_nonnull<QoptDialect>(op->getDialect()))
        return;
      if (Value lowered = op->getNumResults() == 1 ? lower(op) : Value())
        IRRewriter(op).replaceOp(op, lowered);
      else if (!left)
        left = op;
    });
    if (left)
      emitRemark(left->getLoc(), "upstream has no cast for ")
          << describe(left) << ", so it stays a '" << left->getName() << "'";
    else
      dropAnnotations(module);
  }
};

} // namespace

} // namespace qopt
