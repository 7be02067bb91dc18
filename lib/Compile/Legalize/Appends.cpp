// A state that grows need not be copied, if those who read it can find it where
// it lies.

#include "Compile/Legalize/Legalize.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Shapes.h"
#include "IR/Dialect/State.h"
#include "IR/Rewrite/Rewriting.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace qopt::codegen {

/// The concat that gives the state's output from its input, or null.
static ConcatOp findGrowth(func::FuncOp function, const StatePort &state) {
  auto concat = function.front()
                    .back()
                    .getOperand(state.output)
                    .getDefiningOp<ConcatOp>();
  return concat && concat.getInputs()[0] == function.getArgument(state.input)
             ? concat
             : ConcatOp();
}

static auto getReaders(Value value) {
  return llvm::make_filter_range(value.getUses(), [](OpOperand &use) {
    return !isa<tensor::DimOp>(use.getOwner());
  });
}

static bool canTakeOver(ConcatOp concat) {
  return concat.getInputs().size() == 2 &&
         llvm::hasSingleElement(getReaders(concat.getInputs()[0])) &&
         llvm::count_if(concat->getUsers(), llvm::IsaPred<func::ReturnOp>) == 1;
}

/// Whether all that reads `keys` and `values` is attention over the two.
static bool areOnlyAttended(ConcatOp keys, ConcatOp values) {
  auto attends = [&](OpOperand &use) {
    auto op = dyn_cast<AttentionOp>(use.getOwner());
    return op ? op.getKeys() == keys && op.getValues() == values &&
                    llvm::is_contained({1U, 2U}, use.getOperandNumber())
              : isa<func::ReturnOp>(use.getOwner());
  };
  return llvm::all_of(ArrayRef{keys, values}, [&](ConcatOp cache) {
    return cache.getAxis() == 2 && llvm::all_of(getReaders(cache), attends);
  });
}

static bool canKeepCodes(ConcatOp concat) {
  return concat.getInputs()[1].getDefiningOp<RoundRowsOp>() &&
         AttentionOp::isWidth(getShape(concat).back(), /*isCoded=*/true);
}

static void replaceWithAppend(ConcatOp concat, bool isPaged, bool isCoded) {
  Value rows = concat.getInputs()[1];
  if (isCoded)
    rows = rows.getDefiningOp<RoundRowsOp>().getInput();
  IRRewriter(concat).replaceOpWithNewOp<AppendOp>(
      concat, concat.getType(), concat.getInputs()[0], rows, concat.getAxis(),
      isPaged, isCoded);
}

void formAppends(func::FuncOp function) {
  StatePorts states = getStates(function);
  SetVector<Operation *> free;
  for (const StatePort &state : states)
    if (ConcatOp concat = findGrowth(function, state);
        concat && canTakeOver(concat))
      free.insert(concat);

  for (auto op : function.getOps<AttentionOp>()) {
    auto keys = op.getKeys().getDefiningOp<ConcatOp>();
    auto values = op.getValues().getDefiningOp<ConcatOp>();
    if (!free.contains(keys) || !free.contains(values) || keys == values ||
        !areOnlyAttended(keys, values))
      continue;
    bool isCoded = canKeepCodes(keys) && canKeepCodes(values);
    for (Operation *user : keys->getUsers())
      if (auto reader = dyn_cast<AttentionOp>(user)) {
        reader.setPaged(true);
        reader.setCoded(isCoded);
      }
    for (ConcatOp cache : {keys, values}) {
      free.remove(cache);
      replaceWithAppend(cache, /*isPaged=*/true, isCoded);
    }
  }
  for (Operation *op : free)
    if (auto concat = cast<ConcatOp>(op);
        multiplySizes(getShape(concat).take_front(concat.getAxis())) == 1)
      replaceWithAppend(concat, /*isPaged=*/false, /*isCoded=*/false);

  for (const StatePort &state : states)
    if (ConcatOp concat = findGrowth(function, state))
      return void(emitRemark(concat.getLoc(), "the state in ")
                  << describe(concat.getInputs()[0])
                  << " is copied in each run, since more than float attention "
                     "reads it");
}

} // namespace qopt::codegen
