#include "Compile/Forms/WeightLayout.h"

#include "IR/Dialect/Codes.h"
#include "IR/Dialect/Constants.h"

using namespace mlir;

namespace qopt::codegen {

bool needsFlip(const Quantization &codes, bool asSigned) {
  return isUnsigned(codes.type) == asSigned;
}

int32_t getZeroPointAs(const Quantization &codes, bool asSigned,
                       int64_t channel) {
  int32_t shift = (asSigned ? -1 : 1) * (1 << (getBitWidth(codes.type) - 1));
  return codes.getChannel(channel).zeroPoint +
         (needsFlip(codes, asSigned) ? shift : 0);
}

void WeightLayout::setCodes(const Quantization &input,
                            const Quantization &weights, bool signedInputs) {
  hasSignedInputs = signedInputs;
  has16BitInput = getBitWidth(input.type) == 16;
  has16BitWeights = getBitWidth(weights.type) == 16;
  flipsInput = needsFlip(input, signedInputs);
  flipsWeights = needsFlip(weights, /*asSigned=*/true);
  inputZeroPoint = getZeroPointAs(input, signedInputs);
  for (int64_t output : llvm::seq(std::ssize(weights.params)))
    weightZeroPoints.push_back(
        getZeroPointAs(weights, /*asSigned=*/true, output));
  if (llvm::count(weightZeroPoints, 0) == std::ssize(weightZeroPoints))
    weightZeroPoints.clear();
}

KGroup WeightLayout::getKGroup(const Extent &number) const {
  int64_t size = getKGroupSize();
  Extent start = number * size;
  if (isSplit() || !run.isStatic())
    return {start, 0, (run - start).min(size)};
  Extent offset = start.min(run - size).max(0);
  return {offset, (start - offset).getStatic(), run.min(size)};
}

std::vector<int16_t> readCenteredWeights(Value weights) {
  Tensor storage;
  ArrayRef<char> bytes = viewConstant(weights, storage);
  Quantization quantization = Quantization::of(weights);
  int64_t depth = countElements(getShape(weights).drop_front());
  uint8_t flip = needsFlip(quantization, /*asSigned=*/false) ? 0x80 : 0;
  std::vector<int16_t> centered(bytes.size());
  for (int64_t output : llvm::seq(getShape(weights).front())) {
    int32_t zeroPoint =
        getZeroPointAs(quantization, /*asSigned=*/false, output);
    for (int64_t i = output * depth; i < (output + 1) * depth; ++i)
      centered[i] = static_cast<uint8_t>(bytes[i] ^ flip) - zeroPoint;
  }
  return centered;
}

} // namespace qopt::codegen
