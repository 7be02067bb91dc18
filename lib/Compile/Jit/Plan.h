// Compiles a fused function to what the runtime executes: kernels, their order,
// and the life of each tensor.

#ifndef QOPT_COMPILE_JIT_PLAN_H
#define QOPT_COMPILE_JIT_PLAN_H

#include "Compile/Emit/Codegen.h"
#include "Runtime/Plan.h"

namespace qopt {

/// Owns what a `runtime::Plan` points to.
struct Plan {
  std::vector<runtime::Formula> formulas;
  std::vector<runtime::Check> checks;
  std::vector<runtime::Buffer> buffers;
  std::vector<runtime::Slot> slots;
  std::vector<runtime::Instruction> instructions;
  std::vector<int64_t> outputs;
  std::vector<runtime::Size> outputSizes;
  std::vector<char> text;
  std::vector<Plan> chunks;
  int64_t chunkRows = 0;

  /// The object files, and the symbol of each kernel in them.
  std::vector<codegen::ObjectFile> objects;
  std::vector<std::string> kernels;
  /// The op that each instruction stands for, while the function lives.
  std::vector<mlir::Operation *> ops;
};

struct PlanOptions {
  const Target &target;
  codegen::WeightCache &cache;
  /// Stores a constant, and gives its offset.
  llvm::function_ref<int64_t(mlir::Value)> placeConstant;
  /// Starts the symbol of each kernel.
  std::string prefix;
};

/// Rewrites `function` in place.
mlir::FailureOr<Plan> compilePlan(mlir::func::FuncOp function,
                                  const PlanOptions &options);

/// For a tensor of static shape.
size_t countBytes(mlir::Value tensor);

} // namespace qopt

#endif // QOPT_COMPILE_JIT_PLAN_H
