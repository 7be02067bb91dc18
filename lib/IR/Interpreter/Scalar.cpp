#include "IR/Interpreter/Scalar.h"

#include "IR/Dialect/Codes.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Elementwise.h"

#include <cmath>

using namespace mlir;

namespace qopt::reference {

Scalar load(const Tensor &tensor, int64_t offset) {
  switch (tensor.getType()) {
  case ElementType::F32:
    return {.real = tensor.getValues<float>()[offset]};
  case ElementType::I8:
    return {.integer = tensor.getValues<int8_t>()[offset]};
  case ElementType::U8:
  case ElementType::Bool:
    return {.integer = tensor.getValues<uint8_t>()[offset]};
  case ElementType::I16:
    return {.integer = tensor.getValues<int16_t>()[offset]};
  case ElementType::U16:
    return {.integer = tensor.getValues<uint16_t>()[offset]};
  case ElementType::I32:
    return {.integer = tensor.getValues<int32_t>()[offset]};
  case ElementType::I64:
    return {.integer = tensor.getValues<int64_t>()[offset]};
  }
  llvm_unreachable("unknown element type");
}

void store(Tensor &tensor, int64_t offset, Scalar value) {
  switch (tensor.getType()) {
  case ElementType::F32:
    tensor.getValues<float>()[offset] = std::isnan(value.real)
                                            ? llvm::bit_cast<float>(0x7FC00000U)
                                            : value.real;
    return;
  case ElementType::I8:
  case ElementType::U8:
  case ElementType::Bool:
    tensor.getValues<uint8_t>()[offset] = value.integer;
    return;
  case ElementType::I16:
  case ElementType::U16:
    tensor.getValues<uint16_t>()[offset] = value.integer;
    return;
  case ElementType::I32:
    tensor.getValues<int32_t>()[offset] = value.integer;
    return;
  case ElementType::I64:
    tensor.getValues<int64_t>()[offset] = value.integer;
    return;
  }
}

std::pair<int64_t, int64_t> getLimits(ElementType type) {
  if (type == ElementType::Bool)
    return {0, 1};
  int64_t bits = 8 * getByteWidth(type);
  if (isUnsigned(type))
    return {0, llvm::maxUIntN(bits)};
  return {llvm::minIntN(bits), llvm::maxIntN(bits)};
}

int64_t convertToInteger(double value, ElementType type) {
  if (type == ElementType::Bool)
    return value != 0;
  auto [lowest, highest] = getLimits(type);
  if (std::isnan(value))
    return 0;
  if (value <= static_cast<double>(lowest))
    return lowest;
  return value >= static_cast<double>(highest) ? highest
                                               : static_cast<int64_t>(value);
}

/// Keeps the bits that `type` has room for.
static int64_t wrap(uint64_t value, ElementType type) {
  if (type == ElementType::Bool)
    return value != 0;
  if (isUnsigned(type))
    return static_cast<int64_t>(value & getLimits(type).second);
  return llvm::SignExtend64(value, 8 * getByteWidth(type));
}

/// The result is unsigned so that overflow wraps.
static uint64_t applyToIntegers(Function function, ArrayRef<Scalar> operands,
                                size_t width) {
  int64_t x = operands[0].integer;
  int64_t y = operands.size() > 1 ? operands[1].integer : 0;
  auto bits = static_cast<uint64_t>(x);
  using enum Function;
  switch (function) {
  case Add:
    return bits + y;
  case Sub:
    return bits - y;
  case Mul:
    return bits * y;
  case Div:
    if (y == -1)
      return -bits;
    return y == 0 ? 0 : x / y;
  case Min:
    return std::min(x, y);
  case Max:
    return std::max(x, y);
  case Neg:
    return -bits;
  case Abs:
    return x < 0 ? -bits : bits;
  case Relu:
    return std::max<int64_t>(x, 0);
  case Clamp:
    return std::min(std::max(x, y), operands[2].integer);
  case Equal:
    return x == y;
  case Less:
    return x < y;
  case LessEqual:
    return x <= y;
  case And:
    return x && y;
  case Or:
    return x || y;
  case Not:
    return !x;
  case BitAnd:
    return bits & y;
  case BitOr:
    return bits | y;
  case BitXor:
    return bits ^ y;
  case ShiftLeft:
    return bits << (y & (width - 1));
  case ShiftRight:
    return x >> (y & (width - 1));
  default:
    llvm_unreachable("the verifier keeps other functions from integers");
  }
}

ScalarFunction::ScalarFunction(ElementwiseOp op)
    : function(op.getFunction()),
      operandType(*getStorage(op.getInputs().back().getType())),
      resultType(*getStorage(op.getType())) {
  if (function != Function::Encode && function != Function::Decode)
    return;
  Quantization quantization = Quantization::of(
      function == Function::Encode ? op.getResult() : op.getInputs()[0]);
  zeroPoint = quantization.params[0].zeroPoint;
  codes = quantization.codes;
}

Scalar ScalarFunction::operator()(ArrayRef<Scalar> operands) const {
  Scalar x = operands[0];
  bool takesFloats = operandType == ElementType::F32;
  bool givesFloat = resultType == ElementType::F32;
  switch (function) {
  case Function::Select:
    return operands[x.integer ? 1 : 2];
  case Function::Encode:
    return {.integer = encode(x.real, zeroPoint, codes)};
  case Function::Decode:
    return {.real = static_cast<float>(x.integer - zeroPoint)};
  case Function::Cast:
    if (givesFloat)
      return takesFloats ? x : Scalar{.real = static_cast<float>(x.integer)};
    return {.integer = takesFloats ? convertToInteger(x.real, resultType)
                                   : wrap(x.integer, resultType)};
  default:
    break;
  }
  if (!takesFloats)
    return {.integer = wrap(applyToIntegers(function, operands,
                                            8 * getByteWidth(operandType)),
                            resultType)};
  std::array<float, 3> reals{};
  for (size_t i = 0; i < operands.size(); ++i)
    reals[i] = operands[i].real;
  float result = applyToFloats(function, reals);
  return givesFloat ? Scalar{.real = result} : Scalar{.integer = result != 0};
}

EpilogueWriter::EpilogueWriter(TailOpInterface op, const Frame &frame)
    : result(allocateResult(op)), cursor(result.getShape()) {
  for (Value operand : op.getTailOperands()) {
    operands.push_back(&frame[operand]);
    cursor.addBroadcastArray(getShape(operand));
  }
  registers.resize(1 + operands.size());
  if (op.getTail().empty())
    return;

  Block &body = op.getTail().front();
  DenseMap<Value, size_t> numbers;
  size_t first = op.getAccumulatorType() ? 0 : 1;
  for (BlockArgument argument : body.getArguments())
    numbers[argument] = first + argument.getArgNumber();
  for (Operation &nested : body.without_terminator()) {
    Value value = nested.getResult(0);
    numbers[value] = registers.size();
    Scalar &slot = registers.emplace_back();
    auto elementwise = dyn_cast<ElementwiseOp>(nested);
    if (!elementwise) {
      slot = load(readConstant(value), 0);
      continue;
    }
    Instruction instruction{ScalarFunction(elementwise), {}, numbers[value]};
    for (Value input : elementwise.getInputs())
      instruction.operands.push_back(numbers[input]);
    instructions.push_back(std::move(instruction));
  }
  yielded = numbers[body.getTerminator()->getOperand(0)];
}

void EpilogueWriter::write(Scalar accumulator) {
  registers[0] = accumulator;
  for (auto [number, operand] : llvm::enumerate(operands))
    registers[1 + number] = load(*operand, cursor.getOffset(number));
  for (const Instruction &instruction : instructions) {
    SmallVector<Scalar, 3> arguments;
    for (size_t number : instruction.operands)
      arguments.push_back(registers[number]);
    registers[instruction.result] = instruction.function(arguments);
  }
  store(result, written++, registers[yielded]);
  cursor.advance();
}

} // namespace qopt::reference
