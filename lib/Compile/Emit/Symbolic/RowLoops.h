// Moves ops into functions of static shape, so that they get the tuned kernels.

#ifndef QOPT_COMPILE_EMIT_SYMBOLIC_ROWLOOPS_H
#define QOPT_COMPILE_EMIT_SYMBOLIC_ROWLOOPS_H

#include "Compile/Emit/Symbolic/SymbolicKernel.h"

namespace qopt::codegen {

/// If only the batch is symbolic and its rows never meet, makes the whole
/// function one loop over them.
bool outlineBatchLoop(mlir::func::FuncOp function, SymbolicFunction &symbolic);

/// A tensor's rows are its axes up to the last symbolic one. This makes a loop
/// of each run of ops that treat the same rows one by one, if it holds a
/// convolution or a matmul. Ops with no symbolic axis become loops of one row.
void outlineRowLoops(mlir::func::FuncOp function, SymbolicLibrary &library);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_SYMBOLIC_ROWLOOPS_H
