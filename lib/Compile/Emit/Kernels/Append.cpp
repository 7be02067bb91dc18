// The result is the state's own memory, so only the new rows are written.

#include "Compile/Emit/Kernels/AttentionCache.h"
#include "Compile/Emit/Kernels/BlockCodes.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/StridedLoop.h"
#include "IR/Dialect/Annotations.h"

using namespace mlir;

namespace qopt::codegen {

static void appendToPages(Kernel &kernel, AppendOp op, const Extent &past,
                          const StridedView &source) {
  AttentionCache cache(kernel, kernel.getResult(), kernel.getResultShape(),
                       /*isPaged=*/true, op.getCoded());
  Extents tasks = kernel.getExtents(op.getRows());
  tasks.pop_back();
  Extent count = multiply(tasks);
  kernel.addTasks(count, count * (cache.width / 2), [&](const Index &task) {
    SmallVector<Index> at = kernel.delinearize(task, tasks);
    Pointer from = source.start;
    for (auto [index, stride] : llvm::zip(at, source.strides))
      from = from + index * stride;
    Value floats = kernel.load(from, cache.width);
    Index position = at[2] + past;
    Pointer page = cache.locatePage(at[0] * tasks[1] + at[1],
                                    position / AttentionCache::pageLength);
    Index row = position % AttentionCache::pageLength;
    Pointer to = page + row * cache.getRowWords();
    if (!op.getCoded())
      return kernel.store(floats, to);
    auto [codes, scale] = emitRounding({kernel, floats});
    kernel.store(kernel.emit<arith::TruncIOp>(
                     kernel.getVectorType(cache.width, ElementType::I8), codes),
                 to);
    kernel.store(scale, cache.locateScale(page, row));
  });
}

Value generate(KernelLibrary &library, AppendOp op) {
  Kernel kernel(library, op);
  Extent past = kernel.getExtents(op.getPast())[op.getAxis()];
  Extents added = kernel.getExtents(op.getRows());
  StridedView source = viewInput(kernel, op.getRows(), added);
  if (op.getPaged()) {
    appendToPages(kernel, op, past, source);
  } else {
    StridedView target = viewResult(kernel);
    target.start =
        target.start +
        past * multiply(ArrayRef(added).drop_front(op.getAxis() + 1));
    emitStridedCopy(kernel, added, target, source);
  }
  Value launch = kernel.finish("append");
  launch.getDefiningOp()->setAttr(attr::appends, op.getAxisAttr());
  return launch;
}

} // namespace qopt::codegen
