// The mark of a gather whose table is to be stored row-wise.

#ifndef QOPT_DIALECT_ROWWISE_H
#define QOPT_DIALECT_ROWWISE_H

#include "llvm/ADT/StringRef.h"

namespace qopt::attr {

/// The bits of each code: 8 or 4.
inline constexpr llvm::StringLiteral rowwise = "qopt.rowwise";

} // namespace qopt::attr

#endif // QOPT_DIALECT_ROWWISE_H
