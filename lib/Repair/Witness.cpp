#include "Repair/Witness.h"

#include "IR/Dialect/Diagnostics.h"
#include "IR/Dialect/Entry.h"
#include "IR/Dialect/Types.h"
#include "Repair/Requantizer.h"

using namespace mlir;

namespace qopt {

static std::vector<Tensor> takeRow(ArrayRef<Tensor> tensors, int64_t number) {
  std::vector<Tensor> taken;
  for (const Tensor &tensor : tensors) {
    Shape shape(tensor.getShape());
    shape.front() = 1;
    MutableArrayRef<char> row =
        taken.emplace_back(tensor.getType(), shape).getBytes();
    llvm::copy(tensor.getBytes().slice(number * row.size(), row.size()),
               row.begin());
  }
  return taken;
}

void Witness::add(ArrayRef<Tensor> inputs, ArrayRef<Tensor> outputs) {
  runs.add(inputs, outputs);
  auto sizes = llvm::map_to_vector(
      llvm::concat<const Tensor>(inputs, outputs), [](const Tensor &tensor) {
        return tensor.getShape().empty() ? 0 : tensor.getShape().front();
      });
  if (inputs.empty() || sizes.front() < 2 || !llvm::all_equal(sizes) ||
      !llvm::all_of(findEntry(floatModel)->getArguments(), [](Value input) {
        return getShape(input).front() == anySize;
      }))
    return;
  for (int64_t row : llvm::seq(sizes.front()))
    rows.add(takeRow(inputs, row), takeRow(outputs, row));
}

bool Witness::reproduces(ArrayRef<Sample> samples,
                         const ExecutableOptions &engine) const {
  if (samples.empty())
    return false;
  // A single row may be too little for a model that reads along the batch.
  Silence silence(ModuleOp(floatModel).getContext(), /*hidesErrors=*/true);
  FailureOr<Executable> model = Executable::create(floatModel, engine);
  std::vector<Tensor> outputs;
  constexpr size_t tried = 3;
  return succeeded(model) &&
         llvm::all_of(samples.take_front(tried), [&](const Sample &sample) {
           return succeeded(model->run(sample.inputs, outputs)) &&
                  outputs == sample.expected;
         });
}

FailureOr<Witness::Testimony> Witness::finish(Communicator &ranks,
                                              const ExecutableOptions &engine) {
  for (CheckSet *seen : {&runs, &rows})
    if (failed(report(floatModel.getContext(), seen->merge(ranks))))
      return failure();
  Testimony ofRows{.constantInputs = rows.findConstantInputs()};
  ofRows.samples = rows.takeSamples();
  if (reproduces(ofRows.samples, engine))
    return ofRows;
  Testimony ofRuns{.constantInputs = runs.findConstantInputs()};
  ofRuns.samples = runs.takeSamples();
  return ofRuns;
}

} // namespace qopt
