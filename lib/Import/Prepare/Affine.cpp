#include "Import/Prepare/Patterns.h"

#include <cmath>

using namespace mlir;

namespace qopt {
namespace {

/// `input * scale + shift`, where each list has one entry or one a channel.
struct ChannelAffine {
  Value input;
  SmallVector<float> scale = {1};
  SmallVector<float> shift = {0};

  bool scales() const { return llvm::count(scale, 1.0F) != std::ssize(scale); }
  size_t countChannels() const { return std::max(scale.size(), shift.size()); }

  /// `values * scale + shift`, for each channel.
  SmallVector<float> apply(ArrayRef<float> values, bool shifts = true) const {
    SmallVector<float> results(std::max(values.size(), countChannels()));
    for (auto [i, result] : llvm::enumerate(results))
      result = std::fma(values[i % values.size()], scale[i % scale.size()],
                        shifts ? shift[i % shift.size()] : 0);
    return results;
  }
};

std::optional<ChannelAffine> matchAffine(ElementwiseOp op) {
  if (!op || !isFloatTensor(op))
    return std::nullopt;
  SmallVector<Value> operands(op.getInputs());
  Function function = op.getFunction();
  if ((function == Function::Add || function == Function::Mul) &&
      isConstant(operands[0]))
    std::swap(operands[0], operands[1]);
  if (operands[0].getType() != op.getType())
    return std::nullopt;

  SmallVector<SmallVector<float>, 2> constants;
  for (Value operand : ArrayRef(operands).drop_front()) {
    if (!isFloatTensor(operand) || !isConstant(operand) ||
        !variesOnlyByChannel(getShape(operand)))
      return std::nullopt;
    constants.emplace_back(readConstant(operand).getValues<float>());
  }

  ChannelAffine affine{operands[0]};
  switch (function) {
  case Function::Sub:
    llvm::transform(constants[0], constants[0].begin(), std::negate());
    [[fallthrough]];
  case Function::Add:
    affine.shift = constants[0];
    break;
  case Function::Div:
    for (float &divisor : constants[0])
      divisor = 1 / divisor;
    [[fallthrough]];
  case Function::Mul:
    affine.scale = constants[0];
    break;
  case Function::BatchNorm:
    affine.scale = constants[0];
    affine.shift = constants[1];
    break;
  default:
    return std::nullopt;
  }
  auto isFinite = [](float value) { return std::isfinite(value); };
  if (affine.scale.empty() || affine.shift.empty() ||
      !llvm::all_of(llvm::concat<float>(affine.scale, affine.shift), isFinite))
    return std::nullopt;
  return affine;
}

Value createVector(OpBuilder &builder, Location location,
                   ArrayRef<float> values) {
  return createFloatConstant(builder, location, std::ssize(values), values);
}

Value scaleWeight(OpBuilder &builder, Value weight, int64_t channelAxis,
                  ArrayRef<float> scales) {
  Tensor contents = readConstant(weight);
  int64_t run = countElements(contents.getShape().drop_front(channelAxis + 1));
  for (auto [i, value] : llvm::enumerate(contents.getValues<float>()))
    value *= scales[i / run % scales.size()];
  return createConstant(builder, weight.getLoc(), contents);
}

template <typename Contraction>
LogicalResult foldIntoContraction(ElementwiseOp op, PatternRewriter &rewriter) {
  std::optional<ChannelAffine> affine = matchAffine(op);
  if (!affine)
    return rewriter.notifyMatchFailure(op, "not a scale or shift of channels");
  auto contraction = affine->input.getDefiningOp<Contraction>();
  if (!contraction || !contraction->hasOneUse() ||
      !contraction.getTail().empty() || getShape(op).back() == anySize)
    return rewriter.notifyMatchFailure(op, "not a contraction's only user");
  Value weight = contraction.getWeight();
  Value bias = contraction.getBias();
  if ((affine->scales() && !isConstant(weight)) || (bias && !isConstant(bias)))
    return rewriter.notifyMatchFailure(op, "needs a constant weight and bias");

  rewriter.setInsertionPoint(contraction);
  if (affine->scales())
    weight =
        scaleWeight(rewriter, weight,
                    contraction.getWeightOperand()->channelAxis, affine->scale);
  Tensor biases =
      bias ? readConstant(bias) : Tensor(ElementType::F32, getShape(op).back());
  bias = createVector(rewriter, op.getLoc(),
                      affine->apply(biases.getValues<float>()));
  rewriter.modifyOpInPlace(contraction, [&] {
    contraction.getWeightMutable().assign(weight);
    contraction.getBiasMutable().assign(bias);
  });
  rewriter.replaceOp(op, contraction);
  return success();
}

/// A batch norm that follows no convolution arrives as up to four ops.
LogicalResult mergeIntoBatchNorm(ElementwiseOp op, PatternRewriter &rewriter) {
  std::optional<ChannelAffine> outer = matchAffine(op);
  if (!outer || !outer->input.hasOneUse() || getRank(op) < 4)
    return rewriter.notifyMatchFailure(op, "not a scale or shift of an image");
  std::optional<ChannelAffine> inner =
      matchAffine(outer->input.getDefiningOp<ElementwiseOp>());
  // Uniform constants are more likely part of an activation.
  if (!inner || inner->countChannels() == 1)
    return rewriter.notifyMatchFailure(op, "does not follow another");
  Location location = outer->input.getLoc();
  Value scale = createVector(rewriter, location,
                             outer->apply(inner->scale, /*shifts=*/false));
  Value shift = createVector(rewriter, location, outer->apply(inner->shift));
  replaceKeepingType(
      rewriter, op,
      GraphBuilder(rewriter, location)
          .elementwise(Function::BatchNorm, {inner->input, scale, shift}));
  return success();
}

} // namespace

void populateAffinePatterns(RewritePatternSet &patterns) {
  patterns.add(foldIntoContraction<ConvOp>, /*benefit=*/2);
  patterns.add(foldIntoContraction<MatMulOp>, /*benefit=*/2);
  patterns.add(mergeIntoBatchNorm);
}

} // namespace qopt
