#include "Quantize/Annotate/IntegerOnly.h"

#include "Base/Support/Error.h"
#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Constants.h"
#include "Quantize/Annotate/SpecMaker.h"

using namespace mlir;

namespace qopt {

llvm::Error restrictToIntegers(Recipe &recipe) {
  auto needsFloats = [](const Rule &rule) {
    return rule.settings.activations.dynamic == true ||
           rule.settings.precision == Rung::Dynamic ||
           rule.settings.rowwise.value_or(Rowwise::No) != Rowwise::No;
  };
  if (recipe.activations.dynamic == true || recipe.usesBlocks() ||
      llvm::any_of(recipe.rules, needsFloats))
    return makeError("an integer-only model cannot have dynamic scales, or "
                     "block-wise or row-wise weights");
  recipe.activations.dynamic = false;
  if (!recipe.statesActivationType && !recipe.activations.scale)
    recipe.activations.type = CodeType::I8;
  recipe.refine[llvm::to_underlying(Refinement::UnroundScores)] = false;
  return llvm::Error::success();
}

void limitMasks(func::FuncOp function) {
  constexpr float hides = -1e4F, enough = -256;
  SetVector<Operation *> ops;
  function.walk([&](SoftmaxOp op) { ops.insert(op); });
  for (size_t next = 0; next < ops.size(); ++next)
    for (OpOperand *use : getDataOperands(ops[next])) {
      Operation *producer = use->get().getDefiningOp();
      if (getRole(producer) == Role::Elementwise ||
          getRole(producer) == Role::Movement)
        ops.insert(producer);
      if (!isConstant(use->get()) || !isFloatTensor(use->get()))
        continue;
      Tensor contents = readConstant(use->get());
      auto isHiding = [](float x) { return x <= hides; };
      if (llvm::none_of(contents.getValues<float>(), isHiding))
        continue;
      std::ranges::replace_if(contents.getValues<float>(), isHiding, enough);
      OpBuilder builder(ops[next]);
      use->set(createConstant(builder, producer->getLoc(), contents));
    }
}

namespace {

/// Follows what `--qopt-lower-to-tosa` does with each value.
class Rounder {
public:
  Rounder(func::FuncOp function, const Recipe &recipe)
      : recipe(recipe), constants(function),
        specs(recipe, function.getContext()) {}

  LogicalResult visit(Operation *op) {
    if (isa<func::ReturnOp>(op))
      llvm::for_each(op->getOperands(), [&](Value x) { roundOutput(x); });
    if (!getRole(op) || constants.contains(op->getResult(0)))
      return success();
    if (op->hasAttr(attr::requested))
      return emitError(op->getLoc(), describe(op))
             << " is asked to stay in float, which an integer-only model "
                "cannot";
    op->removeAttr(attr::floatReason);
    Uses inputs = getActivations(op);
    Value result = op->getResult(0);
    if (getRole(op) == Role::Movement) {
      states[result] = State::Narrow;
      for (OpOperand *input : inputs) {
        if (getKind(op) == "max_pool")
          require(*input, State::Narrow);
        states[result] = std::max(states[result], getState(*input));
      }
    } else if (getRole(op) == Role::Elementwise) {
      states[result] = visitElementwise(op, inputs);
    } else {
      for (OpOperand *input : inputs)
        require(*input, getKind(op) == "softmax" ? State::Wide : State::Narrow);
      states[result] = State::Wide;
    }
    if (getResultSpec(op)) {
      states[result] = State::Narrow;
      roots.erase(result);
    }
    return failure(specs.hasFailed());
  }

private:
  enum class State {
    /// Codes of 16 bits at most.
    Narrow,
    /// 32 bits, at a scale that follows from those of its operands.
    Wide,
    /// Only calibration can give it a scale.
    Unscaled
  };
  using Uses = SmallVector<OpOperand *>;

  Uses getActivations(Operation *op) const {
    return llvm::filter_to_vector(getDataOperands(op), [&](OpOperand *use) {
      return isFloatTensor(use->get()) && !constants.contains(use->get());
    });
  }

  static bool hasSpec(OpOperand &use) {
    return static_cast<bool>(
        getOperandSpec(use.getOwner(), use.getOperandNumber()));
  }

  State getState(Value value) const {
    return value.getDefiningOp<DequantizeOp>()
               ? State::Narrow
               : states.lookup_or(value, State::Unscaled);
  }

  State getState(OpOperand &use) const {
    return hasSpec(use) ? State::Narrow : getState(use.get());
  }

  Attribute makeSpec(Operation *op, Value value) {
    SpecSettings asked = recipe.applyRules(op).activations;
    if (!recipe.statesActivationType && !asked.type)
      asked.type = CodeType::I16;
    // With 16 bits, clipping costs more than it gains.
    if (isWide(asked.type) && !asked.method && !recipe.activations.method)
      asked.method = Method::MinMax;
    return specs.forActivation(asked, value);
  }

