#include "Train/Trainer/Batch.h"

#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/GraphBuilder.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace qopt {
namespace {

/// The shape of one sample, for each value that holds many.
using SampleShapes = DenseMap<Value, Shape>;

Shape prepend(int64_t first, ArrayRef<int64_t> rest) {
  Shape list = {first};
  llvm::append_range(list, rest);
  return list;
}

Shape concatenate(int64_t size, ArrayRef<int64_t> sample) {
  return sample.empty() ? Shape{size}
                        : prepend(size * sample[0], sample.drop_front());
}

/// Rebuilds one op. Concatenated samples are the same bytes as stacked ones, so
/// each rule takes the view that suits it.
class OpBatcher {
public:
  OpBatcher(Operation *op, const SampleShapes &samples, int64_t size)
      : op(op), samples(samples), size(size), builder(op),
        graph(builder, op->getLoc()), shape(getShape(op->getResult(0))) {}

  /// The results of all samples, one after another, in any shape.
  Value build() {
    auto fused = dyn_cast<TailOpInterface>(op);
    if (fused && !fused.getTail().empty())
      return buildOneByOne();
    return TypeSwitch<Operation *, Value>(op)
        .Case<ReshapeOp, ObserveOp>([&](auto) { return op->getOperand(0); })
        .Case<ElementwiseOp, SnapOp>([&](auto) { return buildBroadcasting(0); })
        .Case<MatMulOp, ReduceOp, BroadcastOp, TransposeOp, PadOp, SliceOp,
              GatherOp, ConcatOp>(
            [&](auto concrete) { return build(concrete); })
        .Default([&](auto) {
          return keepsFirstAxis() ? cloneAsItIs() : buildOneByOne();
        });
  }

  Value combine(AllReduceOp reduce) {
    Combiner combiner = reduce.getCombiner();
    Value own = graph.reduce(combiner, stack(reduce.getInput()), 0);
    return graph.allReduce(combiner, graph.reshape(own, shape));
  }

  Value asConcatenated(Value value) {
    Shape wanted = concatenate(size, shape);
    // An op that did nothing still needs a value of its own.
    bool isReady = value && !samples.contains(value) &&
                   getShape(value) == ArrayRef(wanted);
    return isReady ? value : graph.reshape(value, wanted);
  }

private:
  bool areShared(ValueRange values) const {
    return llvm::none_of(values,
                         [&](Value value) { return samples.contains(value); });
  }

  bool keepsFirstAxis() const {
    return areShared(op->getOperands().drop_front()) &&
           mapAxis(op->getOpOperand(0), 0) == 0;
  }

  /// With a first axis for the samples, and at least `rank` after it.
  Value stack(Value value, size_t rank = 0) {
    ArrayRef<int64_t> sample = samples.at(value);
    return graph.reshape(
        value,
        prepend(size, extendRank(sample, std::max(rank, sample.size()))));
  }

  Value cloneAsItIs() {
    Type type = getTensorType(op->getResult(0)).clone(concatenate(size, shape));
    return cloneWithOperands(builder, op, {}, type);
  }

  Value cloneStacked(ValueRange operands) {
    Type type = getTensorType(op->getResult(0)).clone(prepend(size, shape));
    return cloneWithOperands(builder, op, operands, type);
  }

  /// For an op whose operands broadcast along all but their last `own` axes.
  Value buildBroadcasting(size_t own) {
    auto staysAligned = [&](Value operand) {
      auto sample = samples.find(operand);
      if (sample == samples.end())
        return extendRank(getShape(operand), shape.size())[0] == 1;
      return sample->second.size() == shape.size() &&
             sample->second[0] == shape[0];
    };
    // Without reshapes in between, the op can still join an epilogue.
    if (shape.size() > own && llvm::all_of(op->getOperands(), staysAligned))
      return cloneAsItIs();
    return cloneStacked(
        llvm::map_to_vector(op->getOperands(), [&](Value operand) {
          return areShared(operand) ? operand : stack(operand, shape.size());
        }));
  }

  Value build(MatMulOp matmul) {
    if (!areShared(op->getOperands().drop_front(2)))
      return buildOneByOne();
    Value weight = matmul.getWeight();
    return areShared(weight) && getRank(weight) == 2 ? cloneAsItIs()
                                                     : buildBroadcasting(2);
  }

