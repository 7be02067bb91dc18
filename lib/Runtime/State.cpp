#include "Runtime/State.h"

#include <algorithm>
#include <numeric>

namespace qopt::runtime {

bool States::allocate() {
  sizes = allocateArray<int64_t>(
      std::accumulate(plan.inputRanks.begin(), plan.inputRanks.end(), 0));
  addresses = allocateArray<void *>(plan.inputRanks.size + plan.outputs.size);
  if (!sizes || !addresses || !memories.create(plan.states.size))
    return false;
  shapes = allocateArray<int64_t *>(plan.inputRanks.size);
  int64_t *next = sizes.get();
  for (int64_t input = 0; shapes && input < plan.inputRanks.size; ++input)
    shapes[input] = std::exchange(next, next + plan.inputRanks[input]);
  return shapes != nullptr;
}

bool States::setShapes(const int64_t *const *given) {
  if (!shapes && !allocate())
    return false;
  for (int64_t input = 0; given && input < plan.countGivenInputs(); ++input)
    std::copy_n(given[input], plan.inputRanks[input], shapes[input]);
  return true;
}

const int64_t *const *States::getShapes() {
  for (int64_t number = 0; isFresh && number < plan.states.size; ++number) {
    const State &state = plan.states[number];
    for (int64_t axis = 0; axis < state.rank; ++axis) {
      auto [kind, lhs, rhs] = plan.stateAxes[state.firstAxis + axis].start;
      getShape(number)[axis] =
          kind == Formula::Kind::Input ? shapes[lhs][rhs] : lhs;
    }
  }
  isStale = false;
  return shapes.get();
}

int64_t States::countNextBytes(const Layout &layout, const State &state) const {
  int64_t bytes = state.elementBytes;
  for (int64_t axis = 0; axis < state.rank; ++axis) {
    int64_t size = layout.get(getNextSize(state, axis));
    bytes *= axis == state.appendedAxis ? roundUp(size, pageLength) : size;
  }
  return bytes;
}

bool States::bind(const Layout &layout, const void *const *inputs,
                  void *const *outputs) {
  void **input = std::copy_n(const_cast<void *const *>(inputs),
                             plan.countGivenInputs(), addresses.get());
  void **output = std::copy_n(outputs, plan.countGivenOutputs(), getOutputs());
  for (int64_t number = 0; number < plan.states.size; ++number) {
    const State &state = plan.states[number];
    Memory &memory = memories[number];
    if (isFresh) {
      int64_t bytes = state.elementBytes;
      for (int64_t axis = 0; axis < state.rank; ++axis)
        if (__builtin_mul_overflow(bytes, getShape(number)[axis], &bytes))
          return false;
      if (!memory.current.reserve(bytes))
        return false;
      std::fill_n(memory.current.data(), bytes, 0);
    }
    bool appends = state.appendedAxis >= 0;
    Pages &written = appends ? memory.current : memory.next;
    if (!plan.outputs[plan.countGivenOutputs() + number].isLate &&
        !written.grow(countNextBytes(layout, state), appends))
      return false;
    *input++ = memory.current.data();
    *output++ = written.data();
  }
  return true;
}

/// Also fetches each state whose size depended on data.
Outcome States::checkNext(const Layout &layout) {
  for (int64_t number = 0; number < plan.states.size; ++number) {
    const State &state = plan.states[number];
    for (int64_t axis = 0; axis < state.rank; ++axis)
      if (int64_t fixed = plan.stateAxes[state.firstAxis + axis].fixedSize;
          fixed >= 0 && fixed != layout.get(getNextSize(state, axis)))
        return {QOPT_BAD_SHAPE,
                "a carried output does not have the shape of its input"};
    int64_t output = plan.countGivenOutputs() + number;
    if (!plan.outputs[output].isLate)
      continue;
    int64_t bytes = countNextBytes(layout, state);
    if (!memories[number].next.grow(bytes, /*keeps=*/false))
      return {QOPT_OUT_OF_MEMORY};
    std::copy_n(static_cast<const char *>(getOutputs()[output]), bytes,
                memories[number].next.data());
  }
  return {};
}

Outcome States::advance(const Layout &layout) {
  if (Outcome outcome = checkNext(layout); outcome.failed())
    return outcome;
  for (int64_t number = 0; number < plan.states.size; ++number) {
    const State &state = plan.states[number];
    if (state.appendedAxis < 0)
      std::swap(memories[number].current, memories[number].next);
    for (int64_t axis = 0; axis < state.rank; ++axis) {
      int64_t size = layout.get(getNextSize(state, axis));
      isStale |= std::exchange(getShape(number)[axis], size) != size;
    }
  }
  isFresh = false;
  return {};
}

} // namespace qopt::runtime
