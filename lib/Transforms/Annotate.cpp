// Decides which sites get a spec. docs/patterns.md gives the rules in words.

#include "Analysis/PatternMatcher.h"
#include "Analysis/Precision.h"
#include "Dialect/Annotations.h"
#include "Dialect/Rowwise.h"
#include "Dialect/Types.h"
#include "Recipe/Recipe.h"
#include "qopt/Analysis/FusionPatterns.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Remarks.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_ANNOTATEPASS
#include "qopt/Transforms/Passes.h.inc"

namespace {

/// The deepest sum of products of any two 8-bit codes that fits in an i32.
constexpr int64_t maxDepthOfAnyCodes = INT32_MAX / (255 * 255);
/// The same, when one factor is symmetric.
constexpr int64_t maxDepthOfWeights = INT32_MAX / (255 * 128);

bool hasWrittenSpec(Operation *op) {
  return op->hasAttr(attr::operands) || op->hasAttr(attr::result);
}

/// Whether the user put a spec on `value` or on a use of it.
bool hasWrittenSpec(Value value) {
  return getResultSpec(value.getDefiningOp()) ||
         llvm::any_of(value.getUses(), [](OpOperand &use) {
           return getOperandSpec(use.getOwner(), use.getOperandNumber());
         });
}

/// The spec for a result that never leaves `range`. As in other frameworks, the
/// top of the range is given up so that the scale is a power of two.
Attribute makeFixedSpec(CodesAttr codes, Range range) {
  double scale =
      (range.max - range.min) / (codes.getMax() - codes.getMin() + 1);
  return FixedSpecAttr::get(codes.getContext(), codes,
                            Builder(codes.getContext()).getF64FloatAttr(scale),
                            codes.getMin() -
                                static_cast<int32_t>(range.min / scale));
}

class Annotator {
public:
  Annotator(func::FuncOp function, const Recipe &recipe)
      : block(function.front()), recipe(recipe), constants(function) {}

  /// Adds the names of the patterns that matched to `usedPatterns`.
  LogicalResult run(const PatternTable &table,
                    DenseSet<StringRef> &usedPatterns) {
    applyOpFlags();
    precision = findPrecisionNeeds(
        block, constants, [&](Operation *op) { return asksForDynamic(op); });
    SmallVector<Match, 0> matches = findMatches(
        block, table, constants,
        [](Operation *op) { return !op->hasAttr(attr::floatReason); },
        [](Value value) { return hasWrittenSpec(value); });
    DenseMap<Operation *, const Match *> matchOf;
    for (const Match &match : matches) {
      usedPatterns.insert(match.pattern);
      for (Operation *op : match.ops)
        matchOf[op] = &match;
    }

    // A match is visited at its last op, when all that it reads is decided.
    for (Operation &op : block) {
      const Match *match = matchOf.lookup(&op);
      if (match && match->ops.back() == &op)
        visitMatch(*match);
      else if (!match && computesFloats(&op) && !op.hasAttr(attr::floatReason))
        visitLoneOp(&op);
      if (Attribute spec = getResultSpec(&op))
        integerValues.try_emplace(op.getResult(0), spec);
    }
    return failure(hasFailed);
  }

private:
  bool computesFloats(Operation *op) const {
    return op->getNumResults() == 1 && isFloatTensor(op->getResult(0)) &&
           !constants.contains(op->getResult(0)) && !isa<DequantizeOp>(op);
  }

  void applyOpFlags() {
    for (Operation &op : block) {
      if (!getRole(&op) || !computesFloats(&op))
        continue;
      OpSettings settings = recipe.applyRules(&op);
      if (settings.quantize == false && !hasWrittenSpec(&op)) {
        keepInFloat(&op, "the recipe says so");
        op.setAttr(attr::requested, UnitAttr::get(op.getContext()));
      }
      applySharingFlag(&op, settings);
    }
  }

  static void applySharingFlag(Operation *op, const OpSettings &settings) {
    if (settings.allowImplicitSharing == false &&
        !op->hasAttr(attr::allowImplicitSharing))
      op->setAttr(attr::allowImplicitSharing,
                  BoolAttr::get(op->getContext(), false));
  }

  std::optional<bool> asksForDynamic(Operation *op) const {
    if (op->hasAttr(attr::floatReason) || op->hasAttr(attr::operands))
      return false;
    SpecSettings settings = recipe.activations;
    settings.override(recipe.applyRules(op).activations);
    return settings.scale ? false : settings.dynamic;
  }

