// The trips of a loop without state do not depend on each other. So each thread
// takes whole trips, in a body of its own: it waits for no other, and what it
// computes stays in its cache.

#ifndef QOPT_RUNTIME_SHAREDTRIPS_H
#define QOPT_RUNTIME_SHAREDTRIPS_H

#include "Runtime/Frame.h"

#include <atomic>

namespace qopt::runtime {

class SharedTrips {
public:
  /// Whether each trip gives an equal part of each result, whatever the data.
  /// `layout` is that of the body.
  static bool isPossible(const Layout &outer, const Control &control,
                         const Layout &layout, int64_t trips);

  /// Sets memory aside for such loops of `outer`, and for the branches that its
  /// sizes decide, so that a run allocates nothing for them. `runners` threads
  /// run `outer` itself. False if memory ran out.
  static bool reserve(const Run &run, const Layout &outer, int64_t runners = 1);

  /// The caller's own body `number` must have started.
  SharedTrips(const Frame &caller, const Control &control, int64_t number)
      : caller(caller), control(control), number(number) {}

  Outcome run(int64_t trips);

private:
  /// How a thread's last trip ended.
  struct Ending {
    int64_t trip;
    Outcome outcome;
  };

  Outcome runTrip(const Run &run, int64_t trip) const;
  Ending work(int64_t thread) const;

  const Frame &caller;
  const Control &control;
  int64_t number;
  /// Threads take trips up to this one.
  int64_t end = 0;
  mutable std::atomic<int64_t> next = 0;
  /// One for each thread.
  Ending *endings = nullptr;
};

} // namespace qopt::runtime

#endif // QOPT_RUNTIME_SHAREDTRIPS_H
