#include "Runtime/Executor.h"

#include "Runtime/FloatEnvironment.h"
#include "Runtime/SharedTrips.h"

namespace qopt::runtime {

Outcome Executor::layOut(const int64_t *const *inputShapes) {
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

Outcome Executor::prepare(const int64_t *const *inputShapes) {
  if (plan.states.size == 0)
    return layOut(inputShapes);
  promisedCount = plan.outputSizes.size - plan.stateAxes.size;
  if (!promisedSizes)
    promisedSizes = allocateArray<int64_t>(promisedCount);
  if (!promisedSizes || !states.setShapes(inputShapes))
    return {QOPT_OUT_OF_MEMORY};
  Outcome outcome = layOut(states.getShapes());
  for (int64_t axis = 0; axis < promisedCount && !outcome.failed(); ++axis)
    promisedSizes[axis] = get(plan.outputSizes[axis]);
  return outcome;
}

/// Lays the plan out for states that have changed shape since `prepare`.
Outcome Executor::followStates() {
  Outcome outcome = layOut(states.getShapes());
  for (int64_t axis = 0; axis < promisedCount && !outcome.failed(); ++axis)
    if (promisedSizes[axis] != get(plan.outputSizes[axis]))
      outcome = {QOPT_BAD_SHAPE, "an output changes shape with the state; set "
                                 "the shapes before each run"};
  if (outcome.failed())
    states.markStale();
  return outcome;
}

Outcome Executor::run(const void *const *inputs, void **outputs,
                      Watcher *watcher) {
  if (plan.states.size == 0)
    return runPlan(inputs, outputs, watcher);
  if (states.haveNewShapes())
    if (Outcome outcome = followStates(); outcome.failed())
      return outcome;
  if (!states.bind(layout, inputs, outputs))
    return {QOPT_OUT_OF_MEMORY};
  Outcome outcome = runPlan(states.getInputs(), states.getOutputs(), watcher);
  if (outcome.failed())
    return outcome;
  std::copy_n(states.getOutputs(), plan.countGivenOutputs(), outputs);
  return states.advance(layout);
}

Outcome Executor::runPlan(const void *const *inputs, void **outputs,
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
