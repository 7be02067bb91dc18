// What the ops with an epilogue have in common.

#include "IR/Dialect/Codes.h"
#include "IR/Dialect/Shapes.h"

using namespace mlir;

namespace qopt {

static Type getContractionAccumulator(Operation *op) {
  Builder builder(op);
  return holdsCodes(op->getOperand(0)) && !hasLongSum(op)
             ? Type(builder.getI32Type())
             : builder.getF32Type();
}

static Type getCombinedType(Combiner combiner, Value input) {
  bool adds = combiner == Combiner::Sum || combiner == Combiner::Mean;
  if (adds && holdsCodes(input))
    return Float32Type::get(input.getContext());
  return getElementType(input);
}

Type MapOp::getAccumulatorType() { return {}; }
Type ConvOp::getAccumulatorType() { return getContractionAccumulator(*this); }
Type MatMulOp::getAccumulatorType() { return getContractionAccumulator(*this); }
Type PoolOp::getAccumulatorType() {
  return getCombinedType(getCombiner(), getInput());
}
Type ReduceOp::getAccumulatorType() {
  return getCombinedType(getCombiner(), getInput());
}

static LogicalResult verifyBody(TailOpInterface op, Block &body) {
  SmallVector<Type> expected;
  if (Type accumulator = op.getAccumulatorType())
    expected.push_back(accumulator);
  for (Value operand : op.getTailOperands())
    expected.push_back(getElementType(operand));
  if (!llvm::equal(body.getArgumentTypes(), expected))
    return op->emitOpError("(T2) needs epilogue arguments of types ")
           << expected;

  for (Operation &nested : body.without_terminator())
    if (!isa<ElementwiseOp, ConstantOp>(nested) ||
        isa<TensorType>(nested.getResult(0).getType()))
      return op->emitOpError("(T3) may hold only scalar elementwise ops and "
                             "constants, not ")
             << nested.getName();
  if (!isa<YieldOp>(body.back()))
    return op->emitOpError("(T4) needs an epilogue that ends in qopt.yield");
  return success();
}

LogicalResult detail::verifyTail(Operation *operation) {
  auto op = cast<TailOpInterface>(operation);
  Type computed = op.getAccumulatorType();
  if (!op.getTail().empty()) {
    Block &body = op.getTail().front();
    if (failed(verifyBody(op, body)))
      return failure();
    computed = body.back().getOperand(0).getType();
  } else if (!op.getTailOperands().empty()) {
    return op->emitOpError("(T1) has epilogue operands but no epilogue");
  }

  Value result = op->getResult(0);
  if (computed != getElementType(result))
    return op->emitOpError("(T4) computes ")
           << computed << " for a result of " << getElementType(result);
  for (Value operand : op.getTailOperands())
    if (!broadcastsTo(getShape(operand), getShape(result)))
      return op->emitOpError("(T5) cannot broadcast the epilogue operand ")
             << formatShape(getShape(operand)) << " to "
             << formatShape(getShape(result));
  return success();
}

} // namespace qopt
