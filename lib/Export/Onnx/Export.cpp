#include "qopt/Export.h"

#include "Export/Onnx/Exporter.h"
#include "Export/Onnx/RuntimeForm.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/AxisNames.h"
#include "IR/Dialect/Codes.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Diagnostics.h"
#include "IR/Dialect/Entry.h"
#include "IR/Dialect/GraphBuilder.h"
#include "Import/Prepare/Prepare.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace qopt {

using namespace onnx_export;

/// Whether `op` is a ConvInteger or a MatMulInteger as the importer writes it:
/// on codes, with an epilogue that only yields the accumulator.
static bool isPlainIntegerSum(Operation *op) {
  auto conv = dyn_cast<ConvOp>(op);
  if (conv ? conv.getInputDilations().has_value() : !isa<MatMulOp>(op))
    return false;
  Block &epilogue = op->getRegion(0).front();
  return holdsCodes(op->getOperand(0)) && !hasLongSum(op) &&
         epilogue.back().getOperand(0) == epilogue.getArgument(0);
}

static LogicalResult checkStage(ModuleOp module) {
  bool isFused = module->hasAttr(attr::target);
  bool isObserved = false;
  module.walk([&](Operation *op) {
    isFused |= isa<LaunchOp>(op) ||
               (isa<YieldOp>(op) && !isPlainIntegerSum(op->getParentOp()));
    isObserved |= isa<ObserveOp, FakeQuantOp>(op);
  });
  if (isFused)
    return emitError(module.getLoc(), "ONNX has no form for a fused model; "
                                      "export it as it was before --qopt-fuse");
  if (isObserved)
    return emitError(module.getLoc(),
                     "the model still has observers; run --qopt-calibrate and "
                     "--qopt-convert before exporting it");
  return success();
}

static LogicalResult checkPortNames(const Signature &signature,
                                    Location location) {
  llvm::StringSet<> names;
  for (const Port &port :
       llvm::concat<const Port>(signature.inputs, signature.outputs))
    if (!names.insert(port.name).second)
      return emitError(location, "ONNX needs a name of its own for each input "
                                 "and output, but two are called '")
             << port.name << "'";
  return success();
}

/// Whether the op writes nothing until its result is asked for.
static bool isOnDemand(Operation *op) {
  return isa<TransposeOp, DequantizeOp>(op) ||
         (op->getNumResults() == 1 &&
          isa<TensorType>(op->getResultTypes()[0]) &&
          isConstant(op->getResult(0)));
}

static std::optional<Placed> writeOp(Exporter &out, Operation *op) {
  if (op->getNumResults() != 1)
    return std::nullopt;
  // ONNX shifts only unsigned integers.
  if (llvm::is_contained({"shift_left", "shift_right"}, getKind(op)))
    return std::nullopt;
  if (!isa<RankedTensorType>(op->getResultTypes()[0]))
    return writeSize(out, op);
  return TypeSwitch<Operation *, std::optional<Placed>>(op)
      .Case<BitcastOp, BroadcastOp, ConcatOp, ConvOp, ElementwiseOp, GatherOp,
            IotaOp, LayerNormOp, RmsNormOp, MatMulOp, PadOp, PoolOp, QuantizeOp,
            ReduceOp, ReshapeOp, SliceOp, SoftmaxOp, CumulativeOp, ScatterOp,
            SuppressOp, TopKOp, BlockMatMulOp, BlockGatherOp>(
          [&](auto concrete) { return write(out, concrete); })
      .Case([&](tensor::CastOp cast) {
        Layout layout = out.getLayout(cast.getSource());
        return Placed{out.get(cast.getSource(), layout), layout};
      })
      .Default(std::nullopt);
}

LogicalResult onnx_export::writeGraph(Exporter &out, Block &graph) {
  for (Operation &op : graph.without_terminator()) {
    if (isOnDemand(&op))
      continue;
    // Conversions and sizes are named after the op before them.
    StringRef name = getSourceName(&op);
    bool hasOwnName = !name.empty() &&
                      isa<GraphOpInterface, ControlFlowOpInterface>(op) &&
                      !isa<QuantizeOp, BitcastOp>(op);
    if (hasOwnName)
      out.setScope(name);
    if (auto control = dyn_cast<ControlFlowOpInterface>(op)) {
      if (failed(writeControlFlow(out, control)))
        return failure();
      continue;
    }
    std::optional<Placed> result = writeOp(out, &op);
    if (!result)
      return emitError(op.getLoc(), "cannot export ")
             << describe(&op) << ": there is no ONNX form for this op";
    if (hasOwnName)
      out.nameAfterScope(result->name);
    out.define(op.getResult(0), *result);
  }
  return success();
}

static LogicalResult writeBody(Exporter &out, func::FuncOp function,
                               const Signature &signature) {
  for (auto [number, argument, port, half] : llvm::enumerate(
           function.getArguments(), signature.inputs, signature.inputHalves)) {
    out.setScope(port.name);
    out.define(argument, {out.widenInput(number, half),
                          getPlainLayout(getRank(argument))});
  }
  if (failed(writeGraph(out, function.front())))
    return failure();
  SmallVector<Name> outputs;
  for (auto [number, value, half] : llvm::enumerate(
           function.front().back().getOperands(), signature.outputHalves))
    outputs.push_back(out.narrowOutput(number, half, out.get(value)));
  out.finish(outputs);
  return success();
}

LogicalResult exportOnnx(ModuleOp module, StringRef path) {
  OwningOpRef<ModuleOp> copy = module.clone();
  if (failed(checkStage(*copy)) || failed(prepare(*copy)))
    return failure();
  nameAnonymousOps(*copy);
  FailureOr<func::FuncOp> function = findEntry(*copy);
  if (failed(function))
    return failure();
  if (!function->getBody().hasOneBlock())
    return emitError(function->getLoc(), "cannot export control flow");
  FailureOr<Signature> signature = getSignature(*function);
  if (failed(signature) ||
      failed(checkPortNames(*signature, function->getLoc())))
    return failure();

  IRRewriter rewriter(module.getContext());
  function->walk([&](DecomposableOpInterface op) {
    if (!isa<SoftmaxOp, LayerNormOp, RmsNormOp>(*op))
      decompose(rewriter, op);
  });
  rewriteForRuntimes(*function);
  spellRotations(*function);
  Exporter out(signature->inputs, signature->outputs);
  for (const EqualAxes &axes : findEqualAxes(*function))
    out.equateAxes(axes.first, axes.second);
  if (failed(writeBody(out, *function, *signature)))
    return failure();
  return report(module.getLoc(), out.write(path));
}

} // namespace qopt
