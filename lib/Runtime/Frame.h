// One run of one plan.

#ifndef QOPT_RUNTIME_FRAME_H
#define QOPT_RUNTIME_FRAME_H

#include "Runtime/Executor.h"

namespace qopt::runtime {

/// What the frames of a model and of its branches and loops share.
struct Run {
  const Plan *model;
  Workspace *workspace;
  Body *bodies;
  Watcher *watcher;
  /// Whether the other threads are busy with trips of their own.
  bool isAlone = false;
};

struct Frame {
  const Run *shared;
  Layout *layout;
  Pages *arena;
  const void *const *inputs;
  void *const *outputs;

  Outcome run() const;
  /// Makes room for the buffers whose sizes the layout has just learned.
  Outcome advance() const;

  const int64_t *getSlots(const Instruction &instruction) const {
    return &layout->getPlan().slots[instruction.firstSlot];
  }
  char *locate(int64_t buffer) const;
  /// Calls the instruction's kernel on buffers that stand for its slots.
  Outcome call(const Instruction &instruction, char *const *buffers) const;
};

/// Calls a kernel on copies of its buffers that start at an unmapped page, and
/// again on copies that end at one. Sanitizers cannot see into generated code,
/// so this is how tests catch a stray access.
Outcome callGuarded(const Frame &frame, const Instruction &instruction);

} // namespace qopt::runtime

#endif // QOPT_RUNTIME_FRAME_H
