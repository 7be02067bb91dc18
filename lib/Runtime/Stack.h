// A stack to run kernels on, since the caller's may be too small for them.

#ifndef QOPT_RUNTIME_STACK_H
#define QOPT_RUNTIME_STACK_H

#include "Runtime/Memory.h"

namespace qopt::runtime {

/// Kernels keep up to 256 KB of scratch on the stack. The rest is for the
/// executor and for signal handlers.
inline constexpr int64_t stackBytes = int64_t{1} << 20;

/// Calls `function(argument)` on the calling thread, with `stack` as its stack.
void callOnStack(const Pages &stack, void (*function)(void *), void *argument);

} // namespace qopt::runtime

#endif // QOPT_RUNTIME_STACK_H
