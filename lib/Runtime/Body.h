// Runs the graph of a branch or a loop. It has a layout and an arena of its
// own, since its sizes may differ from trip to trip, and need not be valid
// unless it runs.

#ifndef QOPT_RUNTIME_BODY_H
#define QOPT_RUNTIME_BODY_H

#include "Runtime/Layout.h"
#include "Runtime/Memory.h"

namespace qopt::runtime {

struct Frame;
struct Run;

class Body {
public:
  /// Runs the model's body `number` up to `trips` times, and writes the results
  /// to the buffers of `caller`.
  Outcome run(const Frame &caller, const Control &control, int64_t number,
              int64_t trips);

private:
  friend class SharedTrips;

  /// Memory that keeps its room from run to run.
  struct Bytes {
    bool append(const char *source, int64_t count);

    Array<char> data;
    int64_t size = 0;
    int64_t capacity = 0;
  };

  /// A result so far. The next state is put aside until the trip has given all
  /// of it, since one part may be a view of another's last value.
  struct Result {
    Bytes bytes;
    Bytes next;
    Array<int64_t> shape;
  };

  bool allocate(const Plan &plan, const Control &control,
                const Operand *operands);
  void setShape(int64_t input, const int64_t *shape, int64_t rank);
  Outcome takeShapes(const Layout &outer, const Control &control,
                     const Plan &plan);
  Outcome start(const Frame &caller, const Control &control, const Plan &plan);
  Outcome layOut();
  Frame getFrame(const Run *shared);
  Outcome runTrip(const Frame &frame, const Control &control,
                  const Operand *operands, bool isFirst);
  Outcome finish(const Frame &caller, const Control &control, bool hasRun);

  Array<int64_t> words;
  Layout layout;
  Pages arena;
  bool hasLayout = false;
  Array<const char *> inputs;
  /// For a scanned input, the bytes of one index.
  Array<int64_t> strides;
  Array<int64_t *> inputShapes;
  Array<int64_t> inputSizes;
  Objects<Result> results;
};

} // namespace qopt::runtime

#endif // QOPT_RUNTIME_BODY_H
