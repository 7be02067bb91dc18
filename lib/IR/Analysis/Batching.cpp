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
    if (isa<arith::MulIOp, arith::MaxSIOp>(op)) {
      multiples.insert(op->getResult(0));
      // The larger of two batch sizes, or a batch size times something else.
      return (isBatched(op->getOperand(0)) && isBatched(op->getOperand(1))) ==
             isa<arith::MaxSIOp>(op);
    }
    Axis axis = findResultAxis(op);
    if (!axis)
      return false;
    Value result = op->getResult(0);
    axes[result] = *axis;
    auto fused = dyn_cast<TailOpInterface>(op);
    return getShape(result)[*axis] == anySize &&
           (!fused || align(fused.getTailOperands(), result, axis) == axis);
  }

  /// Where the batched `operands` put the batch when broadcast to `result`.
  Axis align(ValueRange operands, Value result, Axis axis = {}) const {
    auto offset = [&](Value operand) {
      return getRank(result) - getRank(operand);
    };
    for (Value operand : operands) {
      Axis own = getAxis(operand);
      if (own && axis && *axis != *own + offset(operand))
        return {};
      if (own)
        axis = *own + offset(operand);
    }
    return axis;
  }

  /// The input's batch axis, if nothing else is batched and the op leaves that
  /// axis alone.
  Axis keep(Operation *op, function_ref<bool(int64_t)> isUntouched) const {
    Axis axis = getAxis(op->getOperand(0));
    auto fused = dyn_cast<TailOpInterface>(op);
    ValueRange others = op->getOperands().drop_front().drop_back(
        fused ? fused.getTailOperands().size() : 0);
    if (!axis || !isUntouched(*axis) ||
        llvm::any_of(others, [&](Value other) { return isBatched(other); }))
      return {};
    return axis;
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

  Axis findResultAxis(Operation *op) const {
    auto isLeading = [](int64_t axis) { return axis == 0; };
    return TypeSwitch<Operation *, Axis>(op)
        .Case<ElementwiseOp, MapOp, QuantizeOp, DequantizeOp, BitcastOp,
              ObserveOp, FakeQuantOp, SnapOp>(
            [&](auto) { return align(op->getOperands(), op->getResult(0)); })
        .Case<ConvOp, PoolOp>([&](auto) { return keep(op, isLeading); })
        .Case<SoftmaxOp, LayerNormOp, RmsNormOp>([&](auto rows) {
          return keep(op,
                      [&](int64_t axis) { return axis < getRank(rows) - 1; });
        })
        .Case([&](ReduceOp reduce) {
          return keep(op, [&](int64_t axis) {
            return !llvm::is_contained(reduce.getAxes(), axis);
          });
        })
        .Case([&](SliceOp slice) {
          return keep(op,
                      [&](uint64_t axis) { return axis != slice.getAxis(); });
        })
        .Case([&](PadOp pad) {
          return keep(op, [&](int64_t axis) {
            return pad.getPadding()[axis] == 0 &&
                   pad.getPadding()[getRank(pad) + axis] == 0;
          });
        })
        .Case<MatMulOp, TransposeOp, ConcatOp, GatherOp, ReshapeOp,
              BroadcastOp>([&](auto concrete) { return findAxis(concrete); })
        .Default(Axis());
  }

  Axis findAxis(MatMulOp op) const {
    Axis axis = align({op.getInput(), op.getWeight()}, op);
    int64_t limit = getRank(op) - (getAxis(op.getWeight()) ? 2 : 1);
    return axis && *axis < limit ? axis : Axis();
  }

  Axis findAxis(TransposeOp op) const {
    ArrayRef<int64_t> permutation = op.getPermutation();
    return llvm::find(permutation, *getAxis(op.getInput())) -
           permutation.begin();
  }

  Axis findAxis(ConcatOp op) const {
    Axis axis = align(op.getInputs(), op);
    return axis != static_cast<int64_t>(op.getAxis()) ? axis : Axis();
  }

  Axis findAxis(GatherOp op) const {
    if (isBatched(op.getInput()))
      return keep(op, [&](uint64_t axis) { return axis < op.getAxis(); });
    return op.getAxis() + *getAxis(op.getIndices());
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
    return given >= 0 ? align(op.getInput(), op, given) : Axis();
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
