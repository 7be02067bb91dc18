#include "Import/Linalg/Body.h"

#include "Import/Linalg/Scalars.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace qopt::linalg_import {

Shape getLoops(AffineMap map) {
  return llvm::map_to_vector(map.getResults(), [](AffineExpr result) {
    auto loop = dyn_cast<AffineDimExpr>(result);
    return loop ? int64_t{loop.getPosition()} : ViewBuilder::unlabeled;
  });
}

std::optional<Sizes> getLoopSizes(ViewBuilder &graph, linalg::LinalgOp op) {
  Sizes sizes(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands()) {
    Value tensor = graph.get(operand.get());
    if (!tensor)
      continue;
    for (auto [axis, loop] :
         llvm::enumerate(getLoops(op.getMatchingIndexingMap(&operand))))
      if (loop != ViewBuilder::unlabeled &&
          (!sizes[loop] || getShape(tensor)[axis] != anySize))
        sizes[loop] = graph.getSize(tensor, axis);
  }
  if (llvm::is_contained(sizes, OpFoldResult()))
    return std::nullopt;
  return sizes;
}

bool dependsOnData(OpFoldResult scalar) {
  SetVector<Operation *> ops;
  if (auto value = dyn_cast<Value>(scalar); value && value.getDefiningOp())
    ops.insert(value.getDefiningOp());
  for (size_t next = 0; next < ops.size(); ++next) {
    if (isa<tensor::ExtractOp>(ops[next]))
      return true;
    for (Value operand : ops[next]->getOperands())
      if (operand.getDefiningOp() && !isa<ShapedType>(operand.getType()))
        ops.insert(operand.getDefiningOp());
  }
  return false;
}

Body::Body(ViewBuilder &graph, linalg::LinalgOp op, Sizes loopSizes)
    : graph(graph), op(op), loopSizes(std::move(loopSizes)),
      labels(llvm::to_vector(llvm::seq(std::ssize(this->loopSizes)))),
      loopIndices(labels.size()) {
  // Going in order keeps the recursion shallow, however long the body is.
  if (op)
    for (Operation &inner : *op.getBlock())
      for (Value result : inner.getResults())
        evaluate(result);
}

Value Body::evaluate(Value scalar) {
  if (auto known = values.find(scalar); known != values.end())
    return known->second;
  Value result =
      scalar.getType().isIntOrIndexOrFloat() ? compute(scalar) : Value();
  return values[scalar] = result;
}

Value Body::compute(Value scalar) {
  bool isInside = op && scalar.getParentBlock() == op.getBlock();
  if (Attribute constant; matchPattern(scalar, m_Constant(&constant)))
    return graph.convertConstant(constant);
  if (!isInside && scalar.getType().isIndex() && !dependsOnData(scalar))
    return toData(scalar);

  if (auto argument = dyn_cast<BlockArgument>(scalar)) {
    if (!isInside)
      return {};
    OpOperand &operand = op->getOpOperand(argument.getArgNumber());
    bool accumulates = op.isDpsInit(&operand) && op.getNumReductionLoops() > 0;
    return accumulates ? Value() : read(operand);
  }
  auto evaluateOperand = [&](Value operand) { return evaluate(operand); };
  Operation *producer = scalar.getDefiningOp();
  if (auto index = dyn_cast<linalg::IndexOp>(producer))
    return getIndices(index.getDim());
  if (auto dim = dyn_cast<tensor::DimOp>(producer)) {
    Value source = graph.get(dim.getSource());
    std::optional<int64_t> axis = dim.getConstantIndex();
    if (!source || !axis || *axis < 0 || *axis >= getRank(source))
      return {};
    return toData(graph.getSize(source, *axis));
  }
  if (auto extract = dyn_cast<tensor::ExtractOp>(producer))
    return lookUp(graph.get(extract.getTensor()),
                  llvm::map_to_vector(extract.getIndices(), evaluateOperand));
  return applyToTensors(graph, producer, evaluateOperand);
}

Value Body::toData(OpFoldResult size) {
  if (std::optional<int64_t> known = getConstantIntValue(size))
    return graph.convertConstant(graph.getBuilder().getIndexAttr(*known));
  if (dependsOnData(size))
    return evaluate(cast<Value>(size));
  return graph.reshape(graph.iota(size, graph.index(1)), Shape());
}

