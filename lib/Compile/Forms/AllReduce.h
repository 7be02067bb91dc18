// How a launch says that its result must be combined over all ranks.

#ifndef QOPT_COMPILE_FORMS_ALLREDUCE_H
#define QOPT_COMPILE_FORMS_ALLREDUCE_H

#include "llvm/ADT/StringRef.h"

namespace qopt::codegen {

/// The attribute holds the combiner.
inline constexpr llvm::StringLiteral allReduceAttr = "all_reduce";

} // namespace qopt::codegen

#endif // QOPT_COMPILE_FORMS_ALLREDUCE_H
