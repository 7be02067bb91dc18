// Arithmetic on sizes, as the compiler records it and the runtime does it.

#ifndef QOPT_RUNTIME_FORMULA_H
#define QOPT_RUNTIME_FORMULA_H

#include <algorithm>
#include <cstdint>

namespace qopt::runtime {

/// Names the value of a formula, by its position.
enum class Size : int32_t {};

/// Computes one size from earlier ones.
struct Formula {
  enum class Kind : int64_t {
    /// Is `lhs` itself.
    Number,
    /// Is the axis `rhs` of the input `lhs`.
    Input,
    /// Is read from a buffer, by an instruction.
    Read,
    Add,
    Multiply,
    /// Truncates, and gives 0 for a divisor of 0.
    Divide,
    Min,
    Max,
    /// Gives 0 or 1.
    Equal,
    Less,
  };
  Kind kind = Kind::Number;
  int64_t lhs = 0;
  int64_t rhs = 0;
};

/// No axis is longer, and sums of such sizes do not overflow.
inline int64_t clampReadSize(int64_t value) {
  constexpr int64_t limit = int64_t{1} << 40;
  return std::clamp(value, -limit, limit);
}

/// The value of a formula that is not a leaf. False if it overflows.
inline bool evaluate(Formula::Kind kind, int64_t lhs, int64_t rhs,
                     int64_t &result) {
  using enum Formula::Kind;
  switch (kind) {
  case Number:
  case Input:
  case Read:
    return false;
  case Add:
    return !__builtin_add_overflow(lhs, rhs, &result);
  case Multiply:
    return !__builtin_mul_overflow(lhs, rhs, &result);
  case Divide:
    if (rhs == -1)
      return evaluate(Multiply, lhs, rhs, result);
    result = rhs == 0 ? 0 : lhs / rhs;
    break;
  case Min:
    result = std::min(lhs, rhs);
    break;
  case Max:
    result = std::max(lhs, rhs);
    break;
  case Equal:
    result = lhs == rhs;
    break;
  case Less:
    result = lhs < rhs;
    break;
  }
  return true;
}

} // namespace qopt::runtime

#endif // QOPT_RUNTIME_FORMULA_H
