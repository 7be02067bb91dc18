// What this CPU can run, asked without LLVM.

#ifndef QOPT_RUNTIME_FEATURES_H
#define QOPT_RUNTIME_FEATURES_H

#include <string_view>

namespace qopt::runtime {

/// Whether the CPU and the kernel both support each of `features`: LLVM's
/// names, joined by commas. One that is not known here counts as missing.
bool hasFeatures(std::string_view features);

} // namespace qopt::runtime

#endif // QOPT_RUNTIME_FEATURES_H
