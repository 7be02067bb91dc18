// From a fused function to machine code.

#ifndef QOPT_COMPILE_EMIT_CODEGEN_H
#define QOPT_COMPILE_EMIT_CODEGEN_H

#include "Base/Target/Target.h"
#include "Compile/Emit/WeightCache.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/MemoryBuffer.h"

namespace llvm {
class Module;
} // namespace llvm

namespace qopt::codegen {

/// Fails, naming each op that neither the kernels nor the interpreter can run.
mlir::LogicalResult checkSupported(mlir::func::FuncOp function);

/// Replaces the ops of `function`, whose shapes are static, with launches,
/// constants, observations and views. Returns the new module of kernels, which
/// stands beside the function.
mlir::FailureOr<mlir::ModuleOp> generateKernels(mlir::func::FuncOp function,
                                                const Target &target,
                                                WeightCache &cache);

using ObjectFile = std::unique_ptr<llvm::MemoryBuffer>;

/// Takes the kernels out of their module, and compiles them on several threads.
/// Each one's symbol is `prefix` and then its name.
mlir::FailureOr<std::vector<ObjectFile>>
compileToObjects(mlir::ModuleOp kernels, const Target &target,
                 llvm::StringRef prefix = "");

/// Compiles LLVM IR as it stands, with no optimization.
llvm::Expected<ObjectFile> emitObject(llvm::Module &module,
                                      const Target &target);

/// Adds what the functions above need from a context.
void registerCodegenDialects(mlir::DialectRegistry &registry);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_CODEGEN_H
