// Conversions between floats and codes.

#include "Export/Onnx/Exporter.h"
#include "IR/Dialect/Codes.h"

using namespace mlir;

namespace qopt::onnx_export {

Quantization getQuantization(Value codes, const Layout &layout) {
  Quantization type = Quantization::of(codes);
  int64_t added = std::ssize(layout) - getRank(codes);
  if (type.axis)
    type.axis = findAxis(layout, *type.axis + added);
  return type;
}

/// Writes a QuantizeLinear or a DequantizeLinear.
static Name convert(Graph &out, StringRef node, const Name &input,
                    const Quantization &type) {
  if (getBitWidth(type.type) == 16)
    out.allow16BitCodes();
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
       out.constant(makeTensor(getStorage(type.type), shape, zeroPoints),
                    "zero_point")},
      attributes);
}

Name writeQuantize(Graph &out, const Name &floats, const Quantization &type) {
  Name codes = convert(out, "QuantizeLinear", floats, type);
  if (type.codes == getFullRange(type.type))
    return codes;
  auto clip = [&](const Name &integers, ElementType stored) {
    return out.add("Clip", {integers, out.scalar(type.codes.min, stored),
                            out.scalar(type.codes.max, stored)});
  };
  ElementType stored = getStorage(type.type);
  if (getBitWidth(type.type) != 16)
    return clip(codes, stored);
  // ONNX Runtime has no Clip for 16 bits.
  return out.cast(clip(out.cast(codes, ElementType::I32), ElementType::I32),
                  stored);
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
