#include "Compile/Emit/Builder/Functions.h"

#include "Base/Numerics/ElementaryConstants.h"
#include "Compile/Emit/Builder/Magnitudes.h"
#include "Compile/Emit/Builder/Packs.h"
#include "Compile/Emit/Builder/Real.h"
#include "IR/Dialect/Codes.h"
#include "IR/Dialect/Constants.h"

#include <cstring>

using namespace mlir;

namespace qopt::codegen {

static Value emitOnFloats(Emitter &emitter, Function function,
                          ArrayRef<Value> operands) {
  Real x(emitter, operands.front());
  Real y(emitter, operands[operands.size() > 1]);
  Real z(emitter, operands.back());
  using enum Function;
  switch (function) {
  case Add:
    return x + y;
  case Sub:
    return x - y;
  case Mul:
    return x * y;
  case Div:
    return x / y;
  case Pow:
    return pow(x, y);
  case Min:
    return x.replacedWhere(y < x, y).replacedWhere(y.isNan(), y);
  case Max:
    return x.replacedWhere(y > x, y).replacedWhere(y.isNan(), y);
  case Fma:
  case BatchNorm:
    return x.fma(y, z);
  case Neg:
    return -x;
  case Abs:
    return x.abs();
  case Sqrt:
    return x.apply<math::SqrtOp>();
  case Exp:
    return exp(x);
  case Log:
    return log(x);
  case Erf:
    return erf(x);
  case Tanh:
    return tanh(x);
  case Sigmoid:
    return sigmoid(x, /*mayBeNan=*/true);
  case Sin:
    return sin(x);
  case Cos:
    return cos(x);
  case Floor:
    return x.apply<math::FloorOp>();
  case Ceil:
    return x.apply<math::CeilOp>();
  case Round:
    return x.apply<math::RoundEvenOp>();
  case Relu:
    return x.replacedWhere(x < 0.0F, 0.0F);
  case Clamp: {
    Real raised = x.replacedWhere(x < y, y);
    return raised.replacedWhere(raised > z, z);
  }
  case Equal:
    return x.equals(y);
  case Less:
    return x < y;
  case LessEqual:
    return x <= y;
  default:
    llvm_unreachable("the verifier keeps other functions from floats");
  }
}

namespace {

/// The functions on integers of one type.
struct IntegerFunctions {
  Emitter &emitter;
  ElementType type;

  template <typename Signed, typename Unsigned>
  Value bySign(Value x, Value y) const {
    return isUnsigned(type) ? emitter.emit<Unsigned>(x, y)
                            : emitter.emit<Signed>(x, y);
  }
  Value min(Value x, Value y) const {
    return bySign<arith::MinSIOp, arith::MinUIOp>(x, y);
  }
  Value max(Value x, Value y) const {
    return bySign<arith::MaxSIOp, arith::MaxUIOp>(x, y);
  }
  Value like(Value x, int64_t value) const {
    return emitter.splatInteger(x.getType(), value);
  }
  Value negate(Value x) const {
    return emitter.emit<arith::SubIOp>(like(x, 0), x);
  }
  Value equals(Value x, Value y) const {
    return emitter.emit<arith::CmpIOp>(arith::CmpIPredicate::eq, x, y);
  }
  Value choose(Value condition, Value x, Value y) const {
    return emitter.emit<arith::SelectOp>(condition, x, y);
  }

  /// The divisors on which the CPU would trap are dealt with apart.
  Value divide(Value x, Value y) const {
    Value byZero = equals(y, like(y, 0));
    x = choose(byZero, like(x, 0), x);
    y = choose(byZero, like(y, 1), y);
    if (isUnsigned(type))
      return emitter.emit<arith::DivUIOp>(x, y);
    Value byMinusOne = equals(y, like(y, -1));
    x = choose(byMinusOne, negate(x), x);
    return emitter.emit<arith::DivSIOp>(x, choose(byMinusOne, like(y, 1), y));
  }

