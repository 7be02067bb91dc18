// Float convolution that skips the zeros of its input. After a ReLU those are
// most of it, and calibration spends its time in such layers.

#ifndef QOPT_COMPILE_FORMS_SPARSE_H
#define QOPT_COMPILE_FORMS_SPARSE_H

#include "Compile/Forms/Unit.h"
#include "Compile/Forms/WeightLayout.h"

namespace qopt::codegen {

/// The channels of a mask, and the columns of a tile.
inline constexpr int64_t sparseSpan = 64;

/// A skipped product could only have changed the sign of a sum that is zero.
/// Adding a bias other than -0 hides that.
bool hidesSignOfZero(ConvOp op);

/// Whether skipping zeros gives the same bytes, and the form fits `op`.
bool canSkipZeros(const Unit &unit, ConvOp op);

WeightLayout getSparseLayout(ConvOp op);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_FORMS_SPARSE_H
