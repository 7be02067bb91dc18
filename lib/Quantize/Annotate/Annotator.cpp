#include "Quantize/Annotate/Annotator.h"

#include "IR/Analysis/PatternMatcher.h"
#include "IR/Analysis/Precision.h"
#include "IR/Analysis/WeightArguments.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Graphs.h"
#include "IR/Dialect/Types.h"
#include "Quantize/Annotate/Requests.h"
#include "Quantize/Annotate/SpecMaker.h"

#include "mlir/IR/Remarks.h"

using namespace mlir;

namespace qopt {

bool hasWrittenSpec(Operation *op) {
  return op->hasAttr(attr::operands) || op->hasAttr(attr::result);
}

namespace {

/// The deepest sum of products of any two 8-bit codes that fits in an i32.
constexpr int64_t maxDepthOfAnyCodes = INT32_MAX / (255 * 255);
/// The same, when one factor is symmetric.
constexpr int64_t maxDepthOfWeights = INT32_MAX / (255 * 128);

/// Whether the user put a spec on `value` or on a use of it.
bool hasSpecOnSite(Value value) {
  return getResultSpec(value.getDefiningOp()) ||
         llvm::any_of(value.getUses(), [](OpOperand &use) {
           return getOperandSpec(use.getOwner(), use.getOperandNumber());
         });
}

class Annotator {
public:
  Annotator(Block &block, const Recipe &recipe, const Requests &requests,
            const ConstantValues &constants)
      : block(block), recipe(recipe), constants(constants), requests(requests),
        specs(recipe, block.getParent()->getContext()) {}

  LogicalResult run(const PatternTable &table, PatternLog &log) {
    for (Operation &op : block)
      if (getRole(&op) && computesFloats(&op))
        requests.markOp(&op);
    SmallVector<Match, 0> matches = findMatches(
        block, table, constants,
        [](Operation *op) { return !op->hasAttr(attr::floatReason); },
        hasSpecOnSite, &log.misses);
    DenseMap<Operation *, const Match *> matchOf;
    for (const Match &match : matches) {
      log.used.insert(match.pattern);
      for (Operation *op : match.ops)
        matchOf[op] = &match;
    }
    precision = findPrecisionNeeds(
        block, constants,
        {[&](OpOperand &use) { return requests.findDynamicChoice(use); },
         [&](Operation *op) { return requests.roundsForItself(op); },
         [&](Operation *op) {
           const Match *match = matchOf.lookup(op);
           return match && match->ops.size() > 1;
         }});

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
    return failure(specs.hasFailed());
  }

private:
  bool computesFloats(Operation *op) const {
    return op->getNumResults() == 1 && isFloatTensor(op->getResult(0)) &&
           !constants.contains(op->getResult(0)) &&
           !isa<DequantizeOp, ControlFlowOpInterface, BlockMatMulOp,
                BlockGatherOp>(op);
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
    if (requests.isAllDynamic(op))
      return "dynamic scales pay only for convolutions and matmuls";
    FloatReader reader = precision.floatReaders.lookup(result);
    bool isStated = requests.statesInteger(op);
    if (reader.op && (reader.insists() || !isStated))
      return reader.explain();
    if (auto doubt = requests.findDoubt(result); doubt && !isStated)
      return doubt;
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
    if (llvm::none_of(match.ops, [](Operation *op) {
          return getRole(op) == Role::Contraction;
        }))
      return findReasonToStayFloat(anchor, match.getResult(),
                                   getActivations(match.getInputs()));
    int64_t depth = quantizable.getReductionDepth();
    if (depth > (findWeight(anchor) ? maxDepthOfWeights : maxDepthOfAnyCodes))
      return "a sum of " + std::to_string(depth) +
             " products could overflow the 32-bit accumulator";
    return std::nullopt;
  }

  bool needsFloatResult(const Match &match) const {
    FloatReader reader = precision.floatReaders.lookup(match.getResult());
    if (reader.insists() || requests.wantsFloatResult(match))
      return true;
    return (reader.op || requests.findDoubt(match.getResult())) &&
           !requests.statesResult(match);
  }

