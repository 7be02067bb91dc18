// Saves the pass over memory that a map after a convolution or a matmul takes.

#ifndef QOPT_COMPILE_EMIT_ABSORBMAPS_H
#define QOPT_COMPILE_EMIT_ABSORBMAPS_H

#include "mlir/IR/Block.h"

namespace qopt::codegen {

/// Appends each map to the epilogue of a convolution or matmul whose floats
/// only that map reads. Biases must be in epilogues already. No result changes.
void absorbMaps(mlir::Block &block);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_ABSORBMAPS_H
