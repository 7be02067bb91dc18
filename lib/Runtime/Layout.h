// A plan's sizes for one set of input shapes, and its buffers' places.

#ifndef QOPT_RUNTIME_LAYOUT_H
#define QOPT_RUNTIME_LAYOUT_H

#include "Runtime/Plan.h"

#include <utility>

namespace qopt::runtime {

class Layout {
public:
  static int64_t countWords(const Plan &plan) {
    return plan.formulas.size + 2 * plan.buffers.size;
  }

  Layout() = default;
  /// `words` outlives the layout, and has room for `countWords`.
  Layout(const Plan &plan, int64_t *words)
      : plan(&plan), sizes(words), offsets(sizes + plan.formulas.size),
        successors(offsets + plan.buffers.size) {}

  /// Only symbolic dimensions are read from `inputShapes`.
  Outcome update(const int64_t *const *inputShapes);

  /// Stands for a size that depends on data which the run has not yet read.
  static constexpr int64_t unknown = INT64_MIN;
  void learn(Size size, int64_t value);
  /// Computes the sizes that follow from those that are known, and places more
  /// buffers. Those that have a place keep it.
  Outcome advance();
  /// Forgets what the last run read.
  void restart();

  const Plan &getPlan() const { return *plan; }

  int64_t get(Size size) const { return sizes[static_cast<int32_t>(size)]; }
  int64_t getBytes(int64_t buffer) const {
    return get(plan->buffers[buffer].bytes);
  }
  const Operand *getOperands(const Control &control) const {
    return &plan->operands[control.firstOperand];
  }
  int64_t getSize(const Operand &operand, int64_t axis) const {
    return get(plan->kernelSizes[operand.firstSize + axis]);
  }
  /// Which of the model's bodies a branch or a loop runs, and up to how often.
  std::pair<int64_t, int64_t> chooseBody(const Instruction &instruction) const {
    int64_t body = plan->controls[instruction.kernel].body;
    int64_t steering = get(instruction.tasks);
    if (instruction.kind == Instruction::Kind::Loop)
      return {body, steering};
    return {body + (steering == 0), 1};
  }
  int64_t getOffset(int64_t buffer) const { return offsets[buffer]; }
  int64_t getArenaBytes() const { return arenaBytes; }

private:
  Outcome computeSizes();
  void placeBuffers();
  void reset();

  const Plan *plan = nullptr;
  int64_t *sizes = nullptr;
  int64_t *offsets = nullptr;
  /// Links the live buffers by rising offset, while they are placed.
  int64_t *successors = nullptr;
  int64_t lowest = 0;
  int64_t placed = 0;
  int64_t arenaBytes = 0;
  bool hasLearned = false;
};

} // namespace qopt::runtime

#endif // QOPT_RUNTIME_LAYOUT_H
