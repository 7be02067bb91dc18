#include "Runtime/Executor.h"

#include "Runtime/FloatEnvironment.h"
#include "Runtime/SharedTrips.h"

namespace qopt::runtime {

Outcome Executor::prepare(const int64_t *const *inputShapes) {
  if (!bodies.create(plan.bodies.size * workspace.pool.size()))
    return {QOPT_OUT_OF_MEMORY};
  if (!words) {
    words = allocateArray<int64_t>(Layout::countWords(plan));
    if (!words)
      return {QOPT_OUT_OF_MEMORY};
    layout = Layout(plan, words.get());
  }
  Outcome outcome = layout.update(inputShapes);
  if (!outcome.failed() &&
      !(workspace.arena.reserve(layout.getArenaBytes()) &&
        SharedTrips::reserve({&plan, &workspace, bodies.data(), nullptr},
                             layout)))
    return {QOPT_OUT_OF_MEMORY};
  return outcome;
}

Outcome Executor::run(const void *const *inputs, void **outputs,
                      Watcher *watcher) {
  DefaultFloatEnvironment environment;
  layout.restart();
  Run shared{&plan, &workspace, bodies.data(), watcher};
  Frame frame{&shared, &layout, &workspace.arena, inputs, outputs};
  Outcome outcome = frame.run();
  for (int64_t number = 0; number < plan.outputs.size; ++number)
    if (plan.outputs[number].isLate && !outcome.failed())
      outputs[number] = frame.locate(plan.outputs[number].buffer);
  return outcome;
}

} // namespace qopt::runtime
