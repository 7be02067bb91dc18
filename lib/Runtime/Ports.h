// What a caller of the C API sees of a model's inputs and outputs.

#ifndef QOPT_RUNTIME_PORTS_H
#define QOPT_RUNTIME_PORTS_H

#include "Runtime/Executor.h"
#include "Runtime/Half.h"

namespace qopt::runtime {

inline Half getHalf(qopt_type type) {
  return type == QOPT_FLOAT16    ? Half::Float16
         : type == QOPT_BFLOAT16 ? Half::BFloat16
                                 : Half::None;
}

/// Keeps the ports' current shapes, and converts those in half precision.
class Ports {
public:
  Ports(const qopt_model &compiled, const Plan &plan, Executor &executor)
      : compiled(compiled), plan(plan), executor(executor) {}

  /// False if memory ran out.
  bool allocate();
  /// The inputs and then the outputs.
  const qopt_port *describe() const { return ports.get(); }

  /// Goes back to the shapes that were compiled.
  void reset();
  /// `shapes` is null if they are all static.
  Outcome prepare(const int64_t *const *shapes);
  Outcome run(const void *const *inputs, void *const *outputs);
  /// Null unless the last run succeeded.
  const void *locateOutput(int32_t number) const;

private:
  int32_t count() const { return compiled.input_count + compiled.output_count; }
  bool isLate(int32_t port) const {
    return port >= compiled.input_count &&
           plan.outputs[port - compiled.input_count].isLate;
  }
  void describeOutputs(bool hasRun);
  /// The room for a port's floats, or for a late one's halves. 0 for other
  /// types.
  int64_t getStagedBytes(int32_t port) const;
  bool reserveStage(Pages &pages, bool forLatePorts);

  const qopt_model &compiled;
  const Plan &plan;
  Executor &executor;
  Array<qopt_port> ports;
  /// The outputs' sizes, and then the inputs'.
  Array<int64_t> sizes;
  Array<void *> addresses;
  Pages stage;
  Pages lateStage;
  bool hasOutputs = false;
};

} // namespace qopt::runtime

#endif // QOPT_RUNTIME_PORTS_H
