#include "Compile/Emit/Builder/EpilogueEmitter.h"

#include "Compile/Emit/Builder/Functions.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Shapes.h"

using namespace mlir;

namespace qopt::codegen {

Index emitOffset(Emitter &emitter, const Index &position, Extents shape,
                 Extents strides) {
  collapseAxes(shape, strides);
  Index offset;
  for (auto [index, stride] :
       llvm::zip(emitter.delinearize(position, shape), strides))
    offset = offset + index * stride;
  return offset;
}

/// `values` may hold vectors for some of the epilogue's constants.
static Value emitBody(Emitter &emitter, TailOpInterface op,
                      ArrayRef<Value> arguments, IRMapping values) {
  if (op.getTail().empty())
    return arguments[0];
  Block &body = op.getTail().front();
  values.map(body.getArguments(), arguments);
  if (isa_and_nonnull<Float32Type>(op.getAccumulatorType()))
    values.map(body.getArgument(0), emitRoundedSum(emitter, arguments[0]));
  auto vector = arguments.empty()
                    ? VectorType()
                    : dyn_cast<VectorType>(arguments[0].getType());
  for (Operation &nested : body.without_terminator()) {
    Value result = nested.getResult(0);
    if (auto elementwise = dyn_cast<ElementwiseOp>(nested)) {
      Values operands =
          llvm::map_to_vector(nested.getOperands(), [&](Value operand) {
            return values.lookup(operand);
          });
      values.map(result, emitElementwise(emitter, elementwise, operands));
      continue;
    }
    if (values.contains(result))
      continue;
    Tensor constant = readConstant(result);
    Type type = emitter.getScalarType(constant.getType());
    values.map(result, emitSplat(emitter, vector ? vector.clone(type) : type,
                                 constant));
  }
  return values.lookup(body.getTerminator()->getOperand(0));
}

Value emitEpilogueWithAnyNan(Emitter &emitter, TailOpInterface op,
                             ArrayRef<Value> arguments) {
  return emitBody(emitter, op, arguments, {});
}

Value emitEpilogue(Emitter &emitter, TailOpInterface op,
                   ArrayRef<Value> arguments) {
  return emitCanonical(emitter, emitEpilogueWithAnyNan(emitter, op, arguments));
}

EpilogueEmitter::EpilogueEmitter(Kernel &kernel, TailOpInterface op,
                                 int64_t firstColumnAxis)
    : kernel(kernel), op(op), shape(kernel.getResultShape()),
      firstColumnAxis(firstColumnAxis),
      columns(multiply(ArrayRef(shape).drop_front(firstColumnAxis))) {
  for (Value operand : op.getTailOperands())
    operands.push_back(kernel.addInput(operand));
  op.getTail().walk([&](ConstantOp constant) {
    if (constant.getType().isF32())
      numbers.push_back(constant);
  });
  if (numbers.empty())
    return;
  Tensor table(ElementType::F32, std::ssize(numbers));
  for (auto [entry, number] : llvm::zip(table.getValues<float>(), numbers))
    entry = readConstant(number).getValues<float>()[0];
  numberTable = kernel.addConstant(table);
}

Value EpilogueEmitter::loadOperand(size_t number, const Index &row,
                                   const Index &column, int64_t width) {
  Extents strides = getBroadcastStrides(
      kernel.getExtents(op.getTailOperands()[number]), shape);
  auto rowPart = [&](ArrayRef<Extent> list) {
    return Extents(list.take_front(firstColumnAxis));
  };
  auto columnPart = [&](ArrayRef<Extent> list) {
    return Extents(list.drop_front(firstColumnAxis));
  };
  Pointer start = operands[number] +
                  emitOffset(kernel, row, rowPart(shape), rowPart(strides));
  Extents sizes = columnPart(shape);
  strides = columnPart(strides);
  collapseAxes(sizes, strides);
  if (sizes.size() == 1)
    return kernel.loadAlong(columns, start + column * strides[0], width,
                            strides[0]);
  // The operand is broadcast along only some of the columns' axes.
  Values elements;
  for (int64_t lane : llvm::seq(width))
    elements.push_back(
        kernel.load(start + emitOffset(kernel, (column + lane).min(columns - 1),
                                       sizes, strides),
                    1));
  return kernel.concat(elements);
}

void EpilogueEmitter::store(ArrayRef<Value> accumulators, ArrayRef<Index> rows,
                            const Index &column) {
  const Target &target = kernel.getTarget();
  int64_t width = getWidth(accumulators[0]);
  // A long epilogue is bound by latency unless several registers go through it
  // side by side.
  size_t together =
      llvm::isPowerOf2_64(width) && width >= target.lanes
          ? std::max<int64_t>(target.registers / 4 * target.lanes / width, 1)
          : 1;

  while (!rows.empty()) {
    size_t count = llvm::bit_floor(std::min(together, rows.size()));
    ArrayRef<Index> group = rows.take_front(count);
    Values arguments = {kernel.concat(accumulators.take_front(count))};
    for (size_t number = 0; number < operands.size(); ++number)
      arguments.push_back(
          kernel.concat(llvm::map_to_vector(group, [&](const Index &row) {
            return loadOperand(number, row, column, width);
          })));
    IRMapping loaded;
    for (auto [i, number] : llvm::enumerate(numbers))
      loaded.map(number, kernel.loadBroadcast(numberTable + i, count * width));
    Value results =
        emitCanonical(kernel, emitBody(kernel, op, arguments, loaded));
    for (auto [i, row] : llvm::enumerate(group))
      kernel.storeAlong(columns, kernel.slice(results, i * width, width),
                        kernel.getResult() + row * columns + column);
    rows = rows.drop_front(count);
    accumulators = accumulators.drop_front(count);
  }
}

} // namespace qopt::codegen
