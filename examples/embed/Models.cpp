#include "Models.h"

#include "Tiny.h"

#include "qopt/Dialect/Qopt.h"

using namespace mlir;

namespace tiny {
namespace {

template <typename Model, typename Op>
using ModelBase = qopt::QuantizableOpInterface::ExternalModel<Model, Op>;

struct LinearModel : ModelBase<LinearModel, LinearOp> {
  StringRef getQuantKind(Operation *) const { return "matmul"; }
  qopt::Role getQuantRole(Operation *) const { return qopt::Role::Contraction; }
  // The bias is no data, so it stays in float.
  SmallVector<unsigned> getDataOperands(Operation *) const { return {0, 1}; }
  std::optional<qopt::WeightOperand> getWeightOperand(Operation *) const {
    return qopt::WeightOperand{.number = 1, .channelAxis = 0};
  }
  int64_t getReductionDepth(Operation *op) const {
    return cast<LinearOp>(op).getWeight().getType().getDimSize(1);
  }

  Value buildEquivalent(Operation *op, OpBuilder &builder) const {
    auto linear = cast<LinearOp>(op);
    ShapedType type = linear.getWeight().getType();
    Value weight = qopt::TransposeOp::create(
        builder, op->getLoc(),
        type.clone({type.getDimSize(1), type.getDimSize(0)}),
        linear.getWeight(), ArrayRef<int64_t>{1, 0});
    return qopt::MatMulOp::create(builder, op->getLoc(), linear.getType(),
                                  linear.getInput(), weight, linear.getBias(),
                                  /*tail_operands=*/ValueRange());
  }
};

struct SinModel : ModelBase<SinModel, SinOp> {
  StringRef getQuantKind(Operation *) const { return "sin"; }
  qopt::Role getQuantRole(Operation *) const { return qopt::Role::Elementwise; }

  Value buildEquivalent(Operation *op, OpBuilder &builder) const {
    auto sin = cast<SinOp>(op);
    return qopt::ElementwiseOp::create(builder, op->getLoc(), sin.getType(),
                                       qopt::Function::Sin, sin.getInput());
  }
};

} // namespace

void registerQuantizationModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TinyDialect *) {
    LinearOp::attachInterface<LinearModel>(*context);
    SinOp::attachInterface<SinModel>(*context);
  });
}

} // namespace tiny
