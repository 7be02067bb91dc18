#include "Runtime/Layout.h"

#include "Runtime/Memory.h"

#include <algorithm>

namespace qopt::runtime {

/// No tensor of the dialect is larger, and no arena of these overflows.
static constexpr int64_t maxBufferBytes = int64_t{1} << 39;

Outcome Layout::computeSizes(const int64_t *const *inputShapes) {
  constexpr Outcome tooLarge = {
      QOPT_BAD_SHAPE, "the inputs' shapes make a tensor that is too large"};
  int64_t *next = sizes;
  for (auto [kind, lhs, rhs] : plan->formulas) {
    if (kind == Formula::Kind::Number)
      *next = lhs;
    else if (kind == Formula::Kind::Input)
      *next = inputShapes[lhs][rhs];
    else if (!evaluate(kind, sizes[lhs], sizes[rhs], *next))
      return tooLarge;
    ++next;
  }
  for (const Check &check : plan->checks)
    if (get(check.condition) == 0)
      return {QOPT_BAD_SHAPE, plan->getText(check.message)};
  for (const Buffer &buffer : plan->buffers)
    if (get(buffer.bytes) > maxBufferBytes)
      return tooLarge;
  return {};
}

/// Gives each buffer the lowest gap that fits, which keeps the arena small and
/// warm.
void Layout::placeBuffers() {
  constexpr int64_t none = -1;
  auto getRoom = [&](int64_t buffer) {
    return roundUp(getBytes(buffer), bufferAlignment);
  };
  arenaBytes = 0;
  int64_t lowest = none;
  for (int64_t number = 0; number < plan->buffers.size; ++number) {
    const Buffer &buffer = plan->buffers[number];
    if (buffer.kind != Buffer::Kind::Arena)
      continue;
    int64_t offset = 0;
    int64_t *link = &lowest;
    while (*link != none) {
      int64_t other = *link;
      if (plan->buffers[other].lastInstruction < buffer.firstInstruction) {
        *link = successors[other];
      } else if (offsets[other] - offset < getRoom(number)) {
        offset = offsets[other] + getRoom(other);
        link = &successors[other];
      } else {
        break;
      }
    }
    offsets[number] = offset;
    successors[number] = std::exchange(*link, number);
    arenaBytes = std::max(arenaBytes, offset + getRoom(number));
  }
}

Outcome Layout::update(const int64_t *const *inputShapes) {
  Outcome outcome = computeSizes(inputShapes);
  if (!outcome.failed())
    placeBuffers();
  return outcome;
}

} // namespace qopt::runtime
