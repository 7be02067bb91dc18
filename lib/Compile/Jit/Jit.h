// Loads compiled kernels into this process.

#ifndef QOPT_COMPILE_JIT_JIT_H
#define QOPT_COMPILE_JIT_JIT_H

#include "Compile/Lower/Lower.h"
#include "Runtime/Executor.h"

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace qopt {

/// The kernels stay loaded for as long as this lives.
class Jit {
public:
  Jit();
  ~Jit();

  /// The kernel of each symbol. Call it once.
  llvm::Expected<std::vector<runtime::Kernel>>
  load(std::vector<codegen::ObjectFile> objects,
       llvm::ArrayRef<std::string> symbols);

private:
  std::unique_ptr<llvm::orc::LLJIT> jit;
};

} // namespace qopt

#endif // QOPT_COMPILE_JIT_JIT_H
