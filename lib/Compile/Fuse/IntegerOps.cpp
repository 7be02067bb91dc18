#include "Compile/Fuse/IntegerOps.h"

#include "Compile/Fuse/EpilogueBuilder.h"
#include "IR/Analysis/Activations.h"
#include "IR/Analysis/Precision.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Codes.h"
#include "IR/Dialect/Constants.h"
#include "IR/Interpreter/Interpreter.h"

#include "mlir/IR/Remarks.h"

#include <cmath>

using namespace mlir;

namespace qopt {
namespace {

/// The codes that `value` was dequantized from, or null.
Value getCodes(Value value) {
  auto dequantize = value.getDefiningOp<DequantizeOp>();
  return dequantize ? dequantize.getInput() : Value();
}

Value getPerTensorCodes(Value value) {
  Value codes = getCodes(value);
  return codes && isPerTensorCode(codes.getType()) ? codes : Value();
}

/// One factor of a contraction, as codes and what multiplies them at run time.
struct Factor {
  explicit Factor(OpOperand &use) : codes(getCodes(use.get())) {
    auto product = use.get().getDefiningOp<ElementwiseOp>();
    if (!product || product.getFunction() != Function::Mul)
      return;
    Value centered = product.getInputs()[0];
    Value factors = product.getInputs()[1];
    // Only a scale that is one number over the whole sum can move out of it.
    Shape axes = getScaleAxes(use);
    if (!getPerTensorCodes(centered) ||
        centered.getType() != product.getType() ||
        getRank(factors) != getRank(centered) || axes.empty() ||
        llvm::any_of(
            axes, [&](int64_t axis) { return getShape(factors)[axis] != 1; }))
      return;
    codes = getCodes(centered);
    scale = factors;
  }

  Value codes;
  /// Null if the codes' type holds the whole scale.
  Value scale;
};

/// Why a contraction that reads codes cannot run on them, if it cannot.
std::optional<std::string> findObstacle(QuantizableOpInterface op) {
  Value input = Factor(op->getOpOperand(0)).codes;
  Value weightCodes = Factor(op->getOpOperand(1)).codes;
  if (!input || !isPerTensorCode(input.getType()))
    return "its input is not 8-bit or 16-bit codes with one scale";
  // A matmul's second factor may be an activation.
  if (!weightCodes || getBitWidth(Quantization::of(weightCodes).type) >
                          (isa<MatMulOp>(op) ? 16 : 8))
    return "its weight is not 8-bit codes";
  Quantization weight = Quantization::of(weightCodes);
  if (weight.axis && weight.axis != op.getWeightOperand()->channelAxis)
    return "the scales of its weight vary along axis " +
           std::to_string(*weight.axis) + ", which is not its outputs'";
  bool isLong = holds16BitCodes(input) || holds16BitCodes(weightCodes);
  if (op.getReductionDepth() > getMaxDepth(Quantization::of(input), weight))
    return "a sum of " + std::to_string(op.getReductionDepth()) +
           " products could overflow the " + (isLong ? "48" : "32") +
           "-bit accumulator";
  return std::nullopt;
}

class Fuser {
public:
  explicit Fuser(const Match &match)
      : match(match), anchor(match.getAnchor()), ops(match.ops),
        location(FusedLoc::get(
            anchor->getContext(),
            llvm::map_to_vector(ops,
                                [](Operation *op) { return op->getLoc(); }))),
        builder(match.ops.back()) {
    Value result = match.getResult();
    if (result.hasOneUse() && isScalarConversion(*result.user_begin()))
      quantize = cast<QuantizeOp>(*result.user_begin());
    if (quantize && ops.size() > 1 && isClampImplied(ops.back(), quantize))
      ops = ops.drop_back();
  }

  void run() {
    Value fused;
    if (auto conv = dyn_cast<ConvOp>(anchor))
      fused = fuseContraction(conv);
    else if (auto matmul = dyn_cast<MatMulOp>(anchor))
      fused = fuseContraction(matmul);
    else if (isa<PoolOp, ReduceOp>(anchor))
      fused = fuseAverage();
    else
      fused = fuseElementwise();
    if (!fused)
      return;
    (quantize ? Value(quantize) : match.getResult()).replaceAllUsesWith(fused);
    remark::passed(location, remark::RemarkOpts::name("Fused").category("qopt"))
        << remark::add("{0} is fused by the pattern '{1}'", describe(anchor),
                       match.pattern);
  }

private:
  /// Appends `rest` and the quantize, as they are.
  Value finishLiterally(EpilogueBuilder &epilogue, ArrayRef<Operation *> rest) {
    for (Operation *op : rest)
      epilogue.append(op);
    Value result = epilogue.getElement(ops.back()->getResult(0));
    epilogue.define(match.getResult(), result);
    return quantize ? epilogue.append(quantize) : result;
  }

  Value fuseElementwise() {
    if (!quantize && llvm::none_of(match.getInputs(), [](OpOperand *input) {
          return getCodes(input->get());
        }))
      return {};
    EpilogueBuilder epilogue(location, Type());
    return epilogue.createMap(builder, getTensorType(match.getResult()),
                              finishLiterally(epilogue, ops));
  }

  TailOpInterface cloneAnchor() {
    Operation *clone = builder.clone(*anchor);
    clone->setLoc(location);
    return cast<TailOpInterface>(clone);
  }

  Value fuseAverage() {
    Value codes = getPerTensorCodes(anchor->getOperand(0));
    if (!codes && !quantize && ops.size() == 1)
      return {};
    TailOpInterface fused = cloneAnchor();
    EpilogueBuilder epilogue(location, builder.getF32Type());
    Value average = epilogue.getAccumulator();
    if (codes) {
      fused->setOperand(0, codes);
      float scale = Quantization::of(codes).params[0].scale;
      average =
          epilogue.apply(Function::Mul, {average, epilogue.constant(scale)});
    }
    epilogue.define(anchor->getResult(0), average);
    epilogue.attach(fused, finishLiterally(epilogue, ops.drop_front()));
    return fused->getResult(0);
  }

