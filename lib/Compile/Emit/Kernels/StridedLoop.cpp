#include "Compile/Emit/Kernels/StridedLoop.h"

#include "Compile/Emit/Builder/EpilogueEmitter.h"
#include "Compile/Emit/Builder/Pieces.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

/// Four registers of floats, which is one of bytes.
int64_t getVectorWidth(const Kernel &kernel) {
  return 4 * kernel.getTarget().lanes;
}

Pointer locate(Kernel &kernel, const Pointer &start, ArrayRef<int64_t> strides,
               ArrayRef<Index> indices) {
  Pointer pointer = start;
  for (auto [index, stride] : llvm::zip(indices, strides))
    pointer = pointer + index * stride;
  return kernel.materialize(pointer);
}

/// The source is contiguous along `axis`, and the target along the last axis.
void emitTranspose(Kernel &kernel, const Shape &shape,
                   const StridedView &target, const StridedView &source,
                   size_t axis) {
  Pieces across(shape.back(), 8);
  Pieces along(shape[axis], across.width <= 4 ? 16 : 8);
  Shape tasks = shape;
  tasks[axis] = 1;
  tasks.back() = across.count;
  kernel.addTasks(
      countElements(tasks), countElements(shape) / 2, [&](Index task) {
        SmallVector<Index> at = kernel.delinearize(task, tasks);
        at.back() = across.getStart(at.back());
        kernel.loop(0, along.count, [&](Index piece) {
          at[axis] = along.getStart(piece);
          Pointer from = locate(kernel, source.start, source.strides, at);
          Pointer to = locate(kernel, target.start, target.strides, at);
          Values rows;
          for (int64_t row : llvm::seq(across.width))
            rows.push_back(
                kernel.load(from + row * source.strides.back(), along.width));
          Shape lanes;
          for (int64_t lane : llvm::seq(along.width * across.width))
            lanes.push_back(lane % across.width * along.width +
                            lane / across.width);
          Value block = kernel.shuffle(kernel.concat(rows), lanes);
          if (target.strides[axis] == across.width)
            return kernel.store(block, to);
          for (int64_t row : llvm::seq(along.width))
            kernel.store(kernel.slice(block, row * across.width, across.width),
                         to + row * target.strides[axis]);
        });
      });
}

/// Collapses the axes, and ends in one along which the target is contiguous.
void normalize(Shape &shape, MutableArrayRef<Shape> strides) {
  collapseAxes(shape, strides);
  if (strides.front().back() == 1)
    return;
  shape.push_back(1);
  for (Shape &array : strides)
    array.push_back(1);
}

} // namespace

void emitVectorLoop(Kernel &kernel, int64_t length,
                    function_ref<void(Index, int64_t)> body) {
  Pieces vectors(length, getVectorWidth(kernel));
  kernel.loop(0, vectors.count, [&](Index vector) {
    body(vectors.getStart(vector), vectors.width);
  });
}

void emitStridedLoop(Kernel &kernel, Shape shape, const StridedView &target,
                     ArrayRef<StridedView> sources, VectorFunction function,
                     int64_t cost) {
  int64_t elements = countElements(shape);
  if (elements == 0)
    return;
  SmallVector<Shape> strides = {target.strides};
  for (const StridedView &source : sources)
    strides.push_back(source.strides);
  normalize(shape, strides);

  constexpr int64_t vectorsPerTask = 64;
  Pieces vectors(shape.back(), getVectorWidth(kernel));
  Shape tasks = shape;
  tasks.back() = llvm::divideCeil(vectors.count, vectorsPerTask);
  kernel.addTasks(
      countElements(tasks), elements * (cost + 2) / 16, [&](Index task) {
        SmallVector<Index> at = kernel.delinearize(task, tasks);
        Index first = at.pop_back_val() * vectorsPerTask;
        Pointer to = locate(kernel, target.start, strides.front(), at);
        SmallVector<Pointer> from;
        for (auto [source, steps] :
             llvm::zip(sources, llvm::drop_begin(strides)))
          from.push_back(locate(kernel, source.start, steps, at));
        kernel.loop(
            first, (first + vectorsPerTask).min(vectors.count),
            [&](Index vector) {
              Index offset = vectors.getStart(vector);
              Values loaded;
              for (auto [row, steps] :
                   llvm::zip(from, llvm::drop_begin(strides)))
                loaded.push_back(kernel.loadStrided(
                    row + offset * steps.back(), vectors.width, steps.back()));
              kernel.store(function(loaded, vectors.width), to + offset);
            });
      });
}

void emitStridedCopy(Kernel &kernel, Shape shape, StridedView target,
                     StridedView source) {
  if (countElements(shape) == 0)
    return;
  Shape strides[] = {target.strides, source.strides};
  normalize(shape, strides);
  target.strides = strides[0];
  source.strides = strides[1];
  size_t contiguous = llvm::find(source.strides, 1) - source.strides.begin();
  if (source.strides.back() > 1 && contiguous < shape.size())
    return emitTranspose(kernel, shape, target, source, contiguous);
  emitStridedLoop(kernel, shape, target, source,
                  [](ArrayRef<Value> vectors, int64_t) { return vectors[0]; });
}

} // namespace qopt::codegen