  void visitMatch(const Match &match) {
    Operation *anchor = match.getAnchor();
    Operation *last = match.ops.back();
    // An imported Q/DQ graph keeps its own scales.
    if (llvm::any_of(match.getInputs(), [](OpOperand *input) {
          return input->get().getDefiningOp<DequantizeOp>();
        }))
      return;
    if (llvm::none_of(match.ops, hasWrittenSpec))
      if (std::optional<std::string> reason = findReasonToStayFloat(match)) {
        for (Operation *op : match.ops)
          keepInFloat(op, *reason);
        return;
      }
    StringRef kind = getKind(anchor);
    if (match.ops.size() == 1 && (kind == "relu" || kind == "clamp"))
      return passScaleThrough(anchor, getActivations(match.getInputs()));

    bool givesFloats = needsFloatResult(match);
    annotateInputs(match, givesFloats);
    Requests::markSharing(last, recipe.applyRules(match.ops));
    if (match.ops.size() > 1)
      remark::passed(anchor->getLoc(),
                     remark::RemarkOpts::name("Pattern").category("qopt"))
          << remark::add("no observer between {0} and {1}: they will fuse",
                         describe(anchor), describe(last));

    // An average is much smaller than its input, and usually the last op
    // before a reader that quantizes it with a scale of its own.
    if (getRole(last) == Role::Average)
      integerValues.try_emplace(match.getResult(), getResultSpec(last));
    else if (!givesFloats && !getResultSpec(last))
      annotateResult(match);
  }

  void annotateInputs(const Match &match, bool givesFloats) {
    SmallVector<std::pair<OpOperand *, Attribute>> chosen;
    for (OpOperand *input : match.getInputs()) {
      Value value = input->get();
      if (input->getOwner()->hasAttr(attr::operands) || !isFloatTensor(value))
        continue;
      Operation *reader = input->getOwner();
      bool isFactor = getRole(reader) == Role::Contraction;
      if (input == findWeight(reader))
        chosen.emplace_back(input, specs.forWeight(reader));
      else if (isFactor && precision.dynamicUses.contains(input))
        chosen.emplace_back(input, makeDynamicSpec(*input));
      else if (isFactor || (!givesFloats && isAvailableAsInteger(value, true)))
        chosen.emplace_back(input, makeUseSpec(*input));
    }
    for (auto [input, spec] : chosen)
      setSpec(*input, spec);
  }

  void annotateResult(const Match &match) {
    Operation *last = match.ops.back();
    if (Attribute spec =
            specs.forResult(recipe.applyRules(match.ops).activations, last))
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
      return setSpec(table, specs.forWeight(op));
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
    auto produced = llvm::map_to_vector(inputs, [&](OpOperand *input) {
      return integerValues.lookup(input->get());
    });
    SpecSettings asked = recipe.applyRules(op).activations;
    if (!asked.location && llvm::all_equal(produced) &&
        isa_and_nonnull<PlainSpecAttr, FixedSpecAttr>(produced.front()))
      return produced.front();
    return specs.forActivation(asked, inputs.front()->get());
  }

  Attribute makeUseSpec(OpOperand &use) {
    SpecSettings asked = specs.getAsked(use);
    Attribute produced = integerValues.lookup(use.get());
    if (!asked.location && isa_and_nonnull<FixedSpecAttr>(produced))
      return produced;
    return specs.forActivation(asked, use.get());
  }

  Attribute makeDynamicSpec(OpOperand &use) {
    Operation *op = use.getOwner();
    op->setAttr(
        attr::dynamicReason,
        StringAttr::get(op->getContext(), precision.dynamicUses.lookup(&use)));
    return specs.forDynamicUse(use);
  }

  static void setSpec(OpOperand &use, Attribute spec) {
    if (spec)
      setOperandSpec(use.getOwner(), use.getOperandNumber(), spec);
  }

  OpOperand *findWeight(Operation *op) const {
    std::optional<WeightOperand> weight =
        cast<QuantizableOpInterface>(op).getWeightOperand();
    OpOperand *use = weight ? &op->getOpOperand(weight->number) : nullptr;
    if (!use || constants.contains(use->get()))
      return use;
    // Repair may find that such an argument is no weight after all.
    return getRole(op) == Role::Contraction && isWeightArgument(use->get()) &&
                   !precision.dynamicUses.contains(use)
               ? use
               : nullptr;
  }

  Block &block;
  const Recipe &recipe;
  const ConstantValues &constants;
  const Requests &requests;
  SpecMaker specs;
  /// The values that an integer op gives, with their spec if they have one.
  DenseMap<Value, Attribute> integerValues;
  PrecisionNeeds precision;
};

} // namespace

LogicalResult annotateFunction(func::FuncOp function, const Recipe &recipe,
                               const PatternTable &table, PatternLog &log) {
  markWeightArguments(function);
  Requests requests(function, recipe);
  ConstantValues constants(function);
  for (Block *block : collectQuantizableBlocks(function))
    if (failed(Annotator(*block, recipe, requests, constants).run(table, log)))
      return failure();
  return success();
}

} // namespace qopt
