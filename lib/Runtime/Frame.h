// One run of one plan.

#ifndef QOPT_RUNTIME_FRAME_H
#define QOPT_RUNTIME_FRAME_H

#include "Runtime/Executor.h"

namespace qopt::runtime {

struct Frame {
  /// The layouts of the plan's chunks follow it.
  const Layout *layout;
  /// The plan's buffers, and after them the scratch of its loops over rows.
  char *arena;
  const void *const *inputs;
  void *const *outputs;
  /// Null on a thread that is already one of a team.
  ThreadPool *pool;
  bool guardsBuffers;

  Outcome run(Watcher *watcher = nullptr) const;

  const Slot *getSlots(const Instruction &instruction) const {
    return &layout->getPlan().slots[instruction.firstSlot];
  }
  char *locate(int64_t buffer) const;
  /// Calls the instruction's kernel on buffers that stand for its slots.
  Outcome call(const Instruction &instruction, char *const *buffers) const;
};

/// Runs an instruction of the kind `Rows`, which needs `countRowScratch` bytes.
Outcome runRows(const Frame &frame, const Instruction &instruction);
int64_t countRowScratch(const Layout *layout, const Instruction &instruction,
                        int threads);

/// Calls a kernel on copies of its buffers that start at an unmapped page, and
/// again on copies that end at one. Sanitizers cannot see into generated code,
/// so this is how tests catch a stray access.
Outcome callGuarded(const Frame &frame, const Instruction &instruction);

} // namespace qopt::runtime

#endif // QOPT_RUNTIME_FRAME_H
