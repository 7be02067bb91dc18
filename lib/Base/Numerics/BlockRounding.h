// Rounds weights to blocks of codes. docs/guides/language-models.md gives the
// method and what each step gains.

#ifndef QOPT_BASE_NUMERICS_BLOCKROUNDING_H
#define QOPT_BASE_NUMERICS_BLOCKROUNDING_H

#include "Base/Numerics/BlockMatrix.h"
#include "Base/Numerics/WeightRounding.h"

namespace qopt {

/// Floats that stay where they are, with one row for each output.
struct MatrixView {
  float operator()(int64_t row, int64_t column) const {
    return values[isTransposed ? column * rows + row : row * depth + column];
  }

  std::span<const float> values;
  int64_t rows = 0;
  int64_t depth = 0;
  bool isTransposed = false;
};

/// Moments are kept only within spans of this many inputs, so that their number
/// is linear in a layer's depth. The last span may be shorter.
int64_t chooseMomentSpan(int64_t depth);

/// What is known of the values that weights will multiply.
struct InputKnowledge {
  /// The mean square of each, up to a factor; or none.
  std::vector<float> powers;
  /// For each span, the lower triangle of their sums of products; or none.
  std::vector<std::vector<float>> moments;
};

/// Rounds matrices that read the same input. They get the same gains, so that
/// the input is rounded once.
class BlockRounder {
public:
  BlockRounder(std::span<const MatrixView> matrices, int64_t blockSize,
               InputKnowledge input);

  /// Feedback pays for the products of the rows, and harms the rows themselves.
  BlockMatrix round(const MatrixView &matrix, int64_t bits,
                    bool usesFeedback) const;

private:
  using Lanes = FeedbackRounder::Lanes;

  void addSpan(std::span<const float> moments, int64_t first, int64_t count);
  std::vector<Lanes> loadPanel(const MatrixView &matrix, int64_t first) const;

  int64_t blockSize;
  /// Each has an entry for each column of whole blocks.
  std::vector<float> gains;
  std::vector<float> importance;
  int64_t span;
  std::vector<FeedbackRounder> feedback;
};

} // namespace qopt

#endif // QOPT_BASE_NUMERICS_BLOCKROUNDING_H
