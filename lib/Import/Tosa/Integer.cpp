#include "Import/Tosa/Integer.h"

#include "IR/Dialect/Codes.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Types.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"

using namespace mlir;

namespace qopt {
namespace {

using enum Function;

/// Arithmetic in which a number takes the type of the tensor beside it.
class Integers {
public:
  explicit Integers(GraphBuilder &graph) : graph(graph) {}

  Value apply(Function function, Value x, Value y) {
    return graph.elementwise(function, {x, y});
  }
  Value apply(Function function, Value x, int64_t y) {
    return apply(function, x, like(x, y));
  }
  Value like(Value x, int64_t number) {
    return x ? graph.scalar(number, getElementType(x)) : Value();
  }
  Value convert(Value x, Type type) {
    return !x || getElementType(x) == type ? x
                                           : graph.elementwise(Cast, x, type);
  }
  Value convert(Value x, unsigned bits) {
    return convert(x, graph.getBuilder().getIntegerType(bits));
  }

  /// To 64 bits, whatever sign the tensor's type has.
  Value widen(Value x, bool isUnsigned) {
    unsigned bits = getElementType(x).getIntOrFloatBitWidth();
    Value wide = convert(x, 64);
    return isUnsigned && bits < 64 ? apply(BitAnd, wide, llvm::maxUIntN(bits))
                                   : wide;
  }

  Value saturate(Value x, Type type, bool isUnsigned = false) {
    unsigned bits = type.getIntOrFloatBitWidth();
    if (bits < 32)
      x = graph.elementwise(
          Clamp,
          {x, like(x, isUnsigned ? 0 : llvm::minIntN(bits)),
           like(x, isUnsigned ? llvm::maxUIntN(bits) : llvm::maxIntN(bits))});
    return convert(x, type);
  }

  /// `x * multiplier / 2^shift` in 64 bits, with halves rounded up.
  Value scale(Value x, Value multiplier, Value shift,
              bool roundsTwice = false) {
    Value half = apply(ShiftRight, apply(ShiftLeft, like(x, 1), shift), 1);
    if (roundsTwice) {
      Value nudge = graph.elementwise(
          Select, {apply(Less, shift, 32), like(x, 0), like(x, 1 << 30)});
      half =
          graph.elementwise(Select, {apply(Less, x, 0), apply(Sub, half, nudge),
                                     apply(Add, half, nudge)});
    }
    return apply(ShiftRight, apply(Add, apply(Mul, x, multiplier), half),
                 shift);
  }

  Value convertOp(tosa::RescaleOp op) {
    bool takesUnsigned = op.getInputUnsigned(),
         givesUnsigned = op.getOutputUnsigned();
    Value x = apply(Sub, widen(op.getInput(), takesUnsigned),
                    toScalar(widen(op.getInputZp(), takesUnsigned)));
    x = scale(x, toScalar(convert(op.getMultiplier(), 64)),
              toScalar(convert(op.getShift(), 64)),
              op.getRoundingMode() == tosa::RoundingMode::DOUBLE_ROUND);
    x = apply(Add, convert(x, 32),
              toScalar(convert(widen(op.getOutputZp(), givesUnsigned), 32)));
    return saturate(x, getElementType(op), givesUnsigned);
  }

  Value convertOp(tosa::TableOp op) {
    Value x = convert(op.getInput1(), 32), table = op.getTable();
    if (getElementType(op.getInput1()).isInteger(8))
      return graph.gather(table, apply(Add, x, 128), 0);
    table = convert(table, 32);
    Value index = apply(ShiftRight, apply(Add, x, 32768), 7);
    Value base = graph.gather(table, index, 0);
    Value slope =
        apply(Sub, graph.gather(table, apply(Add, index, 1), 0), base);
    return apply(Add, apply(ShiftLeft, base, 7),
                 apply(Mul, slope, apply(BitAnd, x, 127)));
  }

  Value convertOp(tosa::MulOp op) {
    return convert(scale(convert(op.getInput1(), 64),
                         convert(op.getInput2(), 64),
                         toScalar(convert(op.getShift(), 64))),
                   getElementType(op));
  }

  Value convertOp(tosa::NegateOp op) {
    Value ends = apply(Add, convert(op.getInput1Zp(), 32),
                       convert(op.getOutputZp(), 32));
    return saturate(apply(Sub, toScalar(ends), convert(op.getInput1(), 32)),
                    getElementType(op));
  }

  Value convertOp(tosa::ArithmeticRightShiftOp op) {
    if (!op.getRound())
      return apply(ShiftRight, op.getInput1(), op.getInput2());
    Value x = convert(op.getInput1(), 64);
    return convert(scale(x, like(x, 1), convert(op.getInput2(), 64)),
                   getElementType(op));
  }

  Value convertOp(tosa::LogicalRightShiftOp op) {
    return convert(apply(ShiftRight, widen(op.getInput1(), /*isUnsigned=*/true),
                         convert(op.getInput2(), 64)),
                   getElementType(op));
  }

  Value convertOp(tosa::BitwiseNotOp op) {
    return apply(BitXor, op.getInput1(), -1);
  }

  Value convertOp(tosa::ClzOp op) {
    Value x = widen(op.getInput1(), /*isUnsigned=*/true), bits = like(x, 0);
    for (int64_t step : {16, 8, 4, 2, 1}) {
      Value skipped =
          graph.elementwise(Select, {apply(Less, x, int64_t{1} << step),
                                     like(x, 0), like(x, step)});
      x = apply(ShiftRight, x, skipped);
      bits = apply(Add, bits, skipped);
    }
    return convert(apply(Sub, like(x, 32), apply(Add, bits, x)),
                   getElementType(op));
  }

