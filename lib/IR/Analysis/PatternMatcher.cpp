#include "IR/Analysis/PatternMatcher.h"

#include "IR/Analysis/Activations.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Types.h"

using namespace mlir;

namespace qopt {
namespace {

/// A value with more uses than this is never inside a pattern.
constexpr unsigned maxInteriorUses = 8;

using Ops = SmallVector<Operation *>;

struct Matcher {
  const ConstantValues &constants;
  function_ref<bool(Operation *)> isEligible;
  function_ref<bool(Value)> mustBeVisible;
  DenseSet<Operation *> taken;

  bool isFree(Operation *op) const {
    return getRole(op) && !taken.contains(op) &&
           !constants.contains(op->getResult(0)) &&
           (!isEligible || isEligible(op));
  }

  bool hasKind(Operation *op, const PatternElement &element) const {
    StringRef kind = getKind(op);
    if (llvm::is_contained(element.kinds, kind))
      return true;
    return kind == "add" && llvm::is_contained(element.kinds, "bias") &&
           llvm::any_of(getDataOperands(op), [&](OpOperand *operand) {
             return constants.contains(operand->get());
           });
  }

  /// The ways in which `element` matches at `op`, which reads `input`.
  SmallVector<Ops> matchElement(const PatternElement &element, Operation *op,
                                Value input) const {
    SmallVector<Ops> ways;
    if (!isFree(op))
      return ways;
    StringRef kind = getKind(op);
    bool anyActivation = llvm::is_contained(element.kinds, "activation");
    // A clamp is an activation even when its bounds are not uniform.
    if (hasKind(op, element) || (anyActivation && kind == "clamp"))
      ways.push_back({op});
    if (!input || getRole(op) != Role::Elementwise)
      return ways;
    for (Activation &activation : findActivations(input, op))
      if ((anyActivation ||
           llvm::is_contained(element.kinds, activation.name)) &&
          llvm::all_of(activation.ops,
                       [&](Operation *member) { return isFree(member); }))
        ways.push_back(std::move(activation.ops));
    return ways;
  }

  /// Whether `ops` can be one kernel, with nothing inside needed outside.
  bool isClosed(const Ops &ops) const {
    Value result = ops.back()->getResult(0);
    auto isInside = [&](Operation *op) { return llvm::is_contained(ops, op); };
    return isFloatTensor(result) &&
           llvm::all_of(ArrayRef(ops).drop_back(), [&](Operation *op) {
             Value value = op->getResult(0);
             return getShape(value) == getShape(result) &&
                    op->getBlock() == result.getParentBlock() &&
                    llvm::all_of(value.getUsers(), isInside) &&
                    !(mustBeVisible && mustBeVisible(value));
           });
  }

  /// Matches `elements` after `ops`, and keeps the longest result in `best`.
  void extend(const Ops &ops, ArrayRef<PatternElement> elements,
              Ops &best) const {
    if (elements.empty()) {
      if (ops.size() > best.size() && isClosed(ops))
        best = ops;
      return;
    }
    if (elements.front().isOptional)
      extend(ops, elements.drop_front(), best);
    Value current = ops.back()->getResult(0);
    if (current.hasNUsesOrMore(maxInteriorUses + 1))
      return;
    for (Operation *user : current.getUsers())
      if (getRole(user) == Role::Elementwise)
        for (const Ops &way : matchElement(elements.front(), user, current))
          extend(llvm::to_vector(llvm::concat<Operation *const>(ops, way)),
                 elements.drop_front(), best);
  }

  /// The tensor that `op` may be an activation of.
  Value findInput(Operation *op) const {
    for (OpOperand *operand : getDataOperands(op))
      if (!constants.contains(operand->get()))
        return operand->get();
    return {};
  }

  Match matchAt(Operation *anchor, const PatternTable &table) const {
    Match best;
    std::optional<Role> role = getRole(anchor);
    if (role != Role::Contraction && role != Role::Elementwise &&
        role != Role::Average)
      return best;
    for (const FusionPattern &pattern : table) {
      size_t before = best.ops.size();
      for (const Ops &way :
           matchElement(pattern.elements.front(), anchor, findInput(anchor)))
        extend(way, ArrayRef(pattern.elements).drop_front(), best.ops);
      if (best.ops.size() > before)
        best.pattern = pattern.name;
    }
    return best;
  }
};

} // namespace

SmallVector<OpOperand *> Match::getInputs() const {
  SmallVector<OpOperand *> inputs;
  for (Operation *op : ops)
    for (OpOperand *operand : getDataOperands(op))
      if (!llvm::is_contained(ops, operand->get().getDefiningOp()))
        inputs.push_back(operand);
  return inputs;
}

SmallVector<Match, 0> findMatches(Block &block, const PatternTable &table,
                                  const ConstantValues &constants,
                                  function_ref<bool(Operation *)> isEligible,
                                  function_ref<bool(Value)> mustBeVisible) {
  Matcher matcher{constants, isEligible, mustBeVisible, {}};
  SmallVector<Operation *> order = getCanonicalOrder(block);
  SmallVector<Match, 0> matches;
  // Contractions choose first: an epilogue saves them the most.
  for (bool contractions : {true, false}) {
    for (Operation *op : order) {
      if ((getRole(op) == Role::Contraction) != contractions)
        continue;
      Match match = matcher.matchAt(op, table);
      if (match.ops.empty())
        continue;
      matcher.taken.insert_range(match.ops);
      matches.push_back(std::move(match));
    }
  }
  return matches;
}

} // namespace qopt
