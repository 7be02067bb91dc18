// Finds normalizations by what they compute, in any spelling.

#ifndef QOPT_IR_ANALYSIS_NORMALIZATIONS_H
#define QOPT_IR_ANALYSIS_NORMALIZATIONS_H

#include "IR/Analysis/Dataflow.h"

namespace qopt {

/// The products and quotients of a tensor with a function of a spread: a sum or
/// a mean of squares or magnitudes. That is the last op of an RMS, L2, layer,
/// group or instance norm, however its variance is written.
llvm::DenseSet<mlir::Operation *>
findNormalizations(mlir::Block &block, const ConstantValues &constants);

} // namespace qopt

#endif // QOPT_IR_ANALYSIS_NORMALIZATIONS_H
