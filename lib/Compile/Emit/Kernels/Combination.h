// Sums, means, maxima and minima, of numbers and of codes.

#ifndef QOPT_COMPILE_EMIT_KERNELS_COMBINATION_H
#define QOPT_COMPILE_EMIT_KERNELS_COMBINATION_H

#include "Compile/Emit/Builder/Functions.h"
#include "Compile/Emit/Builder/Real.h"
#include "Compile/Emit/Kernels/Magnitude.h"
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

/// Fixed by docs/arithmetic.md, so that every target adds in the same order.
inline constexpr int64_t partialSums = 16;

class Combination {
public:
  explicit Combination(PoolOp op)
      : Combination(op.getCombiner(), op.getInput(), op.getWindow()) {}
  explicit Combination(ReduceOp op)
      : Combination(op.getCombiner(), op.getInput(),
                    getShape(op.getInput())
                        .slice(op.getAxes().front(), op.getAxes().size())) {
    comparesBits = combiner == Combiner::Max && isMagnitude(input);
  }

  ElementType getAccumulatorType() const { return accumulatorType; }
  bool isSumOfCodes() const { return sumsCodes; }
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
  Value finish(Emitter &emitter, Value accumulator, int64_t added,
               Value count = {}) const {
    if (sumsCodes) {
      mlir::Type integers = accumulator.getType();
      int64_t offset = added * Quantization::of(input).params[0].zeroPoint;
      accumulator = emitter.emit<mlir::arith::SIToFPOp>(
          withElement(integers, emitter.getF32Type()),
          emitter.emit<mlir::arith::SubIOp>(
              accumulator, emitter.splatInteger(integers, offset)));
    }
    if (!needsCount())
      return accumulator;
    Real sum(emitter, accumulator);
    return count ? sum / Real(emitter, count) : sum / static_cast<float>(added);
  }

private:
  /// `extent` is the shape of what goes into one result.
  Combination(Combiner combiner, Value input, llvm::ArrayRef<int64_t> extent)
      : combiner(combiner), input(input), type(*getStorage(input.getType())),
        sumsCodes(holdsCodes(input) &&
                  (combiner == Combiner::Sum || combiner == Combiner::Mean)),
        accumulatorType(sumsCodes ? ElementType::I32 : type) {
    int64_t count = multiplySizes(extent);
    if (sumsCodes && holds16BitCodes(input) &&
        (count == anySize || count > INT32_MAX / UINT16_MAX))
      accumulatorType = ElementType::I64;
  }

  Combiner combiner;
  Value input;
  ElementType type;
  bool sumsCodes;
  ElementType accumulatorType;
  bool comparesBits = false;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_COMBINATION_H