  Value apply(Function function, ArrayRef<Value> operands) const {
    Value x = operands.front();
    Value y = operands[operands.size() > 1];
    using enum arith::CmpIPredicate;
    using enum Function;
    switch (function) {
    case Add:
      return emitter.emit<arith::AddIOp>(x, y);
    case Sub:
      return emitter.emit<arith::SubIOp>(x, y);
    case Mul:
      return emitter.emit<arith::MulIOp>(x, y);
    case Div:
      return divide(x, y);
    case Min:
      return min(x, y);
    case Max:
      return max(x, y);
    case Neg:
      return negate(x);
    case Abs:
      return isUnsigned(type) ? x : max(x, negate(x));
    case Relu:
      return max(x, like(x, 0));
    case Clamp:
      return min(max(x, y), operands[2]);
    case Equal:
      return equals(x, y);
    case Less:
      return emitter.emit<arith::CmpIOp>(isUnsigned(type) ? ult : slt, x, y);
    case LessEqual:
      return emitter.emit<arith::CmpIOp>(isUnsigned(type) ? ule : sle, x, y);
    case And:
    case BitAnd:
      return emitter.emit<arith::AndIOp>(x, y);
    case Or:
    case BitOr:
      return emitter.emit<arith::OrIOp>(x, y);
    case BitXor:
      return emitter.emit<arith::XOrIOp>(x, y);
    case ShiftLeft:
    case ShiftRight: {
      Value count = emitter.emit<arith::AndIOp>(
          y, like(y, getElementType(y).getIntOrFloatBitWidth() - 1));
      if (function == ShiftLeft)
        return emitter.emit<arith::ShLIOp>(x, count);
      return isUnsigned(type) ? emitter.emit<arith::ShRUIOp>(x, count)
                              : emitter.emit<arith::ShRSIOp>(x, count);
    }
    case Not:
      return equals(x, like(x, 0));
    default:
      llvm_unreachable("the verifier keeps other functions from integers");
    }
  }
};

} // namespace

Value emitFunction(Emitter &emitter, Function function, ElementType type,
                   ArrayRef<Value> operands) {
  if (type == ElementType::F32)
    return emitOnFloats(emitter, function, operands);
  return IntegerFunctions{emitter, type}.apply(function, operands);
}

static Value resizeInteger(Emitter &emitter, Value x, ElementType from,
                           ElementType to) {
  Type type = withElement(x.getType(), emitter.getScalarType(to));
  if (type == x.getType())
    return x;
  if (to == ElementType::Bool)
    return emitter.emit<arith::CmpIOp>(arith::CmpIPredicate::ne, x,
                                       emitter.splatInteger(x.getType(), 0));
  if (getByteWidth(to) < getByteWidth(from))
    return emitter.emit<arith::TruncIOp>(type, x);
  return isUnsigned(from) ? emitter.emit<arith::ExtUIOp>(type, x)
                          : emitter.emit<arith::ExtSIOp>(type, x);
}

Value emitWiden(Emitter &emitter, Value integers, ElementType type) {
  return resizeInteger(emitter, integers, type, ElementType::I32);
}

static Value convertToFloat(Emitter &emitter, Value integers) {
  return emitter.emit<arith::SIToFPOp>(
      withElement(integers.getType(), emitter.getF32Type()), integers);
}

Value emitFlip(Emitter &emitter, Value codes) {
  unsigned bits = getElementType(codes).getIntOrFloatBitWidth();
  return emitter.emit<arith::XOrIOp>(
      codes, emitter.splatInteger(codes.getType(), llvm::minIntN(bits)));
}

Value emitWidenToHalves(Emitter &emitter, Value bytes, ElementType type) {
  auto wide = VectorType::get(getWidth(bytes), emitter.getI16Type());
  return type == ElementType::U8 ? emitter.emit<arith::ExtUIOp>(wide, bytes)
                                 : emitter.emit<arith::ExtSIOp>(wide, bytes);
}

Value emitToDoubles(Emitter &emitter, Value integers) {
  return emitter.emit<arith::SIToFPOp>(
      withElement(integers.getType(), emitter.getF64Type()), integers);
}

Value emitRoundedSum(Emitter &emitter, Value sum) {
  Type element = getElementTypeOrSelf(sum);
  if (element.isF64())
    return emitter.emit<arith::TruncFOp>(
        withElement(sum.getType(), emitter.getF32Type()), sum);
  return element.isF32() ? sum : convertToFloat(emitter, sum);
}

static std::pair<int64_t, int64_t> getIntegerLimits(ElementType type) {
  int64_t bits = 8 * getByteWidth(type);
  if (isUnsigned(type))
    return {0, llvm::maxUIntN(bits)};
  return {llvm::minIntN(bits), llvm::maxIntN(bits)};
}

static Value truncateToInteger(Real x, ElementType to) {
  Emitter &emitter = x.getEmitter();
  if (to == ElementType::Bool)
    return emitter.emit<arith::CmpFOp>(arith::CmpFPredicate::UNE, x,
                                       x.like(0.0F));
  // Out of range the conversion gives poison, so those lanes convert 0.
  auto [lowest, highest] = getIntegerLimits(to);
  Value isHigh = x.like(static_cast<float>(highest)) <= x;
  Real safe = x.replacedWhere(x < static_cast<float>(lowest),
                              static_cast<float>(lowest))
                  .replacedWhere(isHigh, 0.0F)
                  .replacedWhere(x.isNan(), 0.0F);
  Type type = withElement(Value(x).getType(), emitter.getScalarType(to));
  Value converted = isUnsigned(to) ? emitter.emit<arith::FPToUIOp>(type, safe)
                                   : emitter.emit<arith::FPToSIOp>(type, safe);
  return emitter.emit<arith::SelectOp>(
      isHigh, emitter.splatInteger(type, highest), converted);
}

static Value emitCast(Emitter &emitter, Value x, ElementType from,
                      ElementType to) {
  if (from == ElementType::F32)
    return to == from ? x : truncateToInteger({emitter, x}, to);
  if (to != ElementType::F32)
    return resizeInteger(emitter, x, from, to);
  return convertToFloat(
      emitter, from == ElementType::I64 ? x : emitWiden(emitter, x, from));
}

static Value emitEncode(Real steps, ElementwiseOp op) {
  Emitter &emitter = steps.getEmitter();
  Quantization output = Quantization::of(op.getResult());
  if (getBitWidth(output.type) == 8 && canEncodeWithPacks(emitter, steps))
    return encodeWithPacks(steps, output,
                           boundMagnitude(op.getInputs()[0]) < 0x1p30);
  int32_t zeroPoint = output.params[0].zeroPoint;
  Real lowest = steps.like(static_cast<float>(output.codes.min - zeroPoint));
  Real highest = steps.like(static_cast<float>(output.codes.max - zeroPoint));
  // In this order the selects are one instruction each, and NaN goes low.
  Real raised = lowest.replacedWhere(steps > lowest, steps);
  Real clamped = highest.replacedWhere(raised < highest, raised);
  // Adding the shift rounds to even, and leaves the integer in the low bits.
  Value bits = (clamped + elementary::roundingShift).getBits();
  Value codes =
      resizeInteger(emitter, bits, ElementType::I32, getStorage(output.type));
  return emitter.createOrFold<arith::AddIOp>(
      codes, emitter.splatInteger(codes.getType(), zeroPoint));
}

static Value emitDecode(Emitter &emitter, Value codes, Type codeType) {
  ElementType stored = *getStorage(codeType);
  // The difference of two i32 values needs more bits.
  Value wide = resizeInteger(emitter, codes, stored,
                             stored == ElementType::I32 ? ElementType::I64
                                                        : ElementType::I32);
  int32_t zeroPoint = Quantization::of(codeType).params[0].zeroPoint;
  return convertToFloat(
      emitter, emitter.createOrFold<arith::SubIOp>(
                   wide, emitter.splatInteger(wide.getType(), zeroPoint)));
}

Value emitElementwise(Emitter &emitter, ElementwiseOp op,
                      ArrayRef<Value> operands) {
  Type operandType = op.getInputs().back().getType();
  switch (op.getFunction()) {
  case Function::Select:
    return emitter.emit<arith::SelectOp>(operands[0], operands[1], operands[2]);
  case Function::Cast:
    return emitCast(emitter, operands[0], *getStorage(operandType),
                    *getStorage(op.getType()));
  case Function::Encode:
    return emitEncode({emitter, operands[0]}, op);
  case Function::Decode:
    return emitDecode(emitter, operands[0], operandType);
  case Function::Sigmoid:
    return sigmoid({emitter, operands[0]},
                   std::isinf(boundMagnitude(op.getInputs()[0])));
  case Function::Pow:
    if (std::optional<float> exponent = getFloatSplat(op.getInputs()[1]))
      return pow(Real(emitter, operands[0]), *exponent);
    [[fallthrough]];
  default:
    return emitFunction(emitter, op.getFunction(), *getStorage(operandType),
                        operands);
  }
}

Value emitCombine(Emitter &emitter, Combiner combiner, ElementType type,
                  Value accumulator, Value element) {
  Function function = Function::Add;
  if (combiner == Combiner::Max)
    function = Function::Max;
  else if (combiner == Combiner::Min)
    function = Function::Min;
  return emitFunction(emitter, function, type, {accumulator, element});
}

Tensor getIdentity(Combiner combiner, ElementType type) {
  Tensor identity(type, {});
  if (combiner != Combiner::Max && combiner != Combiner::Min)
    return identity;
  bool isLowest = combiner == Combiner::Max;
  if (type == ElementType::F32) {
    identity.getValues<float>()[0] =
        isLowest ? -elementary::infinity : elementary::infinity;
    return identity;
  }
  auto [lowest, highest] = getIntegerLimits(type);
  std::memcpy(identity.getBytes().data(), isLowest ? &lowest : &highest,
              getByteWidth(type));
  return identity;
}

Value emitSplat(Emitter &emitter, Type type, const Tensor &tensor) {
  if (tensor.getType() == ElementType::F32)
    return emitter.splat(type, tensor.getValues<float>()[0]);
  int64_t bits = 0;
  std::memcpy(&bits, tensor.getBytes().data(), getByteWidth(tensor.getType()));
  return emitter.splatInteger(type, bits);
}

Value emitCanonical(Emitter &emitter, Value value) {
  if (!getElementTypeOrSelf(value).isF32())
    return value;
  Real real(emitter, value);
  return real.replacedWhere(real.isNan(), elementary::notANumber);
}

} // namespace qopt::codegen
