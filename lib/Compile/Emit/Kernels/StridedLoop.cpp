#include "Compile/Emit/Kernels/StridedLoop.h"

#include "Compile/Emit/Builder/EpilogueEmitter.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

/// Four registers of floats, which is one of bytes.
int64_t getVectorWidth(const Kernel &kernel) {
  return 4 * kernel.getTarget().lanes;
}

Pointer locate(Kernel &kernel, const Pointer &start, ArrayRef<Extent> strides,
               ArrayRef<Index> indices) {
  Pointer pointer = start;
  for (auto [index, stride] : llvm::zip(indices, strides))
    pointer = pointer + index * stride;
  return kernel.materialize(pointer);
}

/// The source is contiguous along `axis`, and the target along the last axis.
void emitTranspose(Kernel &kernel, const Extents &shape,
                   const StridedView &target, const StridedView &source,
                   size_t axis, const Pieces &across, const Pieces &along) {
  Extents tasks = shape;
  tasks[axis] = 1;
  tasks.back() = across.count;
  kernel.addTasks(multiply(tasks), multiply(shape) / 2, [&](const Index &task) {
    SmallVector<Index> at = kernel.delinearize(task, tasks);
    at.back() = across.getStart(at.back());
    kernel.loop(0, along.count, [&](const Index &piece) {
      at[axis] = along.getStart(piece);
      Pointer from = locate(kernel, source.start, source.strides, at);
      Pointer to = locate(kernel, target.start, target.strides, at);
      Values rows;
      for (int64_t row : llvm::seq(across.width))
        rows.push_back(
            kernel.load(from + source.strides.back() * row, along.width));
      Shape lanes;
      for (int64_t lane : llvm::seq(along.width * across.width))
        lanes.push_back(lane % across.width * along.width +
                        lane / across.width);
      Value block = kernel.shuffle(kernel.concat(rows), lanes);
      if (target.strides[axis] == across.width)
        return kernel.store(block, to);
      for (int64_t row : llvm::seq(along.width))
        kernel.store(kernel.slice(block, row * across.width, across.width),
                     to + target.strides[axis] * row);
    });
  });
}

/// Collapses the axes, and ends in one along which the target is contiguous.
void normalize(Extents &shape, MutableArrayRef<Extents> strides) {
  collapseAxes(shape, strides);
  if (strides.front().back() == 1)
    return;
  shape.push_back(1);
  for (Extents &array : strides)
    array.push_back(1);
}

} // namespace

StridedView viewInput(Kernel &kernel, Value tensor, ArrayRef<Extent> shape) {
  return {kernel.addInput(tensor),
          getBroadcastStrides(kernel.getExtents(tensor), shape)};
}

StridedView viewResult(Kernel &kernel) {
  return {kernel.getResult(), getBroadcastStrides(kernel.getResultShape(),
                                                  kernel.getResultShape())};
}

void emitVectorLoop(Kernel &kernel, const Extent &length,
                    function_ref<void(Index, int64_t)> body) {
  Pieces vectors(length, getVectorWidth(kernel));
  kernel.loop(0, vectors.count, [&](const Index &vector) {
    body(vectors.getStart(vector), vectors.width);
  });
}

void emitStridedLoop(Kernel &kernel, Extents shape, const StridedView &target,
                     ArrayRef<StridedView> sources, VectorFunction function,
                     int64_t cost) {
  Extent elements = multiply(shape);
  if (elements == 0)
    return;
  SmallVector<Extents> strides = {target.strides};
  for (const StridedView &source : sources)
    strides.push_back(source.strides);
  normalize(shape, strides);

  constexpr int64_t vectorsPerTask = 64;
  Pieces vectors(shape.back(), getVectorWidth(kernel));
  Extents tasks = shape;
  tasks.back() = vectors.count.divideCeil(vectorsPerTask);
  kernel.addTasks(
      multiply(tasks), elements * (cost + 2) / 16, [&](const Index &task) {
        SmallVector<Index> at = kernel.delinearize(task, tasks);
        Index first = at.pop_back_val() * vectorsPerTask;
        Pointer to = locate(kernel, target.start, strides.front(), at);
        SmallVector<Pointer> from;
        for (auto [source, own] : llvm::zip(sources, llvm::drop_begin(strides)))
          from.push_back(locate(kernel, source.start, own, at));
        kernel.loop(
            first, (first + vectorsPerTask).min(vectors.count),
            [&](const Index &vector) {
              Index offset = vectors.getStart(vector);
              Values loaded;
              for (auto [row, own] : llvm::zip(from, llvm::drop_begin(strides)))
                loaded.push_back(kernel.loadAlong(vectors.length,
                                                  row + offset * own.back(),
                                                  vectors.width, own.back()));
              kernel.storeAlong(vectors.length, function(loaded, vectors.width),
                                to + offset);
            });
      });
}

void emitStridedCopy(Kernel &kernel, Extents shape, StridedView target,
                     StridedView source) {
  if (multiply(shape) == 0)
    return;
  Extents strides[] = {target.strides, source.strides};
  normalize(shape, strides);
  target.strides = strides[0];
  source.strides = strides[1];
  size_t contiguous = llvm::find(source.strides, 1) - source.strides.begin();
  auto copy = [&] {
    emitStridedLoop(
        kernel, shape, target, source,
        [](ArrayRef<Value> vectors, int64_t) { return vectors[0]; });
  };
  if (source.strides.back().isAtMost(1) == 1 || contiguous == shape.size())
    return copy();
  Pieces across(shape.back(), 8);
  Pieces along(shape[contiguous], across.width <= 4 ? 16 : 8);
  kernel.addEither(
      Extent(across.width).isAtMost(across.length) *
          Extent(along.width).isAtMost(along.length),
      [&] {
        emitTranspose(kernel, shape, target, source, contiguous, across, along);
      },
      copy);
}

void emitExactVectorLoop(Kernel &kernel, const Index &length,
                         function_ref<void(Index, int64_t)> body) {
  int64_t lanes = kernel.getTarget().lanes;
  Index whole = length / lanes;
  kernel.loop(0, whole,
              [&](const Index &number) { body(number * lanes, lanes); });
  kernel.loop(whole * lanes, length,
              [&](const Index &offset) { body(offset, 1); });
}

void emitLookup(Kernel &kernel, const Pointer &index, const Extent &size,
                function_ref<void(Index)> body) {
  Index given = kernel.loadIndex(index);
  Value isNegative = kernel.isLess(given, 0);
  Value fromEnd = kernel.materialize(given + size);
  Index place(kernel, kernel.emit<arith::SelectOp>(isNegative, fromEnd,
                                                   kernel.materialize(given)));
  kernel.branch(
      kernel.isWithin(place, size), [&] { body(place); },
      [&] { kernel.reportFailure(); });
}

} // namespace qopt::codegen
