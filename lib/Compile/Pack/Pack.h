// Lays constant weights out in the order in which kernels read them.

#ifndef QOPT_COMPILE_PACK_PACK_H
#define QOPT_COMPILE_PACK_PACK_H

#include "Compile/Forms/Unit.h"

namespace qopt::codegen {

/// Packed weights, so that several compilations of a model hold them once. The
/// key holds the weights and all that decides their layout.
using WeightCache = llvm::DenseMap<mlir::Attribute, mlir::TypedAttr>;

/// Does the work of `--qopt-pack-weights`.
mlir::LogicalResult packWeights(Unit &unit, WeightCache &cache);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_PACK_PACK_H
