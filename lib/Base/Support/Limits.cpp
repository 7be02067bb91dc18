#include "Base/Support/Limits.h"

#include "Base/Support/Error.h"
#include "qopt/Support/Tensor.h"

#include "llvm/Support/MathExtras.h"

namespace qopt {

llvm::Error checkShape(llvm::ArrayRef<int64_t> shape) {
  if (shape.size() > maxRank)
    return makeError("a rank of {0} is past the limit of {1} axes",
                     shape.size(), maxRank);
  uint64_t count = 1;
  for (int64_t size : shape) {
    if (size < 0 && size != anySize)
      return makeError("a size of {0} is negative", size);
    count =
        llvm::SaturatingMultiply<uint64_t>(count, std::max<int64_t>(size, 1));
  }
  if (count > maxTensorElements)
    return makeError("the shape {0} is past the limit of 2^{1} elements",
                     formatShape(shape), llvm::Log2_64(maxTensorElements));
  return llvm::Error::success();
}

llvm::Error nestsTooDeeply() {
  return makeError("it nests deeper than the limit of {0} levels", maxNesting);
}

} // namespace qopt
