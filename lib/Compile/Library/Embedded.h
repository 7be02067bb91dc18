// Files that the build puts inside qopt.

#ifndef QOPT_COMPILE_LIBRARY_EMBEDDED_H
#define QOPT_COMPILE_LIBRARY_EMBEDDED_H

#include <string_view>

namespace qopt::standalone {

/// "Library.h", or a runtime such as "runtime-aarch64.o". Empty if this build
/// lacks it.
std::string_view getEmbeddedFile(std::string_view name);

} // namespace qopt::standalone

#endif // QOPT_COMPILE_LIBRARY_EMBEDDED_H
