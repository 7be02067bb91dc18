// Convolutions and pools, which ONNX has channels-first only.

#include "Export/Onnx/Exporter.h"
#include "IR/Dialect/Constants.h"

#include <cmath>

using namespace mlir;

namespace qopt::onnx_export {

static Shape collect(const Window &window, int64_t WindowAxis::*field) {
  return llvm::map_to_vector(
      window, [&](const WindowAxis &axis) { return axis.*field; });
}

static Shape getPads(const Window &window) {
  Shape pads = collect(window, &WindowAxis::before);
  llvm::append_range(pads, collect(window, &WindowAxis::after));
  return pads;
}

static SmallVector<NodeAttribute> getAttributes(const Window &window) {
  SmallVector<NodeAttribute> attributes = {
      {"kernel_shape", collect(window, &WindowAxis::size)},
      {"strides", collect(window, &WindowAxis::stride)},
      {"pads", getPads(window)}};
  // ONNX Runtime's integer average pool does not know this attribute.
  if (llvm::any_of(window, [](WindowAxis axis) { return axis.dilation != 1; }))
    attributes.push_back({"dilations", collect(window, &WindowAxis::dilation)});
  return attributes;
}

/// Takes every `stride`th index of a spatial axis, less some at both ends.
static Name trim(Graph &out, const Name &input, int64_t spatialAxis,
                 int64_t front, int64_t back, int64_t stride = 1) {
  if (front == 0 && back == 0 && stride == 1)
    return input;
  return out.add("Slice",
                 {input, out.integers(front),
                  out.integers(back == 0 ? INT64_MAX : -back),
                  out.integers(2 + spatialAxis), out.integers(stride)});
}

/// Does the window's negative padding, which ONNX has no attribute for.
static Name crop(Graph &out, Name input, Window &window) {
  for (auto [number, axis] : llvm::enumerate(window)) {
    int64_t front = std::max<int64_t>(-axis.before, 0);
    int64_t back = std::max<int64_t>(-axis.after, 0);
    input = trim(out, input, number, front, back);
    axis.before += front;
    axis.after += back;
  }
  return input;
}

/// Applies the window's padding, of which none is negative.
static Name pad(Graph &out, const Name &input, const Window &window,
                double value, ElementType type) {
  Shape pads = getPads(window);
  if (llvm::all_of(pads, [](int64_t amount) { return amount == 0; }))
    return input;
  pads.insert(pads.begin() + window.size(), 2, 0);
  pads.insert(pads.begin(), 2, 0);
  return out.add("Pad", {input, out.integers(pads), out.scalar(value, type)});
}

//===----------------------------------------------------------------------===//
// Convolutions
//===----------------------------------------------------------------------===//

/// Reverses every axis after the second.
static Tensor mirror(Tensor weight) {
  size_t width = getByteWidth(weight.getType());
  size_t filter = width * countElements(weight.getShape().drop_front(2));
  MutableArrayRef<char> bytes = weight.getBytes();
  for (size_t run : {filter, width})
    for (char *start = bytes.begin(); start != bytes.end(); start += run)
      std::reverse(start, start + run);
  return weight;
}

/// ConvTranspose takes `[inputs, outputs / groups, mirrored window...]`.
static Name getTransposedWeight(Exporter &out, ConvOp op) {
  Value weight = op.getWeight();
  ArrayRef<int64_t> shape = getShape(weight);
  auto groups = static_cast<int64_t>(op.getGroups());
  Layout layout = getChannelsFirstLayout(getRank(op));

  // A constant stays one if its scales remain along one axis.
  auto dequantize = weight.getDefiningOp<DequantizeOp>();
  Value stored = dequantize ? dequantize.getInput() : weight;
  bool isDepthwise = shape.front() == groups && shape.back() == 1;
  if (isConstant(stored) && (groups == 1 || isDepthwise)) {
    if (!isDepthwise)
      std::swap(layout[0], layout[1]);
    Quantization type =
        dequantize ? getQuantization(stored, layout) : Quantization();
    if (type.axis.value_or(0) >= 2)
      std::reverse(type.params.begin(), type.params.end());
    Name name = out.constant(mirror(rearrange(readConstant(stored), layout)));
    return dequantize ? writeDequantize(out, name, type) : name;
  }

  // With the window as one axis, a single slice mirrors it.
  int64_t outputs = shape.front() / groups;
  Name name =
      out.add("Reshape", {out.get(weight, layout),
                          out.integers({groups, outputs, shape.back(), -1})});
  name = out.add("Slice", {name, out.integers(-1), out.integers(INT64_MIN),
                           out.integers(3), out.integers(-1)});
  name = out.add("Transpose", name, {{"perm", Shape{0, 2, 1, 3}}});
  Shape sizes = {groups * shape.back(), outputs};
  llvm::append_range(sizes, shape.drop_front().drop_back());
  return out.add("Reshape", {name, out.integers(sizes)});
}

/// ConvTranspose slides its window over all positions that touch the input,
/// and its `pads` take positions away. Any beyond those are zeros.
static Name writeConvTranspose(Exporter &out, ConvOp op, const Name &input) {
  Window window = getWindow(op);
  Window inner = window;
  for (auto [axis, transposed] : llvm::zip(window, inner)) {
    int64_t full = axis.getSpan() - 1;
    transposed.stride = axis.inputDilation;
    transposed.before = std::max<int64_t>(full - axis.before, 0);
    transposed.after = std::max<int64_t>(full - axis.after, 0);
    axis.before = std::max<int64_t>(axis.before - full, 0);
    axis.after = std::max<int64_t>(axis.after - full, 0);
  }
  SmallVector<NodeAttribute> attributes = getAttributes(inner);
  attributes.push_back({"group", static_cast<int64_t>(op.getGroups())});
  Name result = out.add("ConvTranspose", {input, getTransposedWeight(out, op)},
                        attributes);
  out.nameAfterScope(result);
  result = pad(out, result, window, 0, ElementType::F32);
  for (auto [number, axis] : llvm::enumerate(window))
    result = trim(out, result, number, 0, 0, axis.stride);
  return result;
}

Placed write(Exporter &out, ConvOp op) {
  Layout layout = getChannelsFirstLayout(getRank(op));
  Window window = getWindow(op);
  Name input = out.get(op.getInput(), layout);
  Value bias = op.getBias();
  Name result;
  if (llvm::any_of(window,
                   [](WindowAxis axis) { return axis.inputDilation != 1; })) {
    result = writeConvTranspose(out, op, input);
  } else {
    SmallVector<Name> inputs = {crop(out, input, window),
                                out.getWeight(op.getWeight(), layout)};
    bool isInteger = holdsCodes(op.getInput());
    if (isInteger)
      inputs.append({writeZeroPoints(out, op.getInput()),
                     writeZeroPoints(out, op.getWeight())});
    if (takesBias(op.getWeight(), bias))
      inputs.push_back(out.get(std::exchange(bias, {})));
    SmallVector<NodeAttribute> attributes = getAttributes(window);
    attributes.push_back({"group", static_cast<int64_t>(op.getGroups())});
    result = out.add(isInteger ? "ConvInteger" : "Conv", inputs, attributes);
    out.nameAfterScope(result);
  }
  if (bias)
    result = out.add("Add", {result, out.get(bias, layout)});
  return {result, layout};
}

//===----------------------------------------------------------------------===//
// Pools
//===----------------------------------------------------------------------===//

/// A sum, a maximum or a minimum as one slice for each tap of each axis.
static Name poolBySlices(Graph &out, const Name &input, const Window &window,
                         Combiner combiner, ElementType type) {
  StringRef node = "Add";
  double identity = 0;
  if (combiner == Combiner::Max || combiner == Combiner::Min) {
    node = combiner == Combiner::Max ? "Max" : "Min";
    identity = combiner == Combiner::Max ? -INFINITY : INFINITY;
  }
  Name result = pad(out, input, window, identity, type);
  if (isNarrow(type))
    result = out.cast(result, ElementType::I32);
  for (auto [number, axis] : llvm::enumerate(window)) {
    Name whole = result;
    for (int64_t tap : llvm::seq(axis.size)) {
      int64_t front = tap * axis.dilation;
      Name part = trim(out, whole, number, front, axis.getSpan() - 1 - front,
                       axis.stride);
      result = tap == 0 ? part : out.add(node, {result, part});
    }
  }
  return isNarrow(type) ? out.cast(result, type) : result;
}

Placed write(Exporter &out, PoolOp op) {
  Layout layout = getChannelsFirstLayout(getRank(op));
  Window window = getWindow(op);
  Name input = crop(out, out.get(op.getInput(), layout), window);
  Combiner combiner = op.getCombiner();
  ElementType type = getStoredType(op);

  // ONNX Runtime refuses other windows.
  bool isUsual = window.size() <= 3 && llvm::all_of(window, [](WindowAxis a) {
                   return std::max(a.before, a.after) < a.size;
                 });
  bool isFloat = type == ElementType::F32;
  SmallVector<NodeAttribute> attributes = getAttributes(window);
  if (isUsual && combiner == Combiner::Max &&
      (isFloat || getByteWidth(type) == 1))
    return {out.add("MaxPool", input, attributes), layout};
  if (isUsual && combiner == Combiner::Mean)
    return {out.add("AveragePool", input, attributes), layout};

  Name result = poolBySlices(out, input, window, combiner, type);
  if (combiner != Combiner::Mean)
    return {result, layout};
  Name ones = out.add("Expand", {out.scalar(1), out.add("Shape", input)});
  return {
      out.add("Div", {result, poolBySlices(out, ones, window, combiner, type)}),
      layout};
}

} // namespace qopt::onnx_export
