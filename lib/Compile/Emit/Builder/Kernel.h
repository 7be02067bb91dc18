// One generated function, and the launch that calls it.

#ifndef QOPT_COMPILE_EMIT_BUILDER_KERNEL_H
#define QOPT_COMPILE_EMIT_BUILDER_KERNEL_H

#include "Compile/Emit/Builder/Emitter.h"
#include "Compile/Forms/Unit.h"
#include <map>

namespace qopt::codegen {

/// The module of kernels, in which equal functions stand once.
class KernelModule {
public:
  static constexpr llvm::StringLiteral name = "kernels";

  explicit KernelModule(mlir::ModuleOp parent);

  mlir::ModuleOp get() const { return module; }
  mlir::SymbolRefAttr add(mlir::OwningOpRef<mlir::func::FuncOp> kernel,
                          llvm::StringRef kind);

private:
  mlir::ModuleOp module;
  std::multimap<size_t, mlir::func::FuncOp> kernelsByHash;
};

/// A graph whose ops are becoming launches.
class KernelLibrary : public Unit {
public:
  KernelLibrary(const Unit &unit, KernelModule &kernels)
      : Unit(unit), kernels(kernels), reifier(sizes.table) {}

  /// An `index` value, which is computed in `prologue`.
  Value reify(const Extent &size);

  KernelModule &kernels;
  /// What is to stand at the start of the graph.
  mlir::Block prologue;

private:
  SizeReifier reifier;
};

/// Emits the body of a kernel that computes one tensor.
class Kernel : public Emitter {
public:
  /// The launch will stand before `op`, at its location.
  Kernel(KernelLibrary &library, mlir::Operation *op, Extents shape,
         mlir::Type element);
  Kernel(KernelLibrary &library, mlir::Operation *op, Extents shape,
         ElementType element);
  /// A kernel for the result of `op`.
  Kernel(KernelLibrary &library, mlir::Operation *op);

  const Target &getTarget() const { return library.target; }
  Extents getExtents(Value tensor) const { return library.getExtents(tensor); }
  /// Refuses inputs for which `condition` is 0.
  void require(const Extent &condition, llvm::StringRef problem) {
    library.sizes.requireOf(op, condition, problem);
  }

  Pointer getResult() const { return result; }
  const Extents &getResultShape() const { return shape; }
  /// Another result, of the type of `tensor`. It comes before any input.
  Pointer addSideResult(Value tensor);
  /// Working memory of a size that the stack may not hold. No thread at work
  /// has the same `getFirstTask`, so that can number its part.
  Pointer addSideResult(Extents own, mlir::Type type);
  Index getFirstTask() { return {*this, function->getArgument(1)}; }
  Pointer addInput(Value tensor);
  Pointer addConstant(const Tensor &contents);
  Pointer addTable(llvm::ArrayRef<int32_t> entries);
  /// Memory on the stack of the thread that runs a task.
  Pointer addScratch(ElementType type, int64_t elements);
  /// Makes the run fail, once the kernel has returned.
  void reportFailure();

  /// Adds `count` tasks, which may run in any order and on any thread.
  /// `cycles` is a rough cost of them all.
  void addTasks(const Extent &count, const Extent &cycles,
                llvm::function_ref<void(Index)> body);
  /// The tasks of `ifTrue` run where `condition` is 1, and those of `ifFalse`
  /// where it is 0.
  void addEither(const Extent &condition, llvm::function_ref<void()> ifTrue,
                 llvm::function_ref<void()> ifFalse);

  /// Creates the launch, and gives its first result. `kind` starts the
  /// function's name.
  Value finish(llvm::StringRef kind, const Extent &multiplyAdds = 0);

private:
  Value loadSize(const Extent &size) override;
  Pointer loadBuffer(int64_t slot, ElementType type);

  KernelLibrary &library;
  mlir::Operation *op;
  Extents shape;
  mlir::Type element;
  mlir::OwningOpRef<mlir::func::FuncOp> function;
  Pointer result;
  llvm::SmallVector<std::pair<Extents, mlir::Type>, 1> sideResults;
  Values inputs;
  Extents sizes;
  Extent tasks;
  Extent totalCycles;
  /// Whether the tasks that are being added run.
  Extent isActive = 1;
};

/// The op's `qopt.packed`, as a constant that stands before it.
Value createPackedWeights(mlir::Operation *op);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_BUILDER_KERNEL_H
