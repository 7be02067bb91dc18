#include "Import/Onnx/ShapeTracker.h"

#include "Base/Support/Limits.h"
#include "IR/Dialect/Shapes.h"
#include "IR/Interpreter/Interpreter.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace qopt::onnx_import {

/// Lists describe axes, so they are short. `Split` has the longest.
static constexpr int64_t maxListLength = 1024;
/// What takes more steps to compute is a weight, and not worth computing here.
static constexpr uint64_t maxEvaluationSteps = 1 << 25;

/// Narrow integers are left out: `index` arithmetic would not wrap as they do.
static bool isList(Value tensor) {
  RankedTensorType type = getTensorType(tensor);
  Type element = type.getElementType();
  return type.getRank() <= 1 && type.hasStaticShape() &&
         type.getNumElements() <= maxListLength && element.isInteger() &&
         !element.isInteger(8) && !element.isInteger(16);
}

template <typename Op>
static Sizes getSizeOperands(Op op) {
  return getMixedValues(op.getStaticSizes(), op.getSizes(), op.getContext());
}

/// About how long the interpreter takes for `op` alone.
static uint64_t countSteps(Operation *op) {
  RankedTensorType type = getTensorType(op->getResult(0));
  if (!type.hasStaticShape())
    return UINT64_MAX;
  int64_t each = 1;
  if (auto pool = dyn_cast<PoolOp>(op))
    each = multiplySizes(pool.getWindow());
  else if (isa<ConvOp, MatMulOp>(op))
    each = cast<QuantizableOpInterface>(op).getReductionDepth();
  // An empty tensor's other axes are looped over all the same.
  uint64_t steps = std::max<int64_t>(each, 1);
  for (int64_t size : type.getShape())
    steps =
        llvm::SaturatingMultiply<uint64_t>(steps, std::max<int64_t>(size, 1));
  return steps;
}

void ShapeTracker::notifyOperationInserted(Operation *op,
                                           OpBuilder::InsertPoint) {
  if (!isa<GraphOpInterface, ConstantOp>(op))
    return;
  Value result = op->getResult(0);
  auto isKnown = [&](Value operand) { return constants.contains(operand); };
  if (llvm::all_of(op->getOperands(), isKnown)) {
    uint64_t steps = countSteps(op);
    for (Value operand : op->getOperands())
      steps = llvm::SaturatingAdd(steps, constants[operand]);
    if (steps <= maxEvaluationSteps)
      constants[result] = steps;
    return;
  }
  if (!getTensorType(result).hasStaticShape())
    inferSizes(op);
  if (isList(result))
    if (std::optional<Sizes> elements = inferElements(
            op, [&](Value operand) { return getElements(operand); }))
      lists[result] = std::move(*elements);
}

void ShapeTracker::buildApart(function_ref<void()> build) {
  auto memory = std::tie(math, symbolicSizes, lists, readLists, constants);
  std::tuple before(math, symbolicSizes, lists, readLists, constants);
  build();
  memory = std::move(before);
}

//===----------------------------------------------------------------------===//
// Sizes of tensors
//===----------------------------------------------------------------------===//

void ShapeTracker::nameAxis(Value input, int64_t axis, StringRef name) {
  Size own = findSize(input, axis);
  symbolicSizes[{input, axis}] =
      namedSizes.try_emplace(name, own).first->second;
}

Size ShapeTracker::getSize(Value tensor, int64_t axis) {
  gaveSymbol |= getShape(tensor)[axis] == anySize;
  return findSize(tensor, axis);
}

Size ShapeTracker::findSize(Value tensor, int64_t axis) {
  if (int64_t size = getShape(tensor)[axis]; size != anySize)
    return math.number(size);
  Size &size = symbolicSizes[{tensor, axis}];
  if (!size)
    size = math.measure(tensor, axis);
  return size;
}

Sizes ShapeTracker::getSizes(Value tensor) {
  return llvm::map_to_vector(llvm::seq(getRank(tensor)), [&](int64_t axis) {
    return getSize(tensor, axis);
  });
}

Size ShapeTracker::build(const SizeTable &table, runtime::Size size) {
  using enum runtime::Formula::Kind;
  auto [kind, first, second] = table[size];
  if (kind == Number)
    return math.number(first);
  if (kind == Input) {
    Value unknown = table.getUnknownValue(first);
    return unknown.getType().isIndex() ? unknown : findSize(unknown, second);
  }
  Size lhs = build(table, static_cast<runtime::Size>(first));
  Size rhs = build(table, static_cast<runtime::Size>(second));
  if (!lhs || !rhs)
    return {};
  switch (kind) {
  case Add:
    return math.add(lhs, rhs);
  case Multiply:
    return math.mul(lhs, rhs);
  case Max:
    return math.broadcast(lhs, rhs);
  default:
    return {};
  }
}

void ShapeTracker::inferSizes(Operation *op) {
  SizeRule rule;
  Extents shape;
  Value result = op->getResult(0);
  if (failed(cast<SizeOpInterface>(op).inferSizes(rule, shape)))
    return;
  for (auto [axis, size, extent] : llvm::enumerate(getShape(result), shape)) {
    Size built = size == anySize
                     ? build(rule.table, rule.table.getNumber(extent))
                     : Size();
    // Any other size of a reshape may turn out to be the -1 that takes the
    // rest.
    if (!built || (isa<ReshapeOp>(op) && !math.isNonNegative(built)))
      continue;
    math.assumeNonNegative(built);
    symbolicSizes[{result, axis}] = built;
  }
}

//===----------------------------------------------------------------------===//
// Elements of lists
//===----------------------------------------------------------------------===//

