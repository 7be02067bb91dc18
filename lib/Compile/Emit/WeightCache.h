// Packed weights, kept so that a model that is compiled for many input shapes
// holds them once.

#ifndef QOPT_COMPILE_EMIT_WEIGHTCACHE_H
#define QOPT_COMPILE_EMIT_WEIGHTCACHE_H

#include "mlir/IR/BuiltinAttributes.h"

namespace qopt::codegen {

/// The key holds the weights and all that decides their layout.
using WeightCache = llvm::DenseMap<mlir::Attribute, mlir::TypedAttr>;

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_WEIGHTCACHE_H
