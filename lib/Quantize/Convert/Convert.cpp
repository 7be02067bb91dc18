#include "Base/Numerics/ModelScales.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Interpreter/Interpreter.h"
#include "IR/Rewrite/FakeQuant.h"
#include "Quantize/Convert/RowwiseTables.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/IR/Remarks.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_CONVERTPASS
#include "qopt/Transforms/Passes.h.inc"

namespace {

/// Finds the scales of each observer.
class ScaleResolver {
public:
  explicit ScaleResolver(ModuleOp module) : symbols(module) {}

  Attribute getSpec(ObserveOp user) {
    return lookUp(user.getObserverAttr()).getSpec();
  }

  /// `user` is the op to blame.
  FailureOr<Quantization> resolve(ObserveOp user) {
    SmallVector<ObserverOp> path = {lookUp(user.getObserverAttr())};
    Operation *wanted = path.front();
    while (!path.empty() && !resolved.contains(wanted)) {
      ObserverOp observer = path.back();
      SmallVector<ObserverOp> sources = getSources(observer);
      ObserverOp *missing = llvm::find_if(sources, [&](ObserverOp source) {
        return !resolved.contains(source);
      });
      if (missing != sources.end()) {
        if (llvm::is_contained(path, *missing))
          return missing->emitOpError("is derived from itself");
        path.push_back(*missing);
        continue;
      }
      SmallVector<QParams, 1> params = chooseParams(observer, sources);
      if (params.empty())
        return emitError(user.getLoc(), "the observer @")
               << observer.getSymName() << ", for " << describe(user.getInput())
               << ", saw no data; calibrate the model before converting it";
      CodesAttr codes = getSpecCodes(observer.getSpec());
      resolved[path.pop_back_val()] = {codes.getType(), codes.getRange(),
                                       std::move(params),
                                       getSpecAxis(observer.getSpec())};
    }
    return resolved[wanted];
  }

private:
  ObserverOp lookUp(FlatSymbolRefAttr name) {
    return symbols.lookup<ObserverOp>(name.getAttr());
  }

  SmallVector<ObserverOp> getSources(ObserverOp observer) {
    if (!observer.getSources())
      return {};
    return llvm::map_to_vector(
        observer.getSources()->getAsRange<FlatSymbolRefAttr>(),
        [&](FlatSymbolRefAttr name) { return lookUp(name); });
  }

  /// Empty if the observer needs a range and has none.
  SmallVector<QParams, 1> chooseParams(ObserverOp observer,
                                       ArrayRef<ObserverOp> sources) {
    if (auto fixed = dyn_cast<FixedSpecAttr>(observer.getSpec()))
      return {fixed.getQParams()};
    SmallVector<QParams, 1> params;
    if (auto plain = dyn_cast<PlainSpecAttr>(observer.getSpec())) {
      Grid grid = plain.getRangeOptions().grid;
      // Nothing can find a scale at run time there, so 16 bits spare one for
      // values beyond those of calibration.
      float room = observer->getParentOp()->hasAttr(attr::integerOnly) &&
                           plain.getCodes().getType() == CodeType::I16
                       ? 2
                       : 1;
      for (auto [min, max] :
           llvm::zip(observer.getMin().value_or(ArrayRef<float>()),
                     observer.getMax().value_or(ArrayRef<float>())))
        params.push_back(chooseModelQParams({min * room, max * room}, grid));
      return params;
    }
    params.push_back({1, 0});
    for (ObserverOp source : sources) {
      ArrayRef<QParams> factors = resolved[source].params;
      if (params.size() == 1)
        params.assign(factors.size(), QParams(params[0]));
      for (auto [channel, product] : llvm::enumerate(params))
        product.scale *= factors[channel % factors.size()].scale;
    }
    return params;
  }

