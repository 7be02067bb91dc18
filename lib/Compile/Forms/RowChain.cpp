#include "Compile/Forms/RowChain.h"

#include "IR/Dialect/Annotations.h"

using namespace mlir;

namespace qopt::codegen {

/// These bound the rows that a chain keeps on the stack.
static constexpr size_t maxOps = 16;
static constexpr int64_t maxLength = 4096;

bool reducesRows(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  return reduce && reduce.getAxes().back() == getRank(reduce) - 1;
}

/// Whether the op will read the parts of a search, in place of its input.
static bool combinesParts(Operation *op) {
  return reducesRows(op) && op->hasAttr(attr::kernel);
}

Extents getDomain(const Unit &unit, Operation *op) {
  if (isa<ReduceOp>(op) && !combinesParts(op))
    return unit.getExtents(op->getOperand(0));
  Extents domain = unit.getExtents(op->getResult(0));
  if (combinesParts(op))
    domain.back() = cutMagnitudeSearch(unit, cast<ReduceOp>(op))->count;
  return domain;
}

static bool canJoin(const Unit &unit, Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  if (reduce
          ? !reducesRows(op) ||
                (reduce.getAxes().size() > 1 && !combinesParts(op))
          : !isa<MapOp>(op) || llvm::any_of(op->getUses(), [](OpOperand &use) {
              return use.getOperandNumber() == 0 &&
                     combinesParts(use.getOwner());
            }))
    return false;
  Extents domain = getDomain(unit, op);
  return !domain.empty() && domain.back().isAtMost(maxLength) != 0 &&
         getByteWidth(*getStorage(op->getResult(0).getType())) <= 4;
}

RowChain findRowChain(const Unit &unit, Operation *last,
                      function_ref<bool(Operation *)> mayJoin) {
  RowChain chain = {last};
  auto isMember = [&](Operation *op) { return llvm::is_contained(chain, op); };
  auto canWait = [&](Operation *user) {
    return isMember(user) || last->isBeforeInBlock(user);
  };
  auto getRows = [&](Operation *op) {
    Extents domain = getDomain(unit, op);
    domain.pop_back();
    return domain;
  };
  bool grows = canJoin(unit, last);
  for (size_t i = 0; grows && i < chain.size(); ++i)
    for (Value operand : chain[i]->getOperands())
      if (Operation *producer = operand.getDefiningOp();
          producer && chain.size() < maxOps && !isMember(producer) &&
          mayJoin(producer) && canJoin(unit, producer) &&
          getRows(producer) == getRows(last) &&
          llvm::all_of(operand.getUsers(), canWait))
        chain.push_back(producer);
  llvm::sort(chain, [](Operation *lhs, Operation *rhs) {
    return lhs->isBeforeInBlock(rhs);
  });
  return llvm::any_of(chain, reducesRows) ? chain : RowChain();
}

bool isMagnitude(Value tensor) {
  auto map = tensor.getDefiningOp<MapOp>();
  if (!map || map->getNumOperands() != 1 || !isFloatTensor(tensor))
    return false;
  Block &epilogue = map.getTail().front();
  auto last = epilogue.back().getOperand(0).getDefiningOp<ElementwiseOp>();
  return last && last.getFunction() == Function::Abs &&
         last.getInputs()[0] == epilogue.getArgument(0);
}

std::optional<Pieces> cutMagnitudeSearch(const Unit &unit, ReduceOp op) {
  Value magnitudes = op.getInput();
  Extent length = multiply(ArrayRef<Extent>(unit.getExtents(magnitudes))
                               .drop_front(op.getAxes().front()));
  if (op.getCombiner() != Combiner::Max || !reducesRows(op) ||
      !isMagnitude(magnitudes) || !magnitudes.hasOneUse() || length == 0 ||
      (op.getAxes().size() == 1 && length.isAtMost(maxLength) != 0))
    return std::nullopt;
  Extent even = length.divideCeil(length.divideCeil(maxLength));
  return Pieces(length, even.getConstant().value_or(maxLength));
}

} // namespace qopt::codegen
