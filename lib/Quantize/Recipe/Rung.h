// The ladder of precisions for an op's inputs. docs/guides/repair.md describes
// it.

#ifndef QOPT_QUANTIZE_RECIPE_RUNG_H
#define QOPT_QUANTIZE_RECIPE_RUNG_H

#include "llvm/ADT/StringRef.h"

#include <array>

namespace qopt {

/// Each is more exact than the one before, and slower.
enum class Rung : uint8_t { Static, Channels, Dynamic, Int16, Float };

/// The spellings of a rule's `precision`.
inline constexpr std::array<llvm::StringRef, 5> rungNames = {
    "default", "channels", "dynamic", "int16", "float"};

} // namespace qopt

#endif // QOPT_QUANTIZE_RECIPE_RUNG_H
