// The header of NumPy's .npy format.

#ifndef QOPT_BASE_DATA_NPYHEADER_H
#define QOPT_BASE_DATA_NPYHEADER_H

#include "qopt/Support/Tensor.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace qopt {

inline constexpr llvm::StringLiteral npyMagic = "\x93NUMPY";

/// How a file stores its elements.
struct StoredType {
  enum Kind : char { Bool = 'b', Signed = 'i', Unsigned = 'u', Float = 'f' };

  static StoredType get(ElementType type);
  /// NumPy's name for the type, such as "float16".
  std::string getName() const;
  bool operator==(const StoredType &other) const = default;

  Kind kind = Float;
  unsigned byteWidth = 4;
  bool isBigEndian = false;
};

struct NpyHeader {
  int64_t countBytes() const { return countElements(shape) * type.byteWidth; }

  StoredType type;
  Shape shape;
  bool isFortranOrder = false;
};

/// Reads a header of version 1, 2 or 3 through `read`, which fills a buffer
/// with the next bytes. The shape is within the bounds of Limits.h.
llvm::Expected<NpyHeader> readNpyHeader(
    llvm::function_ref<llvm::Error(llvm::MutableArrayRef<char>)> read);

/// All the bytes that come before the elements of a row-major array.
std::string formatNpyHeader(StoredType stored, llvm::ArrayRef<int64_t> shape);
inline std::string formatNpyHeader(ElementType type,
                                   llvm::ArrayRef<int64_t> shape) {
  return formatNpyHeader(StoredType::get(type), shape);
}

} // namespace qopt

#endif // QOPT_BASE_DATA_NPYHEADER_H