  bool isAvailableAsInteger(Value value, bool acceptsArguments) const {
    return integerValues.contains(value) ||
           (acceptsArguments && isa<BlockArgument>(value));
  }

  SmallVector<OpOperand *>
  getActivations(ArrayRef<OpOperand *> operands) const {
    return llvm::filter_to_vector(operands, [&](OpOperand *operand) {
      return isFloatTensor(operand->get()) &&
             !constants.contains(operand->get());
    });
  }

  /// Why an op that is no contraction should not round `inputs`, if it should
  /// not. Rounding a float for such an op costs accuracy and saves no time,
  /// unless it is an argument that is about to meet another tensor.
  std::optional<std::string>
  findReasonToStayFloat(Operation *op, Value result,
                        ArrayRef<OpOperand *> inputs) {
    if (asksForDynamic(op) == true)
      return "dynamic scales pay only for convolutions and matmuls";
    if (Operation *reader = precision.floatReaders.lookup(result))
      return "it leads to " + describe(reader) +
             (getRole(reader) == Role::Precise
                  ? ", which needs more than 8 bits"
                  : ", which finds its scales from floats");
    bool acceptsArguments = getKind(op) == "batch_norm" ||
                            llvm::count_if(inputs, [&](OpOperand *input) {
                              return input->getOwner() == op;
                            }) > 1;
    for (OpOperand *input : inputs)
      if (!isAvailableAsInteger(input->get(), acceptsArguments))
        return "it reads " + describe(input->get()) + ", which is float";
    if (inputs.empty())
      return "it reads no float tensor";
    return std::nullopt;
  }

  std::optional<std::string> findReasonToStayFloat(const Match &match) {
    Operation *anchor = match.getAnchor();
    auto quantizable = cast<QuantizableOpInterface>(anchor);
    if (quantizable.getQuantRole() != Role::Contraction)
      return findReasonToStayFloat(anchor, match.getResult(),
                                   getActivations(match.getInputs()));
    int64_t depth = quantizable.getReductionDepth();
    if (depth > (findWeight(anchor) ? maxDepthOfWeights : maxDepthOfAnyCodes))
      return "a sum of " + std::to_string(depth) +
             " products could overflow the 32-bit accumulator";
    return std::nullopt;
  }

  void visitMatch(const Match &match) {
    Operation *anchor = match.getAnchor();
    Operation *last = match.ops.back();
    // An imported Q/DQ graph keeps its own scales.
    if (llvm::any_of(match.getInputs(), [](OpOperand *input) {
          return input->get().getDefiningOp<DequantizeOp>();
        }))
      return;
    if (llvm::none_of(match.ops,
                      [](Operation *op) { return hasWrittenSpec(op); }))
      if (std::optional<std::string> reason = findReasonToStayFloat(match)) {
        for (Operation *op : match.ops)
          keepInFloat(op, *reason);
        return;
      }
    StringRef kind = getKind(anchor);
    if (match.ops.size() == 1 && (kind == "relu" || kind == "clamp"))
      return passScaleThrough(anchor, getActivations(match.getInputs()));

    bool givesFloats = precision.floatReaders.contains(match.getResult()) ||
                       asksForDynamic(anchor) == true;
    annotateInputs(match, givesFloats);
    applySharingFlag(last, recipe.applyRules(match.ops));
    if (match.ops.size() > 1)
      remark::passed(anchor->getLoc(),
                     remark::RemarkOpts::name("Pattern").category("qopt"))
          << remark::add("no observer between {0} and {1}: they will fuse",
                         describe(anchor), describe(last));

    // An average is much smaller than its input, and usually the last step
    // before a reader that quantizes it with a scale of its own.
    if (getRole(last) == Role::Average)
      integerValues.try_emplace(match.getResult(), getResultSpec(last));
    else if (!givesFloats && !getResultSpec(last))
      annotateResult(match);
  }

  void annotateInputs(const Match &match, bool givesFloats) {
    Operation *anchor = match.getAnchor();
    bool contracts = getRole(anchor) == Role::Contraction;
    SmallVector<std::pair<OpOperand *, Attribute>> specs;
    for (OpOperand *input : match.getInputs()) {
      Value value = input->get();
      if (input->getOwner()->hasAttr(attr::operands) || !isFloatTensor(value))
        continue;
      bool isFactor = contracts && input->getOwner() == anchor;
      if (input == findWeight(anchor))
        specs.emplace_back(input, makeWeightSpec(anchor));
      else if (isFactor && precision.dynamicUses.contains(input))
        specs.emplace_back(input, makeDynamicSpec(*input));
      else if (isFactor || (!givesFloats && isAvailableAsInteger(value, true)))
        specs.emplace_back(input, makeUseSpec(*input));
    }
    for (auto [input, spec] : specs)
      setSpec(*input, spec);
  }

