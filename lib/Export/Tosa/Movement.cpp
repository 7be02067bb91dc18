#include "Export/Tosa/Lowering.h"

#include "IR/Analysis/Dataflow.h"

using namespace mlir;

namespace qopt::tosa_export {

bool movesElements(Operation *op) {
  return isa<PadOp>(op) ||
         (getRole(op) == Role::Movement && isa<GraphOpInterface>(op));
}

FittedWindow::FittedWindow(TosaBuilder &b, Value input, Window given,
                           ArrayRef<int64_t> result)
    : image(input), window(std::move(given)), shape(result) {
  if (window.size() == 1) {
    Shape line(getShape(image));
    line.insert(line.begin() + 1, 1);
    image = b.reshape(image, line);
    shape.insert(shape.begin() + 1, 1);
    window.insert(window.begin(), WindowAxis());
  }
  for (auto [number, axis] : llvm::enumerate(window)) {
    int64_t length = getShape(image)[number + 1];
    // TOSA wants the last window to end where the padded image does.
    axis.after -= axis.getPaddedSize(length) - axis.getSpan() -
                  (shape[number + 1] - 1) * axis.stride;
    if (axis.inputDilation == 1) {
      int64_t first = std::max<int64_t>(-axis.before, 0);
      int64_t rest = std::max<int64_t>(-axis.after, 0);
      image = b.slice(image, number + 1, first, length - first - rest);
      axis.before += first;
      axis.after += rest;
    }
    size.push_back(axis.size);
    stride.push_back(axis.stride);
    dilation.push_back(axis.dilation);
    pad.append({axis.before, axis.after});
  }
}

static Value takeMaxima(Lowering &lowering, PoolOp op, Value x) {
  TosaBuilder &b = lowering.b;
  FittedWindow fitted(b, x, getWindow(op), getShape(op));
  if (op.getCombiner() != Combiner::Max || fitted.window.size() != 2 ||
      getBits(x) > 16 ||
      llvm::any_of(fitted.window, [](const WindowAxis &axis) {
        return axis.dilation != 1 ||
               std::max(axis.before, axis.after) >= axis.size;
      })) {
    lowering.refuse(
        op, "its pools have up to two dimensions, no dilation, and less "
            "padding than the window");
    return b.constant(getBits(x), getShape(op), 0);
  }
  return b.reshape(b.emit<tosa::MaxPool2dOp>(fitted.shape, getElementType(x),
                                             fitted.image,
                                             {b.list("kernel", fitted.size),
                                              b.list("stride", fitted.stride),
                                              b.list("pad", fitted.pad)}),
                   getShape(op));
}

static Value takeSlice(TosaBuilder &b, SliceOp op, Value x) {
  int64_t first = *getConstantIntValue(
      getMixedValues(op.getStaticSizes(), op.getSizes(), b)[0]);
  int64_t count = getShape(op)[op.getAxis()];
  if (op.getStep() == 1)
    return b.slice(x, op.getAxis(), first, count);
  auto indices = llvm::map_to_vector(
      llvm::seq(count), [&](int64_t at) { return first + at * op.getStep(); });
  return b.gather(x, b.constant(32, count, indices), op.getAxis());
}

static Value lookUpRows(Lowering &lowering, GatherOp op, Value x) {
  TosaBuilder &b = lowering.b;
  Value indices = lowering.getPlain(op.getIndices());
  Value fromEnd =
      b.map<tosa::AddOp>({indices, b.number(getShape(x)[op.getAxis()])});
  Value isNegative =
      b.map<tosa::GreaterOp>({b.number(0), indices}, b.getI1Type());
  indices = b.reshape(b.map<tosa::SelectOp>({isNegative, fromEnd, indices}),
                      getShape(indices));
  return b.gather(x, indices, op.getAxis());
}

Value move(Lowering &lowering, Operation *op, ArrayRef<Value> inputs,
           const Coding &coding) {
  TosaBuilder &b = lowering.b;
  Value x = inputs[0];
  // TOSA does not gather booleans.
  if (getBits(x) == 1 && isa<GatherOp, SliceOp>(op))
    return b.cast(move(lowering, op, b.cast(x, 8), coding), 1);
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](BroadcastOp broadcast) {
        return b.broadcast(x, getShape(broadcast));
      })
      .Case([&](TransposeOp transpose) {
        return b.transpose(x, transpose.getPermutation());
      })
      .Case([&](ConcatOp concat) { return b.concat(inputs, concat.getAxis()); })
      .Case([&](SliceOp slice) { return takeSlice(b, slice, x); })
      .Case([&](GatherOp gather) { return lookUpRows(lowering, gather, x); })
      .Case([&](PoolOp pool) { return takeMaxima(lowering, pool, x); })
      .Case([&](PadOp pad) {
        return b.pad(x, pad.getPadding(),
                     coding.encode(pad.getValue().convertToDouble()));
      })
      .Case([&](ReduceOp reduce) {
        return reduce.getCombiner() == Combiner::Max
                   ? b.reduce<tosa::ReduceMaxOp>(x, reduce.getAxes())
                   : b.reduce<tosa::ReduceMinOp>(x, reduce.getAxes());
      })
      .Default([&](Operation *) {
        return b.reshape(x, getShape(op->getResult(0)));
      });
}

} // namespace qopt::tosa_export
