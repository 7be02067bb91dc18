#ifndef QOPT_DIALECT_OPS_TD
#define QOPT_DIALECT_OPS_TD

include "qopt/Dialect/AttentionOps.td"
include "qopt/Dialect/BlockOps.td"
include "qopt/Dialect/ComputeOps.td"
include "qopt/Dialect/ControlFlowOps.td"
include "qopt/Dialect/LaunchOp.td"
include "qopt/Dialect/MovementOps.td"
include "qopt/Dialect/OrderedOps.td"
include "qopt/Dialect/QuantizationOps.td"
include "qopt/Dialect/RowOps.td"
include "qopt/Dialect/TrainingOps.td"

#endif // QOPT_DIALECT_OPS_TD
