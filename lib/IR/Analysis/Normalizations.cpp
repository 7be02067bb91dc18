#include "IR/Analysis/Normalizations.h"

#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Types.h"

using namespace mlir;

namespace qopt {
namespace {

/// What a value is made from, through elementwise and movement ops.
struct Makeup {
  /// A square or a magnitude.
  bool hasSquare = false;
  /// A sum or a mean of one.
  bool hasSpread = false;
  /// Whether all that it is made from, but for constants, is sums and means.
  bool isStatistic = false;
};

bool dropsSign(Operation *op, ArrayRef<Value> inputs) {
  StringRef kind = getKind(op);
  return kind == "abs" || kind == "pow" ||
         (kind == "mul" && inputs.size() == 2);
}

} // namespace

DenseSet<Operation *> findNormalizations(Block &block,
                                         const ConstantValues &constants) {
  DenseSet<Operation *> found;
  DenseMap<Value, Makeup> makeups;
  for (Operation &op : block) {
    std::optional<Role> role = getRole(&op);
    if (role != Role::Elementwise && role != Role::Movement &&
        role != Role::Average)
      continue;
    SmallVector<Value> inputs;
    Makeup made{.isStatistic = true};
    for (OpOperand *operand : getDataOperands(&op)) {
      if (constants.contains(operand->get()) || !isFloatTensor(operand->get()))
        continue;
      inputs.push_back(operand->get());
      Makeup given = makeups.lookup(operand->get());
      made = {made.hasSquare || given.hasSquare,
              made.hasSpread || given.hasSpread,
              made.isStatistic && given.isStatistic};
    }
    if (role == Role::Average) {
      made = {.hasSpread = made.hasSquare || made.hasSpread,
              .isStatistic = true};
    } else if (made.hasSpread && !made.isStatistic) {
      if (getKind(&op) == "mul" || getKind(&op) == "div")
        found.insert(&op);
      made = {};
    } else {
      made.hasSquare |= dropsSign(&op, inputs);
    }
    makeups[op.getResult(0)] = made;
  }
  return found;
}

} // namespace qopt
