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

static StridedView viewResult(Kernel &kernel, Value result) {
  return {kernel.getResult(),
          getBroadcastStrides(getShape(result), getShape(result))};
}

/// `tensor`, broadcast to `shape`.
static StridedView viewInput(Kernel &kernel, Value tensor,
                             ArrayRef<int64_t> shape) {
  return {kernel.addInput(tensor),
          getBroadcastStrides(getShape(tensor), shape)};
}

static StridedView viewInput(Kernel &kernel, Value tensor) {
  return viewInput(kernel, tensor, getShape(tensor));
}

Value generate(KernelLibrary &library, MapOp op) {
  Kernel kernel(library, op);
  SmallVector<StridedView> sources;
  for (Value operand : op.getTailOperands())
    sources.push_back(viewInput(kernel, operand, getShape(op)));
  emitStridedLoop(
      kernel, Shape(getShape(op)), viewResult(kernel, op), sources,
      [&](ArrayRef<Value> vectors, int64_t) {
        return emitEpilogue(kernel, op, vectors);
      },
      op.getTail().front().getOperations().size());
  return kernel.finish("map");
}

Value generate(KernelLibrary &library, BroadcastOp op) {
  Kernel kernel(library, op);
  emitStridedCopy(kernel, Shape(getShape(op)), viewResult(kernel, op),
                  viewInput(kernel, op.getInput(), getShape(op)));
  return kernel.finish("broadcast");
}

Value generate(KernelLibrary &library, TransposeOp op) {
  Kernel kernel(library, op);
  StridedView source = viewInput(kernel, op.getInput());
  applyPermutationToVector(source.strides, op.getPermutation());
  emitStridedCopy(kernel, Shape(getShape(op)), viewResult(kernel, op), source);
  return kernel.finish("transpose");
}

Value generate(KernelLibrary &library, SliceOp op) {
  Kernel kernel(library, op);
  StridedView source = viewInput(kernel, op.getInput());
  int64_t &stride = source.strides[op.getAxis()];
  OpFoldResult first =
      getMixedValues(op.getStaticSizes(), op.getSizes(), kernel)[0];
  source.start = source.start + *getConstantIntValue(first) * stride;
  stride *= op.getStep();
  emitStridedCopy(kernel, Shape(getShape(op)), viewResult(kernel, op), source);
  return kernel.finish("slice");
}

Value generate(KernelLibrary &library, ConcatOp op) {
  Kernel kernel(library, op);
  StridedView target = viewResult(kernel, op);
  for (Value input : op.getInputs()) {
    emitStridedCopy(kernel, Shape(getShape(input)), target,
                    viewInput(kernel, input));
    target.start = target.start +
                   getShape(input)[op.getAxis()] * target.strides[op.getAxis()];
  }
  return kernel.finish("concat");
}

/// Folds the padding of an empty tensor.
Tensor foldFiller(Kernel &kernel, PadOp op) {
  GraphBuilder graph(kernel.getGraphBuilder(), op.getLoc());
  Value empty = graph.constant(Tensor(*getStorage(op.getType()), 0),
                               getElementType(op.getResult()));
  return *evaluateConstant(
      graph.pad(empty, {1, 0}, op.getValue().convertToDouble()));
}

Value generate(KernelLibrary &library, PadOp op) {
  Kernel kernel(library, op);
  Tensor filler = foldFiller(kernel, op);
  auto fill = [&](ArrayRef<Value>, int64_t width) {
    return emitSplat(kernel, kernel.getVectorType(width, filler.getType()),
                     filler);
  };
  // Each axis in turn peels a slab off both ends, until the input's place is
  // left.
  StridedView target = viewResult(kernel, op);
  Shape shape(getShape(op));
  for (auto [axis, size] : llvm::enumerate(getShape(op.getInput()))) {
    int64_t before = op.getPadding()[axis];
    shape[axis] = before;
    emitStridedLoop(kernel, shape, target, {}, fill);
    target.start = target.start + before * target.strides[axis];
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
  ArrayRef<int64_t> shape = getShape(op.getInput());
  int64_t size = shape[op.getAxis()];
  int64_t length = countElements(shape.drop_front(op.getAxis() + 1));
  Shape tasks = {countElements(shape.take_front(op.getAxis())),
                 countElements(getShape(op.getIndices()))};
  int64_t count = countElements(tasks);
  kernel.addTasks(count, count * (4 + length / 8), [&](Index task) {
    SmallVector<Index> at = kernel.delinearize(task, tasks);
    Index index = kernel.loadIndex(indices + at[1]);
    Value notTooLow = kernel.isLess(-size - 1, index);
    Value isValid =
        kernel.emit<arith::AndIOp>(notTooLow, kernel.isLess(index, size));
    kernel.branch(
        isValid,
        [&] {
          Pointer row = table + (at[0] * size + index) * length;
          Pointer from =
              kernel.select(kernel.isLess(index, 0), row + size * length, row);
          Pointer to = kernel.materialize(kernel.getResult() + task * length);
          emitVectorLoop(kernel, length, [&](Index offset, int64_t width) {
            kernel.store(kernel.load(from + offset, width), to + offset);
          });
        },
        [&] { kernel.reportFailure(); });
  });
  return kernel.finish("gather");
}

} // namespace qopt::codegen
