// What a model keeps from one run to the next.

#ifndef QOPT_RUNTIME_STATE_H
#define QOPT_RUNTIME_STATE_H

#include "Runtime/Layout.h"
#include "Runtime/Memory.h"

namespace qopt::runtime {

/// Completes the caller's shapes and addresses with those of the states.
class States {
public:
  explicit States(const Plan &plan) : plan(plan) {}

  /// Copies the shapes of the caller's inputs. False if memory ran out.
  bool setShapes(const int64_t *const *given);
  /// The shapes of all inputs, as the next run has them.
  const int64_t *const *getShapes();
  /// Whether those are not what `getShapes` last gave.
  bool haveNewShapes() const { return isStale; }
  void markStale() { isStale = true; }

  /// Makes room for the next states, and lists the addresses of all ports.
  /// False if memory ran out.
  bool bind(const Layout &layout, const void *const *inputs,
            void *const *outputs);
  const void *const *getInputs() const { return addresses.get(); }
  void **getOutputs() const { return addresses.get() + plan.inputRanks.size; }

  /// Takes on what a run left in the outputs, unless that fails.
  Outcome advance(const Layout &layout);
  void reset() { isFresh = isStale = true; }

private:
  /// A run reads `current` and writes `next`, unless it appends.
  struct Memory {
    Pages current;
    Pages next;
  };

  bool allocate();
  int64_t *getShape(int64_t state) const {
    return shapes[plan.countGivenInputs() + state];
  }
  Size getNextSize(const State &state, int64_t axis) const {
    return static_cast<Size>(plan.stateAxes[state.firstAxis + axis].next);
  }
  int64_t countNextBytes(const Layout &layout, const State &state) const;
  Outcome checkNext(const Layout &layout);

  const Plan &plan;
  Objects<Memory> memories;
  Array<int64_t> sizes;
  Array<int64_t *> shapes;
  Array<void *> addresses;
  bool isFresh = true;
  bool isStale = true;
};

} // namespace qopt::runtime

#endif // QOPT_RUNTIME_STATE_H
