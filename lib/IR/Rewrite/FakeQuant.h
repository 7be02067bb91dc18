// From `qopt.fake_quant` to ops that have no state.

#ifndef QOPT_IR_REWRITE_FAKEQUANT_H
#define QOPT_IR_REWRITE_FAKEQUANT_H

#include "IR/Dialect/GraphBuilder.h"
#include "qopt/Numerics/FakeQuantize.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

/// An observer's buffers, in the order in which `--qopt-expand-fake-quant` adds
/// them as arguments. Those from `Min` on are added as results too.
namespace buffer {
enum Kind {
  ObserverEnabled,
  FakeQuantEnabled,
  Min,
  Max,
  Scale,
  ZeroPoint,
  Count
};
inline constexpr llvm::StringLiteral names[] = {
    "observer_enabled", "fake_quant_enabled", "min", "max", "scale",
    "zero_point"};
} // namespace buffer

/// An observer that `qopt.fake_quant` ops use.
struct SimulatedObserver {
  ObserverOp op;
  llvm::SmallVector<FakeQuantOp, 2> users;
  /// What the buffers start from: the observer's range, if it has one.
  ObserverBuffers initial;
};

/// Whether a `qopt.fake_quant` can stand for its spec.
bool canSimulate(ObserverOp observer);

/// In order of first use. Fails on an observer that cannot be simulated.
mlir::FailureOr<std::vector<SimulatedObserver>>
findSimulatedObservers(mlir::func::FuncOp function);

/// Whether calibration has chosen its range from a histogram.
bool hasSearchedRange(ObserverOp observer);

/// One of the buffers, as compiled code takes it.
Tensor toTensor(const ObserverBuffers &buffers, buffer::Kind kind);

/// Makes each `qopt.fake_quant` round to the grid that its observer has now.
mlir::LogicalResult freezeFakeQuant(mlir::func::FuncOp function);

/// Replaces each `qopt.fake_quant` with a `qopt.observe`.
void demoteFakeQuant(mlir::Operation *root);

/// The scale of each slice of `input`.
mlir::Value buildDynamicScale(GraphBuilder &graph, mlir::Value input,
                              DynamicSpecAttr spec);

} // namespace qopt

#endif // QOPT_IR_REWRITE_FAKEQUANT_H
