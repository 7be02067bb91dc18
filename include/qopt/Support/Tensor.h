// Row-major arrays in memory, as models take and return them.

#ifndef QOPT_SUPPORT_TENSOR_H
#define QOPT_SUPPORT_TENSOR_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace qopt {

/// A bool takes one byte, holding 0 or 1.
enum class ElementType { F32, I8, U8, I32, I64, Bool, I16, U16 };

size_t getByteWidth(ElementType type);

/// NumPy's name for the type, such as "float32".
llvm::StringRef getName(ElementType type);

using Shape = llvm::SmallVector<int64_t>;

/// Marks a symbolic dimension. Equal to MLIR's `ShapedType::kDynamic`.
inline constexpr int64_t anySize = std::numeric_limits<int64_t>::min();

int64_t countElements(llvm::ArrayRef<int64_t> shape);

/// "1x3x224x224", with "?" for a symbolic dimension, or "scalar".
std::string formatShape(llvm::ArrayRef<int64_t> shape);

/// One input or output of a model.
struct Port {
  std::string name;
  ElementType type = ElementType::F32;
  Shape shape;
};

class Tensor {
public:
  Tensor() = default;
  /// A tensor of zeros.
  Tensor(ElementType type, llvm::ArrayRef<int64_t> shape);

  ElementType getType() const { return type; }
  llvm::ArrayRef<int64_t> getShape() const { return shape; }
  int64_t size() const { return countElements(shape); }

  llvm::ArrayRef<char> getBytes() const { return bytes; }
  llvm::MutableArrayRef<char> getBytes() { return bytes; }

  template <typename T>
  llvm::ArrayRef<T> getValues() const {
    assert(sizeof(T) == getByteWidth(type));
    return llvm::ArrayRef<T>(reinterpret_cast<const T *>(bytes.data()),
                             bytes.size() / sizeof(T));
  }
  template <typename T>
  llvm::MutableArrayRef<T> getValues() {
    assert(sizeof(T) == getByteWidth(type));
    return {reinterpret_cast<T *>(bytes.data()), bytes.size() / sizeof(T)};
  }

  /// Compares bytes, so a NaN equals itself and 0 differs from -0.
  bool operator==(const Tensor &other) const = default;

private:
  ElementType type = ElementType::F32;
  Shape shape = {0};
  std::vector<char> bytes;
};

} // namespace qopt

#endif // QOPT_SUPPORT_TENSOR_H
