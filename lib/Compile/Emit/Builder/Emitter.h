// A thin layer over MLIR's builder, so that kernel generators read like the
// loops that they generate.

#ifndef QOPT_COMPILE_EMIT_BUILDER_EMITTER_H
#define QOPT_COMPILE_EMIT_BUILDER_EMITTER_H

#include "IR/Dialect/Extent.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

namespace qopt::codegen {

using mlir::Value;
using Values = llvm::SmallVector<Value>;

class Emitter;

/// A 64-bit integer of the generated code. The part that is fixed before the
/// kernel runs is kept apart, so that it ends up in addressing modes or in one
/// of the launch's sizes.
class Index {
public:
  Index(int64_t constant = 0) : fixed(constant) {}
  Index(Extent size) : fixed(std::move(size)) {}
  Index(Emitter &emitter, Value variable)
      : emitter(&emitter), variable(variable) {}

  Index operator+(const Index &other) const;
  Index operator*(const Extent &factor) const;
  /// Division is for values that are not negative.
  Index operator/(const Extent &divisor) const;
  Index operator%(const Extent &divisor) const;
  Index min(const Index &other) const;
  Index max(const Index &other) const;

private:
  friend class Emitter;
  template <typename Op>
  Index apply(const Index &other) const;

  Emitter *emitter = nullptr;
  Value variable;
  Extent fixed;
};

/// An address of elements in the generated code.
struct Pointer {
  Value base;
  ElementType type = ElementType::I8;
  Index offset;
  /// How many elements one step of the offset passes.
  int64_t unit = 1;

  Pointer operator+(const Index &more) const {
    return {base, type, offset + more, unit};
  }
};

class Emitter : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  virtual ~Emitter() = default;

  template <typename Op, typename... Arguments>
  Value emit(Arguments &&...arguments) {
    return Op::create(*this, std::forward<Arguments>(arguments)...)
        ->getResult(0);
  }

  /// The signless type in which elements are computed.
  mlir::Type getScalarType(ElementType type);
  mlir::VectorType getVectorType(int64_t width, ElementType type);

  Value materialize(const Index &index);
  /// Computes the variable part of the address once, for many accesses.
  Pointer materialize(const Pointer &pointer);
  Value isLess(const Index &lhs, const Index &rhs);
  /// Whether `index` is in `[0, size)`.
  Value isWithin(const Index &index, const Extent &size);
  Pointer select(Value condition, const Pointer &ifTrue,
                 const Pointer &ifFalse);
  /// The same address, seen as elements of another type.
  Pointer reinterpret(const Pointer &pointer, ElementType type);

  /// Splits a row-major position in `shape` into one index for each axis.
  llvm::SmallVector<Index> delinearize(Index position,
                                       llvm::ArrayRef<Extent> shape);

  /// Exactly `width` elements are touched, at any alignment.
  Value load(const Pointer &pointer, int64_t width);
  Value loadBroadcast(const Pointer &pointer, int64_t width);
  Value loadStrided(const Pointer &pointer, int64_t width, int64_t stride);
  /// Along an axis of `length`, which if symbolic may end inside the vector.
  /// The lanes past it touch no memory, and load zeros unless `stride` is 0.
  Value loadAlong(const Extent &length, const Pointer &pointer, int64_t width,
                  const Extent &stride = 1);
  void storeAlong(const Extent &length, Value vector, const Pointer &pointer);
  /// Whether each of `width` lanes is among the first `count`.
  Value maskFirst(const Index &count, int64_t width);
  /// Loads one integer.
  Index loadIndex(const Pointer &pointer);
  void store(Value vector, const Pointer &pointer);
  /// Stores one i32.
  void storeIndex(const Index &index, const Pointer &pointer);
  /// Holds x86 vectors in registers here, and keeps later loads from rising.
  void pinToRegisters(Values &vectors);
  /// A hint, which never faults.
  void prefetch(const Pointer &pointer, bool isNeededSoon = false);

  /// A vector or scalar of `type`, filled with one value.
  Value splat(mlir::Type type, double value);
  Value splatInteger(mlir::Type type, int64_t value);
  /// An integer of the generated code, converted, in each lane of `type`.
  Value splatIndex(mlir::VectorType type, const Index &index);
  /// The same bits as a vector of `element`.
  Value bitcast(Value vector, mlir::Type element);
  Value shuffle(Value vector, llvm::ArrayRef<int64_t> lanes);
  Value slice(Value vector, int64_t first, int64_t width);
  Value concat(llvm::ArrayRef<Value> vectors);
  /// Appends copies of `filler`'s lanes up to its width.
  Value extend(Value vector, Value filler);
  /// A vector of bools as the bits of an i64.
  Value toBits(Value conditions);
  Value callIntrinsic(llvm::StringRef name, mlir::Type result,
                      mlir::ValueRange operands);

  /// A loop that carries values. One of a single trip is emitted without it.
  Values loop(const Index &begin, const Index &end, mlir::ValueRange initial,
              llvm::function_ref<Values(Index, Values)> body);
  void loop(const Index &begin, const Index &end,
            llvm::function_ref<void(Index)> body);
  /// A loop that runs `body` for as long as `continues` gives true.
  Values loopWhile(mlir::ValueRange initial,
                   llvm::function_ref<Value(Values)> continues,
                   llvm::function_ref<Values(Values)> body);
  /// A loop over the positions of the ones in an i64, from the lowest.
  Values forEachSetBit(Value bits, mlir::ValueRange initial,
                       llvm::function_ref<Values(Index, Values)> body);
  /// The values of the branch that `condition` takes.
  Values choose(Value condition, llvm::function_ref<Values()> ifTrue,
                llvm::function_ref<Values()> ifFalse);
  /// Emits only the side that is taken if `condition` is static.
  Values choose(const Extent &condition, llvm::function_ref<Values()> ifTrue,
                llvm::function_ref<Values()> ifFalse);
  void branch(
      Value condition, llvm::function_ref<void()> ifTrue,
      llvm::function_ref<void()> ifFalse = [] {});

  /// The lanes of a register if the target `hasPacks`, and else 0.
  int64_t packLanes = 0;

protected:
  /// Only a kernel has symbolic sizes.
  virtual Value loadSize(const Extent &) { llvm_unreachable("has no sizes"); }

private:
  Value getAddress(const Pointer &pointer);
  Value loadScalar(const Pointer &pointer);
  Value fromMemory(Value value, ElementType type);
};

inline int64_t getWidth(Value vector) {
  return llvm::cast<mlir::VectorType>(vector.getType()).getNumElements();
}

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_BUILDER_EMITTER_H
