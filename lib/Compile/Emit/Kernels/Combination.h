// Sums, means, maxima and minima, of numbers and of codes.

#ifndef QOPT_COMPILE_EMIT_KERNELS_COMBINATION_H
#define QOPT_COMPILE_EMIT_KERNELS_COMBINATION_H

#include "Compile/Emit/Builder/Functions.h"
#include "Compile/Emit/Builder/Real.h"
#include "Compile/Forms/Channelwise.h"
#include "Compile/Forms/RowChain.h"
#include "IR/Dialect/Codes.h"
#include "IR/Dialect/Shapes.h"
#include "IR/Interpreter/Scalar.h"

namespace qopt::codegen {

/// The one element of `tensor`'s type that stands for 0.
inline Tensor getZero(Value tensor) {
  Tensor zero(*getStorage(tensor.getType()), {});
  if (holdsCodes(tensor))
    reference::store(zero, 0,
                     {.integer = Quantization::of(tensor).params[0].zeroPoint});
  return zero;
}

/// Fixed by docs/reference/arithmetic.md, so that every target adds in the same
/// order.
inline constexpr int64_t partialSums = 16;

/// The larger of floats without a sign, or NaN if either is. Their bits are in
/// the order of their values, so this takes one integer instruction.
Value emitLargerMagnitude(Emitter &emitter, Value lhs, Value rhs);

class Combination {
public:
  /// `op` is a pool or a reduction.
  explicit Combination(mlir::Operation *op)
      : combiner(llvm::isa<PoolOp>(op)
                     ? llvm::cast<PoolOp>(op).getCombiner()
                     : llvm::cast<ReduceOp>(op).getCombiner()),
        input(op->getOperand(0)), type(*getStorage(input.getType())),
        sumsCodes(holdsCodes(input) &&
                  (combiner == Combiner::Sum || combiner == Combiner::Mean)),
        accumulatorType(getCombinedType(op)),
        comparesBits(llvm::isa<ReduceOp>(op) && combiner == Combiner::Max &&
                     isMagnitude(input)) {}

  ElementType getAccumulatorType() const { return accumulatorType; }

  bool needsCount() const { return combiner == Combiner::Mean; }

  /// An input element that leaves the result as it is.
  Tensor getNeutralElement() const {
    return sumsCodes ? getZero(input) : getIdentity(combiner, type);
  }

  Value start(Emitter &emitter, int64_t width) const {
    ElementType wide = getAccumulatorType();
    return emitSplat(emitter, emitter.getVectorType(width, wide),
                     getIdentity(combiner, wide));
  }

  Value add(Emitter &emitter, Value accumulator, Value elements) const {
    if (sumsCodes)
      elements = emitWiden(emitter, elements, type);
    if (elements.getType() != accumulator.getType())
      elements =
          emitter.emit<mlir::arith::ExtSIOp>(accumulator.getType(), elements);
    return merge(emitter, accumulator, elements);
  }

  Value merge(Emitter &emitter, Value accumulator, Value other) const {
    return comparesBits ? emitLargerMagnitude(emitter, accumulator, other)
                        : emitCombine(emitter, combiner, accumulatorType,
                                      accumulator, other);
  }

  /// Merges `partialSums` lanes into one, by halves.
  Value foldLanes(Emitter &emitter, Value partial) const {
    for (int64_t half = partialSums / 2; half > 0; half /= 2) {
      Value low = emitter.slice(partial, 0, half);
      partial = merge(emitter, low, emitter.slice(partial, half, half));
    }
    return partial;
  }

  /// `added` elements went into each lane, neutral ones included. A mean
  /// divides by that, or by `count` if it is given.
  Value finish(Emitter &emitter, Value accumulator, const Extent &added,
               Value count = {}) const {
    if (sumsCodes) {
      auto integers = llvm::cast<mlir::VectorType>(accumulator.getType());
      Extent offset = added * Quantization::of(input).params[0].zeroPoint;
      accumulator = emitter.emit<mlir::arith::SIToFPOp>(
          withElement(integers, emitter.getF32Type()),
          emitter.emit<mlir::arith::SubIOp>(
              accumulator, emitter.splatIndex(integers, offset)));
    }
    if (!needsCount())
      return accumulator;
    if (!count)
      count = emitter.splatIndex(
          llvm::cast<mlir::VectorType>(accumulator.getType()), added);
    return Real(emitter, accumulator) / Real(emitter, count);
  }

private:
  Combiner combiner;
  Value input;
  ElementType type;
  bool sumsCodes;
  ElementType accumulatorType;
  bool comparesBits;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_COMBINATION_H
