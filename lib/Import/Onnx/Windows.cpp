#include "Import/Onnx/Windows.h"

#include "Base/Support/Limits.h"

using namespace mlir;

namespace qopt::onnx_import {

Value toChannelsLast(Node &node, Value x) {
  return x ? node.moveAxis(x, 1, getRank(x) - 1) : x;
}

Value toChannelsFirst(Node &node, Value x) {
  return x ? node.moveAxis(x, getRank(x) - 1, 1) : x;
}

std::optional<Shape> getWindowList(Node &node, StringRef name, size_t count,
                                   int64_t least) {
  Shape values = node.getInts(name, Shape(count, least));
  if (values.size() == count && llvm::all_of(values, [&](int64_t value) {
        return least <= value && value <= maxWindowStep;
      }))
    return values;
  node.fail("'{0}' is [{1:$[, ]}], expected {2} numbers from {3} to 2^{4}",
            name, llvm::iterator_range(values), count, least,
            llvm::Log2_64(maxWindowStep));
  return std::nullopt;
}

std::optional<Window> readWindow(Node &node, Value input, Value weight) {
  if (!node.requireRank(0, 3))
    return std::nullopt;
  size_t rank = getRank(input) - 2;
  auto sizes = getWindowList(node, "kernel_shape", rank, 1);
  auto strides = getWindowList(node, "strides", rank, 1);
  auto dilations = getWindowList(node, "dilations", rank, 1);
  auto pads = getWindowList(node, "pads", 2 * rank, 0);
  if (!sizes || !strides || !dilations || !pads)
    return std::nullopt;

  if (weight) {
    ArrayRef<int64_t> shape = getShape(weight);
    if (shape.size() != rank + 2 || multiplySizes(shape) <= 0 ||
        (node.has("kernel_shape") && shape.drop_front(2) != ArrayRef(*sizes))) {
      node.fail("a weight of {0} does not fit the input of {1}, or "
                "'kernel_shape'",
                formatShape(shape), formatShape(getShape(input)));
      return std::nullopt;
    }
    sizes.emplace(shape.drop_front(2));
  } else if (!node.has("kernel_shape")) {
    node.fail("the attribute 'kernel_shape' is missing");
    return std::nullopt;
  }

  Window window;
  for (size_t axis = 0; axis < rank; ++axis)
    window.push_back({(*sizes)[axis], (*strides)[axis], (*dilations)[axis],
                      (*pads)[axis], (*pads)[rank + axis]});
  return window;
}

StringRef getAutoPad(Node &node) {
  return node.getChoice("auto_pad",
                        {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

void splitPadding(WindowAxis &axis, int64_t total, StringRef autoPad) {
  axis.before = autoPad == "SAME_UPPER" ? total / 2 : total - total / 2;
  axis.after = total - axis.before;
}

std::optional<Window> readPaddedWindow(Node &node, Value input, Value weight) {
  std::optional<Window> window = readWindow(node, input, weight);
  StringRef autoPad = getAutoPad(node);
  if (!window || autoPad == "NOTSET")
    return window;
  for (auto [axis, size] : llvm::zip(*window, getShape(input).drop_front(2))) {
    int64_t total = autoPad == "VALID" ? 0 : axis.getSpan() - 1;
    if (total > 0 && axis.stride > 1) {
      if (size == anySize) {
        node.fail("auto_pad {0} with a stride needs static spatial sizes",
                  autoPad);
        return std::nullopt;
      }
      total = std::max<int64_t>(total - (size - 1) % axis.stride, 0);
    }
    splitPadding(axis, total, autoPad);
  }
  return window;
}

} // namespace qopt::onnx_import
