#include "IR/Analysis/SizeAnalysis.h"

#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/AxisNames.h"
#include "IR/Dialect/Graphs.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace qopt {

static bool isSymbolic(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor ? !tensor.hasStaticShape() : type.isIndex();
}

SizeAnalysis::SizeAnalysis(Block &graph, SizeAnalysis *outer) : graph(graph) {
  ControlFlowOpInterface owner = getOwner(graph);
  for (Value input : graph.getArguments()) {
    table.numberUnknown(input);
    if (!isa<RankedTensorType>(input.getType()))
      continue;
    shapes[input] = SizeRule::getExtents(input);
    // Only a function's inputs are checked against their types by the caller.
    for (auto [axis, size] : llvm::enumerate(getShape(input)))
      if (owner && size != anySize)
        requireOf(owner, table.getUnknown(input, axis).equals(size),
                  "an input does not have the shape of its argument");
  }
  if (auto function = dyn_cast_or_null<func::FuncOp>(graph.getParentOp()))
    equateNamedAxes(function);
  else if (outer)
    equateInputs(owner, *outer);
}

void SizeAnalysis::equateNamedAxes(func::FuncOp function) {
  for (const EqualAxes &axes : findEqualAxes(function)) {
    auto locate = [&](InputAxis place) -> Extent & {
      return shapes[function.getArgument(place.input)][place.axis];
    };
    Extent &first = locate(axes.first), &second = locate(axes.second);
    addRequirement(first.equals(second), [&] { return axes.message; });
    if (!second.isStatic())
      second = first;
  }
}

Extents SizeAnalysis::getExtents(Value tensor) {
  auto found = shapes.find(tensor);
  if (found == shapes.end() || !isSymbolic(tensor.getType()))
    return SizeRule::getExtents(tensor);
  return found->second;
}

Extent SizeAnalysis::getExtent(Value integer) {
  auto found = integers.find(integer);
  return found == integers.end() ? SizeRule::getExtent(integer) : found->second;
}

void SizeAnalysis::addRequirement(const Extent &condition,
                                  function_ref<std::string()> getMessage) {
  if (condition.getConstant().value_or(0) != 0)
    return;
  auto [entry, isNew] =
      requirements.try_emplace(llvm::to_underlying(table.getNumber(condition)));
  if (isNew)
    entry->second = {condition, getMessage()};
}

void SizeAnalysis::requireOf(Operation *op, const Extent &condition,
                             StringRef problem) {
  addRequirement(condition, [&] {
    return "the inputs' shapes do not fit " + describe(op) + ": " +
           problem.str();
  });
}

static std::optional<Extent> compare(arith::CmpIPredicate predicate,
                                     const Extent &lhs, const Extent &rhs) {
  using enum arith::CmpIPredicate;
  switch (predicate) {
  case eq:
    return lhs.equals(rhs);
  case ne:
    return Extent(1) - lhs.equals(rhs);
  case slt:
    return lhs.isLess(rhs);
  case sle:
    return lhs.isAtMost(rhs);
  case sgt:
    return rhs.isLess(lhs);
  case sge:
    return rhs.isAtMost(lhs);
  default:
    return std::nullopt;
  }
}

