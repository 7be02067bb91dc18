// Annotation gives a concat and its inputs one scale. Only the data shows when
// that would leave one input with next to no codes.

#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "Quantize/Calibrate/Statistics.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace qopt {
namespace {

/// An input that spans less of the joint range than this has at most four
/// codes.
constexpr double minShare = 1.0 / 64;

/// The observation of the op's result, if the op passes `observer`'s scale on.
ObserveOp findPassedResult(Operation *op, FlatSymbolRefAttr observer) {
  // Other ops can be in the group of their input too, and still change its
  // size.
  bool keepsSizes = getRole(op) == Role::Movement ||
                    (op && (getKind(op) == "relu" || getKind(op) == "clamp"));
  if (!keepsSizes || !op->hasOneUse())
    return {};
  auto result = dyn_cast<ObserveOp>(*op->user_begin());
  return result && result.getObserverAttr() == observer ? result : ObserveOp();
}

class JoinSplitter {
public:
  JoinSplitter(ModuleOp module, ArrayRef<Observation> observations,
               const StatisticsTable &table)
      : symbols(module) {
    for (const Observation &observation : observations) {
      auto entry = table.find(observation.key);
      if (entry == table.end() || entry->second.statistics.extremes.size() != 1)
        continue;
      Range range = entry->second.statistics.extremes[0];
      widths[observation.op] =
          double{std::max(range.max, 0.0F)} - std::min(range.min, 0.0F);
    }
  }

  bool visit(Operation *join) {
    SmallVector<ObserveOp> inputs;
    for (OpOperand *operand : getDataOperands(join))
      inputs.push_back(operand->get().getDefiningOp<ObserveOp>());
    if (inputs.size() < 2 || llvm::is_contained(inputs, ObserveOp()))
      return false;
    FlatSymbolRefAttr group = inputs[0].getObserverAttr();
    ObserveOp result = findPassedResult(join, group);
    if (!result)
      return false;
    ObserveOp *erased = llvm::find_if(inputs, [&](ObserveOp input) {
      double width = widths.lookup(input);
      return width > 0 && width < minShare * widths.lookup(result);
    });
    if (erased == inputs.end())
      return false;

    keepInFloat(join,
                llvm::formatv("one scale would erase {0}, whose range is "
                              "{1:F0} times narrower than "
                              "the whole, so each input keeps its own",
                              describe(erased->getInput()),
                              widths.lookup(result) / widths.lookup(*erased)));
    for (ObserveOp input : inputs)
      giveOwnObserver(input, group);
    stopObserving(join);
    return true;
  }

private:
  /// Moves `start`, and the values whose scale it passes on, to a new group.
  void giveOwnObserver(ObserveOp start, FlatSymbolRefAttr group) {
    if (start.getObserverAttr() != group)
      return;
    Operation *original = symbols.lookup(group.getAttr());
    StringAttr name =
        symbols.insert(original->clone(), original->getIterator());
    for (SmallVector<ObserveOp> pending = {start}; !pending.empty();) {
      ObserveOp observed = pending.pop_back_val();
      if (!observed || observed.getObserverAttr() != group)
        continue;
      Operation *producer = observed.getInput().getDefiningOp();
      if (findPassedResult(producer, group))
        for (OpOperand *operand : getDataOperands(producer))
          pending.push_back(operand->get().getDefiningOp<ObserveOp>());
      observed.setObserver(name);
    }
  }

  /// Leaves the joined tensor in float, until an op weighs its parts anew.
  static void stopObserving(Operation *join) {
    llvm::SetVector<Operation *> reached, observations;
    reached.insert(join);
    for (size_t i = 0; i < reached.size(); ++i) {
      Operation *op = reached[i];
      if (isa<ObserveOp>(op)) {
        observations.insert(op);
      } else if (!getRole(op)) {
        continue;
      } else if (!op->hasAttr(attr::floatReason)) {
        keepInFloat(op, "it reads " + describe(join) +
                            ", whose inputs no one scale can hold");
        if (ObserveOp weight = findWeightObservation(op))
          observations.insert(weight);
      }
      if (getRole(op) != Role::Contraction && getKind(op) != "batch_norm")
        reached.insert_range(op->getUsers());
    }
    for (Operation *observed : observations) {
      observed->replaceAllUsesWith(observed->getOperands());
      observed->erase();
    }
  }

  static ObserveOp findWeightObservation(Operation *op) {
    std::optional<WeightOperand> weight =
        cast<QuantizableOpInterface>(op).getWeightOperand();
    auto observed =
        weight ? op->getOperand(weight->number).getDefiningOp<ObserveOp>()
               : ObserveOp();
    return observed && observed->hasOneUse() ? observed : ObserveOp();
  }

  SymbolTable symbols;
  /// The extent of each observed value, widened to hold 0.
  DenseMap<Operation *, double> widths;
};

} // namespace

bool separateUnevenJoins(ModuleOp module, ArrayRef<Observation> observations,
                         const StatisticsTable &table) {
  SmallVector<Operation *> movements;
  module.walk([&](Operation *op) {
    if (getRole(op) == Role::Movement)
      movements.push_back(op);
  });
  JoinSplitter splitter(module, observations, table);
  return llvm::count_if(movements,
                        [&](Operation *op) { return splitter.visit(op); }) > 0;
}

} // namespace qopt
