#include "Train/Trainer/Optimizer.h"

#include <cmath>

namespace qopt {

static constexpr double squareDecay = 0.999;
static constexpr float epsilon = 1e-8F;
static constexpr size_t valuesPerTask = 1 << 14;

static double power(double base, int64_t exponent) {
  double result = 1;
  for (; exponent > 0; exponent /= 2, base *= base)
    if (exponent % 2)
      result *= base;
  return result;
}

Optimizer::Optimizer(OptimizerKind kind, float momentum, int64_t count)
    : means(ElementType::F32, count),
      squares(ElementType::F32, kind == OptimizerKind::Adam ? count : 0),
      isAdam(kind == OptimizerKind::Adam), momentum(momentum) {}

void Optimizer::setRate(int64_t step, float learningRate) {
  rate = isAdam ? learningRate / (1 - power(momentum, step)) : learningRate;
  correction = 1 / std::sqrt(1 - power(squareDecay, step));
}

void Optimizer::updatePart(llvm::MutableArrayRef<float> values, size_t first,
                           llvm::ArrayRef<float> gradients) {
  // As locals, these cannot alias the stores below.
  const float kept = momentum, size = rate, gain = correction;
  float *value = values.data();
  const float *gradient = gradients.data() + first;
  float *mean = means.getValues<float>().data() + first;
  if (!isAdam) {
    for (size_t i = 0; i < values.size(); ++i) {
      mean[i] = kept * mean[i] + gradient[i];
      value[i] -= size * mean[i];
    }
    return;
  }
  constexpr auto newShare = static_cast<float>(1 - squareDecay);
  float *square = squares.getValues<float>().data() + first;
  for (size_t i = 0; i < values.size(); ++i) {
    mean[i] += (1 - kept) * (gradient[i] - mean[i]);
    square[i] += newShare * (gradient[i] * gradient[i] - square[i]);
    value[i] -= size * mean[i] / (std::sqrt(square[i]) * gain + epsilon);
  }
}

void Optimizer::update(llvm::MutableArrayRef<float> values, size_t first,
                       llvm::ArrayRef<float> gradients,
                       runtime::ThreadPool &pool) {
  auto updateTasks = [&](size_t begin, size_t end) {
    updatePart(values.take_front(end * valuesPerTask)
                   .drop_front(begin * valuesPerTask),
               first + begin * valuesPerTask, gradients);
  };
  pool.run(
      [](const void *context, int64_t begin, int64_t end) {
        (*static_cast<const decltype(updateTasks) *>(context))(begin, end);
      },
      &updateTasks, (values.size() + valuesPerTask - 1) / valuesPerTask);
}

} // namespace qopt
