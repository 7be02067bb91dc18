// One generated function, and the launch that calls it.

#ifndef QOPT_COMPILE_EMIT_BUILDER_KERNEL_H
#define QOPT_COMPILE_EMIT_BUILDER_KERNEL_H

#include "Base/Target/Target.h"
#include "Compile/Emit/Builder/Emitter.h"
#include "qopt/Dialect/Qopt.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringMap.h"

namespace qopt::codegen {

/// The module of kernels, in which equal functions stand once.
class KernelLibrary {
public:
  static constexpr llvm::StringLiteral name = "kernels";

  KernelLibrary(mlir::ModuleOp parent, const Target &target);

  const Target &getTarget() const { return target; }
  mlir::ModuleOp getModule() const { return module; }
  mlir::SymbolRefAttr add(mlir::OwningOpRef<mlir::func::FuncOp> function,
                          llvm::StringRef kind);

private:
  const Target &target;
  mlir::ModuleOp module;
  llvm::StringMap<mlir::SymbolRefAttr> symbolsByText;
};

/// Emits the body of a kernel that computes one tensor.
class Kernel : public Emitter {
public:
  /// The launch will stand before `op`, at its location.
  Kernel(KernelLibrary &library, mlir::Operation *op,
         mlir::RankedTensorType result);
  /// A kernel for the result of `op`.
  Kernel(KernelLibrary &library, mlir::Operation *op);

  const Target &getTarget() const { return library.getTarget(); }
  /// Builds ops on tensors, before the launch.
  mlir::OpBuilder &getGraphBuilder() { return graph; }

  Pointer getResult() const { return result; }
  Pointer addInput(Value tensor);
  Pointer addConstant(const Tensor &contents);
  Pointer addTable(llvm::ArrayRef<int32_t> entries);
  /// Memory on the stack of the thread that runs a task.
  Pointer addScratch(ElementType type, int64_t elements);
  /// Makes the run fail, once the kernel has returned.
  void reportFailure();

  /// Adds `count` tasks, which may run in any order and on any thread.
  /// `cycles` is a rough cost of them all.
  void addTasks(int64_t count, int64_t cycles,
                llvm::function_ref<void(Index)> body);

  /// Creates the launch. `kind` starts the function's name.
  Value finish(llvm::StringRef kind, int64_t multiplyAdds = 0);

private:
  Pointer loadBuffer(int64_t slot, ElementType type);

  KernelLibrary &library;
  mlir::OpBuilder graph;
  mlir::Location source;
  mlir::RankedTensorType resultType;
  mlir::OwningOpRef<mlir::func::FuncOp> function;
  Pointer result;
  Values inputs;
  int64_t tasks = 0;
  int64_t totalCycles = 0;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_BUILDER_KERNEL_H
