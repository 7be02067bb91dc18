// The ops of a training step.

#include "IR/Interpreter/Scalar.h"
#include "qopt/Numerics/FakeQuantize.h"

#include <cmath>

using namespace mlir;

namespace qopt::reference {

static Tensor withCanonicalNans(Tensor tensor) {
  for (int64_t offset : llvm::seq(tensor.size()))
    store(tensor, offset, load(tensor, offset));
  return tensor;
}

Tensor evaluate(SnapOp op, const Frame &frame) {
  Tensor result = allocateResult(op);
  Cursor cursor(result.getShape());
  for (Value operand : op->getOperands())
    cursor.addBroadcastArray(getShape(operand));
  auto get = [&](unsigned number) {
    return load(frame[op->getOperand(number)], cursor.getOffset(number));
  };
  CodeRange codes = op.getCodes().getRange();
  for (int64_t offset : llvm::seq(result.size())) {
    Scalar x = get(0);
    if (get(3).integer)
      x.real = fakeQuantize(x.real, {get(1).real, get(2).real}, codes);
    store(result, offset, x);
    cursor.advance();
  }
  return result;
}

/// Calls `visit(taps, gradients)` for each pixel of the op's gradient.
template <typename Op, typename Visit>
static void forEachGradient(Op op, const Frame &frame, Visit visit) {
  Window window = getWindow(op);
  ArrayRef<int64_t> shape = getShape(op.getGradient());
  Cursor cursor(shape.drop_back());
  for (ArrayRef<float> rest =
           frame[op.getGradient()].template getValues<float>();
       !rest.empty(); rest = rest.drop_front(shape.back())) {
    visit(findTaps(window, getShape(op.getInput()), cursor.getIndex()),
          rest.take_front(shape.back()));
    cursor.advance();
  }
}

Tensor evaluate(ConvWeightGradOp op, const Frame &frame) {
  Tensor result = allocateResult(op);
  ArrayRef<float> input = frame[op.getInput()].getValues<float>();
  int64_t channels = getShape(op.getInput()).back();
  int64_t groupInputs = result.getShape().back();
  int64_t groupOutputs = result.getShape().front() / op.getGroups();
  forEachGradient(op, frame, [&](const Taps &taps, ArrayRef<float> gradients) {
    float *sum = result.getValues<float>().data();
    for (auto [output, gradient] : llvm::enumerate(gradients)) {
      int64_t first = output / groupOutputs * groupInputs;
      for (std::optional<int64_t> pixel : taps)
        for (int64_t i = first; i < first + groupInputs; ++i, ++sum)
          if (pixel)
            *sum = std::fma(input[*pixel * channels + i], gradient, *sum);
    }
  });
  return withCanonicalNans(std::move(result));
}

Tensor evaluate(PoolGradOp op, const Frame &frame) {
  Tensor result = allocateResult(op);
  ArrayRef<float> input = frame[op.getInput()].getValues<float>();
  Combiner combiner = op.getCombiner();
  forEachGradient(op, frame, [&](const Taps &taps, ArrayRef<float> gradients) {
    for (auto [channel, gradient] : llvm::enumerate(gradients)) {
      Shape offsets;
      for (std::optional<int64_t> pixel : taps)
        if (pixel)
          offsets.push_back(*pixel * gradients.size() + channel);
      if (offsets.empty())
        continue;
      auto isLess = [&](int64_t lhs, int64_t rhs) {
        return input[lhs] < input[rhs];
      };
      if (combiner == Combiner::Max)
        offsets = {int64_t{*llvm::max_element(offsets, isLess)}};
      if (combiner == Combiner::Min)
        offsets = {int64_t{*llvm::min_element(offsets, isLess)}};
      float divisor = combiner == Combiner::Mean ? offsets.size() : 1;
      for (int64_t offset : offsets)
        result.getValues<float>()[offset] += gradient / divisor;
    }
  });
  return withCanonicalNans(std::move(result));
}

Tensor evaluate(GatherGradOp op, const Frame &frame) {
  Tensor result = allocateResult(op);
  const Tensor &indices = frame[op.getIndices()];
  int64_t size = op.getSize();
  int64_t length = getStrides(result.getShape())[op.getAxis()];
  for (auto [offset, gradient] :
       llvm::enumerate(frame[op.getGradient()].getValues<float>())) {
    int64_t slice = offset / length;
    int64_t index = load(indices, slice % indices.size()).integer;
    if (index < -size || index >= size)
      continue;
    int64_t row = slice / indices.size() * size + (index + size) % size;
    result.getValues<float>()[row * length + offset % length] += gradient;
  }
  return withCanonicalNans(std::move(result));
}

} // namespace qopt::reference
