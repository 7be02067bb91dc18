#include "Compile/Forms/SplitLayout.h"

#include <cstring>

using namespace mlir;

namespace qopt::codegen {

SplitLayout::SplitLayout(const WeightLayout &weights, Extent runs)
    : runs(std::move(runs)), run(weights.run.getStatic()),
      kGroups(weights.countKGroups().getStatic()),
      isSigned(weights.hasSignedInputs) {
  constexpr int64_t minBlocks = 4;
  constexpr int64_t minUses = 48;
  if (run / blockBytes >= minBlocks &&
      weights.columns.getStatic() * weights.taps >= minUses)
    blocks = run / blockBytes;
}

Tensor SplitLayout::getPadding(int32_t zeroPoint) const {
  Tensor record(ElementType::U8, getRecordBytes());
  char *bytes = record.getBytes().data();
  auto write = [&](int64_t at, auto value) {
    std::memcpy(bytes + at, &value, sizeof value);
  };
  std::fill_n(bytes, run, static_cast<char>(zeroPoint));
  if (isSigned)
    write(locateCorrection(),
          static_cast<int32_t>((blocks * blockBytes - run) * zeroPoint *
                               unsignedWeightOffset));
  int64_t halfSum = blockBytes / 2 * zeroPoint;
  for (int64_t half : llvm::seq(2 * blocks)) {
    write(locateNorms() + 2 * half,
          static_cast<uint16_t>(halfSum * zeroPoint / normUnit));
    if (isSigned)
      write(locateSums() + 2 * half, static_cast<int16_t>(halfSum));
  }
  return record;
}

std::optional<bool> chooseSplitSign(const Quantization &input) {
  constexpr int32_t nearZero = 40;
  int32_t asUnsigned = getZeroPointAs(input, /*asSigned=*/false);
  if (asUnsigned <= nearZero)
    return false;
  if (std::abs(asUnsigned - 128) <= nearZero)
    return true;
  return std::nullopt;
}

} // namespace qopt::codegen
