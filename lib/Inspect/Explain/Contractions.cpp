#include "Inspect/Explain/Contractions.h"

#include "qopt/Interfaces/Quantizable.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "llvm/Support/Regex.h"

using namespace mlir;

namespace qopt {

static int64_t multiplyKnown(ArrayRef<int64_t> sizes) {
  uint64_t count = 1;
  for (int64_t size : sizes)
    count = llvm::SaturatingMultiply<uint64_t>(count, size < 0 ? 1 : size);
  return std::min<uint64_t>(count, INT64_MAX);
}

/// Whether `op` sums products of operands that are indexed differently. A sum
/// of products of like elements, such as a variance, is only a reduction.
static bool sumsProducts(linalg::LinalgOp op) {
  if (op.getNumReductionLoops() == 0 || op.getNumDpsInputs() < 2)
    return false;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  return !llvm::all_equal(ArrayRef(maps).take_front(op.getNumDpsInputs())) &&
         llvm::any_of(*op.getBlock(), [](Operation &inner) {
           return isa<arith::MulFOp, arith::MulIOp>(inner) ||
                  llvm::is_contained({"mul", "fma"},
                                     inner.getName().stripDialect());
         });
}

std::optional<int64_t> countForeignMultiplyAdds(Operation *op) {
  if (auto structured = dyn_cast<linalg::LinalgOp>(op)) {
    if (!sumsProducts(structured))
      return std::nullopt;
    return multiplyKnown(structured.getStaticLoopRanges());
  }
  // Of any other op, only the name tells.
  llvm::Regex names(
      "(^|[._])(matmul|gemm|contract|dot_general|conv([123]d|olution)?)($|_)");
  if (isa<QuantizableOpInterface>(op) ||
      !names.match(op->getName().stripDialect()))
    return std::nullopt;
  auto type = op->getNumResults() > 0
                  ? dyn_cast<ShapedType>(op->getResult(0).getType())
                  : ShapedType();
  return type && type.hasRank() ? multiplyKnown(type.getShape()) : 1;
}

} // namespace qopt
