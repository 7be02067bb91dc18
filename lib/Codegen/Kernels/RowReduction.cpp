// Reduction along the last axis.

#include "Codegen/Emit/TailEmitter.h"
#include "Codegen/Kernels/Combination.h"
#include "Codegen/Kernels/Kernels.h"

using namespace mlir;

namespace qopt::codegen {

/// Fixed by docs/arithmetic.md, so that every target adds in the same order.
static constexpr int64_t partialSums = 16;

Value generateRowReduction(KernelLibrary &library, ReduceOp op) {
  int64_t rows = op.getType().getNumElements();
  int64_t length = getTensorType(op.getInput()).getNumElements() / rows;
  Kernel kernel(library, op);
  Combination combination(op.getCombiner(), op.getInput());
  Pointer input = kernel.addInput(op.getInput());
  TailEmitter tail(kernel, op, getRank(op));
  kernel.addTasks(rows, rows * (length / 4 + 20), [&](Index row) {
    Pointer start = kernel.materialize(input + row * length);
    Value partial = kernel.loop(
        0, length / partialSums, combination.start(kernel, partialSums),
        [&](Index step, Values sums) {
          return Values{combination.add(
              kernel, sums[0],
              kernel.load(start + step * partialSums, partialSums))};
        })[0];
    if (int64_t rest = length % partialSums) {
      Value neutral =
          emitSplat(kernel, kernel.getVectorType(partialSums, input.type),
                    combination.getNeutralElement());
      partial = combination.add(
          kernel, partial,
          kernel.extend(kernel.load(start + (length - rest), rest), neutral));
    }
    for (int64_t half = partialSums / 2; half > 0; half /= 2) {
      Value low = kernel.slice(partial, 0, half);
      partial =
          combination.merge(kernel, low, kernel.slice(partial, half, half));
    }
    Value count =
        kernel.splat(kernel.getVectorType(1, ElementType::F32), length);
    tail.store(combination.finish(kernel, partial,
                                  llvm::alignTo(length, partialSums), count),
               row, 0);
  });
  return kernel.finish(op.getQuantKind());
}

} // namespace qopt::codegen
