#include "Import/Onnx/ControlFlow.h"

#include "IR/Dialect/Graphs.h"
#include "IR/Rewrite/Rewriting.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;

namespace qopt::onnx_import {

/// Null after an error.
static std::unique_ptr<Region> buildRegion(Node &node, TypeRange arguments,
                                           BuildGraph build) {
  OpBuilder &builder = node.getBuilder();
  OpBuilder::InsertionGuard guard(builder);
  auto region = std::make_unique<Region>();
  Block *graph = builder.createBlock(
      region.get(), {}, arguments,
      SmallVector<Location>(arguments.size(), node.getLocation()));
  Values returned;
  node.shapes.buildApart([&] {
    returned = build(llvm::to_vector_of<Value>(graph->getArguments()));
  });
  if (returned.empty() || llvm::is_contained(returned, Value()))
    return nullptr;
  ReturnOp::create(builder, node.getLocation(), returned);
  eraseDeadOps(*graph);
  return region;
}

static OperandRange getReturned(Region &region) {
  return region.front().back().getOperands();
}

static bool areAlike(Value lhs, Value rhs) {
  return getRank(lhs) == getRank(rhs) &&
         getElementType(lhs) == getElementType(rhs);
}

/// PyTorch writes `squeeze` of a symbolic axis as a branch that drops the axis
/// or keeps it. What follows was traced with the axis dropped.
static bool isSqueeze(ValueRange ifTrue, ValueRange ifFalse) {
  auto reshape = ifTrue.front().getDefiningOp<ReshapeOp>();
  return ifTrue.size() == 1 && ifFalse.size() == 1 && reshape &&
         getRank(reshape) < getRank(ifFalse.front()) &&
         ifFalse.front().getParentBlock() != reshape->getBlock() &&
         getElementType(reshape) == getElementType(ifFalse.front());
}

Values buildIf(Node &node, Size condition, BuildGraph ifTrue,
               BuildGraph ifFalse) {
  if (std::optional<int64_t> known = getConstantIntValue(condition))
    return (*known ? ifTrue : ifFalse)({});
  std::unique_ptr<Region> first = buildRegion(node, {}, ifTrue);
  std::unique_ptr<Region> second = buildRegion(node, {}, ifFalse);
  if (!first || !second)
    return {};
  if (isSqueeze(getReturned(*first), getReturned(*second)) &&
      llvm::hasSingleElement(second->front()))
    return ifTrue({});
  if (!llvm::equal(getReturned(*first), getReturned(*second), areAlike)) {
    node.fail("its branches give tensors of different ranks or types; unless "
              "the condition depends on data, pin the inputs with --shape");
    return {};
  }
  auto op = IfOp::create(node.getBuilder(), node.getLocation(),
                         getReturned(*first).getTypes(), cast<Value>(condition),
                         ValueRange());
  op.getThenRegion().takeBody(*first);
  op.getElseRegion().takeBody(*second);
  return finishControlFlow(op);
}

/// Makes symbolic each size of `state` that `next` does not keep. Says whether
/// there was any.
static bool loosenTypes(MutableArrayRef<Type> state, ValueRange next) {
  bool hasChanged = false;
  for (auto [type, value] : llvm::zip(state, next)) {
    Shape shape(cast<ShapedType>(type).getShape());
    for (auto [size, returned] : llvm::zip_equal(shape, getShape(value)))
      if (size != returned)
        hasChanged |= std::exchange(size, anySize) != anySize;
    type = cast<RankedTensorType>(type).clone(shape);
  }
  return hasChanged;
}

Values buildLoop(Node &node, const LoopInputs &inputs, BuildGraph trip) {
  Values operands = inputs.state;
  operands.append(inputs.sequences);
  if (llvm::is_contained(operands, Value()))
    return {};
  size_t carried = inputs.state.size();
  SmallVector<Type> arguments(ValueRange(inputs.state).getTypes());
  for (Value sequence : inputs.sequences)
    arguments.push_back(
        getTensorType(sequence).clone(getShape(sequence).drop_front()));

  std::unique_ptr<Region> body;
  do {
    body = buildRegion(node, arguments, trip);
    if (!body)
      return {};
    if (!llvm::equal(getReturned(*body).take_front(carried), inputs.state,
                     areAlike)) {
      node.fail("its body must give each value that it carries, with the rank "
                "and the type that it started with");
      return {};
    }
  } while (loosenTypes(MutableArrayRef(arguments).take_front(carried),
                       getReturned(*body)));

  OpBuilder &builder = node.getBuilder();
  Value trips = getValueOrCreateConstantIndexOp(builder, node.getLocation(),
                                                inputs.trips);
  auto op = LoopOp::create(builder, node.getLocation(),
                           getReturned(*body).getTypes(), trips, operands,
                           carried, inputs.sequences.size(), inputs.hasFlag);
  op.getBody().takeBody(*body);
  return finishControlFlow(op);
}

Value reverse(Node &node, Value x) {
  if (!x || getShape(x)[0] == 1)
    return x;
  Size length = node.getSize(x, 0);
  return node.slice(x, 0, node.math.sub(length, node.math.number(1)), length,
                    -1);
}

} // namespace qopt::onnx_import
