#include "Compile/Emit/Builder/EpilogueEmitter.h"

#include "Compile/Emit/Builder/Functions.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Shapes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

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

void EpilogueEmitter::setLaneOrder(ArrayRef<int64_t> lanes,
                                   const Pieces &tiles) {
  laneOrder.assign(lanes);
  int64_t count = tiles.count.getStatic(), all = columns.getStatic();
  for (Value operand : op.getTailOperands()) {
    std::optional<Pointer> &copy = reordered.emplace_back();
    if (!isConstant(operand) || !isFloatTensor(operand) ||
        getRank(operand) == 0 || getShape(operand).back() != all ||
        countElements(getShape(operand)) != all)
      continue;
    Tensor storage, table(ElementType::F32, count * tiles.width);
    ArrayRef<float> values = viewFloats(operand, storage);
    for (int64_t tile : llvm::seq(count))
      for (auto [column, lane] : llvm::enumerate(lanes))
        table.getValues<float>()[tile * tiles.width + lane] =
            values[std::min(tile * tiles.width, all - tiles.width) + column];
    copy = kernel.addConstant(table);
  }
}

Value EpilogueEmitter::loadInLaneOrder(size_t number, const Index &row,
                                       const Index &column, int64_t width) {
  if (laneOrder.empty())
    return loadOperand(number, row, column, width);
  // The last tile may start early.
  if (const std::optional<Pointer> &copy = reordered[number])
    return kernel.load(*copy + (column + (width - 1)) / width * width, width);
  return kernel.shuffle(loadOperand(number, row, column, width),
                        invertPermutationVector(laneOrder));
}

bool EpilogueEmitter::isLong() const {
  using enum Function;
  return llvm::any_of(TailOpInterface(op).getTail().getOps<ElementwiseOp>(),
                      [](ElementwiseOp step) {
                        return llvm::is_contained(
                            {Exp, Log, Erf, Tanh, Sigmoid, Sin, Cos, Pow},
                            step.getFunction());
                      });
}

/// LLVM joins registers well, and wider vectors of odd sizes badly.
static Value joinByRegisters(Kernel &kernel, ArrayRef<Value> vectors) {
  int64_t lanes = kernel.getTarget().lanes, width = getWidth(vectors[0]);
  if (vectors.size() == 1 || llvm::isPowerOf2_64(width) || width % lanes != 0)
    return kernel.concat(vectors);
  Values registers;
  for (Value vector : vectors)
    for (int64_t first = 0; first < width; first += lanes)
      registers.push_back(kernel.slice(vector, first, lanes));
  return kernel.concat(registers);
}

/// The CPU does not foresee a walk down the rows, and a store that misses the
/// cache holds up all later ones. Bytes are dense enough to do without.
void EpilogueEmitter::prefetchBelow(const Index &position, int64_t width) {
  constexpr int64_t rowsAhead = 8, lineBytes = 64, cachedBytes = 256 << 10;
  auto prefetch = [&](const Pointer &tensor) {
    int64_t bytes = getByteWidth(tensor.type);
    if (bytes == 1 || multiply(shape).getTypical() < cachedBytes / bytes)
      return;
    for (int64_t at = width - 1; at >= 0; at -= lineBytes / bytes)
      kernel.prefetch(tensor + position + columns * rowsAhead + at);
  };
  prefetch(kernel.getResult());
  for (auto [tensor, start] : llvm::zip(op.getTailOperands(), operands))
    if (kernel.getExtents(tensor) == shape)
      prefetch(start);
}

void EpilogueEmitter::storeTogether(Value accumulators, ArrayRef<Index> rows,
                                    const Index &column) {
  int64_t width = getWidth(accumulators) / std::ssize(rows);
  Values arguments = {accumulators};
  for (size_t number = 0; number < operands.size(); ++number)
    arguments.push_back(joinByRegisters(
        kernel, llvm::map_to_vector(rows, [&](const Index &row) {
          return loadInLaneOrder(number, row, column, width);
        })));
  IRMapping loaded;
  for (auto [i, number] : llvm::enumerate(numbers))
    loaded.map(number,
               kernel.loadBroadcast(numberTable + i, getWidth(accumulators)));
  Value results =
      emitCanonical(kernel, emitBody(kernel, op, arguments, loaded));
  for (auto [i, row] : llvm::enumerate(rows)) {
    Value own = kernel.slice(results, i * width, width);
    kernel.storeAlong(columns,
                      laneOrder.empty() ? own : kernel.shuffle(own, laneOrder),
                      kernel.getResult() + row * columns + column);
    prefetchBelow(row * columns + column, width);
  }
}

/// With the tile out of the registers, they can all serve the epilogue.
void EpilogueEmitter::storeThroughMemory(ArrayRef<Value> accumulators,
                                         ArrayRef<Index> rows,
                                         const Index &column) {
  const Target &target = kernel.getTarget();
  int64_t width = getWidth(accumulators[0]), all = std::ssize(rows);
  int64_t most = llvm::divideCeil(target.registers / 4 * target.lanes, width);
  Pieces groups(all, llvm::divideCeil(all, llvm::divideCeil(all, most)));
  ElementType type = *getStorage(getElementTypeOrSelf(accumulators[0]));
  Pointer sums = kernel.addScratch(type, all * width);
  Pointer places = kernel.addScratch(ElementType::I64, all);
  for (auto [number, sum, row] : llvm::enumerate(accumulators, rows)) {
    kernel.store(sum, sums + number * width);
    kernel.store(kernel.splatIndex(kernel.getVectorType(1, places.type), row),
                 places + number);
  }
  kernel.loop(0, groups.count, [&](const Index &group) {
    Index first = groups.getStart(group);
    storeTogether(kernel.load(sums + first * width, groups.width * width),
                  llvm::map_to_vector(llvm::seq(groups.width),
                                      [&](int64_t row) {
                                        return kernel.loadIndex(places + first +
                                                                row);
                                      }),
                  column);
  });
}

void EpilogueEmitter::store(ArrayRef<Value> accumulators, ArrayRef<Index> rows,
                            const Index &column) {
  const Target &target = kernel.getTarget();
  int64_t width = getWidth(accumulators[0]);
  // A long epilogue is bound by latency unless several registers go through it
  // side by side.
  int64_t room = target.registers / 4 * target.lanes;
  if (isLong() && width % target.lanes == 0 &&
      std::ssize(rows) * width > room &&
      !getElementTypeOrSelf(accumulators[0]).isF64())
    return storeThroughMemory(accumulators, rows, column);
  size_t together = llvm::isPowerOf2_64(width) && width >= target.lanes
                        ? std::max<int64_t>(room / width, 1)
                        : 1;
  while (!rows.empty()) {
    size_t count = llvm::bit_floor(std::min(together, rows.size()));
    storeTogether(kernel.concat(accumulators.take_front(count)),
                  rows.take_front(count), column);
    rows = rows.drop_front(count);
    accumulators = accumulators.drop_front(count);
  }
}

} // namespace qopt::codegen
