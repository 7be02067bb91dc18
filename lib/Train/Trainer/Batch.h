// Turns a function of one sample into a function of many.

#ifndef QOPT_TRAIN_TRAINER_BATCH_H
#define QOPT_TRAIN_TRAINER_BATCH_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

/// Makes the first `inputs` arguments, and all that depends on them, hold
/// `size` samples. Those are concatenated on axis 0, and scalars become a
/// vector. Only a `qopt.all_reduce` lets them meet. Shapes must be static.
mlir::LogicalResult batchFunction(mlir::func::FuncOp function, unsigned inputs,
                                  int64_t size);

} // namespace qopt

#endif // QOPT_TRAIN_TRAINER_BATCH_H
