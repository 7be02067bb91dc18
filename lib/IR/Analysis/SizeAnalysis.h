// The sizes of a graph's values, as shared formulas over its inputs' sizes.

#ifndef QOPT_IR_ANALYSIS_SIZEANALYSIS_H
#define QOPT_IR_ANALYSIS_SIZEANALYSIS_H

#include "IR/Dialect/SizeRule.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/MapVector.h"

namespace qopt {

/// Runs each op's `inferSizes`, so it takes time in proportion to the graph.
/// The inputs are the table's first unknowns. What an op of another dialect
/// gives is an unknown too, unless it is arithmetic on sizes.
class SizeAnalysis : public SizeRule {
public:
  /// Knows the inputs, and every value of static shape. `outer`, if there is
  /// one, has visited the op that `graph` belongs to, and tells which sizes of
  /// the inputs are equal.
  explicit SizeAnalysis(mlir::Block &graph, SizeAnalysis *outer = nullptr);
  explicit SizeAnalysis(mlir::func::FuncOp function)
      : SizeAnalysis(function.front()) {}

  /// Calls `use` with the analysis of each graph, the inner ones first.
  static mlir::LogicalResult
  forEachGraph(mlir::Block &graph,
               llvm::function_ref<mlir::LogicalResult(SizeAnalysis &)> use,
               SizeAnalysis *outer = nullptr);

  mlir::Block &getGraph() const { return graph; }

  /// Learns the op's result. Fails if no inputs could make the op valid.
  mlir::LogicalResult visit(mlir::Operation *op);
  /// Visits each op of the graph.
  mlir::LogicalResult run();

  Extents getExtents(mlir::Value tensor) override;
  Extent getExtent(mlir::Value integer) override;
  /// For a tensor that was made after the analysis.
  void setExtents(mlir::Value tensor, Extents extents) {
    shapes[tensor] = std::move(extents);
  }

  /// Whether the integer that a visited op gives follows from its operands, or
  /// is read from data.
  bool isKnown(mlir::Value integer) const { return integers.contains(integer); }

  /// Whether some inputs make an operand of the epilogue larger than the
  /// accumulator.
  bool mayOutgrowAccumulator(TailOpInterface op);

  struct Requirement {
    Extent condition;
    std::string message;
  };
  /// Refuses inputs for which `condition` is 0, naming `op`.
  void requireOf(mlir::Operation *op, const Extent &condition,
                 llvm::StringRef problem);
  /// What the inputs' shapes must satisfy, in the order of the ops.
  auto getRequirements() const { return llvm::make_second_range(requirements); }

private:
  void assume(const Extent &condition, llvm::StringRef problem) override {
    requireOf(visited, condition, problem);
  }
  void addRequirement(const Extent &condition,
                      llvm::function_ref<std::string()> getMessage);
  std::optional<Extent> inferInteger(mlir::Operation *op);
  void equateNamedAxes(mlir::func::FuncOp function);
  void equateInputs(ControlFlowOpInterface owner, SizeAnalysis &outer);
  mlir::LogicalResult visitControlFlow(ControlFlowOpInterface op);
  void visitLaunch(LaunchOp launch);

  mlir::Block &graph;
  mlir::Operation *visited = nullptr;
  llvm::DenseMap<mlir::Value, Extents> shapes;
  llvm::DenseMap<mlir::Value, Extent> integers;
  /// By the number of the condition's formula.
  llvm::MapVector<int32_t, Requirement> requirements;
};

} // namespace qopt

#endif // QOPT_IR_ANALYSIS_SIZEANALYSIS_H
