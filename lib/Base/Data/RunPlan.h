// Decides, from shapes alone, how an array divides into runs of a model.

#ifndef QOPT_BASE_DATA_RUNPLAN_H
#define QOPT_BASE_DATA_RUNPLAN_H

#include "qopt/Support/Tensor.h"

#include "llvm/Support/Error.h"

namespace qopt {

/// The array's elements, in order, make `count` tensors of `shape`.
struct RunPlan {
  int64_t count = 1;
  Shape shape;
};

llvm::Expected<RunPlan> planRuns(llvm::ArrayRef<int64_t> array,
                                 const Port &input, bool splitSymbolicBatch);

} // namespace qopt

#endif // QOPT_BASE_DATA_RUNPLAN_H
