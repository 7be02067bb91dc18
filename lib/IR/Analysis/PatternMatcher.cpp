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
  llvm::StringMap<Miss> *misses;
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

  /// The tensor that `op` may be an activation of.
  Value findInput(Operation *op) const {
    for (OpOperand *operand : getDataOperands(op))
      if (!constants.contains(operand->get()))
        return operand->get();
    return {};
  }
};

/// Finds the longest match of one pattern that starts at one op.
class Search {
public:
  Search(const Matcher &matcher, const FusionPattern &pattern, Ops &best)
      : matcher(matcher), pattern(pattern), best(best) {}

  void startAt(Operation *anchor) {
    if (canStart(anchor))
      tryElement(anchor, matcher.findInput(anchor));
  }

private:
  /// Says why the search ends at the last of `ops`, if it never came further.
  void stop(function_ref<std::string()> explain) const {
    if (!matcher.misses || pattern.isBuiltIn)
      return;
    Miss &miss = (*matcher.misses)[pattern.name];
    if (results.size() > miss.steps)
      miss = {results.size(),
              "it stopped at " + describe(ops.back()) + ", since " + explain()};
  }

  bool canStart(Operation *op) const {
    std::optional<Role> role = getRole(op);
    return role && (pattern.onlySkips || role == Role::Contraction ||
                    role == Role::Elementwise || role == Role::Average);
  }

  /// Why the result of `op` must exist outside the match, if it must.
  std::optional<std::string> findLeak(Operation *op) const {
    Value value = op->getResult(0);
    auto say = [&](const Twine &what) {
      return (describe(value) + what).str();
    };
    bool isChain =
        llvm::all_of(llvm::enumerate(pattern.elements), [](auto step) {
          return step.index() == 0 ||
                 ArrayRef(step.value().inputs) == ArrayRef(step.index() - 1);
        });
    for (Operation *user : value.getUsers()) {
      if (user->hasTrait<OpTrait::IsTerminator>())
        return say(" is returned");
      if (!llvm::is_contained(ops, user) || user->getBlock() != op->getBlock())
        return say(" is also read by " + describe(user));
      if (!pattern.onlySkips && isChain && getRole(user) == Role::Elementwise &&
          getShape(value) != getShape(user->getResult(0)))
        return say(" is broadcast by " + describe(user));
    }
    if (value.use_empty())
      return say(" is not read");
    if (matcher.mustBeVisible && matcher.mustBeVisible(value))
      return say(" has a spec");
    return std::nullopt;
  }

  void finish() {
    if (ops.size() <= best.size())
      return stop([] { return "another pattern takes as many ops there"; });
    if (!isFloatTensor(ops.back()->getResult(0)))
      return stop([] { return "its result is not float"; });
    for (Operation *op : ArrayRef(ops).drop_back())
      if (std::optional<std::string> leak = findLeak(op))
        return stop([&] { return *leak; });
    best = ops;
  }

  void tryElement(Operation *op, Value input) {
    for (const Ops &way :
         matcher.matchElement(pattern.elements[results.size()], op, input)) {
      if (llvm::any_of(
              way, [&](Operation *x) { return llvm::is_contained(ops, x); }))
        continue;
      ops.append(way);
      extend(way.back()->getResult(0));
      ops.pop_back_n(way.size());
    }
  }

  /// The ops from which a branch could come to meet those matched so far.
  SmallVector<Operation *> findNeighbours() const {
    constexpr size_t maxNeighbours = 64;
    SetVector<Operation *> near(ops.begin(), ops.end());
    for (size_t next = 0; next < near.size() && near.size() < maxNeighbours;
         ++next) {
      Operation *op = near[next];
      if (!getRole(op) || op->getBlock() != ops.front()->getBlock())
        continue;
      if (!op->getResult(0).hasNUsesOrMore(maxInteriorUses + 1))
        near.insert_range(op->getUsers());
      for (OpOperand *operand : getDataOperands(op))
        if (Operation *producer = operand->get().getDefiningOp();
            producer && next >= ops.size() && matcher.isFree(producer))
          near.insert(producer);
    }
    return llvm::to_vector(llvm::drop_begin(near, ops.size()));
  }

