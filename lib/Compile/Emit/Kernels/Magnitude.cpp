// The search for the largest magnitude, from which a dynamic scale follows.

#include "Compile/Emit/Kernels/Combination.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "IR/Dialect/Annotations.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace qopt::codegen {

Value emitLargerMagnitude(Emitter &emitter, Value lhs, Value rhs) {
  Value left = emitter.bitcast(lhs, emitter.getI32Type());
  return emitter.bitcast(emitter.emit<arith::MaxSIOp>(
                             left, emitter.bitcast(rhs, emitter.getI32Type())),
                         emitter.getF32Type());
}

/// The largest magnitude among `count` floats, as a vector of one.
static Value emitSearch(Kernel &kernel, const Pointer &first,
                        const Extent &count) {
  Pieces vectors(count, 4 * kernel.getTarget().lanes);
  Value zeros =
      kernel.splat(kernel.getVectorType(vectors.width, ElementType::F32), 0);
  Value lanes = kernel.loop(
      0, vectors.count, zeros, [&](const Index &vector, Values largest) {
        Real x(kernel, kernel.loadAlong(count, first + vectors.getStart(vector),
                                        vectors.width));
        return Values{emitLargerMagnitude(kernel, largest[0], x.abs())};
      })[0];
  return kernel.emit<vector::BroadcastOp>(
      kernel.getVectorType(1, ElementType::I32),
      kernel.emit<vector::ReductionOp>(
          vector::CombiningKind::MAXSI,
          kernel.bitcast(lanes, kernel.getI32Type())));
}

void splitMagnitudeSearch(KernelLibrary &library, ReduceOp op) {
  Pieces pieces = *cutMagnitudeSearch(library, op);
  Extents shape = getDomain(library, op);
  Extent tasks = multiply(shape);
  Operation *map = op.getInput().getDefiningOp();
  Kernel kernel(library, op, shape, ElementType::F32);
  Pointer source = kernel.addInput(map->getOperand(0));
  kernel.addTasks(tasks, tasks * pieces.width / 8, [&](const Index &task) {
    Pointer first =
        kernel.materialize(source + task / pieces.count * pieces.length +
                           pieces.getStart(task % pieces.count));
    kernel.store(emitSearch(kernel, first, pieces.length.min(pieces.width)),
                 kernel.getResult() + task);
  });
  op.getInputMutable().assign(kernel.finish("magnitude"));
  op.setAxes(getRank(op) - 1);
  op->removeAttr(attr::kernel);
  map->erase();
}

} // namespace qopt::codegen
