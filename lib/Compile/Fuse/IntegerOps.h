// Builds the fused op for one match.

#ifndef QOPT_COMPILE_FUSE_INTEGEROPS_H
#define QOPT_COMPILE_FUSE_INTEGEROPS_H

#include "IR/Analysis/PatternMatcher.h"

namespace qopt {

/// Replaces the uses of the match's result, or of the quantize that follows it,
/// with one op. The old ops stay behind, unused.
void fuseMatch(const Match &match);

} // namespace qopt

#endif // QOPT_COMPILE_FUSE_INTEGEROPS_H
