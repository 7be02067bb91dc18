#include "Runtime/Body.h"

#include "Runtime/SharedTrips.h"

#include <algorithm>
#include <alloca.h>

namespace qopt::runtime {

static constexpr Outcome outOfMemory = {QOPT_OUT_OF_MEMORY};

bool Body::Bytes::append(const char *source, int64_t count) {
  if (size + count > capacity) {
    int64_t room = std::max(size + count, 2 * capacity);
    Array<char> larger(static_cast<char *>(
        aligned_alloc(bufferAlignment, roundUp(room, bufferAlignment))));
    if (!larger)
      return false;
    std::copy_n(data.get(), size, larger.get());
    data = std::move(larger);
    capacity = room;
  }
  std::copy_n(source, count, data.get() + size);
  size += count;
  return true;
}

bool Body::allocate(const Plan &plan, const Control &control,
                    const Operand *operands) {
  if (!results.create(control.results))
    return false;
  for (int64_t number = 0; number < control.results; ++number) {
    results[number].shape = allocateArray<int64_t>(operands[number].rank);
    if (!results[number].shape)
      return false;
  }
  const Operand *given = operands + control.results;
  int64_t axes = 0;
  for (int64_t number = 0; number < control.inputs; ++number)
    axes += given[number].rank;
  inputs = allocateArray<const char *>(control.inputs);
  strides = allocateArray<int64_t>(control.inputs);
  inputShapes = allocateArray<int64_t *>(control.inputs);
  inputSizes = allocateArray<int64_t>(axes);
  if (!inputs || !strides || !inputShapes || !inputSizes)
    return false;
  int64_t *next = inputSizes.get();
  for (int64_t number = 0; number < control.inputs; ++number)
    inputShapes[number] = std::exchange(next, next + given[number].rank);
  words = allocateArray<int64_t>(Layout::countWords(plan));
  if (words)
    layout = Layout(plan, words.get());
  return words != nullptr;
}

void Body::setShape(int64_t input, const int64_t *shape, int64_t rank) {
  for (int64_t axis = 0; axis < rank; ++axis)
    if (std::exchange(inputShapes[input][axis], shape[axis]) != shape[axis])
      hasLayout = false;
}

/// Those of the carried inputs are the first state's.
Outcome Body::takeShapes(const Layout &outer, const Control &control,
                         const Plan &plan) {
  const Operand *operands = outer.getOperands(control);
  if (!words && !allocate(plan, control, operands))
    return outOfMemory;
  const Operand *given = operands + control.results;
  int64_t maxRank = 0;
  for (int64_t number = 0; number < control.inputs; ++number)
    maxRank = std::max<int64_t>(maxRank, given[number].rank);
  auto *shape = static_cast<int64_t *>(alloca(maxRank * sizeof(int64_t)));
  for (int64_t number = 0; number < control.inputs; ++number) {
    const Operand &input = given[number];
    for (int64_t axis = 0; axis < input.rank; ++axis)
      shape[axis] = outer.getSize(input, axis);
    if (number < control.carried) {
      std::copy_n(shape, input.rank, results[number].shape.get());
    } else if (number < control.carried + control.scanned) {
      strides[number] =
          outer.getBytes(input.buffer) / std::max<int64_t>(shape[0], 1);
      setShape(number, shape + 1, input.rank - 1);
    } else {
      setShape(number, shape, input.rank);
    }
  }
  return {};
}

Outcome Body::start(const Frame &caller, const Control &control,
                    const Plan &plan) {
  if (Outcome outcome = takeShapes(*caller.layout, control, plan);
      outcome.failed())
    return outcome;
  for (int64_t number = 0; number < control.results; ++number)
    results[number].bytes.size = 0;
  const Operand *given = caller.layout->getOperands(control) + control.results;
  for (int64_t number = 0; number < control.inputs; ++number) {
    int64_t buffer = given[number].buffer;
    inputs[number] = buffer < 0 ? nullptr : caller.locate(buffer);
    if (number < control.carried &&
        !results[number].bytes.append(inputs[number],
                                      caller.layout->getBytes(buffer)))
      return outOfMemory;
  }
  return {};
}

Outcome Body::layOut() {
  if (!hasLayout) {
    if (Outcome outcome = layout.update(inputShapes.get()); outcome.failed())
      return outcome;
    if (!arena.reserve(layout.getArenaBytes()))
      return outOfMemory;
    hasLayout = true;
  }
  layout.restart();
  return {};
}

Frame Body::getFrame(const Run *shared) {
  return {shared, &layout, &arena,
          reinterpret_cast<const void *const *>(inputs.get()), nullptr};
}

Outcome Body::runTrip(const Frame &frame, const Control &control,
                      const Operand *operands, bool isFirst) {
  for (int64_t number = 0; number < control.carried; ++number) {
    inputs[number] = results[number].bytes.data.get();
    setShape(number, results[number].shape.get(), operands[number].rank);
  }
  if (Outcome outcome = layOut(); outcome.failed())
    return outcome;
  if (Outcome outcome = frame.run(); outcome.failed())
    return outcome;

  const Plan &plan = layout.getPlan();
  const Size *sizes = plan.outputSizes.data;
  for (int64_t number = 0; number < control.results; ++number) {
    Result &result = results[number];
    bool isState = number < control.carried;
    for (int64_t axis = 0; axis < operands[number].rank; ++axis) {
      int64_t size = layout.get(*sizes++);
      if (isState || isFirst)
        result.shape[axis] = size;
      else if (axis == 0)
        result.shape[axis] += size;
      else if (result.shape[axis] != size)
        return {QOPT_BAD_SHAPE,
                "the trips of a loop give tensors that cannot be joined"};
    }
    result.next.size = 0;
    int64_t buffer = plan.outputs[number].buffer;
    if (!(isState ? result.next : result.bytes)
             .append(frame.locate(buffer), layout.getBytes(buffer)))
      return outOfMemory;
  }
  for (int64_t number = 0; number < control.carried; ++number)
    std::swap(results[number].bytes, results[number].next);
  for (int64_t number = 0; number < control.scanned; ++number)
    inputs[control.carried + number] += strides[control.carried + number];
  return {};
}

Outcome Body::finish(const Frame &caller, const Control &control, bool hasRun) {
  const Operand *operands = caller.layout->getOperands(control);
  bool hasLearned = false;
  for (int64_t number = 0; number < control.results; ++number) {
    bool hasShape = hasRun || number < control.carried;
    for (int64_t axis = 0; axis < operands[number].rank; ++axis) {
      Size formula = caller.layout->getPlan()
                         .kernelSizes[operands[number].firstSize + axis];
      int64_t size = hasShape ? results[number].shape[axis] : 0;
      if (caller.layout->get(formula) == Layout::unknown) {
        caller.layout->learn(formula, size);
        hasLearned = true;
      } else if (caller.layout->get(formula) != size &&
                 (hasShape || axis == 0)) {
        return {QOPT_BAD_SHAPE, "a result of a branch or a loop does not have "
                                "the shape of its type"};
      }
    }
  }
  if (hasLearned)
    if (Outcome outcome = caller.advance(); outcome.failed())
      return outcome;
  for (int64_t number = 0; number < control.results; ++number)
    std::copy_n(results[number].bytes.data.get(), results[number].bytes.size,
                caller.locate(operands[number].buffer));
  return {};
}

Outcome Body::run(const Frame &caller, const Control &control, int64_t number,
                  int64_t trips) {
  const Operand *operands = caller.layout->getOperands(control);
  const Plan &plan = caller.shared->model->bodies[number];
  Outcome outcome = start(caller, control, plan);
  if (!outcome.failed() && trips > 0 && control.carried == 0) {
    outcome = layOut();
    if (!outcome.failed() &&
        SharedTrips::isPossible(*caller.layout, control, layout, trips))
      return SharedTrips(caller, control, number).run(trips);
  }
  Frame frame = getFrame(caller.shared);
  int64_t trip = 0;
  for (; !outcome.failed() && trip < trips &&
         (!control.hasFlag || results[0].bytes.data[0] != 0);
       ++trip)
    outcome = runTrip(frame, control, operands, trip == 0);
  return outcome.failed() ? outcome : finish(caller, control, trip > 0);
}

} // namespace qopt::runtime
