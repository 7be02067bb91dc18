// Quantizes with block-wise weights. The user has chosen their size, so the
// result is checked and not repaired.

#ifndef QOPT_REPAIR_BLOCKWISE_H
#define QOPT_REPAIR_BLOCKWISE_H

#include "Repair/Repair.h"

namespace qopt {

mlir::FailureOr<Outcome> quantizeBlockwise(mlir::ModuleOp module, Recipe recipe,
                                           const RepairOptions &options,
                                           const StatePorts &states);

} // namespace qopt

#endif // QOPT_REPAIR_BLOCKWISE_H