  void require(OpOperand &use, State widest) {
    if (getState(use) <= widest)
      return;
    if (Attribute spec = makeSpec(use.getOwner(), use.get()))
      setOperandSpec(use.getOwner(), use.getOperandNumber(), spec);
  }

  void roundOutput(Value value) {
    if (!isFloatTensor(value) || constants.contains(value))
      return;
    // Rounding the last layer's result to fewer bits would save no time.
    SmallVector<Operation *> views;
    Value last = value;
    auto isFree = [](Value x) {
      return x.hasOneUse() && getRole(x.getDefiningOp()) &&
             !x.getDefiningOp()->hasAttr(attr::pinned);
    };
    while (isFree(last) && isa<ReshapeOp, TransposeOp>(last.getDefiningOp()))
      last = views.emplace_back(last.getDefiningOp())->getOperand(0);
    if (isFree(last) && getRole(last.getDefiningOp()) != Role::Movement) {
      for (Operation *view : views) {
        view->removeAttr(attr::operands);
        view->removeAttr(attr::result);
      }
    } else if (last = value;
               getState(value) == State::Narrow || !value.getDefiningOp()) {
      return;
    }
    if (Attribute spec = makeSpec(last.getDefiningOp(), last))
      setResultSpec(last.getDefiningOp(), spec);
  }

  /// The one tensor that `op` is a function of, with uniform constants; or
  /// null.
  Value findRoot(Operation *op, const Uses &inputs) const {
    auto found = llvm::map_to_vector(inputs, [&](OpOperand *input) {
      return hasSpec(*input) ? input->get()
                             : roots.lookup_or(input->get(), input->get());
    });
    for (OpOperand *operand : getDataOperands(op))
      if (!llvm::is_contained(inputs, operand) &&
          !getFloatSplat(operand->get()))
        found.push_back(roots.lookup(operand->get()));
    return !found.empty() && llvm::all_equal(found) ? found[0] : Value();
  }

  /// Rounds `root` where it enters the ops that compute `op` from it.
  void roundRoot(Operation *op, Value root) {
    SetVector<Operation *> ops;
    ops.insert(op);
    for (size_t next = 0; next < ops.size(); ++next)
      for (OpOperand *use : getDataOperands(ops[next]))
        if (use->get() == root)
          require(*use, State::Narrow);
        else if (roots.contains(use->get()) && !curves.contains(use->get()))
          ops.insert(use->get().getDefiningOp());
  }

  static bool isLinear(Operation *op, const Uses &inputs) {
    StringRef kind = getKind(op);
    if (kind == "mul" || kind == "batch_norm" || kind == "fma")
      return inputs.size() < 2;
    if (kind == "div")
      return inputs.empty() || inputs.back()->getOperandNumber() == 0;
    return llvm::is_contained({"add", "sub", "neg", "abs", "relu", "clamp",
                               "min", "max", "select", "cast", "less",
                               "less_equal", "equal", "not", "and", "or"},
                              kind);
  }

  State visitElementwise(Operation *op, const Uses &inputs) {
    Value result = op->getResult(0), root = findRoot(op, inputs);
    bool linear = isLinear(op, inputs);
    if (root)
      roots[result] = root;
    if (root && (!linear || llvm::any_of(op->getOperands(), [&](Value operand) {
          return curves.contains(operand) && roots.contains(operand);
        }))) {
      roundRoot(op, root);
      curves.insert(result);
      return State::Unscaled;
    }
    // A factor that varies by channel alone only changes the scales.
    bool multiplies =
        llvm::is_contained({"mul", "div", "batch_norm", "fma"}, getKind(op)) &&
        (!linear || llvm::any_of(getDataOperands(op), [&](OpOperand *use) {
          ArrayRef<int64_t> shape = getShape(use->get());
          return llvm::is_contained(inputs, use)
                     ? shape != getShape(result)
                     : !shape.empty() && countElements(shape.drop_back()) != 1;
        }));
    for (OpOperand *input : inputs)
      require(*input, multiplies ? State::Narrow : State::Wide);
    return linear || getKind(op) != "div" ? State::Wide : State::Unscaled;
  }

  const Recipe &recipe;
  ConstantValues constants;
  SpecMaker specs;
  DenseMap<Value, State> states;
  DenseMap<Value, Value> roots;
  /// The values that come out of a table.
  DenseSet<Value> curves;
};

} // namespace

LogicalResult roundFloatValues(func::FuncOp function, const Recipe &recipe) {
  Rounder rounder(function, recipe);
  return failure(
      function
          .walk<WalkOrder::PreOrder>(
              [&](Operation *op) -> WalkResult { return rounder.visit(op); })
          .wasInterrupted());
}

} // namespace qopt
