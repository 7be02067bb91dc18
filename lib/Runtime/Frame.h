// One run of one plan.

#ifndef QOPT_RUNTIME_FRAME_H
#define QOPT_RUNTIME_FRAME_H

#include "Runtime/Executor.h"

namespace qopt::runtime {

struct Frame {
  Layout *layout;
  Workspace *workspace;
  const void *const *inputs;
  void *const *outputs;

  Outcome run(Watcher *watcher = nullptr) const;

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
