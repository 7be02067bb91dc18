#include "Compile/Jit/Stream.h"

#include "IR/Dialect/Diagnostics.h"

using namespace mlir;

namespace qopt {

Stream::Stream(Engine &engine, const StatePorts &states)
    : engine(engine), carried(states, engine.getFunction()),
      givenPorts(ArrayRef(engine.getSignature().inputs)) {
  for (const StatePort &state : llvm::reverse(states))
    givenPorts.erase(givenPorts.begin() + state.input);
}

std::unique_ptr<SampleReader>
Stream::openSamples(StringRef path, const PhotoOptions &photos) const {
  if (carried.empty())
    return engine.openSamples(path, photos);
  // An input without a batch, such as a sample rate, cannot be split.
  auto samples = SampleReader::open(path, givenPorts, {true, photos});
  if (llvm::errorToBool(samples.takeError()))
    samples = SampleReader::open(path, givenPorts, {false, photos});
  return engine.takeSamples(std::move(samples));
}

LogicalResult Stream::run(std::vector<Tensor> &inputs,
                          std::vector<Tensor> &outputs, const RunHooks &hooks) {
  if (carried.empty())
    return engine.run(inputs, outputs, hooks);
  MLIRContext *context = engine.getFunction().getContext();
  std::vector<Tensor> given = std::exchange(inputs, {});
  auto runOnce = [&] {
    inputs = carried.complete(given);
    return failed(engine.run(inputs, outputs, hooks))
               ? failure()
               : report(context, carried.advance(outputs));
  };
  if (!carried.isAtStart()) {
    ScopedDiagnosticHandler silence(context, [](Diagnostic &) {});
    if (succeeded(runOnce()))
      return success();
    carried.reset();
  }
  return runOnce();
}

} // namespace qopt
