// Errors for code that has no IR to attach a diagnostic to.

#ifndef QOPT_BASE_SUPPORT_ERROR_H
#define QOPT_BASE_SUPPORT_ERROR_H

#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

namespace qopt {

/// An error whose message is `llvm::formatv(format, arguments...)`.
template <typename... Arguments>
llvm::Error makeError(const char *format, Arguments &&...arguments) {
  return llvm::createStringError(
      llvm::formatv(format, std::forward<Arguments>(arguments)...).str());
}

} // namespace qopt

#endif // QOPT_BASE_SUPPORT_ERROR_H
