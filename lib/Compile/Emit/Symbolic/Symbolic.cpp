#include "Compile/Emit/Symbolic/Symbolic.h"

#include "Compile/Emit/Legalize.h"
#include "Compile/Emit/Symbolic/RowLoops.h"
#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/AxisNames.h"
#include "IR/Dialect/Constants.h"
#include "IR/Interpreter/Interpreter.h"
#include "IR/Rewrite/Rewriting.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace qopt::codegen {

/// A loop's function packs only weights that it finds as constants.
static void foldWeights(func::FuncOp function) {
  ConstantValues constants(function);
  auto isFolded = [&](Operation *user) {
    return user->getNumResults() == 1 && constants.contains(user->getResult(0));
  };
  for (Operation &op : function.front().without_terminator()) {
    Value value = op.getResult(0);
    if (!isa<TensorType>(value.getType()) || isConstant(value) ||
        !isFolded(&op) || llvm::all_of(op.getUsers(), isFolded))
      continue;
    OpBuilder builder(&op);
    if (std::optional<Tensor> contents = evaluateConstant(value))
      value.replaceAllUsesWith(createConstant(builder, op.getLoc(), *contents,
                                              getElementType(value)));
  }
  eraseDeadOps(function.front());
}

static void requireEqualAxes(func::FuncOp function, SizeTable &table) {
  auto getExtent = [&](InputAxis place) -> Extent {
    int64_t size = getShape(function.getArgument(place.input))[place.axis];
    return size == anySize ? table.getInputSize(place.input, place.axis) : size;
  };
  for (const EqualAxes &axes : findEqualAxes(function)) {
    Extent first = getExtent(axes.first);
    table.require(first.equals(getExtent(axes.second)), axes.message);
  }
}

FailureOr<ModuleOp> generateSymbolicKernels(func::FuncOp function,
                                            const Target &target,
                                            SymbolicFunction &symbolic) {
  auto parent = function->getParentOfType<ModuleOp>();
  MLIRContext *context = parent.getContext();
  context->loadDialect<LLVM::LLVMDialect, math::MathDialect, scf::SCFDialect,
                       vector::VectorDialect>();
  moveNamesToLocations(parent);
  if (outlineBatchLoop(function, symbolic))
    return KernelLibrary(parent, target).getModule();

  Block &body = function.front();
  ShapeAnalysis &shapes = symbolic.shapes;
  requireEqualAxes(function, shapes.getTable());
  foldWeights(function);
  if (failed(shapes.run(function)))
    return failure();
  symbolic.sizes = body.addArgument(
      RankedTensorType::get(anySize, IntegerType::get(context, 64)),
      function.getLoc());
  shapes.setExtents(symbolic.sizes, {});
  SymbolicLibrary library{KernelLibrary(parent, target), symbolic};
  outlineRowLoops(function, library);
  expandAndMerge(function);
  if (failed(shapes.run(function)))
    return failure();

  for (Operation &op : llvm::make_early_inc_range(body)) {
    if (!isa<GraphOpInterface>(op) || isa<ReshapeOp, BitcastOp, ObserveOp>(op))
      continue;
    Value launch =
        TypeSwitch<Operation *, Value>(&op)
            .Case<ConvOp, MatMulOp, PoolOp, ReduceOp, MapOp, BroadcastOp,
                  TransposeOp, SliceOp, PadOp, ConcatOp, GatherOp, IotaOp>(
                [&](auto concrete) { return generate(library, concrete); })
            .Default(Value());
    if (!launch)
      return emitError(op.getLoc(), "there is no kernel for ")
             << describe(&op) << " with symbolic dimensions";
    op.getResult(0).replaceAllUsesWith(launch);
    op.erase();
  }
  eraseDeadOps(body);
  shapes.setExtents(symbolic.sizes,
                    {std::ssize(shapes.getTable().getFormulas())});
  return library.kernels.getModule();
}

} // namespace qopt::codegen