  static Shape shift(ArrayRef<int64_t> axes) {
    return llvm::map_to_vector(axes, [](int64_t axis) { return axis + 1; });
  }

  Value build(ReduceOp reduce) {
    return graph.reduce(reduce.getCombiner(), stack(reduce.getInput()),
                        shift(reduce.getAxes()));
  }

  Value broadcast(Value value, ArrayRef<int64_t> sample) {
    return graph.broadcast(
        value, getAsIndexOpFoldResult(op->getContext(), prepend(size, sample)));
  }

  Value build(BroadcastOp repeat) {
    return broadcast(stack(repeat.getInput(), shape.size()), shape);
  }

  Value build(TransposeOp transpose) {
    return graph.transpose(stack(transpose.getInput()),
                           prepend(0, shift(transpose.getPermutation())));
  }

  Value build(PadOp pad) {
    Shape padding = prepend(0, pad.getPadding());
    padding.insert(padding.end() - shape.size(), 0);
    return graph.pad(stack(pad.getInput()), padding,
                     pad.getValue().convertToDouble());
  }

  Value build(SliceOp slice) {
    SmallVector<OpFoldResult> sizes =
        getMixedValues(slice.getStaticSizes(), slice.getSizes(), builder);
    return graph.slice(stack(slice.getInput()), slice.getAxis() + 1, sizes[0],
                       sizes[1], slice.getStep());
  }

  Value build(GatherOp gather) {
    Value table = gather.getInput();
    Value indices = gather.getIndices();
    int64_t axis = gather.getAxis();
    if (areShared(indices))
      return graph.gather(stack(table), indices, axis + 1);
    if (!areShared(table))
      return buildOneByOne();
    return graph.moveAxis(graph.gather(table, stack(indices), axis), axis, 0);
  }

  Value build(ConcatOp concat) {
    auto parts = llvm::map_to_vector(concat.getInputs(), [&](Value part) {
      return areShared(part) ? broadcast(part, getShape(part)) : stack(part);
    });
    return graph.concat(parts, concat.getAxis() + 1);
  }

  Value buildOneByOne() {
    SmallVector<Value> results;
    for (int64_t number : llvm::seq(size)) {
      SmallVector<Value> operands(op->getOperands());
      for (Value &operand : operands)
        if (!areShared(operand))
          operand = graph.reshape(graph.slice(stack(operand), 0,
                                              builder.getIndexAttr(number),
                                              builder.getIndexAttr(1)),
                                  samples.at(operand));
      if (llvm::is_contained(operands, Value()))
        return {};
      results.push_back(graph.reshape(
          cloneWithOperands(builder, op, operands, op->getResultTypes()[0]),
          prepend(1, shape)));
    }
    return graph.concat(results, 0);
  }

  Operation *op;
  const SampleShapes &samples;
  int64_t size;
  OpBuilder builder;
  GraphBuilder graph;
  /// Of one sample's result.
  Shape shape;
};

} // namespace

LogicalResult batchFunction(func::FuncOp function, unsigned inputs,
                            int64_t size) {
  Block &body = function.front();
  SampleShapes samples;
  for (Value input : body.getArguments().take_front(inputs)) {
    samples[input] = Shape(getShape(input));
    input.setType(
        getTensorType(input).clone(concatenate(size, getShape(input))));
  }
  for (Operation &op : llvm::make_early_inc_range(body.without_terminator())) {
    if (llvm::none_of(op.getOperands(),
                      [&](Value operand) { return samples.contains(operand); }))
      continue;
    if (!isa<GraphOpInterface>(op))
      return emitError(op.getLoc(), "cannot train through ") << describe(&op);
    OpBatcher batcher(&op, samples, size);
    auto reduce = dyn_cast<AllReduceOp>(op);
    Value batched = reduce ? batcher.combine(reduce)
                           : batcher.asConcatenated(batcher.build());
    if (!batched)
      return failure();
    if (!reduce)
      samples[batched] = Shape(getShape(op.getResult(0)));
    op.getResult(0).replaceAllUsesWith(batched);
    op.erase();
  }
  function.setType(FunctionType::get(function.getContext(),
                                     body.getArgumentTypes(),
                                     body.getTerminator()->getOperandTypes()));
  return success();
}

} // namespace qopt
