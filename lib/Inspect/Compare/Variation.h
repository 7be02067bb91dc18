// An output can have a fine SQNR and be useless, if most of it is constant or
// if one of its parts is much larger than the others. So its error is also
// judged against what varies, part by part.

#ifndef QOPT_INSPECT_COMPARE_VARIATION_H
#define QOPT_INSPECT_COMPARE_VARIATION_H

#include "Inspect/Compare/Score.h"

namespace qopt {

/// Indices along one axis of an output that vary about as much as each other.
struct OutputPart {
  size_t output = 0;
  /// None for the whole output.
  std::optional<int64_t> axis;
  std::vector<int64_t> indices;
  /// The sum of squares, over all runs, of what varies.
  double variation = 0;
  /// Whether in most rows one element stands far out, as in class scores.
  bool hasPeaks = false;
  /// The number of elements in all runs, if the output is not float.
  int64_t labels = 0;
};

/// The whole of each output, and the parts of those that are float. Masks and
/// values that are not finite are left out.
std::vector<OutputPart> findParts(llvm::ArrayRef<Sample> samples);

/// For each part, the squared error of one run as a share of the variation.
/// It is infinite if `found` is not finite where `expected` is. Integers may be
/// labels as well as numbers, and get the milder of the two judgements.
std::vector<double> measureParts(llvm::ArrayRef<OutputPart> parts,
                                 llvm::ArrayRef<Tensor> expected,
                                 llvm::ArrayRef<Tensor> found);

/// The elements in which two tensors of one type and shape differ.
int64_t countMismatches(const Tensor &expected, const Tensor &found);

} // namespace qopt

#endif // QOPT_INSPECT_COMPARE_VARIATION_H
