// Follows the batch through the graph: each tensor that depends on it has one
// axis along which the rows lie one after another.

#include "IR/Analysis/Batching.h"

#include "IR/Dialect/Shapes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace qopt {
namespace {

/// The batch axis of a result, or none if the op mixes rows.
using Axis = std::optional<int64_t>;

class BatchTracker {
public:
  bool run(func::FuncOp function) {
    for (Value input : function.getArguments()) {
      if (getRank(input) == 0 || getShape(input)[0] != anySize)
        return false;
      axes[input] = 0;
    }
    for (Operation &op : function.front().without_terminator())
      if (!visit(&op))
        return false;
    return function.getNumArguments() > 0 &&
           llvm::all_of(function.front().getTerminator()->getOperands(),
                        [&](Value output) { return getAxis(output) == 0; });
  }

private:
  Axis getAxis(Value value) const {
    auto entry = axes.find(value);
    return entry == axes.end() ? Axis() : entry->second;
  }

  bool isBatched(Value value) const {
    return axes.contains(value) || multiples.contains(value);
  }

  bool visit(Operation *op) {
    if (llvm::none_of(op->getOperands(),
                      [&](Value operand) { return isBatched(operand); }))
      return true;
    if (auto dim = dyn_cast<tensor::DimOp>(op)) {
      if (dim.getConstantIndex() == getAxis(dim.getSource()))
        multiples.insert(dim);
      return dim.getConstantIndex().has_value();
    }
    if (isa<ReadSizeOp, ControlFlowOpInterface>(op))
      return false;
    if (isa<arith::MulIOp, arith::MaxSIOp>(op)) {
      multiples.insert(op->getResult(0));
      // The larger of two batch sizes, or a batch size times something else.
      return (isBatched(op->getOperand(0)) && isBatched(op->getOperand(1))) ==
             isa<arith::MaxSIOp>(op);
    }
    Axis axis = TypeSwitch<Operation *, Axis>(op)
                    .Case<ReshapeOp, BroadcastOp>(
                        [&](auto resize) { return findAxis(resize); })
                    .Default([&](auto) { return follow(op->getOpOperands()); });
    if (!axis)
      return false;
    axes[op->getResult(0)] = *axis;
    return getShape(op->getResult(0))[*axis] == anySize;
  }

  /// The one axis of the result that all batched `operands` map their batch to.
  Axis follow(MutableArrayRef<OpOperand> operands, Axis found = {}) const {
    for (OpOperand &operand : operands) {
      if (!isBatched(operand.get()))
        continue;
      Axis own = getAxis(operand.get());
      Axis mapped = own ? mapAxis(operand, *own) : Axis();
      if (!mapped || (found && found != mapped))
        return {};
      found = mapped;
    }
    return found;
  }

  /// The one place in the op's list of sizes that is a multiple of the batch.
  template <typename Op>
  Axis findBatchedSize(Op op) const {
    Axis found;
    auto operand = op.getSizes().begin();
    for (auto [axis, size] : llvm::enumerate(op.getStaticSizes())) {
      if (size != anySize || !isBatched(*operand++))
        continue;
      if (found)
        return -1;
      found = axis;
    }
    return found;
  }

  Axis findAxis(ReshapeOp op) const {
    if (getAxis(op.getInput()) != 0 || getRank(op) == 0)
      return {};
    Axis given = findBatchedSize(op);
    // Reshaping ?x4 to ?x8 would join rows in pairs.
    auto multiplyStatic = [](ArrayRef<int64_t> sizes) {
      return multiplySizes(
          llvm::filter_to_vector(sizes, [](int64_t size) { return size > 0; }));
    };
    bool keepsRowsWhole = multiplyStatic(getShape(op.getInput())) %
                              multiplyStatic(op.getStaticSizes()) ==
                          0;
    bool leads =
        given ? given == 0 : op.getStaticSizes()[0] == -1 && keepsRowsWhole;
    return leads ? Axis(0) : Axis();
  }

  Axis findAxis(BroadcastOp op) const {
    Axis given = findBatchedSize(op);
    return given >= 0 ? follow(op.getInputMutable(), given) : Axis();
  }

  DenseMap<Value, int64_t> axes;
  /// The `index` values that are a multiple of the batch size.
  DenseSet<Value> multiples;
};

} // namespace

bool hasIndependentRows(func::FuncOp function) {
  return BatchTracker().run(function);
}

} // namespace qopt
