// The pass: a dialect conversion that also makes every type signless.

#include "Compile/Emit/Builder/Functions.h"
#include "Compile/Fuse/Fuse.h"
#include "Compile/Legalize/Legalize.h"
#include "Compile/Legalize/Maps.h"
#include "Export/Linalg/LinalgBuilder.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Constants.h"
#include "IR/Rewrite/ControlFlow.h"
#include "IR/Rewrite/Rewriting.h"
#include "Import/Prepare/Prepare.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/Transforms/FuncConversions.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_LOWERTOLINALGPASS
#include "qopt/Transforms/Passes.h.inc"

namespace lowering {

static Value lower(LinalgBuilder &b, ConstantOp op, ConstantOp::Adaptor) {
  const Tensor contents = readConstant(op);
  Type type = makeSignless(op.getType());
  auto shaped = dyn_cast<ShapedType>(type);
  if (!shaped)
    return codegen::emitSplat(b, type, contents);
  return b.emit<arith::ConstantOp>(
      contents.getType() == ElementType::Bool
          ? DenseElementsAttr::get(shaped, contents.getValues<bool>())
          : DenseElementsAttr::getFromRawBuffer(shaped, contents.getBytes()));
}

// Upstream's ops on sizes may have operands of codes.
static Value lower(LinalgBuilder &b, tensor::DimOp,
                   tensor::DimOp::Adaptor operands) {
  return b.emit<tensor::DimOp>(operands.getSource(), operands.getIndex());
}

static Value lower(LinalgBuilder &, tensor::CastOp,
                   tensor::CastOp::Adaptor operands) {
  return operands.getSource();
}

namespace {

template <typename Op>
struct Lowering : OpConversionPattern<Op> {
  using OpConversionPattern<Op>::OpConversionPattern;

  LogicalResult
  matchAndRewrite(Op op, typename Op::Adaptor operands,
                  ConversionPatternRewriter &rewriter) const override {
    LinalgBuilder b(op.getLoc(), rewriter);
    Value result = lower(b, op, operands);
    // The two may differ in which sizes they know.
    Type type = makeSignless(op.getType());
    if (result.getType() != type)
      result = b.emit<tensor::CastOp>(type, result);
    rewriter.replaceOp(op, result);
    return success();
  }
};

template <typename... Ops>
void addLowerings(RewritePatternSet &patterns, const TypeConverter &types) {
  patterns.add<Lowering<Ops>...>(types, patterns.getContext());
}

LogicalResult convert(ModuleOp module) {
  TypeConverter types;
  types.addConversion(makeSignless);
  ConversionTarget target(*module.getContext());
  target.addIllegalDialect<QoptDialect>();
  target.addDynamicallyLegalOp<func::FuncOp>([&](func::FuncOp function) {
    return types.isSignatureLegal(function.getFunctionType());
  });
  target.markUnknownOpDynamicallyLegal(
      [&](Operation *op) { return types.isLegal(op); });

  RewritePatternSet patterns(module.getContext());
  addLowerings<BitcastOp, BroadcastOp, ConcatOp, ConstantOp, ConvOp,
               CumulativeOp, GatherOp, IotaOp, MapOp, MatMulOp, PadOp, PoolOp,
               QuantizeOp, ReduceOp, ReshapeOp, SliceOp, TransposeOp,
               tensor::CastOp, tensor::DimOp>(patterns, types);
  populateFunctionOpInterfaceTypeConversionPattern<func::FuncOp>(patterns,
                                                                 types);
  populateCallOpTypeConversionPattern(patterns, types);
  populateReturnOpTypeConversionPattern(patterns, types);
  return applyFullConversion(module, target, std::move(patterns));
}

LogicalResult lowerToLinalg(ModuleOp module) {
  if (!module.getOps<ObserverOp>().empty())
    return emitError(module.getLoc(),
                     "the model still has observers; run --qopt-calibrate and "
                     "--qopt-convert before lowering it");
  module->removeAttr(attr::entry);
  if (failed(prepare(module)) || failed(unrollLoops(module)) ||
      failed(fuse(module, module->hasAttr(attr::target) ? "" : "generic")))
    return failure();
  for (auto function : module.getOps<func::FuncOp>())
    if (!function.isExternal()) {
      codegen::expand(function);
      codegen::mergeIntoMaps(function.front());
    }
  auto refuse = [](Operation *op) -> WalkResult {
    if (isa<BlockMatMulOp, BlockGatherOp>(op))
      return emitError(op->getLoc(), "there is no Linalg form for the "
                                     "block-wise weights of ")
             << describe(op)
             << "; use 'qopt quantize --dynamic', or export to ONNX";
    if (!isa<ScatterOp, TopKOp, SuppressOp, ReadSizeOp, ControlFlowOpInterface>(
            op))
      return success();
    return emitError(op->getLoc(), "there is no Linalg form for ")
           << describe(op)
           << "; cut the model before it with 'qopt import --outputs'";
  };
  if (module.walk(refuse).wasInterrupted() || failed(convert(module)))
    return failure();
  dropAnnotations(module);
  // This only folds, and merges the many equal sizes and constants.
  return rewriteToFixpoint(module, {});
}

} // namespace
} // namespace lowering

namespace {

struct LowerToLinalgPass : impl::LowerToLinalgPassBase<LowerToLinalgPass> {
  void runOnOperation() override {
    if (failed(lowering::lowerToLinalg(getOperation())))
      signalPassFailure();
  }
};

} // namespace
} // namespace qopt
