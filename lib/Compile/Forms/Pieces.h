// How kernels cut axes, and walk along them.

#ifndef QOPT_COMPILE_FORMS_PIECES_H
#define QOPT_COMPILE_FORMS_PIECES_H

#include "IR/Dialect/Extent.h"

namespace qopt::codegen {

/// An axis, cut into pieces of one width. The last moves back to overlap its
/// neighbour, so one body serves them all and reads nothing past the end. Only
/// a symbolic axis can be shorter than one piece.
struct Pieces {
  Pieces() = default;
  Pieces(const Extent &length, int64_t widest)
      : length(length),
        width(std::min(length.getConstant().value_or(widest), widest)),
        count(length.divideCeil(widest)) {}

  /// For a static axis.
  int64_t getStart(int64_t piece) const {
    return std::min(piece * width, length.getStatic() - width);
  }
  /// For an index of the generated code.
  template <typename Index>
    requires std::is_class_v<Index>
  Index getStart(const Index &piece) const {
    return length % width == 0 ? piece * width
                               : (piece * width).min((length - width).max(0));
  }

  Extent length = 1;
  int64_t width = 1;
  Extent count = 1;
};

/// The strides of a dense array of `shape` when it is broadcast to `target`.
Extents getBroadcastStrides(llvm::ArrayRef<Extent> shape,
                            llvm::ArrayRef<Extent> target);

/// Drops axes of size 1, and merges neighbours that every array walks through
/// as one. At least one axis remains.
void collapseAxes(Extents &shape, llvm::MutableArrayRef<Extents> strides);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_FORMS_PIECES_H