std::optional<Extent> SizeAnalysis::inferInteger(Operation *op) {
  Value result = op->getResult(0);
  if (getConstantIntValue(result) || isa<ReadSizeOp>(op))
    return SizeRule::getExtent(result);
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    auto type = dyn_cast<RankedTensorType>(dim.getSource().getType());
    int64_t axis = getExtent(dim.getIndex()).getConstant().value_or(-1);
    if (!type || axis < 0 || axis >= type.getRank())
      return std::nullopt;
    return getExtents(dim.getSource())[axis];
  }
  // Narrower integers would wrap.
  auto isWide = [](Type type) { return type.isIndex() || type.isInteger(64); };
  if (!isa_and_nonnull<arith::ArithDialect>(op->getDialect()) ||
      op->getNumOperands() == 0 || !isWide(op->getOperands().back().getType()))
    return std::nullopt;
  auto in = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return getExtent(operand); });
  return TypeSwitch<Operation *, std::optional<Extent>>(op)
      .Case([&](arith::AddIOp) { return in[0] + in[1]; })
      .Case([&](arith::SubIOp) { return in[0] - in[1]; })
      .Case([&](arith::MulIOp) { return in[0] * in[1]; })
      .Case<arith::DivSIOp, arith::DivUIOp>([&](auto) { return in[0] / in[1]; })
      .Case<arith::RemSIOp, arith::RemUIOp>([&](auto) { return in[0] % in[1]; })
      .Case([&](arith::MinSIOp) { return in[0].min(in[1]); })
      .Case([&](arith::MaxSIOp) { return in[0].max(in[1]); })
      .Case([&](arith::SelectOp) { return in[0] * (in[1] - in[2]) + in[2]; })
      .Case([&](arith::CmpIOp comparison) {
        return compare(comparison.getPredicate(), in[0], in[1]);
      })
      .Case([&](arith::IndexCastOp) {
        return isWide(result.getType()) ? std::optional(in[0]) : std::nullopt;
      })
      .Default(std::nullopt);
}

bool SizeAnalysis::mayOutgrowAccumulator(TailOpInterface op) {
  Extents accumulator;
  visited = op;
  if (!op.getAccumulatorType() ||
      llvm::none_of(op->getOperandTypes(), isSymbolic) ||
      failed(cast<SizeOpInterface>(*op).inferSizes(*this, accumulator)))
    return false;
  Extents shape = accumulator;
  for (Value operand : op.getTailOperands())
    broadcast(shape, getExtents(operand));
  return shape != accumulator;
}

void SizeAnalysis::visitLaunch(LaunchOp launch) {
  auto listed = launch.getShape().begin();
  for (Value result : launch.getResults())
    if (isSymbolic(result.getType()))
      shapes[result] =
          llvm::map_to_vector(getShape(result), [&](int64_t size) -> Extent {
            return size == anySize ? getExtent(*listed++) : size;
          });
}

LogicalResult SizeAnalysis::visit(Operation *op) {
  visited = op;
  if (auto check = dyn_cast<cf::AssertOp>(op))
    addRequirement(getExtent(check.getArg()),
                   [&] { return check.getMsg().str(); });
  if (auto control = dyn_cast<ControlFlowOpInterface>(op))
    return visitControlFlow(control);
  if (auto launch = dyn_cast<LaunchOp>(op)) {
    visitLaunch(launch);
    return success();
  }
  if (op->getNumResults() != 1)
    return success();
  Value result = op->getResult(0);
  if (result.getType().isIntOrIndex())
    if (std::optional<Extent> value = inferInteger(op))
      integers[result] = *value;

  Extents shape;
  if (!isa<RankedTensorType>(result.getType()) ||
      (!isSymbolic(result.getType()) &&
       llvm::none_of(op->getOperandTypes(), isSymbolic)))
    return success();
  if (isa<tensor::CastOp>(op) &&
      isa<RankedTensorType>(op->getOperandTypes()[0]))
    shape = getExtents(op->getOperand(0));
  else if (auto rule = dyn_cast<SizeOpInterface>(op); !rule)
    return success();
  else if (failed(rule.inferSizes(*this, shape)))
    return failure();

  if (auto fused = dyn_cast<TailOpInterface>(op))
    for (Value operand : fused.getTailOperands())
      broadcast(shape, getExtents(operand));
  for (auto [extent, size] : llvm::zip(shape, getShape(result)))
    if (size != anySize) {
      require(extent.equals(size), "its result would have another shape");
      extent = size;
    }
  shapes[result] = std::move(shape);
  return success();
}

LogicalResult SizeAnalysis::run() {
  return success(llvm::all_of(
      graph, [&](Operation &op) { return succeeded(visit(&op)); }));
}

} // namespace qopt
