// External models, which let the passes work on TOSA in place.

#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Elementwise.h"
#include "IR/Dialect/Shapes.h"
#include "Import/Tosa/Elementwise.h"
#include "Import/Tosa/Tosa.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace qopt {
namespace {

template <typename Model, typename Op>
using ModelBase = QuantizableOpInterface::ExternalModel<Model, Op>;

SmallVector<unsigned> firstOperands(unsigned count) {
  return llvm::to_vector(llvm::seq(count));
}

template <typename Op>
struct ElementwiseModel : ModelBase<ElementwiseModel<Op>, Op> {
  StringRef getQuantKind(Operation *op) const {
    if (std::optional<Function> function = getDirectFunction(op))
      return stringifyFunction(*function);
    auto clamp = dyn_cast<tosa::ClampOp>(op);
    return clamp && isRelu(clamp) ? "relu" : op->getName().stripDialect();
  }
  Role getQuantRole(Operation *) const { return Role::Elementwise; }
  SmallVector<unsigned> getDataOperands(Operation *op) const {
    return firstOperands(countDataOperands(op));
  }
  std::optional<Range> getFixedRange(Operation *op) const {
    std::optional<Function> function = getDirectFunction(op);
    return function ? getBounds(*function) : std::nullopt;
  }
  std::optional<float> evaluateElement(Operation *op,
                                       ArrayRef<float> elements) const {
    return spellElementwise(op, elements, applyToFloats,
                            [](double number) -> float { return number; });
  }
};

/// The weight has its output channels on `ChannelAxis`, and the sum runs over
/// its axes from `FirstSummed` to `LastSummed`.
template <typename Op, int ChannelAxis, int FirstSummed, int LastSummed>
struct ContractionModel
    : ModelBase<ContractionModel<Op, ChannelAxis, FirstSummed, LastSummed>,
                Op> {
  StringRef getQuantKind(Operation *op) const {
    return isa<tosa::MatMulOp>(op) ? "matmul" : "conv";
  }
  Role getQuantRole(Operation *) const { return Role::Contraction; }
  SmallVector<unsigned> getDataOperands(Operation *) const { return {0, 1}; }
  std::optional<WeightOperand> getWeightOperand(Operation *) const {
    return WeightOperand{1, ChannelAxis};
  }
  int64_t getReductionDepth(Operation *op) const {
    auto weight = cast<ShapedType>(op->getOperand(1).getType());
    if (!weight.hasRank())
      return anySize;
    return multiplySizes(
        weight.getShape().take_front(LastSummed + 1).drop_front(FirstSummed));
  }
};

template <typename Op, Role OpRole>
struct RoleModel : ModelBase<RoleModel<Op, OpRole>, Op> {
  StringRef getQuantKind(Operation *op) const {
    StringRef name = op->getName().stripDialect();
    name.consume_back("2d");
    return isa<tosa::ReduceSumOp>(op) ? "sum" : name;
  }
  Role getQuantRole(Operation *op) const {
    // Only zero is sure to have a code.
    auto pad = dyn_cast<tosa::PadOp>(op);
    return pad && getFloatSplat(pad.getPadConst()) != 0.0F ? Role::Float
                                                           : OpRole;
  }
  SmallVector<unsigned> getDataOperands(Operation *op) const {
    return firstOperands(isa<tosa::ConcatOp>(op) ? op->getNumOperands() : 1);
  }
};

template <typename... Ops>
void attachElementwise(MLIRContext &context) {
  (Ops::template attachInterface<ElementwiseModel<Ops>>(context), ...);
}

template <Role OpRole, typename... Ops>
void attachRole(MLIRContext &context) {
  (Ops::template attachInterface<RoleModel<Ops, OpRole>>(context), ...);
}

template <typename Op, int... Axes>
void attachContraction(MLIRContext &context) {
  Op::template attachInterface<ContractionModel<Op, Axes...>>(context);
}

} // namespace

void registerTosaModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, tosa::TosaDialect *) {
    // `convertTosa` builds Linalg ops, and a pass may not load a dialect.
    context->loadDialect<linalg::LinalgDialect, scf::SCFDialect>();
    using namespace tosa;
    attachContraction<Conv2DOp, 0, 1, 3>(*context);
    attachContraction<Conv3DOp, 0, 1, 4>(*context);
    attachContraction<TransposeConv2DOp, 0, 1, 3>(*context);
    attachContraction<DepthwiseConv2DOp, 2, 0, 1>(*context);
    attachContraction<tosa::MatMulOp, 2, 1, 1>(*context);
    attachRole<Role::Average, AvgPool2dOp, ReduceSumOp>(*context);
    attachRole<Role::Movement, MaxPool2dOp, ReduceMaxOp, ReduceMinOp,
               tosa::ConcatOp, tosa::PadOp, tosa::ReshapeOp, tosa::SliceOp,
               tosa::TransposeOp, tosa::GatherOp, TileOp, ReverseOp,
               IdentityOp>(*context);
    attachElementwise<AddOp, SubOp, MulOp, PowOp, MaximumOp, MinimumOp, AbsOp,
                      NegateOp, ExpOp, LogOp, ErfOp, TanhOp, SigmoidOp, SinOp,
                      CosOp, FloorOp, CeilOp, ClampOp, ReciprocalOp, RsqrtOp,
                      EqualOp, GreaterOp, GreaterEqualOp, LogicalAndOp,
                      LogicalOrOp, LogicalNotOp, LogicalXorOp, SelectOp>(
        *context);
  });
}

} // namespace qopt
