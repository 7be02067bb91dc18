// How kernels cover an axis without a remainder loop.

#ifndef QOPT_COMPILE_EMIT_BUILDER_PIECES_H
#define QOPT_COMPILE_EMIT_BUILDER_PIECES_H

#include "Compile/Emit/Builder/Emitter.h"

namespace qopt::codegen {

/// An axis, cut into pieces of one width. The last moves back to overlap its
/// neighbour, so one body serves them all and reads nothing past the end.
struct Pieces {
  Pieces() = default;
  Pieces(int64_t length, int64_t widest)
      : length(length), width(std::min(length, widest)),
        count(llvm::divideCeil(length, widest)) {}

  int64_t getStart(int64_t piece) const {
    return std::min(piece * width, length - width);
  }
  Index getStart(const Index &piece) const {
    return length % width ? (piece * width).min(length - width) : piece * width;
  }

  int64_t length = 1;
  int64_t width = 1;
  int64_t count = 1;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_BUILDER_PIECES_H
