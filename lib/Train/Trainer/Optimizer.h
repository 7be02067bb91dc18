// SGD with momentum and Adam, as PyTorch defines them.

#ifndef QOPT_TRAIN_TRAINER_OPTIMIZER_H
#define QOPT_TRAIN_TRAINER_OPTIMIZER_H

#include "Runtime/ThreadPool.h"
#include "qopt/Support/Tensor.h"
#include "qopt/Training.h"

namespace qopt {

/// Uses only operations that round exactly, so that all machines agree.
class Optimizer {
public:
  /// For `count` values in all.
  Optimizer(OptimizerKind kind, float momentum, int64_t count);

  /// For the updates that follow. `step` counts from 1.
  void setRate(int64_t step, float learningRate);

  /// `values` are those from `first` on, among all `gradients`.
  void update(llvm::MutableArrayRef<float> values, size_t first,
              llvm::ArrayRef<float> gradients, runtime::ThreadPool &pool);

  /// The running means of the gradients and, for Adam, of their squares.
  Tensor means;
  Tensor squares;

private:
  void updatePart(llvm::MutableArrayRef<float> values, size_t first,
                  llvm::ArrayRef<float> gradients);

  bool isAdam;
  float momentum;
  float rate = 0;
  /// Undoes the bias that the squares have from starting at 0.
  float correction = 1;
};

} // namespace qopt

#endif // QOPT_TRAIN_TRAINER_OPTIMIZER_H
