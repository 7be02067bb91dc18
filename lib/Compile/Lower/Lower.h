// From kernels to machine code.

#ifndef QOPT_COMPILE_LOWER_LOWER_H
#define QOPT_COMPILE_LOWER_LOWER_H

#include "Base/Target/Target.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/MemoryBuffer.h"

namespace llvm {
class Module;
} // namespace llvm

namespace qopt::codegen {

/// The module of kernels that stands in `module`. Null after an error.
mlir::ModuleOp findKernels(mlir::ModuleOp module);

/// Does the work of `--qopt-lower-to-llvm`.
mlir::LogicalResult lowerToLLVM(mlir::ModuleOp kernels);

using ObjectFile = std::unique_ptr<llvm::MemoryBuffer>;

/// Takes lowered kernels out of their module, and compiles them on several
/// threads. Each one's symbol is `prefix` and then its name.
mlir::FailureOr<std::vector<ObjectFile>>
compileToObjects(mlir::ModuleOp kernels, const Target &target,
                 llvm::StringRef prefix = "");

enum class Listing { LlvmIr, Assembly };

/// Writes as text what `compileToObjects` compiles, or what it gives.
mlir::LogicalResult writeListing(mlir::ModuleOp kernels, const Target &target,
                                 Listing listing, llvm::raw_ostream &stream);

/// Compiles LLVM IR as it stands, with no optimization.
llvm::Expected<ObjectFile> emitObject(llvm::Module &module,
                                      const Target &target);

/// Adds what the back end needs from a context.
void registerCodegenDialects(mlir::DialectRegistry &registry);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_LOWER_LOWER_H
