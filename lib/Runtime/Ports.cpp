#include "Runtime/Ports.h"

#include "Runtime/FloatEnvironment.h"

#include <algorithm>

namespace qopt::runtime {

static int64_t getByteWidth(qopt_type type) {
  if (type == QOPT_INT64)
    return 8;
  if (type == QOPT_INT16 || type == QOPT_UINT16 || getHalf(type) != Half::None)
    return 2;
  return type == QOPT_FLOAT32 || type == QOPT_INT32 ? 4 : 1;
}

static void setShape(qopt_port &port, const int64_t *shape) {
  port.shape = shape;
  port.bytes = getByteWidth(port.type);
  for (int32_t axis = 0; axis < port.rank; ++axis)
    port.bytes =
        std::min(port.bytes, shape[axis]) < 0 ? -1 : port.bytes * shape[axis];
}

bool Ports::allocate() {
  int64_t dimensions = plan.outputSizes.size;
  for (int32_t number = 0; number < compiled.input_count; ++number)
    dimensions += compiled.inputs[number].rank;
  ports = allocateArray<qopt_port>(count());
  sizes = allocateArray<int64_t>(dimensions);
  addresses = allocateArray<void *>(count());
  return ports && sizes && addresses;
}

void Ports::reset() {
  hasOutputs = false;
  std::copy_n(compiled.inputs, compiled.input_count, ports.get());
  std::copy_n(compiled.outputs, compiled.output_count,
              ports.get() + compiled.input_count);
}

void Ports::describeOutputs(bool hasRun) {
  hasOutputs = hasRun;
  for (int64_t axis = 0; axis < plan.outputSizes.size; ++axis)
    sizes[axis] = std::max<int64_t>(executor.get(plan.outputSizes[axis]), -1);
  int64_t *shape = sizes.get();
  for (int32_t number = compiled.input_count; number < count(); ++number)
    setShape(ports[number], std::exchange(shape, shape + ports[number].rank));
}

int64_t Ports::getStagedBytes(int32_t port) const {
  if (getHalf(ports[port].type) == Half::None)
    return 0;
  return roundUp(ports[port].bytes * (isLate(port) ? 1 : 2), bufferAlignment);
}

bool Ports::reserveStage(Pages &pages, bool forLatePorts) {
  int64_t bytes = 0;
  for (int32_t number = 0; number < count(); ++number)
    if (isLate(number) == forLatePorts)
      bytes += getStagedBytes(number);
  return bytes == 0 || pages.reserve(bytes);
}

Outcome Ports::prepare(const int64_t *const *shapes) {
  if (Outcome outcome = executor.prepare(shapes); outcome.failed())
    return outcome;
  int64_t *shape = sizes.get() + plan.outputSizes.size;
  for (int32_t number = 0; shapes && number < compiled.input_count; ++number) {
    std::copy_n(shapes[number], ports[number].rank, shape);
    setShape(ports[number], std::exchange(shape, shape + ports[number].rank));
  }
  describeOutputs(/*hasRun=*/false);
  return {reserveStage(stage, /*forLatePorts=*/false) ? QOPT_OK
                                                      : QOPT_OUT_OF_MEMORY};
}

Outcome Ports::run(const void *const *inputs, void *const *outputs) {
  constexpr Outcome isNull = {QOPT_BAD_ARGUMENT,
                              "an input or an output is null"};
  int32_t firstOutput = compiled.input_count;
  if ((!inputs && firstOutput > 0) || (!outputs && count() > firstOutput))
    return isNull;
  DefaultFloatEnvironment environment;
  hasOutputs = false;
  char *room = stage.data();
  for (int32_t number = 0; number < count(); ++number) {
    const qopt_port &port = ports[number];
    void *given = number < firstOutput ? const_cast<void *>(inputs[number])
                                       : outputs[number - firstOutput];
    if (!given && port.bytes != 0 && !isLate(number))
      return isNull;
    addresses[number] = given;
    if (isLate(number) || getStagedBytes(number) == 0)
      continue;
    addresses[number] = std::exchange(room, room + getStagedBytes(number));
    if (number < firstOutput)
      widen(getHalf(port.type), given, port.bytes / 2, addresses[number]);
  }

  if (Outcome outcome =
          executor.run(addresses.get(), addresses.get() + firstOutput);
      outcome.failed())
    return outcome;
  describeOutputs(/*hasRun=*/true);
  hasOutputs = reserveStage(lateStage, /*forLatePorts=*/true);
  if (!hasOutputs)
    return {QOPT_OUT_OF_MEMORY};
  room = lateStage.data();
  for (int32_t number = firstOutput; number < count(); ++number) {
    if (getStagedBytes(number) == 0)
      continue;
    void *halves = isLate(number)
                       ? std::exchange(room, room + getStagedBytes(number))
                       : outputs[number - firstOutput];
    narrow(getHalf(ports[number].type),
           std::exchange(addresses[number], halves), ports[number].bytes / 2,
           halves);
  }
  return {};
}

const void *Ports::locateOutput(int32_t number) const {
  bool exists = hasOutputs && number >= 0 && number < compiled.output_count;
  return exists ? addresses[compiled.input_count + number] : nullptr;
}

} // namespace qopt::runtime
