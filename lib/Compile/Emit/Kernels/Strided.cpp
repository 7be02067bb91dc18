// Maps, and the ops that only move elements.

#include "Compile/Emit/Builder/EpilogueEmitter.h"
#include "Compile/Emit/Builder/Functions.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/StridedLoop.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Interpreter/Interpreter.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace qopt::codegen {

static StridedView viewInput(Kernel &kernel, Value tensor) {
  return viewInput(kernel, tensor, kernel.getExtents(tensor));
}

Value generate(KernelLibrary &library, MapOp op) {
  Kernel kernel(library, op);
  std::vector<StridedView> sources;
  for (Value operand : op.getTailOperands())
    sources.push_back(viewInput(kernel, operand, kernel.getResultShape()));
  emitStridedLoop(
      kernel, kernel.getResultShape(), viewResult(kernel), sources,
      [&](ArrayRef<Value> vectors, int64_t) {
        return emitEpilogue(kernel, op, vectors);
      },
      op.getTail().front().getOperations().size());
  return kernel.finish("map");
}

Value generate(KernelLibrary &library, BroadcastOp op) {
  Kernel kernel(library, op);
  emitStridedCopy(kernel, kernel.getResultShape(), viewResult(kernel),
                  viewInput(kernel, op.getInput(), kernel.getResultShape()));
  return kernel.finish("broadcast");
}

Value generate(KernelLibrary &library, TransposeOp op) {
  Kernel kernel(library, op);
  StridedView source = viewInput(kernel, op.getInput());
  applyPermutationToVector(source.strides, op.getPermutation());
  emitStridedCopy(kernel, kernel.getResultShape(), viewResult(kernel), source);
  return kernel.finish("transpose");
}

Value generate(KernelLibrary &library, SliceOp op) {
  Kernel kernel(library, op);
  StridedView source = viewInput(kernel, op.getInput());
  Extent &stride = source.strides[op.getAxis()];
  source.start = source.start + library.sizes.getList(op)[0] * stride;
  stride = stride * op.getStep();
  emitStridedCopy(kernel, kernel.getResultShape(), viewResult(kernel), source);
  return kernel.finish("slice");
}

Value generate(KernelLibrary &library, ConcatOp op) {
  Kernel kernel(library, op);
  StridedView target = viewResult(kernel);
  for (Value input : op.getInputs()) {
    emitStridedCopy(kernel, kernel.getExtents(input), target,
                    viewInput(kernel, input));
    target.start = target.start + kernel.getExtents(input)[op.getAxis()] *
                                      target.strides[op.getAxis()];
  }
  return kernel.finish("concat");
}

/// The element that `op` pads with, from folding the padding of an empty
/// tensor.
static Tensor foldFiller(PadOp op) {
  OpBuilder builder(op);
  GraphBuilder graph(builder, op.getLoc());
  Value empty = graph.constant(Tensor(*getStorage(op.getType()), 0),
                               getElementType(op.getResult()));
  return *evaluateConstant(
      graph.pad(empty, {1, 0}, op.getValue().convertToDouble()));
}

Value generate(KernelLibrary &library, PadOp op) {
  Kernel kernel(library, op);
  Tensor filler = foldFiller(op);
  auto fill = [&](ArrayRef<Value>, int64_t width) {
    return emitSplat(kernel, kernel.getVectorType(width, filler.getType()),
                     filler);
  };
  // Each axis in turn peels a slab off both ends, until the input's place is
  // left.
  StridedView target = viewResult(kernel);
  Extents shape = kernel.getResultShape();
  for (auto [axis, size] : llvm::enumerate(kernel.getExtents(op.getInput()))) {
    int64_t before = op.getPadding()[axis];
    shape[axis] = before;
    emitStridedLoop(kernel, shape, target, {}, fill);
    target.start = target.start + target.strides[axis] * before;
    shape[axis] = op.getPadding()[shape.size() + axis];
    emitStridedLoop(
        kernel, shape,
        {target.start + size * target.strides[axis], target.strides}, {}, fill);
    shape[axis] = size;
  }
  emitStridedCopy(kernel, shape, target, viewInput(kernel, op.getInput()));
  return kernel.finish("pad");
}

Value generate(KernelLibrary &library, GatherOp op) {
  Kernel kernel(library, op);
  Pointer table = kernel.addInput(op.getInput());
  Pointer indices = kernel.addInput(op.getIndices());
  Extents shape = kernel.getExtents(op.getInput());
  Extent size = shape[op.getAxis()];
  Extent length = multiply(ArrayRef(shape).drop_front(op.getAxis() + 1));
  Extents tasks = {multiply(ArrayRef(shape).take_front(op.getAxis())),
                   library.countElements(op.getIndices())};
  Extent count = multiply(tasks);
  kernel.addTasks(count, count * (length / 8 + 4), [&](const Index &task) {
    SmallVector<Index> at = kernel.delinearize(task, tasks);
    emitLookup(kernel, indices + at[1], size, [&](const Index &index) {
      Pointer from =
          kernel.materialize(table + (at[0] * size + index) * length);
      Pointer to = kernel.materialize(kernel.getResult() + task * length);
      emitVectorLoop(kernel, length, [&](const Index &offset, int64_t width) {
        kernel.storeAlong(length,
                          kernel.loadAlong(length, from + offset, width),
                          to + offset);
      });
    });
  });
  return kernel.finish("gather");
}

Value generate(KernelLibrary &library, IotaOp op) {
  Kernel kernel(library, op);
  Extents list = library.sizes.getList(op);
  kernel.addTasks(list[1], list[1], [&](const Index &number) {
    kernel.store(kernel.materialize(number + list[0]),
                 kernel.getResult() + number);
  });
  return kernel.finish("iota");
}

} // namespace qopt::codegen
