// Estimates many noises from a few measurements of their sums.

#ifndef QOPT_INSPECT_COMPARE_GROUPPROBING_H
#define QOPT_INSPECT_COMPARE_GROUPPROBING_H

#include "llvm/ADT/ArrayRef.h"

#include <optional>
#include <vector>

namespace qopt {

struct Suspect {
  /// Suspects of one kind do like harm with like errors, as the same op does
  /// in each block of a transformer.
  size_t kind = 0;
  /// The noise at the place where it arises.
  double localNoise = 0;
};

/// Measures the suspects with these numbers together. None after an error.
using GroupProbe =
    llvm::function_ref<std::optional<double>(llvm::ArrayRef<size_t>)>;

/// Measures each kind, and halves the noisiest group for as long as `maxProbes`
/// allows. Within a group, the noise is shared out as the local noises are.
std::optional<std::vector<double>>
probeInGroups(llvm::ArrayRef<Suspect> suspects, size_t maxProbes,
              GroupProbe probe);

} // namespace qopt

#endif // QOPT_INSPECT_COMPARE_GROUPPROBING_H
