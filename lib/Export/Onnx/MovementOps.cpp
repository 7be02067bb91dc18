// The ops that only move elements.

#include "Export/Onnx/Exporter.h"
#include "IR/Interpreter/Scalar.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace qopt::onnx_export {

Placed write(Exporter &out, ReshapeOp op) {
  // A layout that moves only axes of size 1 has the elements in order.
  Value input = op.getInput();
  Layout layout = out.getLayout(input);
  if (!llvm::is_sorted(llvm::filter_to_vector(
          layout, [&](int64_t axis) { return getShape(input)[axis] != 1; })))
    layout = getPlainLayout(getRank(input));

  // By default, a size of 0 would stand for that of the input.
  ArrayRef<int64_t> sizes = op.getStaticSizes();
  SmallVector<NodeAttribute, 1> attributes;
  if (!llvm::is_contained(sizes, -1) && multiplySizes(sizes) <= 0)
    attributes.push_back({"allowzero", 1});
  return {out.add("Reshape",
                  {out.get(input, layout), out.getSizes(sizes, op.getSizes())},
                  attributes),
          getPlainLayout(getRank(op))};
}

Placed write(Exporter &out, BroadcastOp op) {
  return {out.add("Expand", {out.get(op.getInput()),
                             out.getSizes(op.getStaticSizes(), op.getSizes())}),
          getPlainLayout(getRank(op))};
}

Placed write(Exporter &out, PadOp op) {
  Layout layout = out.getLayout(op.getInput());
  Shape pads =
      applyPermutation(op.getPadding().take_front(getRank(op)), layout);
  llvm::append_range(
      pads, applyPermutation(op.getPadding().take_back(getRank(op)), layout));
  Tensor filler(getStoredType(op), {});
  reference::store(filler, 0, reference::getFiller(op));
  return {out.add("Pad", {out.get(op.getInput(), layout), out.integers(pads),
                          out.constant(filler)}),
          layout};
}

/// The two entries of the list of a slice or an iota: a first and a count.
template <typename Op>
static std::pair<Name, Name> getFirstAndCount(Exporter &out, Op op) {
  ArrayRef<int64_t> sizes = op.getStaticSizes();
  ValueRange dynamic = op.getSizes();
  size_t split = sizes[0] == anySize ? 1 : 0;
  return {out.getSizes(sizes[0], dynamic.take_front(split)),
          out.getSizes(sizes[1], dynamic.drop_front(split))};
}

Name writeRange(Graph &out, const Name &count) {
  return out.add("Range",
                 {out.scalar(0, ElementType::I64), out.add("Squeeze", count),
                  out.scalar(1, ElementType::I64)});
}

Placed write(Exporter &out, SliceOp op) {
  Layout layout = out.getLayout(op.getInput());
  Name input = out.get(op.getInput(), layout);
  int64_t axis = findAxis(layout, op.getAxis());
  int64_t step = op.getStep();
  auto slice = [&](const Name &start, const Name &end) -> Placed {
    return {out.add("Slice", {input, start, end, out.integers(axis),
                              out.integers(step)}),
            layout};
  };

  ArrayRef<int64_t> sizes = op.getStaticSizes();
  if (op.getSizes().empty() && step != 0 && sizes[1] > 0) {
    // A negative end would count from the back.
    int64_t end = sizes[0] + sizes[1] * step;
    return slice(out.integers(sizes[0]),
                 out.integers(end < 0 ? INT64_MIN : end));
  }
  auto [first, count] = getFirstAndCount(out, op);
  auto advance = [&, first = first](const Name &positions) {
    return out.add(
        "Add",
        {first, step == 1 ? positions
                          : out.add("Mul", {positions, out.integers(step)})});
  };
  if (step > 0)
    return slice(first, advance(count));
  return {out.add("Gather", {input, advance(writeRange(out, count))},
                  {{"axis", axis}}),
          layout};
}

Placed write(Exporter &out, GatherOp op) {
  // A list of indices keeps the rank, so any layout will do.
  bool isList = getRank(op.getIndices()) == 1;
  Layout layout = isList ? out.getLayout(op.getInput())
                         : getPlainLayout(getRank(op.getInput()));
  return {out.add("Gather",
                  {out.get(op.getInput(), layout), out.get(op.getIndices())},
                  {{"axis", findAxis(layout, op.getAxis())}}),
          isList ? layout : getPlainLayout(getRank(op))};
}

Placed write(Exporter &out, ConcatOp op) {
  Layout layout = out.chooseLayout(op.getInputs(), getRank(op));
  auto inputs = llvm::map_to_vector(
      op.getInputs(), [&](Value input) { return out.get(input, layout); });
  return {out.add("Concat", inputs, {{"axis", findAxis(layout, op.getAxis())}}),
          layout};
}

Placed write(Exporter &out, IotaOp op) {
  if (op.getStaticSizes()[1] == 1)
    return {out.add("Identity",
                    out.getSizes(op.getStaticSizes()[0], op.getSizes())),
            {0}};
  auto [first, count] = getFirstAndCount(out, op);
  return {out.add("Add", {writeRange(out, count), first}), {0}};
}

} // namespace qopt::onnx_export
