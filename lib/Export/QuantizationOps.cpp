// Conversions between floats and codes.

#include "Export/Exporter.h"

using namespace mlir;

namespace qopt::onnx_export {

Quantization getQuantization(Value codes, const Layout &layout) {
  Quantization type = Quantization::of(codes);
  int64_t added = std::ssize(layout) - getRank(codes);
  if (type.axis)
    type.axis = findAxis(layout, *type.axis + added);
  return type;
}

static ElementType getStoredType(const Quantization &type) {
  if (type.type == CodeType::I32)
    return ElementType::I32;
  return type.type == CodeType::U8 ? ElementType::U8 : ElementType::I8;
}

/// Writes a QuantizeLinear or a DequantizeLinear.
static Name convert(Graph &out, StringRef node, const Name &input,
                    const Quantization &type) {
  Shape shape;
  SmallVector<NodeAttribute, 1> attributes;
  if (type.axis) {
    shape.push_back(std::ssize(type.params));
    attributes.push_back({"axis", *type.axis});
  }
  SmallVector<double> scales;
  SmallVector<double> zeroPoints;
  for (QParams channel : type.params) {
    scales.push_back(channel.scale);
    zeroPoints.push_back(channel.zeroPoint);
  }
  return out.add(
      node,
      {input,
       out.constant(makeTensor(ElementType::F32, shape, scales), "scale"),
       out.constant(makeTensor(getStoredType(type), shape, zeroPoints),
                    "zero_point")},
      attributes);
}

Name writeQuantize(Graph &out, const Name &floats, const Quantization &type) {
  Name codes = convert(out, "QuantizeLinear", floats, type);
  if (type.codes == getFullRange(type.type))
    return codes;
  return out.add("Clip",
                 {codes, out.scalar(type.codes.min, getStoredType(type)),
                  out.scalar(type.codes.max, getStoredType(type))});
}

Name writeDequantize(Graph &out, const Name &codes, const Quantization &type) {
  return convert(out, "DequantizeLinear", codes, type);
}

Name writeZeroPoints(Graph &out, Value codes) {
  auto values = llvm::map_to_vector(
      Quantization::of(codes).params,
      [](QParams params) -> double { return params.zeroPoint; });
  ElementType type = getStoredType(codes);
  return llvm::all_equal(values)
             ? out.scalar(values[0], type)
             : out.constant(makeTensor(type, std::ssize(values), values));
}

Placed write(Exporter &out, QuantizeOp op) {
  Layout layout = out.getLayout(op.getInput());
  return {writeQuantize(out, out.get(op.getInput(), layout),
                        getQuantization(op.getResult(), layout)),
          layout};
}

Placed write(Exporter &out, BitcastOp op) {
  Layout layout = out.getLayout(op.getInput());
  Name input = out.get(op.getInput(), layout);
  ElementType type = getStoredType(op.getResult());
  return {type == getStoredType(op.getInput()) ? input : out.cast(input, type),
          layout};
}

} // namespace qopt::onnx_export
