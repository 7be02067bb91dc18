#include "Compile/Jit/Runner.h"

#include "Base/Support/Error.h"
#include "Compile/Jit/Progress.h"
#include "IR/Dialect/Diagnostics.h"
#include "IR/Dialect/Shapes.h"

using namespace mlir;

namespace qopt {

LogicalResult Runner::check(llvm::Error error) const {
  return report(context, std::move(error));
}

std::unique_ptr<SampleReader>
Runner::openSamples(StringRef path, const PhotoOptions &photos) const {
  return takeSamples(SampleReader::open(
      path, signature.inputs,
      {.splitSymbolicBatch = hasIndependentRows(), .photos = photos}));
}

std::unique_ptr<SampleReader> Runner::takeSamples(
    llvm::Expected<std::unique_ptr<SampleReader>> samples) const {
  if (failed(check(samples.takeError())))
    return nullptr;
  if (!(*samples)->getNote().empty())
    emitRemark(UnknownLoc::get(context), (*samples)->getNote());
  return std::move(*samples);
}

static void roundToHalves(MutableArrayRef<Tensor> tensors,
                          ArrayRef<runtime::Half> halves) {
  for (auto [tensor, half] : llvm::zip_equal(tensors, halves))
    if (half != runtime::Half::None)
      for (float &value : tensor.getValues<float>())
        value = runtime::widen(half, runtime::narrow(half, value));
}

LogicalResult Runner::run(ArrayRef<Tensor> inputs, std::vector<Tensor> &outputs,
                          const RunHooks &hooks) {
  if (inputs.size() != signature.inputs.size())
    return check(makeError("found {0} inputs, expected {1}", inputs.size(),
                           signature.inputs.size()));
  for (auto [input, port] : llvm::zip(inputs, signature.inputs))
    if (input.getType() != port.type ||
        !llvm::equal(input.getShape(), port.shape, mayEqual))
      return check(makeError("the input '{0}' is {1} {2}, expected {3} {4}",
                             port.name, getName(input.getType()),
                             formatShape(input.getShape()), getName(port.type),
                             formatShape(port.shape)));
  std::vector<Tensor> rounded;
  if (llvm::count(signature.inputHalves, runtime::Half::None) <
      std::ssize(inputs)) {
    rounded = inputs.vec();
    roundToHalves(rounded, signature.inputHalves);
    inputs = rounded;
  }
  if (failed(execute(inputs, outputs, hooks)))
    return failure();
  roundToHalves(outputs, signature.outputHalves);
  return success();
}

LogicalResult
Runner::runAll(SampleReader &samples, StringRef activity,
               function_ref<llvm::Error(ArrayRef<Tensor>)> consume,
               const RunHooks &hooks) {
  std::vector<Tensor> inputs, outputs;
  return runWithProgress(
      context, activity, samples.getRunCount(), [&](int64_t) {
        return success(succeeded(check(samples.next().moveInto(inputs))) &&
                       succeeded(run(inputs, outputs, hooks)) &&
                       succeeded(check(consume(outputs))));
      });
}

RunAddresses::RunAddresses(ArrayRef<Tensor> tensors) {
  for (const Tensor &tensor : tensors)
    inputs.push_back(tensor.getBytes().data());
}

void RunAddresses::addOutput(Tensor &tensor, ElementType type,
                             ArrayRef<int64_t> shape) {
  if (tensor.getType() != type || tensor.getShape() != shape)
    tensor = Tensor(type, shape);
  outputs.push_back(tensor.getBytes().data());
}

Tensor copyTensor(ElementType type, ArrayRef<int64_t> shape,
                  const void *elements) {
  Tensor tensor(type, shape);
  std::copy_n(static_cast<const char *>(elements), tensor.getBytes().size(),
              tensor.getBytes().begin());
  return tensor;
}

} // namespace qopt
