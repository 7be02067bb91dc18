#include "Runtime/SharedTrips.h"

#include <algorithm>
#include <alloca.h>

namespace qopt::runtime {

bool SharedTrips::isPossible(const Layout &outer, const Control &control,
                             const Layout &layout, int64_t trips) {
  const Size *sizes = layout.getPlan().outputSizes.data;
  for (int64_t number = 0; number < control.results; ++number) {
    const Operand &result = outer.getOperands(control)[number];
    if (result.rank == 0)
      return false;
    for (int64_t axis = 0; axis < result.rank; ++axis) {
      int64_t part = layout.get(*sizes++), whole = 0;
      if (part == Layout::unknown ||
          __builtin_mul_overflow(part, axis == 0 ? trips : 1, &whole) ||
          whole != outer.getSize(result, axis))
        return false;
    }
  }
  return true;
}

static bool knowsShapes(const Layout &layout, const Control &control) {
  const Operand *operands = layout.getOperands(control);
  return std::all_of(operands, operands + control.results + control.inputs,
                     [&](const Operand &operand) {
                       for (int64_t axis = 0; axis < operand.rank; ++axis)
                         if (layout.getSize(operand, axis) == Layout::unknown)
                           return false;
                       return true;
                     });
}

bool SharedTrips::reserve(const Run &run, const Layout &outer,
                          int64_t runners) {
  const Plan &plan = outer.getPlan();
  int64_t threads = run.workspace->pool.size();
  for (const Instruction &instruction : plan.instructions) {
    if (!instruction.isControl() ||
        outer.get(instruction.tasks) == Layout::unknown)
      continue;
    const Control &control = plan.controls[instruction.kernel];
    auto [number, trips] = outer.chooseBody(instruction);
    if (control.carried > 0 || trips <= 0 || !knowsShapes(outer, control))
      continue;
    int64_t sharers = trips >= threads ? threads : runners;
    Outcome outcome;
    for (int64_t thread = 0; thread < sharers && !outcome.failed(); ++thread) {
      Body &body = run.bodies[thread * run.model->bodies.size + number];
      outcome = body.takeShapes(outer, control, run.model->bodies[number]);
      if (!outcome.failed())
        outcome = body.layOut();
    }
    // Any other failure is for the run to report, if it gets that far.
    if (outcome.status == QOPT_OUT_OF_MEMORY ||
        (!outcome.failed() &&
         !reserve(run, run.bodies[number].layout, sharers)))
      return false;
  }
  return true;
}

Outcome SharedTrips::runTrip(const Run &run, int64_t trip) const {
  Body &body = run.bodies[number];
  const Operand *results = caller.layout->getOperands(control);
  const Operand *given = results + control.results;
  for (int64_t input = 0; input < control.scanned; ++input)
    body.inputs[input] =
        caller.locate(given[input].buffer) + trip * body.strides[input];
  if (Outcome outcome = body.layOut(); outcome.failed())
    return outcome;
  Frame frame = body.getFrame(&run);
  if (Outcome outcome = frame.run(); outcome.failed())
    return outcome;
  for (int64_t result = 0; result < control.results; ++result) {
    int64_t buffer = body.layout.getPlan().outputs[result].buffer;
    int64_t bytes = body.layout.getBytes(buffer);
    std::copy_n(frame.locate(buffer), bytes,
                caller.locate(results[result].buffer) + trip * bytes);
  }
  return {};
}

SharedTrips::Ending SharedTrips::work(int64_t thread) const {
  Run own = *caller.shared;
  own.bodies += thread * own.model->bodies.size;
  own.isAlone = true;
  Outcome outcome =
      own.bodies[number].start(caller, control, own.model->bodies[number]);
  int64_t trip = thread;
  while (!outcome.failed() && trip < end) {
    outcome = runTrip(own, trip);
    if (!outcome.failed())
      trip = next.fetch_add(1, std::memory_order_relaxed);
  }
  // All earlier trips are taken already, and no later one can matter.
  next.store(end, std::memory_order_relaxed);
  return {trip, outcome};
}

Outcome SharedTrips::run(int64_t trips) {
  const Run &shared = *caller.shared;
  ThreadPool &pool = shared.workspace->pool;
  int64_t threads = pool.size();
  // Trips that would leave threads idle go one after another, each on all.
  if (threads > 1 && !shared.isAlone && !shared.watcher)
    end = trips - trips % threads;
  if (end > 0) {
    endings = static_cast<Ending *>(alloca(threads * sizeof(Ending)));
    next = threads;
    pool.run(
        [](const void *context, int64_t first, int64_t last) {
          const auto &self = *static_cast<const SharedTrips *>(context);
          for (; first < last; ++first)
            self.endings[first] = self.work(first);
        },
        this, threads);
    const Ending *first = std::min_element(
        endings, endings + threads, [](const Ending &lhs, const Ending &rhs) {
          return lhs.trip < rhs.trip;
        });
    if (first->outcome.failed())
      return first->outcome;
  }
  for (int64_t trip = end; trip < trips; ++trip)
    if (Outcome outcome = runTrip(shared, trip); outcome.failed())
      return outcome;
  return {};
}

} // namespace qopt::runtime