  SymbolTable symbols;
  DenseMap<Operation *, Quantization> resolved;
};

/// Whether a derived scale is so fine that a constant would not fit its codes.
bool saturatesI32(const Tensor &codes) {
  return codes.getType() == ElementType::I32 &&
         llvm::any_of(codes.getValues<int32_t>(), [](int32_t code) {
           return code == INT32_MIN || code == INT32_MAX;
         });
}

ArrayAttr describeSharing(ObserveOp op) {
  return Builder(op).getStrArrayAttr(
      {op.getObserver(), op.getWhy().value_or("")});
}

/// The scales are values of the graph, so the codes' type has a scale of 1.
LogicalResult convertDynamic(ObserveOp op, DynamicSpecAttr spec) {
  using enum Function;
  CodesAttr codes = spec.getCodes();
  int32_t middle = getMiddleCode(codes.getRange());
  Quantization unit{codes.getType(), codes.getRange(), {{1, middle}}};

  Operation *before = op->getPrevNode();
  IRRewriter rewriter(op);
  GraphBuilder graph(rewriter, op.getLoc());
  Value x = op.getInput();
  Value scale = buildDynamicScale(graph, x, spec);
  Value inverse = graph.elementwise(Div, {graph.scalar(1), scale});
  Value quantized = graph.quantize(graph.elementwise(Mul, {x, inverse}),
                                   unit.getElementType(op.getContext()));
  Value restored = graph.elementwise(Mul, {graph.dequantize(quantized), scale});
  if (!restored)
    return failure();
  for (Operation *added = op->getPrevNode(); added != before;
       added = added->getPrevNode())
    if (!isa<ConstantOp>(added))
      added->setAttr(attr::sharing, describeSharing(op));
  replaceKeepingType(rewriter, op, restored);
  return success();
}

LogicalResult convertObserve(ObserveOp op, Quantization quantization) {
  if (quantization.axis && quantization.params.size() == 1)
    quantization.params.assign(getShape(op)[*quantization.axis],
                               QParams(quantization.params[0]));
  IRRewriter rewriter(op);
  GraphBuilder graph(rewriter, op.getLoc());
  Value input = op.getInput();
  Value codes =
      graph.quantize(input, quantization.getElementType(op.getContext()));
  if (!codes)
    return failure();

  if (isConstant(input)) {
    Tensor contents = *evaluateConstant(codes);
    Type codeType = getElementType(codes);
    rewriter.eraseOp(codes.getDefiningOp());
    if (saturatesI32(contents)) {
      emitWarning(op.getLoc(), "a constant stays in float, since it would "
                               "overflow i32 at its derived scale");
      rewriter.replaceOp(op, input);
      return success();
    }
    codes = graph.constant(contents, codeType);
  }
  codes.getDefiningOp()->setAttr(attr::sharing, describeSharing(op));
  replaceKeepingType(rewriter, op, graph.dequantize(codes));
  if (!isConstant(input))
    return success();
  if (input.use_empty())
    rewriter.eraseOp(input.getDefiningOp());
  else if (llvm::none_of(input.getUsers(), llvm::IsaPred<ObserveOp>))
    remark::missed(input.getLoc(),
                   remark::RemarkOpts::name("FloatCopy").category("qopt"))
        << remark::add("a float copy of a quantized constant stays")
        << remark::reason("{0} reads it in float",
                          describe(*input.user_begin()));
  return success();
}

/// Removes the observers of each function that was not calibrated, if another
/// was.
void skipUncalibrated(ModuleOp module) {
  SymbolTable symbols(module);
  bool isAnyCalibrated = false;
  SmallVector<func::FuncOp> idle;
  for (auto function : module.getOps<func::FuncOp>()) {
    bool needsRanges = false, hasRanges = false;
    function.walk([&](ObserveOp op) {
      auto observer = symbols.lookup<ObserverOp>(op.getObserver());
      needsRanges |= isa<PlainSpecAttr>(observer.getSpec());
      hasRanges |= observer.getMin().has_value();
    });
    isAnyCalibrated |= hasRanges;
    if (needsRanges && !hasRanges)
      idle.push_back(function);
  }
  for (func::FuncOp function :
       isAnyCalibrated ? idle : ArrayRef<func::FuncOp>()) {
    emitWarning(function.getLoc(), "calibration never ran the function '")
        << function.getName() << "', so it stays in float";
    function.walk([](ObserveOp op) {
      op.replaceAllUsesWith(op.getInput());
      op.erase();
    });
  }
}

struct ConvertPass : impl::ConvertPassBase<ConvertPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    dropRefineAttributes(module);
    demoteFakeQuant(module);
    skipUncalibrated(module);
    ScaleResolver resolver(module);
    WalkResult walk = module.walk([&](ObserveOp op) -> WalkResult {
      if (auto dynamic = dyn_cast<DynamicSpecAttr>(resolver.getSpec(op)))
        return convertDynamic(op, dynamic);
      FailureOr<Quantization> quantization = resolver.resolve(op);
      return failed(quantization)
                 ? failure()
                 : convertObserve(op, std::move(*quantization));
    });
    if (walk.wasInterrupted() || failed(convertRowwiseTables(module)))
      return signalPassFailure();
    for (auto observer :
         llvm::make_early_inc_range(module.getOps<ObserverOp>()))
      observer.erase();
    recordNamesAndVersion(module);
  }
};

} // namespace
} // namespace qopt
