// A compiled model as the executor reads it. The JIT points these records at
// its own memory, and a library holds them as constant data. A library carries
// the runtime that it was compiled with, so the layout is free to change.

#ifndef QOPT_RUNTIME_PLAN_H
#define QOPT_RUNTIME_PLAN_H

#include "qopt/Library.h"

#include <cstdint>

namespace qopt::runtime {

/// Unlike `std::span`, it has a layout that generated data can rely on.
template <typename T>
struct Span {
  const T *data = nullptr;
  int64_t size = 0;

  const T *begin() const { return data; }
  const T *end() const { return data + size; }
  const T &operator[](int64_t index) const { return data[index]; }
};

/// Names the value of one of a plan's formulas, by its position.
enum class Size : int32_t {};
/// Where a string starts in a plan's text.
enum class Text : int32_t {};

/// Computes one size from earlier ones.
struct Formula {
  enum class Kind : int64_t {
    /// Is `lhs` itself.
    Number,
    /// Is the axis `rhs` of the input `lhs`.
    Input,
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

/// The inputs' shapes fit the model only if `condition` is not 0.
struct Check {
  Size condition;
  Text message;
};

struct Buffer {
  enum class Kind : int32_t {
    Arena,
    Input,
    Output,
    Constant,
    /// The values of all formulas, for kernels whose shapes are symbolic.
    Sizes,
  };
  Kind kind = Kind::Arena;
  Size bytes = {};
  /// The number of an input or an output, or the offset of a constant.
  int64_t at = 0;
  /// The instructions that write a buffer of the arena, and that last read it.
  int32_t firstInstruction = 0;
  int32_t lastInstruction = 0;
};

/// A result or an operand of an instruction.
struct Slot {
  int64_t buffer = 0;
  /// For a loop over rows: how far apart they are, or 0 if all share the
  /// buffer.
  int64_t rowBytes = 0;
};

struct Instruction {
  enum class Kind : int32_t {
    /// Calls a kernel, from all threads or from one.
    Parallel,
    Serial,
    /// Only shows its buffer to the watcher.
    Observe,
    /// Runs another plan on each chunk of rows.
    Rows,
  };
  Kind kind = Kind::Parallel;
  /// The number of the kernel, or of the chunk's plan.
  int32_t callee = 0;
  /// The results, then the operands.
  int32_t firstSlot = 0;
  int32_t slots = 0;
  int64_t tasks = 0;
  Size rows = {};
  /// What it means if the kernel reports a failure.
  Text failure = {};
};

/// Takes the addresses of its result, of a status, and of its operands.
using Kernel = void (*)(const void *addresses, int64_t begin, int64_t end);

inline constexpr int64_t bufferAlignment = 64;

struct Plan {
  Span<Formula> formulas;
  Span<Check> checks;
  /// Those of the arena are in the order of their first instructions.
  Span<Buffer> buffers;
  Span<Slot> slots;
  Span<Instruction> instructions;
  /// The buffer that holds each output after the last instruction; usually its
  /// own.
  Span<int64_t> outputs;
  /// The shapes of the outputs, one after another.
  Span<Size> outputSizes;
  Span<char> text;
  Span<Kernel> kernels;
  /// The plans that instructions run on chunks of rows. Their shapes are
  /// static.
  Span<Plan> chunks;
  /// For one of those, the rows in a chunk.
  int64_t chunkRows = 0;
  /// What the offsets of constants count from.
  uintptr_t constants = 0;

  const char *getText(Text start) const {
    return text.data + static_cast<int32_t>(start);
  }
};

/// The model, compiled for one target.
struct Variant {
  const char *target;
  /// As the target's row lists them.
  const char *features;
  Plan plan;
};

/// All that a standalone library holds besides code.
struct Library {
  qopt_model model;
  /// From the fastest to the slowest.
  Span<Variant> variants;
  /// The message for a CPU that runs none of them.
  const char *refusal;
  Span<char> constants;
  /// For tests: see `callGuarded`.
  int64_t guardsBuffers;
};

/// How a call into the runtime ended.
struct [[nodiscard]] Outcome {
  qopt_status status = QOPT_OK;
  /// Says more than the status does, or is null.
  const char *detail = nullptr;
  /// The instruction that failed, if one did.
  int64_t instruction = -1;

  bool failed() const { return status != QOPT_OK; }
};

} // namespace qopt::runtime

#endif // QOPT_RUNTIME_PLAN_H
