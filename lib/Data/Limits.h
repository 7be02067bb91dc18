// Bounds on data files, far above real use, checked before any allocation.

#ifndef QOPT_DATA_LIMITS_H
#define QOPT_DATA_LIMITS_H

#include <cstddef>
#include <cstdint>

namespace qopt {

inline constexpr size_t maxNpyHeaderBytes = 65535;
inline constexpr size_t maxArrayRank = 32;
inline constexpr int64_t maxArrayElements = int64_t{1} << 40;

/// For what is held whole: one input of one run, or a Fortran-order array.
inline constexpr int64_t maxLoadedGiB = 2;
inline constexpr int64_t maxLoadedBytes = maxLoadedGiB << 30;

inline constexpr int64_t maxImagePixels = int64_t{1} << 28;

} // namespace qopt

#endif // QOPT_DATA_LIMITS_H
