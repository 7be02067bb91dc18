#include "qopt/Support/Tensor.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ErrorHandling.h"

namespace qopt {

size_t getByteWidth(ElementType type) {
  switch (type) {
  case ElementType::I8:
  case ElementType::U8:
  case ElementType::Bool:
    return 1;
  case ElementType::I16:
  case ElementType::U16:
    return 2;
  case ElementType::F32:
  case ElementType::I32:
    return 4;
  case ElementType::I64:
    return 8;
  }
  llvm_unreachable("unknown element type");
}

llvm::StringRef getName(ElementType type) {
  switch (type) {
  case ElementType::F32:
    return "float32";
  case ElementType::I8:
    return "int8";
  case ElementType::U8:
    return "uint8";
  case ElementType::I32:
    return "int32";
  case ElementType::I64:
    return "int64";
  case ElementType::Bool:
    return "bool";
  case ElementType::I16:
    return "int16";
  case ElementType::U16:
    return "uint16";
  }
  llvm_unreachable("unknown element type");
}

int64_t countElements(llvm::ArrayRef<int64_t> shape) {
  return llvm::product_of(shape);
}

std::string formatShape(llvm::ArrayRef<int64_t> shape) {
  if (shape.empty())
    return "scalar";
  auto format = [](int64_t size) {
    return size == anySize ? std::string("?") : std::to_string(size);
  };
  return llvm::join(llvm::map_range(shape, format), "x");
}

Tensor::Tensor(ElementType type, llvm::ArrayRef<int64_t> shape)
    : type(type), shape(shape),
      bytes(countElements(shape) * getByteWidth(type)) {}

} // namespace qopt
