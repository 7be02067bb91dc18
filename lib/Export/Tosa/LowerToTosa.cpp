// The pass, and the model's ports.

#include "Export/Tosa/LowerToTosa.h"

#include "Compile/Fuse/MoveConversions.h"
#include "Export/Tosa/Lowering.h"
#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Entry.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Dialect/Ports.h"
#include "IR/Rewrite/ControlFlow.h"
#include "IR/Rewrite/Rewriting.h"
#include "IR/Rewrite/SymbolicShapes.h"
#include "Import/Prepare/Patterns.h"
#include "Import/Prepare/Prepare.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/Dialect/Tosa/IR/TargetEnv.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_LOWERTOTOSAPASS
#include "qopt/Transforms/Passes.h.inc"

using namespace tosa_export;

static LogicalResult pinBatch(func::FuncOp function) {
  SmallVector<Shape> shapes;
  bool isPinned = false;
  for (Value input : function.getArguments()) {
    Shape &shape = shapes.emplace_back(getShape(input));
    if (!shape.empty() && shape[0] == anySize)
      isPinned = (shape[0] = 1);
    if (llvm::is_contained(shape, anySize))
      return emitError(function.getLoc(), "TOSA needs static shapes, but ")
             << describe(input) << " has " << formatShape(getShape(input))
             << "; pin it, as 'qopt quantize --shape' does";
  }
  if (!isPinned)
    return success();
  emitRemark(UnknownLoc::get(function.getContext()),
             "TOSA needs static shapes, so the batch is pinned to 1");
  return specializeShapes(function, shapes);
}

/// Why no choice of scales could give `op` an integer form, if none could.
static std::optional<StringRef> findObstacle(Operation *op) {
  constexpr int64_t maxRank = 6;
  if (isa<func::ReturnOp>(op) || op->hasTrait<OpTrait::ConstantLike>())
    return std::nullopt;
  if (isa<ControlFlowOpInterface>(op))
    return "only a loop with a fixed number of trips can be unrolled";
  auto fused = dyn_cast<TailOpInterface>(op);
  if (fused && !fused.getTail().empty())
    return "it is fused; start from the Q/DQ model";
  if (isa<ObserveOp, FakeQuantOp>(op))
    return "the model is not converted yet";
  if (!isa<GraphOpInterface>(op) ||
      (!movesElements(op) &&
       !isa<BitcastOp, ConvOp, DequantizeOp, ElementwiseOp, LayerNormOp,
            MatMulOp, PoolOp, QuantizeOp, ReduceOp, RmsNormOp, SoftmaxOp>(op)))
    return "it has no such op";
  RankedTensorType type = getTensorType(op->getResult(0));
  if (!type.hasStaticShape() || type.getNumElements() == 0 ||
      type.getRank() > maxRank)
    return "a tensor must be static and not empty, with up to 6 axes";
  return std::nullopt;
}

LogicalResult fitToTosa(ModuleOp module) {
  FailureOr<func::FuncOp> function = findStraightEntry(module);
  if (failed(function) || failed(getSignature(*function)) ||
      failed(pinBatch(*function)) || failed(unrollLoops(module)) ||
      failed(prepare(module)))
    return failure();
  bool fits = true;
  for (Operation &op : function->front())
    if (std::optional<StringRef> obstacle = findObstacle(&op)) {
      emitError(op.getLoc(), "there is no integer TOSA for ")
          << describe(&op) << ": " << *obstacle;
      fits = false;
    }
  return success(fits);
}

/// The finest codes that the model rounds an input to.
static std::optional<Coding> findInputCoding(Value input) {
  std::optional<Coding> finest;
  for (SmallVector<Value> views = {input}; !views.empty();)
    for (Operation *user : views.pop_back_val().getUsers()) {
      if (movesElements(user) && !llvm::is_contained(views, user->getResult(0)))
        views.push_back(user->getResult(0));
      if (!isa<QuantizeOp>(user))
        continue;
      Coding coding = Coding::of(Quantization::of(user->getResult(0)));
      if (!finest || std::pair(coding.bits, coding.scale) >
                         std::pair(finest->bits, finest->scale))
        finest = coding;
    }
  return finest;
}

namespace {

/// Fills a new function with the TOSA of an old one.
class FunctionLowering {
public:
  FunctionLowering(func::FuncOp source, TosaPorts ports)
      : source(source), target(source.cloneWithoutRegions()), ports(ports),
        b(source.getLoc(), source.getContext()), lowering(b) {
    b.createBlock(&target->getBody());
  }

  OwningOpRef<func::FuncOp> run(const Signature &signature) {
    SmallVector<DictionaryAttr> inputs, outputs;
    for (auto [input, port] :
         llvm::zip_equal(source.getArguments(), signature.inputs))
      inputs.push_back(describePort(port, addInput(input)));
    // Going in order keeps the recursion shallow.
    for (Operation &op : source.front().without_terminator()) {
      lowering.trace(&op);
      if (isa<QuantizeOp>(op))
        lowering.getPlain(op.getResult(0));
    }
    for (auto [output, port] : llvm::zip_equal(
             source.front().back().getOperands(), signature.outputs))
      outputs.push_back(describePort(port, addOutput(output)));
    func::ReturnOp::create(b, results);
    target->setType(b.getFunctionType(target->front().getArgumentTypes(),
                                      TypeRange(results)));
    target->setAllArgAttrs(inputs);
    target->setAllResultAttrs(outputs);
    eraseDeadOps(target->front());
    return lowering.hasFailed() ? nullptr : std::move(target);
  }

private:
  DictionaryAttr describePort(const Port &port, std::optional<Coding> coding) {
    NamedAttrList attributes;
    attributes.set(attr::name, b.getStringAttr(port.name));
    if (coding) {
      attributes.set(attr::scale, b.getF32FloatAttr(coding->scale));
      attributes.set(attr::zeroPoint, b.getI32IntegerAttr(coding->zeroPoint));
    }
    return attributes.getDictionary(b.getContext());
  }

