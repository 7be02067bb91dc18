// What the runtime executes: the launches in order, the life of each buffer,
// and the formulas for their sizes. Runtime/Layout.cpp then gives each its
// address.

#ifndef QOPT_COMPILE_PLAN_PLAN_H
#define QOPT_COMPILE_PLAN_PLAN_H

#include "Runtime/Plan.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt::codegen {

/// Does the work of `--qopt-plan-buffers`.
mlir::LogicalResult planBuffers(mlir::func::FuncOp function);

/// Owns what a `runtime::Plan` points to.
struct Plan {
  /// Reads a function whose buffers are planned. `placeConstant` stores a
  /// constant, and gives its offset.
  static mlir::FailureOr<Plan>
  read(mlir::func::FuncOp function,
       llvm::function_ref<int64_t(mlir::Value)> placeConstant);

  std::vector<runtime::Formula> formulas;
  std::vector<runtime::Check> checks;
  std::vector<runtime::Buffer> buffers;
  std::vector<int64_t> slots;
  std::vector<runtime::Size> kernelSizes;
  std::vector<runtime::Instruction> instructions;
  std::vector<runtime::Control> controls;
  std::vector<runtime::Operand> operands;
  std::vector<runtime::Output> outputs;
  std::vector<runtime::Size> outputSizes;
  std::vector<runtime::State> states;
  std::vector<runtime::StateAxis> stateAxes;
  std::vector<int32_t> inputRanks;
  std::vector<char> text;
  int64_t firstInstruction = 0;

  // Only a model's own plan has the rest, which serve its bodies too.
  std::vector<Plan> bodies;
  /// The name of each kernel.
  std::vector<std::string> kernels;

  /// What an instruction stands for, while the function lives.
  struct Source {
    mlir::Operation *op;
    llvm::SmallVector<runtime::Size> resultShape;
    /// Only for `qopt.external`.
    std::vector<llvm::SmallVector<runtime::Size>> inputShapes;
  };
  std::vector<Source> sources;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_PLAN_PLAN_H
