// Makes a saturating dot product exact, by rewriting its input.
//
// `vpmaddubsw` adds pairs of products in 16 bits. Two neighbouring inputs can
// overflow that only if both are large, which in a real activation is rare. A
// copy of the input moves one code of each such pair to a list of remainders.
//
// The copy also holds a norm for each block of codes. Where that norm and the
// weights' are small, Cauchy-Schwarz shows that even the block's whole sum fits
// 16 bits, and the kernel widens once a block in place of once a k-group.

#ifndef QOPT_COMPILE_FORMS_SPLITLAYOUT_H
#define QOPT_COMPILE_FORMS_SPLITLAYOUT_H

#include "Compile/Forms/WeightLayout.h"

namespace qopt::codegen {

/// The copy has a record for each run of the input: its codes, then the words
/// that these functions locate, in bytes. A *half* of a block is the first or
/// the second pair of each of its k-groups, which is what one 16-bit lane sums.
struct SplitLayout {
  static constexpr int64_t blockKGroups = 8;
  static constexpr int64_t blockBytes = 4 * blockKGroups;
  /// The unit of squared norms, which keeps them within 16 bits.
  static constexpr int64_t normUnit = 16;
  /// A kernel tests at most this many blocks at once.
  static constexpr int64_t maxBlocksTested = 32;

  SplitLayout(const WeightLayout &weights, Extent runs);

  /// The number of remainders.
  int64_t locateCount() const { return 4 * kGroups; }
  /// For signed codes: what to add for the weights' offset, over all the codes
  /// that are not in a block with a norm.
  int64_t locateCorrection() const { return locateCount() + 4; }
  /// For each block, an upper bound on the squared norm of each half.
  int64_t locateNorms() const {
    return locateCorrection() + (isSigned ? 4 : 0);
  }
  /// For each block of signed codes, the sum of each half.
  int64_t locateSums() const { return locateNorms() + 4 * blocks; }
  int64_t getRecordBytes() const {
    return locateSums() + 4 * blocks * isSigned;
  }
  /// A remainder has codes in its odd bytes, and its k-group in the even ones.
  /// They lie after all records, where they stay out of the cache.
  Extent locateRemainders() const { return runs * getRecordBytes(); }

  /// The record of a run of padding.
  Tensor getPadding(int32_t zeroPoint) const;

  Extent runs;
  int64_t run;
  int64_t kGroups;
  /// Those with a norm: none if the norms would cost more than they save.
  int64_t blocks = 0;
  bool isSigned;
};

/// Whether the split copy of `input` should hold signed codes. None if its
/// values cluster where either sign would leave many remainders.
std::optional<bool> chooseSplitSign(const Quantization &input);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_FORMS_SPLITLAYOUT_H
