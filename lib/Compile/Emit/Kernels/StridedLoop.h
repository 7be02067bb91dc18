// Loops over arrays that are walked with fixed strides.

#ifndef QOPT_COMPILE_EMIT_KERNELS_STRIDEDLOOP_H
#define QOPT_COMPILE_EMIT_KERNELS_STRIDEDLOOP_H

#include "Compile/Emit/Builder/Kernel.h"

namespace qopt::codegen {

struct StridedView {
  Pointer start;
  Extents strides;
};

/// `tensor`, broadcast to `shape`.
StridedView viewInput(Kernel &kernel, Value tensor,
                      llvm::ArrayRef<Extent> shape);
StridedView viewResult(Kernel &kernel);

/// Gives `width` elements of the target from as many of each source.
using VectorFunction =
    llvm::function_ref<Value(llvm::ArrayRef<Value>, int64_t width)>;

/// Adds the tasks that fill the part of `target` that has this shape.
/// `cost` is roughly the number of operations in `function`.
void emitStridedLoop(Kernel &kernel, Extents shape, const StridedView &target,
                     llvm::ArrayRef<StridedView> sources,
                     VectorFunction function, int64_t cost = 1);

/// The same for a plain copy, which transposes in blocks where it must.
void emitStridedCopy(Kernel &kernel, Extents shape, StridedView target,
                     StridedView source);

/// Calls `body(offset, width)` for vectors that cover `[0, length)`. The last
/// one may overlap the one before, or if it is the only one, pass the end.
void emitVectorLoop(Kernel &kernel, const Extent &length,
                    llvm::function_ref<void(Index, int64_t)> body);

/// The same for vectors that do not overlap: whole ones, then single elements.
void emitExactVectorLoop(Kernel &kernel, const Index &length,
                         llvm::function_ref<void(Index, int64_t)> body);

/// Loads an index along an axis of `size`, and calls `body` with it counted
/// from the front. One that is out of range makes the run fail.
void emitLookup(Kernel &kernel, const Pointer &index, const Extent &size,
                llvm::function_ref<void(Index)> body);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_STRIDEDLOOP_H
