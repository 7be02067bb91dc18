// Chooses the layers that take a batch one sample at a time.

#include "Compile/Legalize/RowBlocks.h"

using namespace mlir;

namespace qopt::codegen {

static int64_t countBytes(Value tensor) {
  RankedTensorType type = getTensorType(tensor);
  return type.hasStaticShape()
             ? type.getNumElements() * getByteWidth(*getStorage(type))
             : 0;
}

/// Whether one sample has enough pixels to pay for reading the weights.
static bool hasLargeSamples(ConvOp op) {
  constexpr int64_t minPixels = 150;
  ArrayRef<int64_t> shape = getShape(op);
  return op.getType().hasStaticShape() && shape.front() > 1 &&
         countElements(shape.drop_front().drop_back()) >= minPixels;
}

/// Whether what would stay in the cache is much more than what a loop copies.
static bool gainsFromLoop(const RowOps &samples) {
  constexpr int64_t minBytes = 8 << 20, minBytesPerCopied = 4;
  int64_t inside = 0;
  for (Operation *op : samples.getOps())
    inside += countBytes(op->getResult(0));
  int64_t copied = countBytes(samples.getLast().first->getResult(0));
  for (Value input : samples.getInputs())
    copied += countBytes(input);
  return inside >= std::max(minBytes, minBytesPerCopied * copied);
}

LogicalResult loopOverSamples(SizeAnalysis &sizes) {
  SizeReifier reifier(sizes.table);
  DenseSet<Operation *> seen;
  auto convolutions = llvm::to_vector(sizes.getGraph().getOps<ConvOp>());
  for (ConvOp op : llvm::reverse(convolutions)) {
    if (seen.contains(op) || !hasLargeSamples(op))
      continue;
    std::optional<RowOps> samples = RowOps::find(op, 0, sizes);
    if (!samples)
      continue;
    seen.insert_range(samples->getOps());
    if (gainsFromLoop(*samples) &&
        failed(loopOverBlocks(*samples, 1, sizes, reifier)))
      return failure();
  }
  return success();
}

} // namespace qopt::codegen
