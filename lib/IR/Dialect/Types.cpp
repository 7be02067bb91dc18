#include "IR/Dialect/Types.h"

#include "IR/Dialect/Codes.h"

#include <cmath>

using namespace mlir;

namespace qopt {

static_assert(anySize == ShapedType::kDynamic);

bool isCodeType(Type type) {
  auto isScale = [](double scale) {
    return scale > 0 && std::isnormal(static_cast<float>(scale));
  };
  if (auto perTensor = dyn_cast<quant::UniformQuantizedType>(type)) {
    if (!isScale(perTensor.getScale()))
      return false;
  } else if (auto perAxis =
                 dyn_cast<quant::UniformQuantizedPerAxisType>(type)) {
    if (!llvm::all_of(perAxis.getScales(), isScale))
      return false;
  } else {
    return false;
  }
  auto quantized = cast<quant::QuantizedType>(type);
  if (!quantized.getExpressedType().isF32() ||
      !findCodeType(quantized.getStorageTypeIntegralWidth(),
                    quantized.isSigned()))
    return false;
  Quantization quantization = Quantization::of(type);
  CodeRange full = getFullRange(quantization.type);
  return llvm::all_of(quantization.params, [&](QParams params) {
    return full.min <= params.zeroPoint && params.zeroPoint <= full.max;
  });
}

Quantization Quantization::of(Type type) {
  auto quantized = cast<quant::QuantizedType>(getElementTypeOrSelf(type));
  Quantization result;
  result.type = findCodeType(quantized.getStorageTypeIntegralWidth(),
                             quantized.isSigned())
                    .value_or(CodeType::I32);
  result.codes = {static_cast<int32_t>(quantized.getStorageTypeMin()),
                  static_cast<int32_t>(quantized.getStorageTypeMax())};
  auto add = [&](double scale, int64_t zeroPoint) {
    result.params.push_back(
        {static_cast<float>(scale), static_cast<int32_t>(zeroPoint)});
  };
  if (auto perTensor = dyn_cast<quant::UniformQuantizedType>(quantized)) {
    add(perTensor.getScale(), perTensor.getZeroPoint());
    return result;
  }
  auto perAxis = cast<quant::UniformQuantizedPerAxisType>(quantized);
  result.axis = perAxis.getQuantizedDimension();
  for (auto [scale, zeroPoint] :
       llvm::zip(perAxis.getScales(), perAxis.getZeroPoints()))
    add(scale, zeroPoint);
  return result;
}

int64_t Quantization::getMaxCentered() const {
  int64_t steps = 0;
  for (QParams channel : params)
    steps = std::max({steps, int64_t{codes.max} - channel.zeroPoint,
                      int64_t{channel.zeroPoint} - codes.min});
  return steps;
}

Type Quantization::getElementType(MLIRContext *context) const {
  unsigned flags = isUnsigned(type) ? 0 : quant::QuantizationFlags::Signed;
  Type storage = IntegerType::get(context, getBitWidth(type));
  Type real = Float32Type::get(context);
  if (!axis)
    return quant::UniformQuantizedType::get(
        flags, storage, real, params[0].scale, params[0].zeroPoint, codes.min,
        codes.max);
  SmallVector<double> scales;
  SmallVector<int64_t> zeroPoints;
  for (QParams channel : params) {
    scales.push_back(channel.scale);
    zeroPoints.push_back(channel.zeroPoint);
  }
  return quant::UniformQuantizedPerAxisType::get(
      flags, storage, real, scales, zeroPoints, *axis, codes.min, codes.max);
}

CodeRange getFullRange(CodeType type) {
  switch (type) {
  case CodeType::U8:
    return {0, UINT8_MAX};
  case CodeType::I8:
    return {INT8_MIN, INT8_MAX};
  case CodeType::U16:
    return {0, UINT16_MAX};
  case CodeType::I16:
    return {INT16_MIN, INT16_MAX};
  case CodeType::I32:
    return {INT32_MIN, INT32_MAX};
  }
  llvm_unreachable("unknown code type");
}

bool isPerTensorByte(Type type) {
  auto code = dyn_cast<quant::UniformQuantizedType>(getElementTypeOrSelf(type));
  return code && code.getStorageTypeIntegralWidth() == 8;
}

std::optional<ElementType> getStorage(Type type) {
  type = getElementTypeOrSelf(type);
  if (auto code = dyn_cast<quant::QuantizedType>(type)) {
    if (std::optional<CodeType> known =
            findCodeType(code.getStorageTypeIntegralWidth(), code.isSigned()))
      return getStorage(*known);
    type = code.getStorageType();
  }
  for (ElementType candidate :
       {ElementType::F32, ElementType::I8, ElementType::U8, ElementType::I32,
        ElementType::I64, ElementType::Bool, ElementType::I16,
        ElementType::U16})
    if (type == getMlirType(type.getContext(), candidate))
      return candidate;
  return std::nullopt;
}

Type getMlirType(MLIRContext *context, ElementType type) {
  if (type == ElementType::F32)
    return Float32Type::get(context);
  if (type == ElementType::Bool)
    return IntegerType::get(context, 1);
  return IntegerType::get(context, 8 * getByteWidth(type),
                          isUnsigned(type) ? IntegerType::Unsigned
                                           : IntegerType::Signless);
}

Type withoutCodes(Type type) {
  auto code = dyn_cast<quant::QuantizedType>(getElementTypeOrSelf(type));
  if (!code)
    return type;
  Type integer =
      IntegerType::get(type.getContext(), code.getStorageTypeIntegralWidth());
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? Type(shaped.clone(integer)) : integer;
}

bool fitsAccumulator(int64_t depth, const Quantization &input,
                     const Quantization &weight) {
  return depth <= INT32_MAX / input.getMaxCentered() / weight.getMaxCentered();
}

} // namespace qopt
