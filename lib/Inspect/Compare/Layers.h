// The layers of a Q/DQ graph, and the places where it rounds.

#ifndef QOPT_INSPECT_COMPARE_LAYERS_H
#define QOPT_INSPECT_COMPARE_LAYERS_H

#include "Inspect/Compare/Rounding.h"
#include "Inspect/Explain/Explain.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

/// An op and what fuses with it. Ops of one name and kind are one layer, since
/// a recipe cannot tell them apart.
struct Layer {
  std::string name;
  std::string kind;
  /// The source names of all its ops.
  llvm::SmallVector<std::string, 2> opNames;
  bool isContraction = false;
  /// The multiply-adds for one element of its result.
  int64_t depth = 0;
};

/// Where a weight or an activation loses precision.
struct RoundingSite {
  bool isWeight() const { return !llvm::isa<QuantizeOp>(op); }
  bool isNested() const {
    return !llvm::isa<mlir::func::FuncOp>(op->getParentOp());
  }
  CodeGrid getGrid() const {
    const Quantization &codes = group.quantization;
    return {codes.codes, codes.params, codes.axis};
  }

  /// A `qopt.quantize`, or the op that reads the weight.
  mlir::Operation *op = nullptr;
  /// The group's name is never empty.
  GroupExplanation group;
  /// The layer whose error this counts as.
  size_t layer = 0;
  /// The integer layer that gave what it rounds, if one did.
  std::optional<size_t> producer;
  /// The layers that insist on its codes, or that read its weight.
  llvm::SmallVector<size_t, 2> readers;
  /// Whether they are contractions, and take it as their second factor.
  bool isFactor = false;
  bool isSecondFactor = false;
  /// Whether a dynamic scale would be found for each row, not for all of it.
  bool hasRows = false;
};

struct GroupMember {
  std::string value;
  std::string why;
};

struct LayerGraph {
  /// In the order of the graph.
  std::vector<Layer> layers;
  /// For each layer, its result as later layers read it.
  std::vector<mlir::Value> results;
  std::vector<RoundingSite> sites;
  /// By the name of the group. Values that are already on its codes are members
  /// without being sites.
  llvm::StringMap<std::vector<GroupMember>> members;
};

/// `function` is prepared, and not fused.
mlir::FailureOr<LayerGraph> findLayers(mlir::func::FuncOp function);

/// The operand of `op` that is a weight when it is constant, or null.
mlir::OpOperand *getWeightUse(mlir::Operation *op);

} // namespace qopt

#endif // QOPT_INSPECT_COMPARE_LAYERS_H
