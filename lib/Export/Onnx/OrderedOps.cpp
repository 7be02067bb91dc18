// The ops that visit elements in an order.

#include "Export/Onnx/Exporter.h"

using namespace mlir;

namespace qopt::onnx_export {

static Name getWide(Exporter &out, Value value) {
  Name name = out.get(value);
  return isNarrow(getStoredType(value)) ? out.cast(name, ElementType::I32)
                                        : name;
}

static Placed placeWide(Graph &out, const Name &wide, Value result) {
  ElementType type = getStoredType(result);
  return {isNarrow(type) ? out.cast(wide, type) : wide,
          getPlainLayout(getRank(result))};
}

static Name writeIndices(Graph &out, const Name &tensor, int64_t axis) {
  return writeRange(
      out, out.add("Shape", tensor, {{"start", axis}, {"end", axis + 1}}));
}

Placed write(Exporter &out, CumulativeOp op) {
  Name input = getWide(out, op.getInput());
  int64_t axis = op.getAxis(), rank = getRank(op);
  if (op.getFunction() == Function::Add)
    return placeWide(
        out, out.add("CumSum", {input, out.scalar(axis, ElementType::I64)}),
        op);

  // This opset has no running product, so each result multiplies a row of a
  // triangle.
  Name indices = writeIndices(out, input, axis);
  auto alongAxis = [&](int64_t following) {
    Shape shape(following + 1, 1);
    shape[0] = -1;
    return out.add("Reshape", {indices, out.integers(shape)});
  };
  Name counts = out.add("LessOrEqual",
                        {alongAxis(rank - axis - 1), alongAxis(rank - axis)});
  ElementType type = getStoredType(op);
  Name factors = out.add(
      "Where", {counts, out.add("Unsqueeze", {input, out.integers(axis)}),
                out.scalar(1, isNarrow(type) ? ElementType::I32 : type)});
  return placeWide(out,
                   out.add("ReduceProd", {factors, out.integers(axis + 1)},
                           {{"keepdims", 0}}),
                   op);
}

Placed write(Exporter &out, ScatterOp op) {
  // ScatterND would leave the order of equal indices open.
  Name updates = getWide(out, op.getUpdates());
  Name column =
      out.add("Unsqueeze", {out.get(op.getIndices()), out.integers(1)});
  Name indices = out.add("Expand", {column, out.add("Shape", updates)});
  StringRef reduction =
      op.getFunction() ? stringifyFunction(*op.getFunction()) : "none";
  return placeWide(out,
                   out.add("ScatterElements",
                           {getWide(out, op.getInput()), indices, updates},
                           {{"reduction", reduction}}),
                   op);
}

Placed write(Exporter &out, TopKOp op) {
  out.add("TopK", {getWide(out, op.getInput()),
                   out.getSizes(op.getStaticSizes(), op.getSizes())});
  return {out.addOutput(), getPlainLayout(getRank(op))};
}

Placed write(Exporter &out, SuppressOp op) {
  // The scores only say the order, and put what is not eligible below 0.
  Name eligible =
      out.add("Unsqueeze", {out.get(op.getEligible()), out.integers(1)});
  Name places = out.cast(writeIndices(out, eligible, 2), ElementType::F32);
  Name scores =
      out.add("Where", {eligible, out.add("Sub", {out.scalar(0x1p24), places}),
                        out.scalar(-1)});
  Name chosen =
      out.add("NonMaxSuppression", {out.get(op.getBoxes(), {0, 2, 1}), scores,
                                    out.get(op.getLimit()),
                                    out.get(op.getThreshold()), out.scalar(0)});
  Name zeros = out.add("ConstantOfShape", out.add("Shape", eligible));
  Name ones = out.add("Expand",
                      {out.scalar(1), out.add("Shape", chosen, {{"end", 1}})});
  Name kept =
      out.cast(out.add("ScatterND", {zeros, chosen, ones}), ElementType::Bool);
  return {out.add("Squeeze", {kept, out.integers(1)}), {0, 1}};
}

} // namespace qopt::onnx_export
