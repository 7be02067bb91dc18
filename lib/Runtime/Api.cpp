// The C API. Only standalone libraries link this file.

#include "Runtime/Features.h"
#include "Runtime/Ports.h"
#include "Runtime/Stack.h"

#include <algorithm>
#include <new>
#include <tuple>

using namespace qopt::runtime;

/// `qopt compile` defines it.
extern "C" [[gnu::visibility("hidden")]] const Library qoptLibrary;

namespace {

constexpr int32_t maxThreads = 1024;

Span<qopt_port> getInputs(const qopt_model &model) {
  return {model.inputs, model.input_count};
}

Outcome checkShapes(const int64_t *const *shapes) {
  for (const qopt_port &port : getInputs(qoptLibrary.model)) {
    if (!shapes || (!*shapes && port.rank != 0))
      return {QOPT_BAD_ARGUMENT, "the shape of an input is null"};
    const int64_t *shape = *shapes++;
    for (int32_t axis = 0; axis < port.rank; ++axis) {
      if (shape[axis] < 0)
        return {QOPT_BAD_SHAPE, "a dimension of an input is negative"};
      if (port.shape[axis] >= 0 && port.shape[axis] != shape[axis])
        return {QOPT_BAD_SHAPE, "a dimension of an input is not symbolic, and "
                                "differs from the model's"};
    }
  }
  return {};
}

class Context {
public:
  Context(const Variant &variant, int threads)
      : workspace(threads), executor(variant.plan, workspace),
        ports(qoptLibrary.model, variant.plan, executor),
        stack(stackBytes, Pages::Kind::Ordinary), model(qoptLibrary.model) {
    workspace.guardsBuffers = qoptLibrary.guardsBuffers;
    model.target = variant.target;
    model.threads = workspace.pool.size();
  }

  Outcome start() {
    if (!ports.allocate() || !stack.data())
      return {QOPT_OUT_OF_MEMORY};
    model.inputs = ports.describe();
    model.outputs = ports.describe() + model.input_count;
    return resetShapes();
  }

  const qopt_model &describe() const { return model; }

  const void *locateOutput(int32_t number) const {
    return ports.locateOutput(number);
  }

  Outcome setShapes(const int64_t *const *shapes) {
    Outcome outcome = checkShapes(shapes);
    if (!outcome.failed())
      outcome = prepare(shapes);
    if (outcome.failed())
      std::ignore = resetShapes();
    return outcome;
  }

  Outcome run(const void *const *inputs, void *const *outputs) {
    if (!hasShapes)
      return {QOPT_BAD_SHAPE, "the shapes of the inputs have not been set"};
    Outcome outcome;
    auto body = [&] { outcome = ports.run(inputs, outputs); };
    callOnStack(
        stack, [](void *erased) { (*static_cast<decltype(body) *>(erased))(); },
        &body);
    return outcome;
  }

  Outcome reset() {
    executor.resetStates();
    return {};
  }

  /// Turns away a second thread, and keeps the outcome for `getDetail`.
  template <typename Body>
  qopt_status enter(Body body) {
    if (isBusy.exchange(true, std::memory_order_acquire))
      return QOPT_BUSY;
    qopt_status status = (last = body()).status;
    isBusy.store(false, std::memory_order_release);
    return status;
  }

  const char *getDetail(qopt_status status) const {
    return status != QOPT_BUSY && status == last.status ? last.detail : nullptr;
  }

private:
  /// To the model's own, with which it can run unless some are symbolic.
  Outcome resetShapes() {
    hasShapes = false;
    ports.reset();
    bool isSymbolic = std::ranges::any_of(
        getInputs(model), [](const qopt_port &port) { return port.bytes < 0; });
    return isSymbolic ? Outcome() : prepare(nullptr);
  }

  /// `shapes` is null if they are all static.
  Outcome prepare(const int64_t *const *shapes) {
    Outcome outcome = ports.prepare(shapes);
    hasShapes = !outcome.failed();
    return outcome;
  }

