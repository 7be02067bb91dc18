// How far the distributions that logits stand for are from the float model's.

#ifndef QOPT_INSPECT_COMPARE_DIVERGENCE_H
#define QOPT_INSPECT_COMPARE_DIVERGENCE_H

#include "qopt/Support/Tensor.h"

namespace qopt {

/// By its name, or by having a vocabulary of scores for each token.
bool holdsLogits(const Port &output);

struct Divergence {
  /// Each row along the last axis is one distribution.
  void add(const Tensor &expected, const Tensor &found);

  /// The mean Kullback-Leibler divergence, in nats.
  double getMean() const { return rows ? sum / rows : 0; }
  /// The share of rows whose largest score is the same.
  double getAgreement() const {
    return rows ? static_cast<double>(agreeing) / rows : 1;
  }

  double sum = 0;
  int64_t rows = 0;
  int64_t agreeing = 0;
};

} // namespace qopt

#endif // QOPT_INSPECT_COMPARE_DIVERGENCE_H
