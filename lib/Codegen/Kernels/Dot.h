// The multiply-add at the heart of a contraction, for each kind of target.

#ifndef QOPT_CODEGEN_KERNELS_DOT_H
#define QOPT_CODEGEN_KERNELS_DOT_H

#include "Codegen/Emit/Kernel.h"

namespace qopt::codegen {

/// What a step costs, for choosing a tile.
struct DotCost {
  /// Cycles for one accumulator, at full throughput.
  double perAccumulator;
  /// Cycles to prepare one row's input, and one vector of weights.
  double perRow;
  double perVector;
  /// Cycles before an accumulator can be added to again.
  double latency;
  int64_t registersPerVector;
  int64_t spareRegisters;
};

/// A step adds to each 32-bit lane one product of floats, or four of an
/// unsigned input byte and a signed weight.
class Dot {
public:
  /// `kind` is none for floats.
  Dot(const Target &target, std::optional<DotKind> kind)
      : target(target), kind(kind) {}

  DotCost getCost() const;

  /// A factor in the form that `accumulate` takes, to be shared between steps.
  Values prepareInput(Emitter &emitter, Value input) const;
  Values prepareWeights(Emitter &emitter, Value weights) const;
  Value accumulate(Emitter &emitter, Value sum, llvm::ArrayRef<Value> input,
                   llvm::ArrayRef<Value> weights) const;

private:
  /// Whether the bytes are widened first. A native dot product without an
  /// intrinsic is, which runs its tiles and packing on any CPU.
  bool widens() const {
    return kind && (kind == DotKind::Widening || target.dotIntrinsic.empty());
  }

  const Target &target;
  std::optional<DotKind> kind;
};

/// Multiplies vectors of i16 that fill a register, and adds adjacent products.
Value emitPairProducts(Emitter &emitter, const Target &target, Value lhs,
                       Value rhs);

} // namespace qopt::codegen

#endif // QOPT_CODEGEN_KERNELS_DOT_H
