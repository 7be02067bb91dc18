#include "Runtime/Executor.h"

#include "Runtime/FloatEnvironment.h"
#include "Runtime/Frame.h"

#include <algorithm>

namespace qopt::runtime {

Outcome Executor::createLayouts() {
  int64_t count = Layout::countWords(plan);
  for (const Plan &chunk : plan.chunks)
    count += Layout::countWords(chunk);
  words = allocateArray<int64_t>(count);
  Array<Layout> created = allocateArray<Layout>(1 + plan.chunks.size);
  if (!words || !created)
    return {QOPT_OUT_OF_MEMORY};

  created[0] = Layout(plan, words.get());
  int64_t *next = words.get() + Layout::countWords(plan);
  for (int64_t number = 0; number < plan.chunks.size; ++number) {
    Layout &layout = created[1 + number] = Layout(plan.chunks[number], next);
    next += Layout::countWords(plan.chunks[number]);
    if (Outcome outcome = layout.update(nullptr); outcome.failed())
      return outcome;
  }
  layouts = std::move(created);
  return {};
}

Outcome Executor::prepare(const int64_t *const *inputShapes) {
  Outcome outcome = layouts ? Outcome() : createLayouts();
  if (!outcome.failed())
    outcome = layouts[0].update(inputShapes);
  if (outcome.failed())
    return outcome;
  int64_t scratch = 0;
  for (const Instruction &instruction : plan.instructions)
    if (instruction.kind == Instruction::Kind::Rows)
      scratch = std::max(scratch, countRowScratch(layouts.get(), instruction,
                                                  workspace.pool.size()));
  if (!workspace.arena.reserve(layouts[0].getArenaBytes() + scratch))
    return {QOPT_OUT_OF_MEMORY};
  return {};
}

Outcome Executor::run(const void *const *inputs, void *const *outputs,
                      Watcher *watcher) const {
  DefaultFloatEnvironment environment;
  Frame frame{.layout = layouts.get(),
              .arena = workspace.arena.data(),
              .inputs = inputs,
              .outputs = outputs,
              .pool = &workspace.pool,
              .guardsBuffers = workspace.guardsBuffers};
  return frame.run(watcher);
}

} // namespace qopt::runtime
