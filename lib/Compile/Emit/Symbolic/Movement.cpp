// Maps, and the ops that only move elements.

#include "Compile/Emit/Builder/EpilogueEmitter.h"
#include "Compile/Emit/Builder/Functions.h"
#include "Compile/Emit/Kernels/StridedLoop.h"
#include "Compile/Emit/Symbolic/SymbolicKernel.h"
#include "IR/Dialect/Types.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace qopt::codegen {

/// `view`, from `count` indices further along `axis`.
static View advance(SymbolicKernel &kernel, View view, int64_t axis,
                    const Extent &count) {
  view.start = view.start + kernel.read(count * view.strides[axis]);
  return view;
}

template <typename Op>
static Extent getFirstIndex(SymbolicLibrary &library, Op op) {
  return library.function.shapes.getSizes(op.getStaticSizes(),
                                          op.getSizes())[0];
}

Value generate(SymbolicLibrary &library, MapOp op) {
  SymbolicKernel kernel(library, op);
  const Extents &shape = kernel.getResultShape();
  SmallVector<View> sources;
  for (Value operand : op.getTailOperands())
    sources.push_back(kernel.view(operand, shape));
  kernel.fill(shape, kernel.viewResult(), sources,
              [&](const Values &vectors, int64_t) {
                return emitEpilogue(kernel, op, vectors);
              });
  return kernel.finish("map");
}

Value generateBroadcast(SymbolicLibrary &library, Operation *user, Value tensor,
                        const Extents &shape) {
  SymbolicKernel kernel(library, user, shape, getElementType(tensor));
  kernel.copy(shape, kernel.viewResult(), kernel.view(tensor, shape));
  return kernel.finish("broadcast");
}

Value generate(SymbolicLibrary &library, BroadcastOp op) {
  return generateBroadcast(library, op, op.getInput(), library.getExtents(op));
}

Value generate(SymbolicLibrary &library, TransposeOp op) {
  SymbolicKernel kernel(library, op);
  View source = kernel.view(op.getInput());
  applyPermutationToVector(source.strides, op.getPermutation());
  kernel.copy(kernel.getResultShape(), kernel.viewResult(), source);
  return kernel.finish("transpose");
}

Value generate(SymbolicLibrary &library, SliceOp op) {
  SymbolicKernel kernel(library, op);
  View source = advance(kernel, kernel.view(op.getInput()), op.getAxis(),
                        getFirstIndex(library, op));
  Extent &stride = source.strides[op.getAxis()];
  stride = stride * op.getStep();
  kernel.copy(kernel.getResultShape(), kernel.viewResult(), source);
  return kernel.finish("slice");
}

Value generate(SymbolicLibrary &library, ConcatOp op) {
  SymbolicKernel kernel(library, op);
  View target = kernel.viewResult();
  for (Value input : op.getInputs()) {
    Extents shape = library.getExtents(input);
    kernel.copy(shape, target, kernel.view(input));
    target = advance(kernel, target, op.getAxis(), shape[op.getAxis()]);
  }
  return kernel.finish("concat");
}

Value generate(SymbolicLibrary &library, PadOp op) {
  SymbolicKernel kernel(library, op);
  Tensor filler = foldFiller(kernel, op);
  auto splat = [&](const Values &, int64_t width) {
    return emitSplat(kernel, kernel.getVectorType(width, filler.getType()),
                     filler);
  };
  // What is left of the result shrinks to the input's place, axis by axis.
  View rest = kernel.viewResult();
  Extents shape = kernel.getResultShape();
  for (auto [axis, size] : llvm::enumerate(library.getExtents(op.getInput()))) {
    shape[axis] = op.getPadding()[axis];
    kernel.fill(shape, rest, {}, splat);
    rest = advance(kernel, rest, axis, shape[axis]);
    shape[axis] = op.getPadding()[shape.size() + axis];
    kernel.fill(shape, advance(kernel, rest, axis, size), {}, splat);
    shape[axis] = size;
  }
  kernel.copy(shape, rest, kernel.view(op.getInput()));
  return kernel.finish("pad");
}

Value generate(SymbolicLibrary &library, GatherOp op) {
  SymbolicKernel kernel(library, op);
  Pointer table = kernel.addInput(op.getInput());
  Pointer indices = kernel.addInput(op.getIndices());
  Extents input = library.getExtents(op.getInput());
  Extent size = input[op.getAxis()];
  Extent length = multiply(ArrayRef(input).drop_front(op.getAxis() + 1));
  Extents rows = {multiply(ArrayRef(input).take_front(op.getAxis())),
                  multiply(library.getExtents(op.getIndices()))};
  kernel.forEach(rows, [&](const Position &at) {
    Index index = kernel.loadIndex(indices + at[1]);
    Value given = kernel.materialize(index);
    Value fromStart = kernel.emit<arith::SelectOp>(
        kernel.isLess(index, 0), kernel.materialize(index + kernel.read(size)),
        given);
    // As an unsigned number, one that is still negative is too large.
    Value isValid =
        kernel.emit<arith::CmpIOp>(arith::CmpIPredicate::ult, fromStart,
                                   kernel.materialize(kernel.read(size)));
    kernel.branch(
        isValid,
        [&] {
          Pointer from = kernel.locate({table, {size * length, length}},
                                       {at[0], Index(kernel, fromStart)});
          Pointer to = kernel.locate(
              {kernel.getResult(), {rows[1] * length, length}}, at);
          kernel.forEachVector(length, [&](Index offset, int64_t width) {
            kernel.store(kernel.load(from + offset, width), to + offset);
          });
        },
        [&] { kernel.reportFailure(); });
  });
  return kernel.finish("gather");
}

Value generate(SymbolicLibrary &library, IotaOp op) {
  SymbolicKernel kernel(library, op);
  Index first = kernel.read(getFirstIndex(library, op));
  kernel.forEach(kernel.getResultShape(), [&](const Position &at) {
    kernel.store(kernel.broadcastIndex(first + at[0], 1, ElementType::I64),
                 kernel.getResult() + at[0]);
  });
  return kernel.finish("iota");
}

} // namespace qopt::codegen
