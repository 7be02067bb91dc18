// Fixes an input's symbolic dimensions, from text such as "ids=1x128".

#ifndef QOPT_PIPELINES_PINSHAPE_H
#define QOPT_PIPELINES_PINSHAPE_H

#include "qopt/Support/Tensor.h"

#include "mlir/IR/BuiltinOps.h"

namespace qopt {

mlir::LogicalResult pinShape(mlir::ModuleOp module, llvm::StringRef assignment);
llvm::Error pinShape(llvm::MutableArrayRef<Port> inputs,
                     llvm::StringRef assignment);

/// The sizes that one of `assignments` gives `input`, unless it is malformed.
std::optional<Shape> findPinnedShape(llvm::ArrayRef<std::string> assignments,
                                     llvm::StringRef input);

} // namespace qopt

#endif // QOPT_PIPELINES_PINSHAPE_H