  void annotateResult(const Match &match) {
    Operation *last = match.ops.back();
    SpecSettings asked = recipe.applyRules(match.ops).activations;
    Attribute spec = makeActivationSpec(asked, match.getResult());
    if (!spec)
      return;
    std::optional<Range> range =
        cast<QuantizableOpInterface>(last).getFixedRange();
    auto plain = dyn_cast<PlainSpecAttr>(spec);
    if (range && plain && !asked.method) {
      if (plain.getScheme() == Scheme::Symmetric)
        range->min = -range->max;
      spec = makeFixedSpec(plain.getCodes(), *range);
    }
    setResultSpec(last, spec);
  }

  void visitLoneOp(Operation *op) {
    std::optional<Role> role = getRole(op);
    if (role != Role::Movement) {
      if (!hasWrittenSpec(op))
        keepInFloat(op, !role ? "qopt has no model of this op"
                        : role == Role::Precise
                            ? "it needs more than 8 bits"
                            : "no fusion pattern covers it");
      return;
    }
    // A table is stored as codes, and its rows come out as floats.
    if (OpOperand *table = findWeight(op)) {
      if (!op->hasAttr(attr::operands) && !op->hasAttr(attr::rowwise))
        annotateTable(op, *table);
      return;
    }
    SmallVector<OpOperand *> inputs = getDataOperands(op);
    std::optional<std::string> reason =
        findReasonToStayFloat(op, op->getResult(0), getActivations(inputs));
    if (reason && !hasWrittenSpec(op))
      return keepInFloat(op, *reason);
    passScaleThrough(op, inputs);
  }

  void annotateTable(Operation *op, OpOperand &table) {
    Rowwise rowwise = recipe.applyRules(op).rowwise.value_or(Rowwise::No);
    if (rowwise == Rowwise::No)
      return setSpec(table, makeWeightSpec(op));
    op->setAttr(attr::rowwise, Builder(op).getI64IntegerAttr(
                                   rowwise == Rowwise::Int8 ? 8 : 4));
  }

  /// Ties `inputs` and the result of `op` into one group.
  void passScaleThrough(Operation *op, ArrayRef<OpOperand *> inputs) {
    OpOperand *first = inputs.front();
    unsigned number = first->getOperandNumber();
    Attribute shared = SharedSpecAttr::get(
        op->getContext(), SiteAttr::get(op->getContext(), number, {}));
    if (!op->hasAttr(attr::operands)) {
      Attribute spec = makePassedSpec(op, inputs);
      if (spec && getSpecAxis(spec))
        return keepInFloat(op,
                           "it would mix channels with scales of their own");
      for (OpOperand *input : inputs)
        setSpec(*input, input == first ? spec : shared);
    }
    Attribute spec = getOperandSpec(op, number);
    if (spec && !getResultSpec(op)) {
      setResultSpec(op, shared);
      integerValues[op->getResult(0)] = spec;
    }
  }

  /// The spec that all of `inputs` already have, so that nothing is rounded
  /// twice, unless a rule asks for another.
  Attribute makePassedSpec(Operation *op, ArrayRef<OpOperand *> inputs) {
    auto specs = llvm::map_to_vector(inputs, [&](OpOperand *input) {
      return integerValues.lookup(input->get());
    });
    SpecSettings asked = recipe.applyRules(op).activations;
    if (!asked.location && llvm::all_equal(specs) &&
        isa_and_nonnull<PlainSpecAttr, FixedSpecAttr>(specs.front()))
      return specs.front();
    return makeActivationSpec(asked, inputs.front()->get());
  }

  Attribute makeUseSpec(OpOperand &use) {
    SpecSettings asked = recipe.applyRules(use.getOwner()).activations;
    Attribute produced = integerValues.lookup(use.get());
    if (!asked.location && isa_and_nonnull<FixedSpecAttr>(produced))
      return produced;
    return makeActivationSpec(asked, use.get());
  }

