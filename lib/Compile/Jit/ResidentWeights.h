// The constants of a model that is compiled when it runs.

#ifndef QOPT_COMPILE_JIT_RESIDENTWEIGHTS_H
#define QOPT_COMPILE_JIT_RESIDENTWEIGHTS_H

#include "Compile/Pack/Pack.h"
#include "Runtime/Memory.h"
#include "qopt/Support/Tensor.h"

#include "mlir/IR/Value.h"

#include <deque>

namespace qopt {

/// Holds each constant once, however often the model is compiled.
class ResidentWeights {
public:
  codegen::WeightCache &getCache() { return cache; }

  /// The address of a constant's bytes. A copy on huge pages is faster to read,
  /// and doubles the memory, since the IR keeps its own.
  const char *place(mlir::Value constant, bool onHugePages);

private:
  /// Null if memory ran out.
  const char *copy(llvm::ArrayRef<char> bytes);

  codegen::WeightCache cache;
  llvm::DenseMap<mlir::Attribute, const char *> addresses;
  /// Constants that the IR holds in another form than kernels read.
  std::deque<Tensor> expanded;
  std::vector<runtime::Pages> blocks;
  int64_t usedOfLastBlock = 0;
};

} // namespace qopt

#endif // QOPT_COMPILE_JIT_RESIDENTWEIGHTS_H
