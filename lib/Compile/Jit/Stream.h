// Runs a model on data that leaves its states out. Calibration and comparison
// need to see those, so the model keeps its ports.

#ifndef QOPT_COMPILE_JIT_STREAM_H
#define QOPT_COMPILE_JIT_STREAM_H

#include "Compile/Jit/Engine.h"

namespace qopt {

/// With no states, this does what the engine does.
class Stream {
public:
  Stream(Engine &engine, const StatePorts &states);

  /// With states, the rows of a batch are runs that follow each other.
  std::unique_ptr<SampleReader> openSamples(llvm::StringRef path,
                                            const PhotoOptions &photos) const;

  /// Adds the states to `inputs`. A run that does not fit them, as a new prompt
  /// does not fit the last one's cache, starts a new stream.
  mlir::LogicalResult run(std::vector<Tensor> &inputs,
                          std::vector<Tensor> &outputs,
                          const RunHooks &hooks = {});

private:
  Engine &engine;
  CarriedTensors carried;
  std::vector<Port> givenPorts;
};

} // namespace qopt

#endif // QOPT_COMPILE_JIT_STREAM_H
