#include "Runtime/Frame.h"

#include <algorithm>
#include <alloca.h>
#include <sys/mman.h>

namespace qopt::runtime {

/// Shows up in a result that a kernel did not write whole.
static constexpr char poison = 0x5B;

/// Such a buffer holds more than its kernel writes, and has guards of its own.
static bool isAppendedTo(const Plan &plan, int64_t buffer) {
  int64_t state = plan.buffers[buffer].at - plan.countGivenOutputs();
  return plan.buffers[buffer].kind == Buffer::Kind::Output && state >= 0 &&
         plan.states[state].appendedAxis >= 0;
}

/// Copies the buffers from `slot` on, and then calls the kernel.
static Outcome callOnCopies(const Frame &frame, const Instruction &instruction,
                            int64_t slot, char **copies, bool isFlushWithEnd) {
  if (slot == instruction.slots)
    return frame.call(instruction, copies);
  int64_t buffer = frame.getSlots(instruction)[slot];
  if (isAppendedTo(frame.layout->getPlan(), buffer)) {
    copies[slot] = frame.locate(buffer);
    return callOnCopies(frame, instruction, slot + 1, copies, isFlushWithEnd);
  }
  int64_t bytes = frame.layout->getBytes(buffer);
  Pages pages(bytes, Pages::Kind::Ordinary);
  if (!pages.data())
    return {QOPT_OUT_OF_MEMORY};
  char *copy = copies[slot] =
      pages.data() + (isFlushWithEnd ? pages.size() - bytes : 0);
  bool isResult = slot < instruction.results;
  if (isResult) {
    std::fill_n(copy, bytes, poison);
  } else {
    std::copy_n(frame.locate(buffer), bytes, copy);
    mprotect(pages.data(), pages.size(), PROT_READ);
  }
  Outcome outcome =
      callOnCopies(frame, instruction, slot + 1, copies, isFlushWithEnd);
  if (isResult)
    std::copy_n(copy, bytes, frame.locate(buffer));
  return outcome;
}

Outcome callGuarded(const Frame &frame, const Instruction &instruction) {
  auto *copies =
      static_cast<char **>(alloca(instruction.slots * sizeof(char *)));
  Outcome outcome =
      callOnCopies(frame, instruction, 0, copies, /*isFlushWithEnd=*/false);
  return outcome.failed() ? outcome
                          : callOnCopies(frame, instruction, 0, copies,
                                         /*isFlushWithEnd=*/true);
}

} // namespace qopt::runtime
