#include "Compile/Emit/Codegen.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/Magnitude.h"
#include "Compile/Emit/Kernels/RowChain.h"
#include "Compile/Emit/Kernels/Training.h"
#include "Compile/Emit/Legalize.h"
#include "Compile/Fuse/Fuse.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Entry.h"
#include "IR/Rewrite/Rewriting.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_GENERATEKERNELSPASS
#include "qopt/Transforms/Passes.h.inc"

namespace codegen {

/// Sizes are computed while compiling, by upstream's folders.
static bool computesSize(Operation *op) {
  bool readsData =
      !isa<tensor::DimOp>(op) &&
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>);
  return !readsData && op->getNumResults() == 1 && op->getNumRegions() == 0 &&
         op->getResult(0).getType().isIntOrIndex() && isMemoryEffectFree(op);
}

LogicalResult checkSupported(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return function.emitError("cannot run a function that is not one block");
  bool isSupported = true;
  for (Operation &op : function.front().without_terminator()) {
    if (isa<GraphOpInterface>(op) || computesSize(&op) ||
        (op.getNumResults() == 1 && isConstant(op.getResult(0))))
      continue;
    isSupported = false;
    InFlightDiagnostic error = emitError(op.getLoc(), "unsupported op '")
                               << op.getName() << "'";
    if (StringRef name = getSourceName(&op); !name.empty())
      error << " at '" << name << "'";
    if (op.getNumOperands() > 0)
      error << ", from " << op.getOperandTypes();
    error << " to " << op.getResultTypes();
  }
  return success(isSupported);
}

static LogicalResult checkStatic(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type)
    return success();
  if (!type.hasStaticShape())
    return emitError(value.getLoc(), "cannot generate a kernel for ")
           << describe(value) << ", whose shape "
           << formatShape(type.getShape()) << " is not static";
  // Windows are addressed by 32-bit offsets within an image.
  if (type.getRank() > 0 &&
      llvm::any_of(value.getUsers(), llvm::IsaPred<ConvOp, PoolOp>) &&
      countElements(type.getShape().drop_front()) > INT32_MAX)
    return emitError(value.getLoc(), describe(value))
           << " has images of over 2^31 elements";
  return success();
}

namespace {

/// An op that becomes a launch, and what its producers say about how.
struct KernelRoot {
  Operation *op;
  RowChain chain;
  bool skipsZeros;
};

} // namespace

static SmallVector<KernelRoot> findKernelRoots(Block &body,
                                               const Target &target) {
  SmallVector<KernelRoot> roots;
  DenseSet<Operation *> chained;
  // Backwards, so that each chain is found from its end.
  for (Operation &op : llvm::reverse(body)) {
    if (!isa<GraphOpInterface>(op) ||
        isa<ReshapeOp, BitcastOp, ObserveOp>(op) || chained.contains(&op))
      continue;
    auto conv = dyn_cast<ConvOp>(op);
    roots.push_back(
        {&op, findRowChain(&op), conv && suitsSparseConv(conv, target)});
    chained.insert_range(roots.back().chain);
  }
  std::ranges::reverse(roots);
  return roots;
}

/// The launch that computes the op's result, or null if there is no generator.
static Value generateKernel(KernelLibrary &library, WeightCache &cache,
                            const KernelRoot &root) {
  if (!root.chain.empty())
    return generate(library, root.chain);
  return TypeSwitch<Operation *, Value>(root.op)
      .Case([&](ConvOp conv) {
        if (isVariableDepthwise(conv))
          return generateVariableDepthwise(library, conv);
        if (root.skipsZeros)
          return generateSparseConv(library, cache, conv);
        if (Value launch = generateWinograd(library, cache, conv))
          return launch;
        return isDepthwise(conv) ? generateDepthwise(library, conv)
                                 : generateContraction(library, cache, conv);
      })
      .Case([&](MatMulOp matmul) {
        return generateContraction(library, cache, matmul);
      })
      .Case([&](ReduceOp reduce) {
        return generateColumnReduction(library, reduce);
      })
      .Case<PoolOp, MapOp, BroadcastOp, TransposeOp, SliceOp, PadOp, ConcatOp,
            GatherOp, SnapOp, AllReduceOp, ConvWeightGradOp, PoolGradOp,
            GatherGradOp>(
          [&](auto concrete) { return generate(library, concrete); })
      .Default(Value());
}

FailureOr<ModuleOp> generateKernels(func::FuncOp function, const Target &target,
                                    WeightCache &cache) {
  if (failed(checkSupported(function)))
    return failure();
  Block &body = function.front();
  for (Value argument : body.getArguments())
    if (failed(checkStatic(argument)))
      return failure();
  for (Operation &op : body.without_terminator())
    if (failed(checkStatic(op.getResult(0))))
      return failure();

  auto parent = function->getParentOfType<ModuleOp>();
  parent.getContext()
      ->loadDialect<LLVM::LLVMDialect, math::MathDialect, scf::SCFDialect,
                    vector::VectorDialect>();
  moveNamesToLocations(parent);
  legalize(function);
  KernelLibrary library(parent, target);
  for (auto reduce : body.getOps<ReduceOp>())
    splitMagnitudeSearch(library, reduce);
  for (const KernelRoot &root : findKernelRoots(body, target)) {
    Operation *op = root.op;
    Value launch = generateKernel(library, cache, root);
    if (!launch)
      return emitError(op->getLoc(), "there is no kernel for ")
             << describe(op) << " with a result of "
             << op->getResult(0).getType();
    op->getResult(0).replaceAllUsesWith(launch);
    op->erase();
  }
  eraseDeadOps(body);
  // Ops that read one tensor may each have asked for the same copy of it.
  IRRewriter rewriter(function.getContext());
  DominanceInfo dominance(function);
  eliminateCommonSubExpressions(rewriter, dominance, function);
  return library.getModule();
}

} // namespace codegen

namespace {

struct GenerateKernelsPass
    : impl::GenerateKernelsPassBase<GenerateKernelsPass> {
  void runOnOperation() override {
    const Target *target = getRecordedTarget(getOperation());
    FailureOr<func::FuncOp> entry = findEntry(getOperation());
    codegen::WeightCache cache;
    if (!target || failed(entry) ||
        failed(codegen::generateKernels(*entry, *target, cache)))
      signalPassFailure();
  }
};

} // namespace
} // namespace qopt