  Attribute makeDynamicSpec(OpOperand &use) {
    Operation *op = use.getOwner();
    Attribute spec =
        makeActivationSpec(recipe.applyRules(op).activations, use.get());
    if (!spec)
      return {};
    op->setAttr(
        attr::dynamicReason,
        StringAttr::get(op->getContext(), precision.dynamicUses.lookup(&use)));
    auto dynamic = DynamicSpecAttr::getChecked(
        [&] { return emitError(op->getLoc()); }, op->getContext(),
        getSpecCodes(spec), ArrayRef(getScaleAxes(use)));
    hasFailed |= !dynamic;
    return dynamic;
  }

  Attribute makeActivationSpec(const SpecSettings &asked, Value value) {
    return makeSpec(recipe.activations, asked, getRank(value) - 1);
  }

  Attribute makeWeightSpec(Operation *op) {
    return makeSpec(
        recipe.weights, recipe.applyRules(op).weights,
        cast<QuantizableOpInterface>(op).getWeightOperand()->channelAxis);
  }

  Attribute makeSpec(SpecSettings settings, const SpecSettings &asked,
                     int64_t channelAxis) {
    if (hasFailed)
      return {};
    settings.override(asked);
    Attribute spec =
        settings.makeSpec(block.getParentOp()->getContext(), channelAxis);
    hasFailed = !spec;
    return spec;
  }

  static void setSpec(OpOperand &use, Attribute spec) {
    if (spec)
      setOperandSpec(use.getOwner(), use.getOperandNumber(), spec);
  }

  OpOperand *findWeight(Operation *op) const {
    std::optional<WeightOperand> weight =
        cast<QuantizableOpInterface>(op).getWeightOperand();
    if (!weight || !constants.contains(op->getOperand(weight->number)))
      return nullptr;
    return &op->getOpOperand(weight->number);
  }

  Block &block;
  const Recipe &recipe;
  ConstantValues constants;
  /// The values that an integer op gives, with their spec if they have one.
  DenseMap<Value, Attribute> integerValues;
  PrecisionNeeds precision;
  bool hasFailed = false;
};

struct AnnotatePass : impl::AnnotatePassBase<AnnotatePass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(annotate(getOperation())))
      signalPassFailure();
  }

  FailureOr<Recipe> loadRecipe(Location location) {
    FailureOr<Recipe> loaded =
        recipe.empty() ? Recipe() : readRecipe(recipe, &getContext());
    if (succeeded(loaded) && dynamic)
      loaded->activations.dynamic = true;
    if (!effort.empty() && effort != "normal" && effort != "high")
      return emitError(location, "there is no effort '") << effort << "'";
    if (succeeded(loaded) && effort == "high")
      loaded->raiseEffort();
    if (failed(loaded) || method.empty())
      return loaded;
    loaded->activations.method = symbolizeMethod(method);
    if (!loaded->activations.method)
      return emitError(location, "there is no method '") << method << "'";
    return loaded;
  }

  LogicalResult annotate(ModuleOp module) {
    if (module->hasAttr(attr::target) || !module.getOps<ObserverOp>().empty())
      return emitError(module.getLoc(), "cannot annotate a model that is "
                                        "already observed or fused");
    FailureOr<Recipe> loaded = loadRecipe(module.getLoc());
    if (failed(loaded))
      return failure();
    for (const RecipePattern &pattern : loaded->patterns)
      if (failed(addFusionPattern(module, pattern.name, pattern.steps)))
        return failure();
    FailureOr<PatternTable> table = getPatternTable(module);
    if (failed(table))
      return failure();
    loaded->warnOfIdleRules(module);
    if (module.walk([](DequantizeOp) { return WalkResult::interrupt(); })
            .wasInterrupted())
      emitWarning(UnknownLoc::get(&getContext()),
                  "the model is already quantized; ops that read codes keep "
                  "their scales");

    bool hasSpecs = false;
    module.walk([&](Operation *op) { hasSpecs |= hasWrittenSpec(op); });
    loaded->chooseRefinements(hasSpecs).record(module);

    DenseSet<StringRef> usedPatterns;
    for (auto function : module.getOps<func::FuncOp>())
      if (!function.isExternal() &&
          failed(Annotator(function, *loaded).run(*table, usedPatterns)))
        return failure();
    for (const RecipePattern &pattern : loaded->patterns)
      if (!usedPatterns.contains(pattern.name))
        emitWarning(pattern.location, "the pattern '")
            << pattern.name << "' fuses nothing that the others do not";
    recordNamesAndVersion(module);
    return success();
  }
};

} // namespace
} // namespace qopt
