#include "Compile/Emit/Kernels/Magnitude.h"

#include "Compile/Emit/Builder/Pieces.h"
#include "Compile/Emit/Builder/Real.h"
#include "IR/Dialect/Types.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace qopt::codegen {

/// A row of this length is better off in a `RowChain`.
static constexpr int64_t elementsPerTask = 4096;

bool isMagnitude(Value tensor) {
  auto map = tensor.getDefiningOp<MapOp>();
  if (!map || map->getNumOperands() != 1 || !isFloatTensor(tensor))
    return false;
  Block &epilogue = map.getTail().front();
  auto last = epilogue.back().getOperand(0).getDefiningOp<ElementwiseOp>();
  return last && last.getFunction() == Function::Abs &&
         last.getInputs()[0] == epilogue.getArgument(0);
}

Value emitLargerMagnitude(Emitter &emitter, Value lhs, Value rhs) {
  Value left = emitter.bitcast(lhs, emitter.getI32Type());
  return emitter.bitcast(emitter.emit<arith::MaxSIOp>(
                             left, emitter.bitcast(rhs, emitter.getI32Type())),
                         emitter.getF32Type());
}

/// The largest magnitude among `count` floats, as a vector of one.
static Value emitSearch(Kernel &kernel, const Pointer &first, int64_t count) {
  Pieces vectors(count, 4 * kernel.getTarget().lanes);
  Value zeros =
      kernel.splat(kernel.getVectorType(vectors.width, ElementType::F32), 0);
  Value lanes =
      kernel.loop(0, vectors.count, zeros, [&](Index vector, Values largest) {
        Real x(kernel,
               kernel.load(first + vectors.getStart(vector), vectors.width));
        return Values{emitLargerMagnitude(kernel, largest[0], x.abs())};
      })[0];
  return kernel.emit<vector::BroadcastOp>(
      kernel.getVectorType(1, ElementType::I32),
      kernel.emit<vector::ReductionOp>(
          vector::CombiningKind::MAXSI,
          kernel.bitcast(lanes, kernel.getI32Type())));
}

void splitMagnitudeSearch(KernelLibrary &library, ReduceOp op) {
  Value magnitudes = op.getInput();
  int64_t firstAxis = op.getAxes().front();
  int64_t lastAxis = getRank(op) - 1;
  int64_t length = countElements(getShape(magnitudes).drop_front(firstAxis));
  if (op.getCombiner() != Combiner::Max || op.getAxes().back() != lastAxis ||
      !isMagnitude(magnitudes) || !magnitudes.hasOneUse() || length == 0 ||
      (firstAxis == lastAxis && length <= elementsPerTask))
    return;

  Pieces pieces(length, llvm::divideCeil(
                            length, llvm::divideCeil(length, elementsPerTask)));
  Shape shape(getShape(op));
  shape.back() = pieces.count;
  int64_t tasks = countElements(shape);
  Operation *map = magnitudes.getDefiningOp();
  Kernel kernel(library, op, getTensorType(magnitudes).clone(shape));
  Pointer source = kernel.addInput(map->getOperand(0));
  kernel.addTasks(tasks, tasks * pieces.width / 8, [&](Index task) {
    Pointer first = kernel.materialize(source + task / pieces.count * length +
                                       pieces.getStart(task % pieces.count));
    kernel.store(emitSearch(kernel, first, pieces.width),
                 kernel.getResult() + task);
  });
  op.getInputMutable().assign(kernel.finish("magnitude"));
  op.setAxes(lastAxis);
  map->erase();
}

} // namespace qopt::codegen
