// A compiled model as the executor reads it. The JIT points these records at
// its own memory, and a library holds them as constant data. A library carries
// the runtime that it was compiled with, so the layout is free to change.

#ifndef QOPT_RUNTIME_PLAN_H
#define QOPT_RUNTIME_PLAN_H

#include "qopt/Library.h"

#include "Runtime/Formula.h"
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

/// Where a string starts in a plan's text.
enum class Text : int32_t {};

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
  };
  Kind kind = Kind::Arena;
  Size bytes = {};
  /// The number of an input or an output, or the offset of a constant.
  int64_t at = 0;
  /// The instructions that write a buffer of the arena, and that last read it.
  int32_t firstInstruction = 0;
  int32_t lastInstruction = 0;
};

struct Output {
  /// What holds it after the last instruction; usually a buffer of its own.
  int64_t buffer = 0;
  /// Not 0 if its shape depends on data. Then it is not copied to the caller.
  int64_t isLate = 0;
};

/// An output that becomes an input of the next run. The ports of the states
/// come after all others, in the same order.
struct State {
  /// Among the plan's `stateAxes`.
  int32_t firstAxis = 0;
  int32_t rank = 0;
  int32_t elementBytes = 0;
  /// The axis along which a kernel adds to it in place, or -1.
  int32_t appendedAxis = -1;
};

struct StateAxis {
  /// A `Number`, or an axis of an `Input`.
  Formula start;
  /// What the input's type says, or -1.
  int64_t fixedSize = -1;
  /// The formula of the output's size.
  int64_t next = 0;
};

/// A state that is added to has room for a multiple of this many positions.
inline constexpr int64_t pageLength = 64;

struct Instruction {
  enum class Kind : int32_t {
    Launch,
    /// Only shows its buffers to the watcher.
    Observe,
    /// Gives the formula `tasks` the value of the integer in its buffer.
    ReadSize,
    /// Runs its first body if `tasks` is not 0, and else the one after it.
    Branch,
    /// Runs its body up to `tasks` times.
    Loop,
  };

  Kind kind = Kind::Launch;
  /// For a branch or a loop, the number of its `Control`.
  int32_t kernel = 0;
  /// The buffers of the results, then of the operands.
  int32_t firstSlot = 0;
  int32_t slots = 0;
  int32_t results = 0;
  /// The sizes that the kernel reads.
  int32_t firstSize = 0;
  int32_t sizes = 0;
  Size tasks = {};
  /// Not 0 if one thread should run them all.
  Size isSerial = {};
  /// What it means if the kernel reports a failure.
  Text failure = {};

  bool isControl() const { return kind == Kind::Branch || kind == Kind::Loop; }
};

/// An input or a result of a branch or a loop. An input that is a size has no
/// buffer, and stands as a shape of rank 1.
struct Operand {
  int64_t buffer = -1;
  /// Its shape, among the plan's `kernelSizes`.
  int32_t firstSize = 0;
  int32_t rank = 0;
};

/// What `qopt.if` and `qopt.loop` say.
struct Control {
  int32_t body = 0;
  /// The results come first, and then the inputs.
  int32_t firstOperand = 0;
  int32_t results = 0;
  int32_t inputs = 0;
  int32_t carried = 0;
  int32_t scanned = 0;
  int32_t hasFlag = 0;
};

/// Takes the addresses of its result, of a status, and of its other buffers.
/// Its sizes lie before them, from the last to the first.
using Kernel = void (*)(const void *addresses, int64_t begin, int64_t end);

inline constexpr int64_t bufferAlignment = 64;

struct Plan {
  Span<Formula> formulas;
  Span<Check> checks;
  /// Those of the arena are in the order of their first instructions.
  Span<Buffer> buffers;
  Span<int64_t> slots;
  Span<Size> kernelSizes;
  Span<Instruction> instructions;
  Span<Control> controls;
  Span<Operand> operands;
  Span<Output> outputs;
  /// The shapes of the outputs, one after another.
  Span<Size> outputSizes;
  Span<State> states;
  Span<StateAxis> stateAxes;
  Span<int32_t> inputRanks;
  Span<char> text;
  Span<Kernel> kernels;
  /// What the offsets of constants count from.
  uintptr_t constants = 0;
  /// Instructions are numbered through all the plans of a model.
  int64_t firstInstruction = 0;
  /// A model's own plan lists those of its branches and loops, nested ones too.
  /// All their outputs are late.
  Span<Plan> bodies;

  /// The ports that callers see.
  int64_t countGivenInputs() const { return inputRanks.size - states.size; }
  int64_t countGivenOutputs() const { return outputs.size - states.size; }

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
