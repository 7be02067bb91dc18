// Convolution and matmul in their direct form, on floats and on codes.

#include "Compile/Emit/Kernels/Combination.h"
#include "Compile/Emit/Kernels/Factors.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/LongArithmetic.h"
#include "Compile/Emit/Kernels/MatrixArithmetic.h"
#include "Compile/Emit/Kernels/SplitArithmetic.h"
#include "IR/Dialect/Constants.h"

using namespace mlir;

namespace qopt::codegen {

/// The input in the form that the dot product reads.
static Value prepareInput(KernelLibrary &library, Operation *op,
                          const Contraction &contraction) {
  const WeightLayout &layout = contraction.layout;
  Value input = op->getOperand(0);
  if (contraction.split)
    return generateSplittingKernel(library, op, input, *contraction.split,
                                   layout.flipsInput);
  if (layout.has16BitInput)
    return layout.flipsInput ? generateFlippingKernel(library, op, input)
                             : input;
  return layout.isWidened() ? generateWideningKernel(library, op, input)
                            : input;
}

/// What a tap on padding reads, from an `input` of `unit` elements to a code.
static Tensor getPadding(const Contraction &contraction, Value input,
                         int64_t unit) {
  const WeightLayout &layout = contraction.layout;
  if (contraction.split)
    return repeat(contraction.split->getPadding(layout.inputZeroPoint),
                  layout.groups);
  Tensor zero = getZero(input);
  if (layout.has16BitInput)
    reference::store(zero, 0, {.integer = layout.inputZeroPoint});
  return repeat(
      zero, unit * (contraction.groupStride * (layout.groups - 1) + layout.run)
                       .getStatic());
}

Value generateDirect(KernelLibrary &library, Operation *op, TileShape tile) {
  Contraction contraction(library, op, tile);
  const WeightLayout &layout = contraction.layout;
  Value weights = op->getOperand(1);
  Value result = op->getResult(0);
  auto count = [&](Value tensor) {
    return library.countElements(tensor).getTypical();
  };
  // Threads that split the columns share the activations; else the weights.
  TileSchedule schedule{tile,
                        layout.batches == 1 &&
                            count(weights) >
                                count(op->getOperand(0)) + count(result) / 2,
                        static_cast<int64_t>(contraction.estimateCycles(tile))};

  if (auto conv = dyn_cast<ConvOp>(op); conv && !isConstant(weights))
    weights = generateDepthMajor(library, conv);
  Value input = prepareInput(library, op, contraction);
  Value packed = isConstant(weights)
                     ? createPackedWeights(op)
                     : generatePackingKernel(library, op, layout, weights);

  Kernel kernel(library, op);
  std::unique_ptr<DotArithmetic> arithmetic;
  if (contraction.split)
    arithmetic = std::make_unique<SplitArithmetic>(kernel, contraction, packed);
  else if (hasLongSum(op))
    arithmetic =
        std::make_unique<LongArithmetic>(kernel, contraction, packed, op);
  else if (layout.multipliesMatrices)
    arithmetic =
        std::make_unique<MatrixArithmetic>(kernel, contraction, packed);
  else
    arithmetic = std::make_unique<DotArithmetic>(kernel, contraction, packed);
  EpilogueEmitter epilogue(kernel, cast<TailOpInterface>(op),
                           getRank(result) - 1);
  Pointer start = kernel.addInput(input);
  start.unit = layout.isWidened() && !layout.has16BitInput ? 2 : 1;
  if (contraction.problem.window)
    schedule.padding = getPadding(contraction, input, start.unit);
  emitTileLoop(kernel, contraction.problem, schedule, start, *arithmetic,
               epilogue);
  return kernel.finish(cast<QuantizableOpInterface>(op).getQuantKind(),
                       library.countElements(result) * layout.getDepth());
}

} // namespace qopt::codegen
