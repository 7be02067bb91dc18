// The arithmetic of a tile with Arm's matrix instruction, which does twice the
// work of a dot product. A register holds the sums of two rows by two columns.

#ifndef QOPT_COMPILE_EMIT_KERNELS_MATRIXARITHMETIC_H
#define QOPT_COMPILE_EMIT_KERNELS_MATRIXARITHMETIC_H

#include "Compile/Emit/Kernels/DotArithmetic.h"

namespace qopt::codegen {

class MatrixArithmetic : public DotArithmetic {
public:
  using DotArithmetic::DotArithmetic;

  Values start(const Tile &tile) override;
  Value finishRow(const Tile &tile, int64_t row,
                  llvm::ArrayRef<Value> sums) override;

private:
  void addKGroup(llvm::ArrayRef<Pointer> inputs, const Index &offset,
                 const KGroup &kGroup, const Pointer &words,
                 Values &sums) override;
  int64_t countColumnPairs() const { return layout.paddedWidth / 2; }
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_MATRIXARITHMETIC_H
