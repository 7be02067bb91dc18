// Sums, means, maxima and minima, of numbers and of codes.

#ifndef QOPT_CODEGEN_KERNELS_COMBINATION_H
#define QOPT_CODEGEN_KERNELS_COMBINATION_H

#include "Codegen/Emit/Functions.h"
#include "Codegen/Emit/Real.h"
#include "Dialect/Types.h"

namespace qopt::codegen {

/// The one element of `tensor`'s type that stands for 0.
inline Tensor getZero(Value tensor) {
  Tensor zero(*getStorage(tensor.getType()), {});
  if (holdsCodes(tensor))
    zero.getBytes()[0] =
        static_cast<char>(Quantization::of(tensor).params[0].zeroPoint);
  return zero;
}

/// Fixed by docs/arithmetic.md, so that every target adds in the same order.
inline constexpr int64_t partialSums = 16;

class Combination {
public:
  Combination(Combiner combiner, Value input)
      : combiner(combiner), input(input), type(*getStorage(input.getType())),
        sumsCodes(holdsCodes(input) &&
                  (combiner == Combiner::Sum || combiner == Combiner::Mean)) {}

  ElementType getAccumulatorType() const {
    return sumsCodes ? ElementType::I32 : type;
  }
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
    return merge(emitter, accumulator,
                 sumsCodes ? emitWiden(emitter, elements, type) : elements);
  }

  Value merge(Emitter &emitter, Value accumulator, Value other) const {
    return emitCombine(emitter, combiner, getAccumulatorType(), accumulator,
                       other);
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
  Combiner combiner;
  Value input;
  ElementType type;
  bool sumsCodes;
};

} // namespace qopt::codegen

#endif // QOPT_CODEGEN_KERNELS_COMBINATION_H
