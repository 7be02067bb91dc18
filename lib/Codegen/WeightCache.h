// Packed weights, kept so that a model that is compiled for many input shapes
// holds them once.

#ifndef QOPT_CODEGEN_WEIGHTCACHE_H
#define QOPT_CODEGEN_WEIGHTCACHE_H

#include "mlir/IR/BuiltinAttributes.h"

namespace qopt::codegen {

struct PackedWeights {
  mlir::TypedAttr tiles;
  /// Null unless pairs of weights were split to keep them from saturating.
  mlir::TypedAttr remainders;
  mlir::TypedAttr remainderStarts;
};

/// The key holds the weights and all that decides their layout.
using WeightCache = llvm::DenseMap<mlir::Attribute, PackedWeights>;

} // namespace qopt::codegen

#endif // QOPT_CODEGEN_WEIGHTCACHE_H