  template <typename Op>
  Value fuseContraction(Op op) {
    std::optional<std::string> obstacle = findObstacle(op);
    // A float op may well read the result of an integer one.
    if (obstacle && Factor(op->getOpOperand(1)).codes &&
        !op->hasAttr(attr::floatReason)) {
      keepInFloat(op, *obstacle);
      emitWarning(op.getLoc())
          << describe(anchor) << " runs in float: " << *obstacle;
    }
    bool isInteger = !obstacle;
    if (!isInteger && !quantize && ops.size() == 1)
      return {};

    auto fused = cast<Op>(*cloneAnchor());
    fused.getBiasMutable().clear();
    if (isInteger) {
      for (unsigned number : {0, 1}) {
        Factor factor(op->getOpOperand(number));
        fused->setOperand(number, factor.codes);
        if (factor.scale)
          dynamicScales.push_back(factor.scale);
      }
    }
    builder.setInsertionPoint(fused);
    EpilogueBuilder epilogue(location, fused.getAccumulatorType());
    epilogue.attach(
        fused, isInteger ? buildIntegerEpilogue(epilogue, fused, op.getBias())
                         : buildFloatEpilogue(epilogue, op.getBias()));
    return fused;
  }

  Value buildFloatEpilogue(EpilogueBuilder &epilogue, Value bias) {
    Value sum = epilogue.getAccumulator();
    if (bias)
      sum = epilogue.apply(Function::Add, {sum, epilogue.getElement(bias)});
    epilogue.define(anchor->getResult(0), sum);
    return finishLiterally(epilogue, ops.drop_front());
  }

  /// Whether the epilogue commutes with a positive scale, so that it can work
  /// in units of the output's scale and save the last multiplication.
  bool canWorkScaled() const {
    return quantize &&
           llvm::all_of(llvm::zip(ops, ops.drop_front()), [](auto pair) {
             auto [previous, op] = pair;
             return previous->hasOneUse() && *previous->user_begin() == op &&
                    (getClampBounds(op) || getKind(op) == "add");
           });
  }

  Value getChannelConstant(EpilogueBuilder &epilogue, ArrayRef<float> values) {
    if (values.size() == 1)
      return epilogue.constant(values[0]);
    return epilogue.getElement(
        createFloatConstant(builder, location, std::ssize(values), values));
  }

  template <typename Op>
  Value buildIntegerEpilogue(EpilogueBuilder &epilogue, Op fused, Value bias) {
    std::optional<Tensor> biases = Tensor(ElementType::F32, 1);
    if (bias)
      biases = evaluateConstant(bias);
    bool isScaled = biases && canWorkScaled();
    double gain =
        isScaled ? 1.0 / Quantization::of(quantize.getResult()).params[0].scale
                 : 1;

    double inputScale = Quantization::of(fused.getInput()).params[0].scale;
    SmallVector<float> multipliers;
    for (QParams channel : Quantization::of(fused.getWeight()).params)
      multipliers.push_back(inputScale * channel.scale * gain);
    if (biases)
      for (float &value : biases->getValues<float>())
        value *= gain;

    Value sum = epilogue.getAccumulator();
    if (!hasLongSum(fused))
      sum = epilogue.apply(Function::Cast, sum, builder.getF32Type());
    for (Value scale : dynamicScales)
      sum = epilogue.apply(Function::Mul, {sum, epilogue.getElement(scale)});
    Value value = epilogue.apply(
        Function::Fma,
        {sum, getChannelConstant(epilogue, multipliers),
         biases ? getChannelConstant(epilogue, biases->getValues<float>())
                : epilogue.getElement(bias)});
    if (!isScaled) {
      epilogue.define(anchor->getResult(0), value);
      return finishLiterally(epilogue, ops.drop_front());
    }
    for (auto [previous, op] : llvm::zip(ops, ops.drop_front()))
      value = applyScaled(epilogue, op, previous->getResult(0), value, gain);
    return epilogue.apply(Function::Encode, value,
                          getElementType(quantize.getResult()));
  }

  /// Applies `op` to `scaled`, which is its operand `chained` times `gain`.
  static Value applyScaled(EpilogueBuilder &epilogue, Operation *op,
                           Value chained, Value scaled, double gain) {
    if (getKind(op) == "relu")
      return epilogue.apply(Function::Relu, scaled);
    if (std::optional<Range> bounds = getClampBounds(op))
      return epilogue.apply(Function::Clamp,
                            {scaled, epilogue.constant(bounds->min * gain),
                             epilogue.constant(bounds->max * gain)});
    Value addend = op->getOperand(op->getOperand(0) == chained ? 1 : 0);
    Value codes = getPerTensorCodes(addend);
    Value element = epilogue.getElement(codes ? codes : addend);
    if (codes) {
      element = epilogue.apply(Function::Decode, element);
      gain *= Quantization::of(codes).params[0].scale;
    }
    return epilogue.apply(Function::Fma,
                          {element, epilogue.constant(gain), scaled});
  }

  const Match &match;
  Operation *anchor;
  /// The match's ops, less a clamp at the end that quantizing makes needless.
  ArrayRef<Operation *> ops;
  QuantizeOp quantize;
  SmallVector<Value, 2> dynamicScales;
  Location location;
  OpBuilder builder;
};

} // namespace

void fuseMatch(const Match &match) { Fuser(match).run(); }

} // namespace qopt
