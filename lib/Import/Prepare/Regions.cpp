// `scf` is the one way in for control flow: other dialects' is lowered to it
// first.

#include "IR/Dialect/Graphs.h"
#include "IR/Dialect/Types.h"
#include "Import/Linalg/Stablehlo.h"
#include "Import/Prepare/Structure.h"
#include "Import/Tosa/Tosa.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace qopt {
namespace {

using Values = SmallVector<Value>;

bool canBeTensor(Type type) {
  return type.isIndex() || (getStorage(type) && !isa<UnrankedTensorType>(type));
}

/// Constants and scalars are computed again inside a graph.
bool isCopiedIn(Operation *op) {
  return op->hasTrait<OpTrait::ConstantLike>() || isa<tensor::EmptyOp>(op) ||
         (isPure(op) &&
          llvm::none_of(op->getResultTypes(), llvm::IsaPred<TensorType>));
}

bool canEnterGraph(Value value) {
  Operation *op = value.getDefiningOp();
  if (op && isCopiedIn(op))
    return llvm::all_of(op->getOperands(), canEnterGraph);
  return isa<TensorType>(value.getType()) && canBeTensor(value.getType());
}

bool isConvertible(Operation *op) {
  SetVector<Value> outside;
  getUsedValuesDefinedAbove(op->getRegions(), outside);
  return op->getNumResults() > 0 &&
         llvm::all_of(op->getOperandTypes(), canBeTensor) &&
         llvm::all_of(op->getResultTypes(), canBeTensor) &&
         llvm::all_of(outside, canEnterGraph);
}

class Converter {
public:
  explicit Converter(Operation *op) : op(op), b(op->getLoc(), op) {}

  Values convert(scf::ExecuteRegionOp region) {
    return copy(region.getRegion(), {});
  }

  Values convert(scf::IfOp branch) {
    Value condition = readSize(
        arith::ExtUIOp::create(b, b.getI64Type(), branch.getCondition()));
    auto converted = IfOp::create(
        b, llvm::map_to_vector(branch.getResultTypes(), toTensorType),
        condition, ValueRange());
    for (auto [graph, source] :
         llvm::zip_equal(converted.getRegions(), branch.getRegions())) {
      b.createBlock(graph);
      ReturnOp::create(b, toTensors(copy(*source, {})));
    }
    return fromTensors(finish(converted), branch.getResultTypes());
  }

  Values convert(scf::ForOp loop) {
    Value span = b.createOrFold<arith::SubIOp>(toI64(loop.getUpperBound()),
                                               toI64(loop.getLowerBound()));
    Value trips = readSize(b.createOrFold<arith::MaxSIOp>(
        b.createOrFold<arith::CeilDivSIOp>(span, toI64(loop.getStep())),
        arith::ConstantIntOp::create(b, 0, 64)));
    Values state = {loop.getLowerBound()};
    llvm::append_range(state, loop.getInitArgs());
    Values results = buildLoop(trips, state, false, [&](ValueRange current) {
      Values next = copy(loop.getRegion(), current);
      next.insert(next.begin(),
                  loop.getInductionVar().use_empty()
                      ? current[0]
                      : arith::AddIOp::create(b, current[0], loop.getStep()));
      return next;
    });
    return Values(llvm::drop_begin(results));
  }

  /// The test runs once ahead of the loop, and then at the end of each trip.
  Values convert(scf::WhileOp loop) {
    Values results = buildLoop(
        arith::ConstantIndexOp::create(b, INT64_MAX),
        copy(loop.getBefore(), loop.getInits()), true, [&](ValueRange current) {
          return copy(loop.getBefore(),
                      copy(loop.getAfter(), current.drop_front()));
        });
    return Values(llvm::drop_begin(results));
  }

private:
  static Type toTensorType(Type type) {
    if (isa<TensorType>(type))
      return type;
    return RankedTensorType::get(
        {}, type.isIndex() ? IntegerType::get(type.getContext(), 64) : type);
  }

  Value toI64(Value integer) {
    if (integer.getType().isIndex())
      return b.createOrFold<arith::IndexCastOp>(b.getI64Type(), integer);
    return integer.getType().isInteger(64)
               ? integer
               : b.createOrFold<arith::ExtSIOp>(b.getI64Type(), integer);
  }

  Values toTensors(ValueRange values) {
    return llvm::map_to_vector(values, [&](Value x) -> Value {
      if (isa<TensorType>(x.getType()))
        return x;
      return tensor::FromElementsOp::create(
          b, toTensorType(x.getType()), x.getType().isIndex() ? toI64(x) : x);
    });
  }

  Values fromTensors(ValueRange tensors, TypeRange types) {
    Values values;
    for (auto [given, type] : llvm::zip_equal(tensors, types)) {
      Value &x = values.emplace_back(given);
      if (!isa<TensorType>(type))
        x = tensor::ExtractOp::create(b, x, ValueRange());
      if (type.isIndex())
        x = arith::IndexCastOp::create(b, type, x);
    }
    return values;
  }

