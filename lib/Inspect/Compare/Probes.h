// Copies of a Q/DQ model that expose its roundings.
//
// Two of them are its *unrounded twin*: the same graph with no quantize ops and
// with the original weights. The twin computes what the float model does, but
// in the quantized model's own scales, so their tensors compare directly.

#ifndef QOPT_INSPECT_COMPARE_PROBES_H
#define QOPT_INSPECT_COMPARE_PROBES_H

#include "Inspect/Compare/Originals.h"

#include "mlir/IR/OwningOpRef.h"

namespace qopt {

class ProbeBuilder {
public:
  using Module = mlir::OwningOpRef<mlir::ModuleOp>;

  ProbeBuilder(mlir::func::FuncOp function, const LayerGraph &graph,
               llvm::ArrayRef<Original> originals)
      : function(function), graph(graph), originals(originals) {}

  /// The model as it is, returning the result of each layer.
  Module buildTapped() const;

  /// The twin, returning a tensor for each site and then the result of each
  /// layer. The tensor is what an activation's site would round, or what a
  /// weight's rounding would add to its op's result.
  Module buildSurvey() const;

  /// The twin with one more input for each site, which is added there. A site
  /// in a branch or a loop may run any number of times, so its input is a flag
  /// that turns its rounding on.
  Module buildDisturbed() const;

private:
  class Copy;

  mlir::func::FuncOp function;
  const LayerGraph &graph;
  llvm::ArrayRef<Original> originals;
};

} // namespace qopt

#endif // QOPT_INSPECT_COMPARE_PROBES_H
