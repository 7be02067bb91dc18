#include "Base/Data/Conversion.h"

#include "Base/Support/Error.h"
#include "qopt/Codec.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/MathExtras.h"

#include <bit>
#include <cmath>
#include <cstring>

namespace qopt {

llvm::Error checkConvertible(StoredType from, const Port &input) {
  bool wantsFloat = input.type == ElementType::F32;
  if (wantsFloat == (from.kind == StoredType::Float))
    return llvm::Error::success();
  bool isPixels = from.kind == StoredType::Unsigned && from.byteWidth == 1;
  return makeError("found {0}, but input '{1}' expects {2}; {3} with "
                   "x.astype('{2}')",
                   from.getName(), input.name, getName(input.type),
                   isPixels ? "these look like raw 0-255 bytes: scale and "
                              "normalize them as in training, and convert them"
                            : "if these are the right values, convert them");
}

static uint64_t loadBits(StoredType type, const char *source) {
  using llvm::support::endian::read;
  auto order =
      type.isBigEndian ? llvm::endianness::big : llvm::endianness::little;
  switch (type.byteWidth) {
  case 1:
    return read<uint8_t>(source, order);
  case 2:
    return read<uint16_t>(source, order);
  case 4:
    return read<uint32_t>(source, order);
  default:
    return read<uint64_t>(source, order);
  }
}

static void widenHalves(StoredType from, llvm::ArrayRef<char> source,
                        char *target) {
  std::vector<uint8_t> bytes(source.begin(), source.end());
  for (size_t offset = 0; from.isBigEndian && offset < bytes.size();
       offset += 2)
    std::swap(bytes[offset], bytes[offset + 1]);
  [[maybe_unused]] codec::Status status =
      codec::decode(codec::Format::Fp16, /*columns=*/1, bytes,
                    {reinterpret_cast<float *>(target), bytes.size() / 2});
  assert(status.isOk() && "the sizes agree");
}

/// Both conversions replace `bits` if the value fits, and say whether it did.
static bool convertFloat(StoredType from, uint64_t &bits) {
  if (from.byteWidth != 8)
    return true;
  auto wide = std::bit_cast<double>(bits);
  auto narrow = static_cast<float>(wide);
  if (std::isinf(narrow) && !std::isinf(wide))
    return false;
  bits = std::bit_cast<uint32_t>(narrow);
  return true;
}

static bool convertInteger(StoredType from, StoredType to, uint64_t &bits) {
  if (from.kind == StoredType::Bool)
    bits = bits != 0;
  if (from.kind == StoredType::Signed)
    bits = llvm::SignExtend64(bits, from.byteWidth * 8);
  unsigned width = to.kind == StoredType::Bool ? 1 : to.byteWidth * 8;
  if (to.kind != StoredType::Signed)
    return llvm::isUIntN(width, bits);
  return from.kind == StoredType::Signed ? llvm::isIntN(width, bits)
                                         : llvm::isUIntN(width - 1, bits);
}

static std::string formatValue(StoredType type, uint64_t bits) {
  if (type.kind == StoredType::Float)
    return llvm::formatv("{0:e}", std::bit_cast<double>(bits));
  return type.kind == StoredType::Signed
             ? std::to_string(static_cast<int64_t>(bits))
             : std::to_string(bits);
}

llvm::Error convert(StoredType from, llvm::ArrayRef<char> source,
                    ElementType to, char *target) {
  StoredType result = StoredType::get(to);
  // A stored bool may be any byte.
  if (from == result && to != ElementType::Bool) {
    llvm::copy(source, target);
    return llvm::Error::success();
  }
  if (from.kind == StoredType::Float && from.byteWidth == 2) {
    widenHalves(from, source, target);
    return llvm::Error::success();
  }
  for (size_t offset = 0; offset < source.size(); offset += from.byteWidth) {
    uint64_t bits = loadBits(from, &source[offset]);
    if (!(to == ElementType::F32 ? convertFloat(from, bits)
                                 : convertInteger(from, result, bits)))
      return makeError("the {0} value {1} does not fit the input's type, {2}",
                       from.getName(), formatValue(from, bits), getName(to));
    std::memcpy(target, &bits, result.byteWidth);
    target += result.byteWidth;
  }
  return llvm::Error::success();
}

} // namespace qopt