  Workspace workspace;
  Executor executor;
  Ports ports;
  Pages stack;
  qopt_model model;
  bool hasShapes = false;
  std::atomic<bool> isBusy = false;
  Outcome last;
};

} // namespace

#define QOPT_EXPORT [[gnu::visibility("default")]]

// NOLINTBEGIN(readability-identifier-naming)

struct qopt_context : Context {
  using Context::Context;
};

QOPT_EXPORT int32_t qopt_api_version() {
  const Plan &plan = qoptLibrary.variants[0].plan;
  bool hasLateOutputs = std::ranges::any_of(
      Span{plan.outputs.data, plan.countGivenOutputs()}, &Output::isLate);
  return hasLateOutputs ? QOPT_API_VERSION_LATE_OUTPUTS : QOPT_API_VERSION;
}

QOPT_EXPORT const qopt_model *qopt_describe(const qopt_context *context) {
  return context ? &context->describe() : &qoptLibrary.model;
}

QOPT_EXPORT qopt_status qopt_create(int32_t threads, qopt_context **context) {
  if (context)
    *context = nullptr;
  if (!context || threads < 0 || threads > maxThreads)
    return QOPT_BAD_ARGUMENT;
  const Variant *variant = std::ranges::find_if(
      qoptLibrary.variants, hasFeatures, &Variant::features);
  if (variant == qoptLibrary.variants.end())
    return QOPT_UNSUPPORTED_CPU;
  void *memory = aligned_alloc(alignof(qopt_context), sizeof(qopt_context));
  if (!memory)
    return QOPT_OUT_OF_MEMORY;
  adviseHugePages(qoptLibrary.constants.data, qoptLibrary.constants.size);

  auto *created = new (memory)
      qopt_context(*variant, threads ? threads : countAvailableCpus());
  qopt_status status = created->start().status;
  if (status == QOPT_OK)
    *context = created;
  else
    qopt_destroy(created);
  return status;
}

QOPT_EXPORT qopt_status qopt_set_shapes(qopt_context *context,
                                        const int64_t *const *input_shapes) {
  if (!context)
    return QOPT_BAD_ARGUMENT;
  return context->enter([&] { return context->setShapes(input_shapes); });
}

QOPT_EXPORT qopt_status qopt_run(qopt_context *context,
                                 const void *const *inputs,
                                 void *const *outputs) {
  if (!context)
    return QOPT_BAD_ARGUMENT;
  return context->enter([&] { return context->run(inputs, outputs); });
}

QOPT_EXPORT qopt_status qopt_reset(qopt_context *context) {
  if (!context)
    return QOPT_BAD_ARGUMENT;
  return context->enter([&] { return context->reset(); });
}

QOPT_EXPORT const void *qopt_output(const qopt_context *context,
                                    int32_t number) {
  return context ? context->locateOutput(number) : nullptr;
}

QOPT_EXPORT const char *qopt_message(const qopt_context *context,
                                     qopt_status status) {
  if (const char *detail = context ? context->getDetail(status) : nullptr)
    return detail;
  switch (status) {
  case QOPT_OK:
    return "success";
  case QOPT_BAD_ARGUMENT:
    return "a pointer is null, or the number of threads is not 0 to 1024";
  case QOPT_UNSUPPORTED_CPU:
    return qoptLibrary.refusal;
  case QOPT_OUT_OF_MEMORY:
    return "out of memory";
  case QOPT_BAD_SHAPE:
    return "the inputs' shapes do not fit the model";
  case QOPT_BAD_INDEX:
    return "an index is out of range";
  case QOPT_BUSY:
    return "another thread is using the context";
  }
  return "an unknown status";
}

QOPT_EXPORT void qopt_destroy(qopt_context *context) {
  if (context)
    context->~qopt_context();
  free(context);
}

// NOLINTEND(readability-identifier-naming)
