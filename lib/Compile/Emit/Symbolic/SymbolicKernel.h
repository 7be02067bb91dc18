// Kernels that read their sizes at run time.

#ifndef QOPT_COMPILE_EMIT_SYMBOLIC_SYMBOLICKERNEL_H
#define QOPT_COMPILE_EMIT_SYMBOLIC_SYMBOLICKERNEL_H

#include "Compile/Emit/Builder/Kernel.h"
#include "Compile/Emit/Symbolic/Symbolic.h"

namespace qopt::codegen {

struct SymbolicLibrary {
  KernelLibrary kernels;
  SymbolicFunction &function;

  Extents getExtents(Value tensor) const {
    return function.shapes.getExtents(tensor);
  }
};

/// One index for each axis.
using Position = llvm::SmallVector<Index>;

struct View {
  Pointer start;
  Extents strides;
};

class SymbolicKernel : public Kernel {
public:
  /// The launch will stand before `op`.
  SymbolicKernel(SymbolicLibrary &library, mlir::Operation *op, Extents shape,
                 mlir::Type element);
  /// A kernel for the result of `op`, with its epilogue if it has one.
  SymbolicKernel(SymbolicLibrary &library, mlir::Operation *op);

  const Extents &getResultShape() const { return shape; }
  Index read(const Extent &extent);
  Index scale(const Index &index, const Extent &factor);

  View viewResult() const;
  View view(Value tensor);
  /// `tensor`, broadcast to `target`.
  View view(Value tensor, llvm::ArrayRef<Extent> target);
  /// Axes past the end of `position` are at 0.
  Pointer locate(const View &view, llvm::ArrayRef<Index> position);
  /// Elements that are neighbours along the view's last axis.
  Value loadVector(const View &view, llvm::ArrayRef<Index> position,
                   int64_t width);
  /// Emits only the side that `condition` takes.
  Value choose(Value condition, llvm::function_ref<Value()> ifTrue,
               llvm::function_ref<Value()> ifFalse);
  /// An integer in each lane, converted to `type`.
  Value broadcastIndex(const Index &index, int64_t width, ElementType type);

  /// Adds tasks that visit each position in `space`.
  void forEach(llvm::ArrayRef<Extent> space,
               llvm::function_ref<void(Position)> body);
  /// Calls `body(offset, width)` for vectors that cover `[0, length)`, and may
  /// overlap.
  void forEachVector(const Extent &length,
                     llvm::function_ref<void(Index, int64_t)> body);
  /// Adds tasks that visit vectors which cover the result.
  void forEachVector(llvm::function_ref<void(Position, int64_t)> body);

  /// Adds tasks that fill the part of `target` that has the shape `space`, with
  /// `function` of a vector from each source.
  void fill(Extents space, View target, llvm::ArrayRef<View> sources,
            llvm::function_ref<Value(const Values &, int64_t width)> function);
  void copy(Extents space, View target, const View &source);

  /// Passes accumulators through the op's epilogue, and stores them.
  void storeResult(Value accumulators, llvm::ArrayRef<Index> position);

  Value finish(llvm::StringRef kind);

private:
  void coverWithVectors(const Index &begin, const Index &end,
                        const Extent &length, llvm::ArrayRef<int64_t> widths,
                        llvm::function_ref<void(Index, int64_t)> body);
  void forEachVector(const Index &begin, const Index &end, const Extent &length,
                     llvm::function_ref<void(Index, int64_t)> body);
  void forEachVector(Extents space,
                     llvm::function_ref<void(Position, int64_t)> body);

  SymbolicLibrary &library;
  mlir::Operation *op;
  Extents shape;
  Pointer sizes;
  llvm::DenseMap<runtime::Size, Index> loadedSizes;
};

/// Each takes an op in the form that `expandAndMerge` leaves, and returns the
/// launch that computes its result.
Value generate(SymbolicLibrary &library, ConvOp op);
Value generate(SymbolicLibrary &library, MatMulOp op);
Value generate(SymbolicLibrary &library, PoolOp op);
Value generate(SymbolicLibrary &library, ReduceOp op);
Value generate(SymbolicLibrary &library, MapOp op);
Value generate(SymbolicLibrary &library, BroadcastOp op);
Value generate(SymbolicLibrary &library, TransposeOp op);
Value generate(SymbolicLibrary &library, SliceOp op);
Value generate(SymbolicLibrary &library, PadOp op);
Value generate(SymbolicLibrary &library, ConcatOp op);
Value generate(SymbolicLibrary &library, GatherOp op);
Value generate(SymbolicLibrary &library, IotaOp op);

/// `tensor`, repeated to `shape` before `user`.
Value generateBroadcast(SymbolicLibrary &library, mlir::Operation *user,
                        Value tensor, const Extents &shape);
/// For each pixel of the result, all of the input that its window covers.
Value generateUnfolding(SymbolicLibrary &library, ConvOp op);

/// Codes of `tensor` less their zero points, in i32. With a zero point for each
/// channel, the lanes are the channels from `channel` on.
Value emitSteps(Kernel &kernel, Value tensor, Value codes,
                const Index &channel = 0);
/// Accumulators for a sum of products with `factor`.
Value emitZeros(Kernel &kernel, Value factor, int64_t width);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_SYMBOLIC_SYMBOLICKERNEL_H