template <typename T>
static SmallVector<int64_t> widen(const Tensor &tensor) {
  return llvm::to_vector_of<int64_t>(tensor.getValues<T>());
}

SmallVector<int64_t> getIntegers(const Tensor &tensor) {
  switch (tensor.getType()) {
  case ElementType::I64:
    return widen<int64_t>(tensor);
  case ElementType::I32:
    return widen<int32_t>(tensor);
  case ElementType::I16:
    return widen<int16_t>(tensor);
  case ElementType::U16:
    return widen<uint16_t>(tensor);
  case ElementType::I8:
    return widen<int8_t>(tensor);
  default:
    return widen<uint8_t>(tensor);
  }
}

std::optional<Tensor> ShapeTracker::evaluate(Value tensor) const {
  if (!constants.contains(tensor))
    return std::nullopt;
  return evaluateConstant(tensor);
}

std::optional<Sizes> ShapeTracker::getElements(Value tensor) {
  if (auto found = lists.find(tensor); found != lists.end())
    return found->second;
  if (!isList(tensor))
    return std::nullopt;
  std::optional<Tensor> contents = evaluate(tensor);
  if (!contents)
    return std::nullopt;
  return getAsIndexOpFoldResult(tensor.getContext(), getIntegers(*contents));
}

std::optional<Sizes>
ShapeTracker::readElements(Value tensor,
                           function_ref<Size(Value, int64_t)> read, int depth) {
  if (auto found = readLists.find(tensor); found != readLists.end())
    return found->second;
  if (std::optional<Sizes> known = getElements(tensor);
      known || !isList(tensor))
    return known;
  // Reading as early as possible keeps static those elements that are.
  constexpr int maxDepth = 64;
  Operation *op = tensor.getDefiningOp();
  auto isShort = [&](Value operand) {
    return operand.getType().isIndex() ||
           (isList(operand) &&
            getTensorType(operand).getNumElements() <= int64_t{maxRank});
  };
  std::optional<Sizes> elements;
  if (depth < maxDepth &&
      isa_and_nonnull<ConcatOp, ReshapeOp, ElementwiseOp, SliceOp, GatherOp>(
          op) &&
      llvm::all_of(op->getOperands(), isShort)) {
    elements = inferElements(op, [&](Value operand) {
      return readElements(operand, read, depth + 1);
    });
  }
  if (!elements)
    elements =
        llvm::map_to_vector(llvm::seq(getTensorType(tensor).getNumElements()),
                            [&](int64_t at) { return read(tensor, at); });
  return readLists[tensor] = std::move(*elements);
}

Size ShapeTracker::applyFunction(ElementwiseOp op, ArrayRef<Size> operands) {
  Size x = operands.front();
  Size y = operands.back();
  Size zero = math.number(0);
  switch (op.getFunction()) {
    using enum Function;
  case Add:
    return math.add(x, y);
  case Sub:
    return math.sub(x, y);
  case Mul:
    return math.mul(x, y);
  case Div:
    return math.div(x, y);
  case Min:
  case And:
    return math.min(x, y);
  case Max:
  case Or:
    return math.max(x, y);
  case Neg:
    return math.sub(zero, x);
  case Abs:
    return math.max(x, math.sub(zero, x));
  case Relu:
    return math.max(x, zero);
  case Clamp:
    return math.min(math.max(x, operands[1]), y);
  case Equal:
    return math.equal(x, y);
  case Less:
    return math.less(x, y);
  case LessEqual:
    return math.equal(math.less(y, x), zero);
  case Not:
    return math.equal(x, zero);
  case Select:
    return math.select(x, operands[1], y);
  case Cast:
    if (getElementType(op.getResult()).isInteger(1))
      return math.select(x, math.number(1), zero);
    return x;
  default:
    return {};
  }
}

std::optional<Sizes> ShapeTracker::inferElements(Operation *op,
                                                 FindElements findElements) {
  SmallVector<Sizes> operands;
  for (Value operand : op->getOperands()) {
    if (operand.getType().isIndex())
      continue;
    std::optional<Sizes> elements = findElements(operand);
    if (!elements)
      return std::nullopt;
    operands.push_back(std::move(*elements));
  }

  // Null stands for an element that is unknown, or an index out of range.
  auto pick = [&](Size index) {
    int64_t count = std::ssize(operands[0]);
    int64_t at = getConstantIntValue(index).value_or(count);
    return -count <= at && at < count ? operands[0][(at + count) % count]
                                      : Size();
  };
  auto inferElement = [&](int64_t at) {
    auto ofOperand = [&](const Sizes &list) { return list[at % list.size()]; };
    return llvm::TypeSwitch<Operation *, Size>(op)
        .Case<ReshapeOp, BroadcastOp>(
            [&](auto) { return ofOperand(operands[0]); })
        .Case([&](IotaOp iota) {
          return math.add(getSizeOperands(iota)[0], math.number(at));
        })
        .Case([&](SliceOp slice) {
          return pick(math.add(getSizeOperands(slice)[0],
                               math.number(at * slice.getStep())));
        })
        .Case([&](GatherOp) { return pick(operands[1][at]); })
        .Case([&](ElementwiseOp elementwise) {
          return applyFunction(elementwise,
                               llvm::map_to_vector(operands, ofOperand));
        })
        .Default(Size());
  };

  Sizes elements;
  if (isa<ConcatOp>(op))
    for (const Sizes &list : operands)
      elements.append(list);
  else
    for (int64_t at : llvm::seq(countElements(getShape(op->getResult(0)))))
      elements.push_back(inferElement(at));
  if (llvm::is_contained(elements, Size()))
    return std::nullopt;
  return elements;
}

} // namespace qopt::onnx_import
