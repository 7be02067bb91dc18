// A thin layer over MLIR's builder, so that kernel generators read like the
// loops that they generate.

#ifndef QOPT_COMPILE_EMIT_BUILDER_EMITTER_H
#define QOPT_COMPILE_EMIT_BUILDER_EMITTER_H

#include "qopt/Support/Tensor.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

namespace qopt::codegen {

using mlir::Value;
using Values = llvm::SmallVector<Value>;

class Emitter;

/// A 64-bit integer of the generated code. Its constant part is kept apart, so
/// that it ends up in addressing modes.
class Index {
public:
  Index(int64_t constant = 0) : constant(constant) {}
  Index(Emitter &emitter, Value variable)
      : emitter(&emitter), variable(variable) {}

  Index operator+(const Index &other) const;
  Index operator*(int64_t factor) const;
  /// Division is for values that are not negative.
  Index operator/(int64_t divisor) const;
  Index operator%(int64_t divisor) const;
  Index min(const Index &other) const;
  Index max(const Index &other) const;

private:
  friend class Emitter;
  template <typename Op>
  Index apply(const Index &other) const;

  Emitter *emitter = nullptr;
  Value variable;
  int64_t constant = 0;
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
  Value isWithin(const Index &index, int64_t size);
  Pointer select(Value condition, const Pointer &ifTrue,
                 const Pointer &ifFalse);
  /// The same address, seen as elements of another type.
  Pointer reinterpret(const Pointer &pointer, ElementType type);

  /// Splits a row-major position in `shape` into one index for each axis.
  llvm::SmallVector<Index> delinearize(Index position,
                                       llvm::ArrayRef<int64_t> shape);

  /// Exactly `width` elements are touched, at any alignment.
  Value load(const Pointer &pointer, int64_t width);
  Value loadBroadcast(const Pointer &pointer, int64_t width);
  Value loadStrided(const Pointer &pointer, int64_t width, int64_t stride);
  /// Loads one integer.
  Index loadIndex(const Pointer &pointer);
  void store(Value vector, const Pointer &pointer);
  /// Stores one i32.
  void storeIndex(const Index &index, const Pointer &pointer);
  /// A hint, which never faults.
  void prefetch(const Pointer &pointer);

  /// A vector or scalar of `type`, filled with one value.
  Value splat(mlir::Type type, double value);
  Value splatInteger(mlir::Type type, int64_t value);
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
  /// A loop over the positions of the ones in an i64, from the lowest.
  Values forEachSetBit(Value bits, mlir::ValueRange initial,
                       llvm::function_ref<Values(Index, Values)> body);
  /// The values of the branch that `condition` takes.
  Values choose(Value condition, llvm::function_ref<Values()> ifTrue,
                llvm::function_ref<Values()> ifFalse);
  void branch(
      Value condition, llvm::function_ref<void()> ifTrue,
      llvm::function_ref<void()> ifFalse = [] {});

  /// See `Target::hasPacks`.
  bool hasPacks = false;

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
