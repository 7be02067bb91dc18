// The keys or the values of attention, as its kernels find and read them.

#ifndef QOPT_COMPILE_EMIT_KERNELS_ATTENTIONCACHE_H
#define QOPT_COMPILE_EMIT_KERNELS_ATTENTIONCACHE_H

#include "Compile/Emit/Builder/Kernel.h"
#include "Runtime/Plan.h"

namespace qopt::codegen {

/// A tensor of `[batch, groups, length, width]`. If it is paged, it lies as
/// `[pages, batch, groups]` parts, so that it grows at its end. A part holds
/// the rows of its positions, and if those are codes, then their scales.
class AttentionCache {
public:
  static constexpr int64_t pageLength = runtime::pageLength;

  AttentionCache(Kernel &kernel, Pointer start, const Extents &shape,
                 bool isPaged, bool isCoded);

  int64_t getRowWords() const { return isCoded ? width / 4 : width; }
  /// `head` counts through the batch and the groups.
  Pointer locatePage(const Index &head, const Index &page) const;
  Pointer locateScale(const Pointer &page, const Index &row) const {
    return page + pageLength * getRowWords() + row;
  }

  /// Writes `count` positions from `first` on to `target`, as `[width, count]`
  /// floats times `factor`. They lie in one page, and `count` is a multiple of
  /// the lanes. What is written for positions past the end means nothing.
  void transpose(const Index &head, const Index &first, int64_t count,
                 float factor, const Pointer &target) const;

  /// A loop over positions that carries `sums`. `body` gets the floats of
  /// `columns` columns from `column` on, in vectors of the target's lanes.
  Values forEachRow(
      const Index &head, const Index &begin, const Index &end, int64_t column,
      int64_t columns, const Values &sums,
      llvm::function_ref<Values(const Index &, llvm::ArrayRef<Value>, Values)>
          body) const;

  int64_t width;
  /// For a kernel that reads each row once.
  bool prefetches = false;

private:
  void transposeLanes(const Pointer &rows, const Pointer &scales,
                      const Pointer &ahead, int64_t count, float factor,
                      const Pointer &target) const;
  Pointer copyIfPastEnd(const Pointer &rows, const Index &first,
                        int64_t count) const;

  Kernel &kernel;
  Pointer start;
  Extent length;
  bool isPaged;
  bool isCoded;
  Extent headStride;
  Extent pageStride;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_ATTENTIONCACHE_H