  Value readSize(Value integer) {
    if (std::optional<int64_t> known = getConstantIntValue(integer))
      return arith::ConstantIndexOp::create(b, *known);
    return ReadSizeOp::create(b, b.getIndexType(), toTensors(integer)[0]);
  }

  /// Copies the ops of `region` to here, and gives what it yields.
  Values copy(Region &region, ValueRange arguments) {
    IRMapping copies;
    copies.map(region.getArguments(), arguments);
    for (Operation &inner : region.front().without_terminator())
      b.clone(inner, copies);
    return llvm::map_to_vector(
        region.front().back().getOperands(),
        [&](Value x) { return copies.lookupOrDefault(x); });
  }

  /// A part of the state that no trip changes is not carried.
  Values buildLoop(Value trips, Values state, bool hasFlag,
                   function_ref<Values(ValueRange)> buildTrip) {
    Values start = toTensors(state);
    auto region = std::make_unique<Region>();
    OpBuilder::InsertPoint outside = b.saveInsertionPoint();
    Block *body =
        b.createBlock(region.get(), {}, ValueRange(start).getTypes(),
                      SmallVector<Location>(start.size(), b.getLoc()));
    Values current = fromTensors(body->getArguments(), TypeRange(state));
    Values next = buildTrip(current);
    SmallVector<size_t> carried;
    llvm::BitVector isInvariant(state.size());
    for (size_t number : llvm::seq(state.size())) {
      bool isNeeded = (hasFlag && number == 0) ||
                      (carried.empty() && number + 1 == state.size());
      if (next[number] != current[number] || isNeeded)
        carried.push_back(number);
      else
        isInvariant.set(number);
    }
    auto select = [&](ValueRange all) {
      return llvm::map_to_vector(carried, [&](size_t at) { return all[at]; });
    };
    ReturnOp::create(b, toTensors(select(next)));
    for (unsigned number : isInvariant.set_bits())
      body->getArgument(number).replaceAllUsesWith(start[number]);
    body->eraseArguments(isInvariant);

    b.restoreInsertionPoint(outside);
    Values inputs = select(start);
    auto loop = LoopOp::create(b, TypeRange(inputs), trips, inputs,
                               carried.size(), /*scanned=*/0, hasFlag);
    loop.getBody().takeBody(*region);
    for (auto [number, result] : llvm::zip_equal(carried, finish(loop)))
      state[number] = fromTensors(result, state[number].getType())[0];
    return state;
  }

  /// What stands for `value` in a graph, at whose start `b` is.
  Value bringIn(Value value, ControlFlowOpInterface control,
                IRMapping &inside) {
    Operation *producer = value.getDefiningOp();
    if (inside.contains(value))
      return inside.lookup(value);
    if (producer && isCopiedIn(producer)) {
      for (Value operand : producer->getOperands())
        bringIn(operand, control, inside);
      b.clone(*producer, inside);
      return inside.lookup(value);
    }
    control.getInputsMutable().append(value);
    for (Block &graph : getGraphs(control))
      graph.addArgument(value.getType(), value.getLoc());
    inside.map(value, b.getBlock()->getArguments().back());
    return inside.lookup(value);
  }

  /// Upstream's `makeRegionIsolatedFromAbove` overlooks uses in nested regions.
  ValueRange finish(ControlFlowOpInterface control) {
    for (Region &region : control->getRegions()) {
      SetVector<Value> outside;
      getUsedValuesDefinedAbove(region, outside);
      b.setInsertionPointToStart(&region.front());
      IRMapping inside;
      for (Value value : outside)
        replaceAllUsesInRegionWith(value, bringIn(value, control, inside),
                                   region);
    }
    b.setInsertionPoint(op);
    return control->getResults();
  }

  Operation *op;
  ImplicitLocOpBuilder b;
};

bool convertGraph(Block &graph) {
  bool hasConverted = false;
  for (Operation *op = &graph.front(); op;) {
    auto region = dyn_cast<scf::ExecuteRegionOp>(op);
    if (region ? !region.getRegion().hasOneBlock()
               : !isa<scf::IfOp, scf::ForOp, scf::WhileOp>(op) ||
                     !isConvertible(op)) {
      if (auto control = dyn_cast<ControlFlowOpInterface>(op))
        for (Block &inner : getGraphs(control))
          hasConverted |= convertGraph(inner);
      op = op->getNextNode();
      continue;
    }
    Operation *before = op->getPrevNode();
    Values results =
        TypeSwitch<Operation *, Values>(op)
            .Case<scf::ExecuteRegionOp, scf::IfOp, scf::ForOp, scf::WhileOp>(
                [&](auto concrete) { return Converter(op).convert(concrete); });
    op->replaceAllUsesWith(results);
    op->erase();
    op = before ? before->getNextNode() : &graph.front();
    hasConverted = true;
  }
  return hasConverted;
}

} // namespace

bool convertControlFlow(func::FuncOp function) {
  convertStablehlo(function);
  lowerTosaControlFlow(function);
  return function.getBody().hasOneBlock() && convertGraph(function.front());
}

} // namespace qopt