Operation *Body::findCulprit() {
  auto isKnown = [&](Value scalar) {
    return isa<ShapedType>(scalar.getType()) || evaluate(scalar);
  };
  for (Operation &inner : op.getBlock()->without_terminator())
    if (llvm::all_of(inner.getOperands(), isKnown) &&
        !isa<cf::AssertOp>(inner) &&
        (inner.getNumResults() == 0 ||
         !llvm::all_of(inner.getResults(),
                       [&](Value x) { return evaluate(x); })))
      return &inner;
  return nullptr;
}

Value Body::toLoops(Value x, ArrayRef<int64_t> loops) {
  return graph.getRepeated(graph.relabel(x, loops, labels));
}

Value Body::getIndices(int64_t loop) {
  if (!loopIndices[loop])
    loopIndices[loop] =
        toLoops(graph.iota(graph.index(0), loopSizes[loop]), loop);
  return loopIndices[loop];
}

Value Body::read(OpOperand &operand) {
  if (!isa<ShapedType>(operand.get().getType()))
    return evaluate(operand.get());
  Value tensor = graph.get(operand.get());
  if (!tensor || getRank(tensor) == 0)
    return tensor;
  AffineMap map = op.getMatchingIndexingMap(&operand);
  Shape loops = getLoops(map);
  // Any other index into an axis of size 1 must be 0.
  bool isView =
      llvm::all_of(llvm::zip(loops, getShape(tensor)), [&](auto axis) {
        auto [loop, size] = axis;
        return loop == ViewBuilder::unlabeled ? size == 1
                                              : llvm::count(loops, loop) == 1;
      });
  if (isView)
    return toLoops(tensor, loops);
  return lookUp(tensor, llvm::map_to_vector(map.getResults(), [&](auto result) {
                  return evaluate(result);
                }));
}

Value Body::evaluate(AffineExpr expression) {
  if (auto loop = dyn_cast<AffineDimExpr>(expression))
    return getIndices(loop.getPosition());
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return toData(graph.index(constant.getValue()));
  auto binary = dyn_cast<AffineBinaryOpExpr>(expression);
  if (!binary)
    return {};
  Value lhs = evaluate(binary.getLHS());
  Value rhs = evaluate(binary.getRHS());
  auto apply = [&](Function function, Value a, Value b) {
    return graph.elementwise(function, {a, b});
  };
  using enum Function;
  if (binary.getKind() == AffineExprKind::Add)
    return apply(Add, lhs, rhs);
  if (binary.getKind() == AffineExprKind::Mul)
    return apply(Mul, lhs, rhs);
  // Division truncates, which is the floor for a dividend that is a loop.
  if (!isa<AffineDimExpr>(binary.getLHS()) ||
      binary.getKind() == AffineExprKind::CeilDiv)
    return {};
  Value quotient = apply(Div, lhs, rhs);
  return binary.getKind() == AffineExprKind::FloorDiv
             ? quotient
             : apply(Sub, lhs, apply(Mul, quotient, rhs));
}

/// Where no two indices depend on one loop, each axis is looked up by itself.
/// So an embedding is a gather of rows, and a resize one of rows and columns.
Value Body::lookUp(Value table, ArrayRef<Value> indices) {
  if (!table || llvm::is_contained(indices, Value()))
    return {};
  Value result = table;
  Shape resultLoops;
  for (auto [axis, index] : llvm::enumerate(indices)) {
    Shape loops;
    for (auto [loop, size] : llvm::enumerate(getShape(index)))
      if (size != 1)
        loops.push_back(loop);
    if (llvm::any_of(loops, [&](int64_t loop) {
          return llvm::is_contained(resultLoops, loop);
        }))
      return lookUpFlat(table, indices);

    int64_t size = getShape(table)[axis];
    if (size == 1 && loops.empty())
      loops.push_back(ViewBuilder::unlabeled);
    else if (loops.size() != 1 || index != loopIndices[loops[0]] ||
             size == anySize || size != getShape(index)[loops[0]])
      result = graph.gather(result,
                            loops.empty() ? graph.reshape(index, Shape())
                                          : graph.relabel(index, labels, loops),
                            resultLoops.size());
    llvm::append_range(resultLoops, loops);
  }
  return toLoops(result, resultLoops);
}

Value Body::lookUpFlat(Value table, ArrayRef<Value> indices) {
  Value offset = indices.front();
  for (int64_t axis = 1; axis < std::ssize(indices); ++axis) {
    Value size = toData(graph.getSize(table, axis));
    offset = graph.elementwise(
        Function::Add,
        {graph.elementwise(Function::Mul, {offset, size}), indices[axis]});
  }
  return graph.gather(graph.merge(table, getRank(table)), offset, 0);
}

} // namespace qopt::linalg_import