  Value toScalar(Value x) {
    return x && getTensorType(x).getNumElements() == 1
               ? graph.reshape(x, Shape())
               : x;
  }

  /// A byte of a factor, as codes, and the bit at which it counts.
  struct Digit {
    Value codes;
    int64_t place;
  };

  SmallVector<Digit, 2> splitIntoBytes(Value x, int32_t zeroPoint) {
    auto asCodes = [&](Value bytes, CodeType type, int32_t zero) {
      Quantization unit{type, getFullRange(type), {{1, zero}}};
      return graph.bitcast(bytes, unit.getElementType(x.getContext()));
    };
    if (getElementType(x).isInteger(8))
      return {{asCodes(x,
                       getElementType(x).isUnsignedInteger() ? CodeType::U8
                                                             : CodeType::I8,
                       zeroPoint),
               0}};
    return {{asCodes(convert(x, 8), CodeType::U8, 0), 0},
            {asCodes(convert(apply(ShiftRight, x, 8), 8), CodeType::I8, 0), 8}};
  }

  /// Builds the op for floats, and moves it to the codes.
  Value accumulate(Value input, Value weight, Contract contract) {
    Value result = contract(graph.dequantize(input), graph.dequantize(weight));
    if (!result)
      return {};
    auto op = result.getDefiningOp<TailOpInterface>();
    op->setOperands({input, weight});
    OpBuilder builder(op->getContext());
    Type i32 = builder.getI32Type();
    result.setType(getTensorType(result).clone(i32));
    Block *epilogue = builder.createBlock(&op.getTail(), {}, i32, op->getLoc());
    YieldOp::create(builder, op->getLoc(), epilogue->getArgument(0));
    return succeeded(op->getName().verifyInvariants(op)) ? result : Value();
  }

private:
  GraphBuilder &graph;
};

std::optional<int32_t> readZeroPoint(Value value) {
  APInt zeroPoint;
  if (!matchPattern(value, m_ConstantInt(&zeroPoint)))
    return std::nullopt;
  return getElementType(value).isUnsignedInteger() ? zeroPoint.getZExtValue()
                                                   : zeroPoint.getSExtValue();
}

} // namespace

std::optional<Value> contractIntegers(GraphBuilder &graph, Operation *op,
                                      Value weight, Contract contract) {
  Value input = op->getOperand(0);
  std::optional<int32_t> inputZero = readZeroPoint(op->getOperands().end()[-2]);
  std::optional<int32_t> weightZero = readZeroPoint(op->getOperands().back());
  auto fits = [](Value factor, std::optional<int32_t> zeroPoint) {
    Type type = getElementType(factor);
    return zeroPoint && (type.isInteger(8) ||
                         (type.isSignlessInteger(16) && zeroPoint == 0));
  };
  if (!fits(input, inputZero) || !fits(weight, weightZero))
    return std::nullopt;
  // Our kernels round a sum of 16-bit codes to a float, so those go by bytes.
  Integers math(graph);
  std::optional<Value> total;
  auto weightDigits = math.splitIntoBytes(weight, *weightZero);
  for (auto [left, leftPlace] : math.splitIntoBytes(input, *inputZero))
    for (auto [right, rightPlace] : weightDigits) {
      Value sum = math.convert(math.accumulate(left, right, contract),
                               getElementType(op->getResult(0)));
      total =
          total ? math.apply(Add, *total,
                             math.apply(ShiftLeft, sum, leftPlace + rightPlace))
                : sum;
    }
  return total;
}

Value averageIntegers(GraphBuilder &graph, Operation *operation,
                      const Window &window) {
  auto op = cast<tosa::AvgPool2dOp>(operation);
  Integers math(graph);
  Value centered = math.apply(Sub, math.convert(op.getInput(), 32),
                              math.toScalar(math.convert(op.getInputZp(), 32)));
  Value sums = graph.pool(Combiner::Sum, centered, window);
  if (!sums)
    return {};
  auto countTaps = [&](size_t axis, int64_t position) {
    int64_t start = position * window[axis].stride - window[axis].before;
    return std::min(start + window[axis].size,
                    getShape(op.getInput())[axis + 1]) -
           std::max<int64_t>(start, 0);
  };
  int64_t height = getShape(sums)[1], width = getShape(sums)[2];
  Tensor multipliers(ElementType::I64, {height, width, 1}),
      shifts = multipliers;
  for (int64_t at : llvm::seq(height * width)) {
    int64_t count = std::max<int64_t>(
        countTaps(0, at / width) * countTaps(1, at % width), 1);
    int64_t bits = llvm::Log2_64_Ceil(count);
    multipliers.getValues<int64_t>()[at] =
        ((int64_t{1 << 30} + 1) << bits) / count;
    shifts.getValues<int64_t>()[at] = 30 + bits;
  }
  Value means = math.scale(math.convert(sums, 64), graph.constant(multipliers),
                           graph.constant(shifts));
  return math.saturate(
      math.apply(Add, means, math.toScalar(math.convert(op.getOutputZp(), 64))),
      getElementType(op));
}

std::optional<Value> convertIntegerMap(GraphBuilder &graph, Operation *op) {
  if (!getElementType(op->getResult(0)).isInteger())
    return std::nullopt;
  return TypeSwitch<Operation *, std::optional<Value>>(op)
      .Case<tosa::ArithmeticRightShiftOp, tosa::BitwiseNotOp, tosa::ClzOp,
            tosa::LogicalRightShiftOp, tosa::MulOp, tosa::NegateOp,
            tosa::RescaleOp, tosa::TableOp>(
          [&](auto concrete) { return Integers(graph).convertOp(concrete); })
      .Default(std::nullopt);
}

} // namespace qopt
