// Checks on a file that come before any parser sees it.

#ifndef QOPT_SUPPORT_INPUTFILE_H
#define QOPT_SUPPORT_INPUTFILE_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace qopt {

/// Fails if a file that starts so is a Git LFS pointer.
llvm::Error checkFetched(llvm::StringRef start);

/// MLIR's and JSON's parsers recurse, and deeper text could exhaust the stack.
inline constexpr int maxNesting = 256;

/// MLIR or JSON text without its byte-order mark, if a parser can take it.
llvm::Expected<llvm::StringRef> checkText(llvm::StringRef text);

} // namespace qopt

#endif // QOPT_SUPPORT_INPUTFILE_H