  /// Why `user` cannot be `element`, or nothing if it may be.
  std::optional<std::string> findObstacle(Operation *user,
                                          const PatternElement &element) const {
    if (user->hasTrait<OpTrait::IsTerminator>())
      return "its result is returned";
    if (!getRole(user))
      return "qopt has no model of " + describe(user) + ", which reads it";
    if (getRole(user) == Role::Contraction && !pattern.onlySkips)
      return describe(user) + " needs its input rounded; only a pattern with "
                              "'fuse: false' may have it inside";
    if (matcher.taken.contains(user))
      return describe(user) + " is in another match";
    if (!matcher.isFree(user))
      return describe(user) + " stays in float";
    for (size_t input : element.inputs)
      if (!llvm::is_contained(user->getOperands(), results[input]))
        return describe(user) + " does not read " + describe(results[input]);
    return std::nullopt;
  }

  void tryReaders(const PatternElement &element) {
    Value input = results[element.inputs[0]];
    if (element.isOptional)
      extend(input);
    if (input.hasNUsesOrMore(maxInteriorUses + 1))
      return stop([] { return "too many ops read its result"; });
    for (Operation *user : input.getUsers()) {
      std::optional<std::string> obstacle = findObstacle(user, element);
      if (!obstacle)
        tryElement(user, element.inputs.size() == 1 ? input : Value());
      stop([&] {
        return obstacle.value_or("it is read by " + describe(user) +
                                 ", not by '" + llvm::join(element.kinds, "|") +
                                 "'");
      });
    }
  }

  /// Goes on from an element that has given `result`.
  void extend(Value result) {
    results.push_back(result);
    if (results.size() == pattern.elements.size()) {
      finish();
    } else if (const PatternElement &element = pattern.elements[results.size()];
               !element.inputs.empty()) {
      tryReaders(element);
    } else {
      for (Operation *op : findNeighbours())
        if (llvm::none_of(op->getOperands(), [&](Value operand) {
              return llvm::is_contained(results, operand);
            }))
          startAt(op);
      stop([&] {
        return "no '" + llvm::join(element.kinds, "|") +
               "' nearby starts a branch";
      });
    }
    results.pop_back();
  }

  const Matcher &matcher;
  const FusionPattern &pattern;
  Ops &best;
  Ops ops;
  /// Of each element so far. An absent one passes its input on.
  SmallVector<Value> results;
};

Match matchAt(const Matcher &matcher, Operation *anchor,
              const PatternTable &table) {
  Match best;
  for (const FusionPattern &pattern : table) {
    size_t before = best.ops.size();
    Search(matcher, pattern, best.ops).startAt(anchor);
    if (best.ops.size() > before)
      best.pattern = pattern.name;
  }
  return best;
}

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
                                  function_ref<bool(Value)> mustBeVisible,
                                  llvm::StringMap<Miss> *misses) {
  Matcher matcher{constants, isEligible, mustBeVisible, misses, {}};
  SmallVector<Operation *> order = getCanonicalOrder(block);
  SmallVector<Match, 0> matches;
  auto take = [&](Match match) {
    matcher.taken.insert_range(match.ops);
    if (!match.ops.empty())
      matches.push_back(std::move(match));
  };
  // A branch must be claimed before a shorter pattern takes its layer.
  PatternTable branched =
      llvm::filter_to_vector<0>(table, [](const auto &pattern) {
        return pattern.onlySkips ||
               llvm::any_of(
                   llvm::drop_begin(pattern.elements),
                   [](const auto &step) { return step.inputs.empty(); });
      });
  for (Operation *op : order)
    take(matchAt(matcher, op, branched));
  // Then contractions choose: an epilogue saves them the most.
  for (bool contractions : {true, false})
    for (Operation *op : order)
      if ((getRole(op) == Role::Contraction) == contractions)
        take(matchAt(matcher, op, table));
  return matches;
}

} // namespace qopt
