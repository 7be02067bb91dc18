// The one reading of the options, for the pipeline and for the command.

#ifndef QOPT_PIPELINES_QUANTIZE_H
#define QOPT_PIPELINES_QUANTIZE_H

#include "Repair/Repair.h"
#include "qopt/Pipelines.h"

namespace qopt {

/// The result refers to the samples of `options`.
RepairOptions getRepairOptions(const QuantizeOptions &options);

} // namespace qopt

#endif // QOPT_PIPELINES_QUANTIZE_H
