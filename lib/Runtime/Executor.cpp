#include "Runtime/Executor.h"

#include "Runtime/FloatEnvironment.h"
#include "Runtime/Frame.h"

namespace qopt::runtime {

Outcome Executor::prepare(const int64_t *const *inputShapes) {
  if (!words) {
    words = allocateArray<int64_t>(Layout::countWords(plan));
    if (!words)
      return {QOPT_OUT_OF_MEMORY};
    layout = Layout(plan, words.get());
  }
  Outcome outcome = layout.update(inputShapes);
  if (!outcome.failed() && !workspace.arena.reserve(layout.getArenaBytes()))
    return {QOPT_OUT_OF_MEMORY};
  return outcome;
}

Outcome Executor::run(const void *const *inputs, void *const *outputs,
                      Watcher *watcher) const {
  DefaultFloatEnvironment environment;
  Frame frame{.layout = &layout,
              .arena = workspace.arena.data(),
              .inputs = inputs,
              .outputs = outputs,
              .pool = &workspace.pool,
              .guardsBuffers = workspace.guardsBuffers};
  return frame.run(watcher);
}

} // namespace qopt::runtime
