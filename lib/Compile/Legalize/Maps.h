// Saves the passes over memory that elementwise ops would take. No result
// changes.

#ifndef QOPT_COMPILE_LEGALIZE_MAPS_H
#define QOPT_COMPILE_LEGALIZE_MAPS_H

#include "IR/Analysis/SizeAnalysis.h"

namespace qopt::codegen {

/// Makes each run of elementwise ops and conversions one map.
void mergeIntoMaps(mlir::Block &block);

/// Appends each map to the epilogue of a convolution or matmul whose floats
/// only that map reads. Biases must be in epilogues already.
void absorbMaps(mlir::Block &block, SizeAnalysis &sizes);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_LEGALIZE_MAPS_H
