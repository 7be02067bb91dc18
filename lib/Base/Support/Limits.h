// Bounds on input, far above real use. Each is checked before the memory that
// it guards is allocated. docs/reference/limits.md lists them for users.

#ifndef QOPT_BASE_SUPPORT_LIMITS_H
#define QOPT_BASE_SUPPORT_LIMITS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace qopt {

inline constexpr size_t maxRank = 32;

/// For a tensor of a model. Its bytes, or its size times a window's stride, are
/// then far from overflow.
inline constexpr int64_t maxTensorElements = int64_t{1} << 36;
/// For a window's size, stride, dilation and padding.
inline constexpr int64_t maxWindowStep = 1 << 24;

/// Parsers, printers and walks recurse, and could otherwise exhaust the stack.
inline constexpr int maxNesting = 256;

/// For what is unpacked whole: one input of one run, an array in Fortran order,
/// or a constant that repeats one value.
inline constexpr int64_t maxLoadedGiB = 2;
inline constexpr int64_t maxLoadedBytes = maxLoadedGiB << 30;

/// For what the functions of an ONNX model expand to.
inline constexpr int64_t maxInlinedNodes = 1 << 18;
inline constexpr int64_t maxInlinedMiB = 256;

/// For an array in a file, which is streamed.
inline constexpr int64_t maxArrayElements = int64_t{1} << 40;
inline constexpr size_t maxNpyHeaderBytes = 65535;
inline constexpr int64_t maxImagePixels = int64_t{1} << 28;

/// Fails unless a model's tensor may have this shape. A symbolic size counts as
/// 1, and so does 0, so that no part of the shape can overflow either.
llvm::Error checkShape(llvm::ArrayRef<int64_t> shape);

/// The error for input that is past `maxNesting`.
llvm::Error nestsTooDeeply();

} // namespace qopt

#endif // QOPT_BASE_SUPPORT_LIMITS_H
