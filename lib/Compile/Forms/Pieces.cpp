#include "Compile/Forms/Pieces.h"

using namespace mlir;

namespace qopt::codegen {

Extents getBroadcastStrides(ArrayRef<Extent> shape, ArrayRef<Extent> target) {
  Extents strides(target.size());
  Extent dense = 1;
  for (auto [stride, size, wanted] :
       llvm::zip(llvm::reverse(strides), llvm::reverse(shape),
                 llvm::reverse(target))) {
    stride =
        dense * (size.isStatic() ? Extent(size != 1) : size.equals(wanted));
    dense = dense * size;
  }
  return strides;
}

void collapseAxes(Extents &shape, MutableArrayRef<Extents> strides) {
  auto erase = [&](size_t axis) {
    shape.erase(shape.begin() + axis);
    for (Extents &array : strides)
      array.erase(array.begin() + axis);
  };
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) {
      erase(axis);
    } else if (axis + 1 < shape.size() &&
               llvm::all_of(strides, [&](const Extents &array) {
                 return array[axis] == array[axis + 1] * shape[axis + 1];
               })) {
      shape[axis + 1] = shape[axis + 1] * shape[axis];
      erase(axis);
    }
  }
  if (!shape.empty())
    return;
  shape.push_back(1);
  for (Extents &array : strides)
    array.push_back(1);
}

} // namespace qopt::codegen
