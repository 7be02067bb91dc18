#include "Compile/Forms/Sparse.h"

#include "IR/Dialect/Constants.h"

#include <cmath>

using namespace mlir;

namespace qopt::codegen {

bool hidesSignOfZero(ConvOp op) {
  if (op.getTail().empty())
    return false;
  Block &epilogue = op.getTail().front();
  auto add = dyn_cast<ElementwiseOp>(epilogue.front());
  if (!add || add.getFunction() != Function::Add ||
      add.getInputs()[0] != epilogue.getArgument(0) ||
      !epilogue.getArgument(0).hasOneUse())
    return false;
  unsigned argument = cast<BlockArgument>(add.getInputs()[1]).getArgNumber();
  Value bias = op.getTailOperands()[argument - 1];
  Tensor storage;
  return isConstant(bias) &&
         llvm::none_of(viewFloats(bias, storage),
                       [](float x) { return x == 0 && std::signbit(x); });
}

bool canSkipZeros(const Unit &unit, ConvOp op) {
  ArrayRef<int64_t> weight = getShape(op.getWeight());
  SlidingWindow window{getWindow(op), unit.getExtents(op.getInput()),
                       unit.getExtents(op)};
  return !holdsCodes(op.getInput()) && op.getGroups() == 1 &&
         weight.back() % sparseSpan == 0 && weight.front() >= sparseSpan &&
         window.isTabulated() && hidesSignOfZero(op) &&
         isFiniteConstant(op.getWeight());
}

WeightLayout getSparseLayout(ConvOp op) {
  ArrayRef<int64_t> weight = getShape(op.getWeight());
  return {.columns = weight.front(),
          .taps = op.getReductionDepth() / weight.back(),
          .run = weight.back(),
          .tile = {1, sparseSpan},
          .paddedWidth = sparseSpan};
}

} // namespace qopt::codegen
