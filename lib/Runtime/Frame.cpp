#include "Runtime/Frame.h"

#include <algorithm>
#include <alloca.h>

namespace qopt::runtime {

char *Frame::locate(int64_t buffer) const {
  const Plan &plan = layout->getPlan();
  int64_t at = plan.buffers[buffer].at;
  const void *address = nullptr;
  switch (plan.buffers[buffer].kind) {
  case Buffer::Kind::Arena:
    return arena + layout->getOffset(buffer);
  case Buffer::Kind::Output:
    return static_cast<char *>(outputs[at]);
  case Buffer::Kind::Constant:
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<char *>(plan.constants + at);
  case Buffer::Kind::Input:
    address = inputs[at];
    break;
  case Buffer::Kind::Sizes:
    address = layout->getSizes();
    break;
  }
  return const_cast<char *>(static_cast<const char *>(address));
}

Outcome Frame::call(const Step &step, char *const *buffers) const {
  int32_t status = 0;
  auto *addresses =
      static_cast<void **>(alloca((step.slots + 1) * sizeof(void *)));
  addresses[0] = buffers[0];
  addresses[1] = &status;
  std::copy(buffers + 1, buffers + step.slots, addresses + 2);

  const Plan &plan = layout->getPlan();
  const void *argument = static_cast<const void *>(addresses);
  if (pool && step.kind == Step::Kind::Parallel)
    pool->run(plan.kernels[step.callee], argument, step.tasks);
  else
    plan.kernels[step.callee](argument, 0, step.tasks);
  if (status != 0)
    return {QOPT_BAD_INDEX, plan.getText(step.failure)};
  return {};
}

static Outcome runStep(const Frame &frame, const Step &step) {
  if (step.kind == Step::Kind::Observe)
    return {};
  if (step.kind == Step::Kind::Rows)
    return runRows(frame, step);
  if (frame.layout->getBytes(frame.getSlots(step)[0].buffer) == 0)
    return {};
  if (frame.guardsBuffers)
    return callGuarded(frame, step);
  auto *buffers = static_cast<char **>(alloca(step.slots * sizeof(char *)));
  for (int64_t slot = 0; slot < step.slots; ++slot)
    buffers[slot] = frame.locate(frame.getSlots(step)[slot].buffer);
  return frame.call(step, buffers);
}

Outcome Frame::run(Watcher *watcher) const {
  const Plan &plan = layout->getPlan();
  for (int64_t number = 0; number < plan.steps.size; ++number) {
    const Step &step = plan.steps[number];
    if (watcher)
      watcher->before(number);
    if (Outcome outcome = runStep(*this, step); outcome.failed())
      return {outcome.status, outcome.detail, number};
    if (watcher)
      watcher->after(number, locate(getSlots(step)[0].buffer));
  }
  for (int64_t number = 0; number < plan.outputs.size; ++number)
    if (int64_t buffer = plan.outputs[number];
        locate(buffer) != outputs[number])
      std::copy_n(locate(buffer), layout->getBytes(buffer),
                  static_cast<char *>(outputs[number]));
  return {};
}

} // namespace qopt::runtime
