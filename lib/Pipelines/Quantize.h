// The quantize pipeline, for the ranks of a job.

#ifndef QOPT_PIPELINES_QUANTIZE_H
#define QOPT_PIPELINES_QUANTIZE_H

#include "Distributed/Communicator.h"
#include "qopt/Pipelines.h"

namespace qopt {

/// Every rank must run it, and each ends with the same model. The data is a
/// path.
void buildQuantizePipeline(mlir::OpPassManager &passes,
                           const QuantizeOptions &options, Communicator &ranks);

} // namespace qopt

#endif // QOPT_PIPELINES_QUANTIZE_H