  Value addArgument(Value input, Type element) {
    return target->front().addArgument(getTensorType(input).clone(element),
                                       input.getLoc());
  }

  /// Rounds after each step, so that no compiler can fuse two.
  Value quantize(Value floats, const Coding &coding) {
    Value steps =
        b.multiply(floats, b.floatNumber(1 / static_cast<float>(coding.scale)));
    steps = b.map<tosa::ClampOp>(
        b.reshape(steps, getShape(floats)), {},
        {{"min_val", b.getF32FloatAttr(coding.low - coding.zeroPoint)},
         {"max_val", b.getF32FloatAttr(coding.high - coding.zeroPoint)}});
    return b.rescale(b.cast(steps, 32), 1.0, 0, coding.bits, coding.zeroPoint);
  }

  std::optional<Coding> addInput(Value input) {
    if (!isFloatTensor(input)) {
      bool isUnsigned = getElementType(input).isUnsignedInteger();
      bool stays = ports == TosaPorts::AsTheyAre && !holdsCodes(input);
      Type plain = b.getIntegerType(getPlainBits(input));
      Value argument =
          addArgument(input, stays ? getElementType(input) : plain);
      if (stays && (isUnsigned || getElementType(input) != plain))
        argument = GraphBuilder(b, input.getLoc())
                       .elementwise(Function::Cast, argument, plain);
      lowering.define(input, argument);
      return holdsCodes(input)
                 ? std::optional(Coding::of(Quantization::of(input)))
                 : std::nullopt;
    }
    std::optional<Coding> coding = findInputCoding(input);
    if (input.use_empty())
      coding = Coding{8, 1, 0, INT8_MIN, INT8_MAX};
    bool takesCodes = coding && ports == TosaPorts::Codes;
    Value argument =
        addArgument(input, takesCodes ? b.getIntegerType(coding->bits)
                                      : getElementType(input));
    if (coding)
      lowering.define(
          input, Fixed::of(takesCodes ? argument : quantize(argument, *coding),
                           *coding));
    return takesCodes ? coding : std::nullopt;
  }

  std::optional<Coding> addOutput(Value output) {
    if (!isFloatTensor(output)) {
      results.push_back(lowering.getPlain(output));
      if (holdsCodes(output))
        return Coding::of(Quantization::of(output));
      if (ports == TosaPorts::AsTheyAre &&
          getElementType(results.back()) != getElementType(output))
        results.back() = GraphBuilder(b, output.getLoc())
                             .elementwise(Function::Cast, results.back(),
                                          getElementType(output));
      return std::nullopt;
    }
    // An output that the model leaves unrounded has 32 bits.
    Fixed fixed = narrow(b, lowering.getFixed(output));
    if (!fixed.isPlain() || ports != TosaPorts::Codes)
      fixed = widen(b, fixed);
    results.push_back(fixed.parts[0]);
    if (ports == TosaPorts::Codes)
      return fixed.getCoding();
    Value floats = b.map<tosa::CastOp>(results.back(), b.getF32Type());
    results.back() = b.reshape(
        b.multiply(floats, b.floatNumber(fixed.scales[0])), fixed.shape);
    return std::nullopt;
  }

  func::FuncOp source;
  OwningOpRef<func::FuncOp> target;
  TosaPorts ports;
  TosaBuilder b;
  Lowering lowering;
  SmallVector<Value> results;
};

} // namespace

static void describeTarget(ModuleOp module, TosaPorts ports) {
  SmallVector<tosa::Profile> profiles = {tosa::Profile::pro_int};
  if (ports != TosaPorts::Codes)
    profiles.push_back(tosa::Profile::pro_fp);
  // MLIR 22 cannot read an empty list of extensions back.
  module->setAttr(tosa::TargetEnvAttr::name,
                  tosa::TargetEnvAttr::get(
                      module.getContext(), tosa::SpecificationVersion::V_1_0,
                      tosa::Level::eightK, profiles, tosa::Extension::int16));
}

LogicalResult lowerToTosa(ModuleOp module, TosaPorts ports) {
  module.getContext()->loadDialect<tosa::TosaDialect>();
  if (failed(findEntry(module)) || failed(prepare(module)) ||
      failed(fitToTosa(module)))
    return failure();
  func::FuncOp source = *findEntry(module);
  RewritePatternSet patterns(module.getContext());
  populateMoveConversionPatterns(patterns);
  populateConstantPatterns(patterns);
  if (failed(rewriteToFixpoint(source, std::move(patterns))))
    return failure();
  OwningOpRef<func::FuncOp> lowered =
      FunctionLowering(source, ports).run(*getSignature(source));
  if (!lowered)
    return failure();
  // Other functions and our attributes would stop TOSA's own tools.
  module.getBody()->clear();
  dropAnnotations(module);
  lowered->setPublic();
  lowered->setName("main");
  module.push_back(lowered.release());
  describeTarget(module, ports);
  IRRewriter rewriter(module.getContext());
  DominanceInfo dominance(module);
  eliminateCommonSubExpressions(rewriter, dominance, module);
  return verify(module);
}

namespace {

struct LowerToTosaPass : impl::LowerToTosaPassBase<LowerToTosaPass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(lowerToTosa(getOperation(),
                           floatIo ? TosaPorts::Floats : TosaPorts::Codes)))
      signalPassFailure();
  }
};

} // namespace

} // namespace qopt
