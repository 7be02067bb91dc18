// Shares the work on a tensor's statistics among the engine's threads.

#ifndef QOPT_QUANTIZE_CALIBRATE_PARALLEL_H
#define QOPT_QUANTIZE_CALIBRATE_PARALLEL_H

#include "Runtime/ThreadPool.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

namespace qopt {

/// Fewer are not worth waking a thread for.
inline constexpr size_t minValuesPerThread = 1 << 14;

inline void forEachPart(runtime::ThreadPool &pool, size_t parts,
                        llvm::function_ref<void(size_t)> work) {
  pool.run(
      [](const void *context, int64_t begin, int64_t end) {
        llvm::for_each(llvm::seq(begin, end),
                       *static_cast<const decltype(work) *>(context));
      },
      &work, static_cast<int64_t>(parts));
}

} // namespace qopt

#endif // QOPT_QUANTIZE_CALIBRATE_PARALLEL_H
