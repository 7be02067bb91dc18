#include "Runtime/Frame.h"

#include <algorithm>
#include <alloca.h>
#include <cstring>

namespace qopt::runtime {

char *Frame::locate(int64_t buffer) const {
  const Plan &plan = layout->getPlan();
  int64_t at = plan.buffers[buffer].at;

  switch (plan.buffers[buffer].kind) {
  case Buffer::Kind::Arena:
    return arena->data() + layout->getOffset(buffer);
  case Buffer::Kind::Output:
    return static_cast<char *>(outputs[at]);
  case Buffer::Kind::Constant:
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<char *>(plan.constants + at);
  case Buffer::Kind::Input:
    break;
  }
  return const_cast<char *>(static_cast<const char *>(inputs[at]));
}

Outcome Frame::call(const Instruction &instruction,
                    char *const *buffers) const {
  const Plan &plan = layout->getPlan();
  auto *words = static_cast<int64_t *>(
      alloca((instruction.sizes + instruction.slots + 1) * sizeof(int64_t)));
  for (int64_t number = instruction.sizes; number-- > 0;)
    *words++ = layout->get(plan.kernelSizes[instruction.firstSize + number]);
  int32_t status = 0;
  auto *addresses = reinterpret_cast<void **>(words);
  addresses[0] = buffers[0];
  addresses[1] = &status;
  std::copy(buffers + 1, buffers + instruction.slots, addresses + 2);

  Kernel kernel = plan.kernels[instruction.kernel];
  if (shared->isAlone || layout->get(instruction.isSerial))
    kernel(words, 0, layout->get(instruction.tasks));
  else
    shared->workspace->pool.run(kernel, words, layout->get(instruction.tasks));
  if (status != 0)
    return {QOPT_BAD_INDEX, plan.getText(instruction.failure)};
  return {};
}

Outcome Frame::advance() const {
  int64_t used = layout->getArenaBytes();
  Outcome outcome = layout->advance();
  if (!outcome.failed() && !arena->reserve(layout->getArenaBytes(), used))
    return {QOPT_OUT_OF_MEMORY};
  return outcome;
}

static Outcome readSize(const Frame &frame, const Instruction &instruction) {
  int64_t value = 0;
  std::memcpy(&value, frame.locate(frame.getSlots(instruction)[0]),
              sizeof(value));
  frame.layout->learn(instruction.tasks, value);
  return frame.advance();
}

static Outcome runInstruction(const Frame &frame,
                              const Instruction &instruction) {
  if (instruction.kind == Instruction::Kind::Observe)
    return {};
  if (instruction.kind == Instruction::Kind::ReadSize)
    return readSize(frame, instruction);
  const int64_t *slots = frame.getSlots(instruction);
  if (std::all_of(slots, slots + instruction.results, [&](int64_t result) {
        return frame.layout->getBytes(result) == 0;
      }))
    return {};
  if (frame.shared->workspace->guardsBuffers)
    return callGuarded(frame, instruction);
  auto *buffers =
      static_cast<char **>(alloca(instruction.slots * sizeof(char *)));
  for (int64_t slot = 0; slot < instruction.slots; ++slot)
    buffers[slot] = frame.locate(slots[slot]);
  return frame.call(instruction, buffers);
}

static Outcome runAndShow(const Frame &frame, const Instruction &instruction,
                          int64_t number) {
  if (instruction.isControl()) {
    auto [body, trips] = frame.layout->chooseBody(instruction);
    return frame.shared->bodies[body].run(
        frame, frame.layout->getPlan().controls[instruction.kernel], body,
        trips);
  }
  Watcher *watcher = frame.shared->watcher;
  if (watcher)
    watcher->before(number);
  Outcome outcome = runInstruction(frame, instruction);
  if (!watcher || outcome.failed())
    return outcome;
  auto *buffers =
      static_cast<char **>(alloca(instruction.slots * sizeof(char *)));
  for (int64_t slot = 0; slot < instruction.slots; ++slot)
    buffers[slot] = frame.locate(frame.getSlots(instruction)[slot]);
  return {watcher->after(number, *frame.layout, buffers) ? QOPT_OK
                                                         : QOPT_BAD_ARGUMENT};
}

Outcome Frame::run() const {
  const Plan &plan = layout->getPlan();
  int64_t current = plan.firstInstruction;
  for (const Instruction &instruction : plan.instructions) {
    if (Outcome outcome = runAndShow(*this, instruction, current);
        outcome.failed())
      return {outcome.status, outcome.detail,
              outcome.instruction < 0 ? current : outcome.instruction};
    ++current;
  }
  for (int64_t number = 0; number < plan.outputs.size; ++number)
    if (auto [buffer, isLate] = plan.outputs[number];
        !isLate && locate(buffer) != outputs[number])
      std::copy_n(locate(buffer), layout->getBytes(buffer),
                  static_cast<char *>(outputs[number]));
  return {};
}

} // namespace qopt::runtime
