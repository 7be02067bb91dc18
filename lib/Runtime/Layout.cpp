#include "Runtime/Layout.h"

#include "Runtime/Memory.h"

#include <algorithm>
#include <tuple>

namespace qopt::runtime {

/// No tensor of the dialect is larger, and no arena of these overflows.
static constexpr int64_t maxBufferBytes = int64_t{1} << 39;

static constexpr int64_t none = -1;

Outcome Layout::computeSizes() {
  constexpr Outcome tooLarge = {
      QOPT_BAD_SHAPE, "the inputs' shapes make a tensor that is too large"};
  for (int64_t number = 0; number < plan->formulas.size; ++number) {
    auto [kind, lhs, rhs] = plan->formulas[number];
    int64_t &size = sizes[number];
    if (size != unknown || kind == Formula::Kind::Read ||
        sizes[lhs] == unknown || sizes[rhs] == unknown)
      continue;
    if (!evaluate(kind, sizes[lhs], sizes[rhs], size) || size == unknown)
      return tooLarge;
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
  auto getRoom = [&](int64_t buffer) {
    return roundUp(getBytes(buffer), bufferAlignment);
  };
  for (; placed < plan->buffers.size && getBytes(placed) != unknown; ++placed) {
    int64_t number = placed;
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

Outcome Layout::advance() {
  Outcome outcome = computeSizes();
  if (!outcome.failed())
    placeBuffers();
  return outcome;
}

/// Leaves only the numbers and the inputs' sizes.
void Layout::reset() {
  for (int64_t number = 0; number < plan->formulas.size; ++number)
    if (auto [kind, lhs, rhs] = plan->formulas[number];
        kind != Formula::Kind::Input)
      sizes[number] =
          kind == Formula::Kind::Number ? std::max(lhs, unknown + 1) : unknown;
  lowest = none;
  placed = arenaBytes = 0;
  hasLearned = false;
}

Outcome Layout::update(const int64_t *const *inputShapes) {
  for (int64_t number = 0; number < plan->formulas.size; ++number)
    if (auto [kind, input, axis] = plan->formulas[number];
        kind == Formula::Kind::Input)
      sizes[number] = inputShapes[input][axis];
  reset();
  return advance();
}

void Layout::restart() {
  if (!hasLearned)
    return;
  reset();
  // It succeeded for these shapes in `update`.
  std::ignore = advance();
}

void Layout::learn(Size size, int64_t value) {
  hasLearned = true;
  sizes[static_cast<int32_t>(size)] = clampReadSize(value);
}

} // namespace qopt::runtime
