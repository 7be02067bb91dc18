#include "Import/Onnx/Contractions.h"

#include "Import/Onnx/Windows.h"

using namespace mlir;

namespace qopt::onnx_import {

std::optional<ConvOptions> readConvOptions(Node &node, Value weight) {
  std::optional<Window> window = readPaddedWindow(node, node.input(0), weight);
  if (!window)
    return std::nullopt;
  return ConvOptions{*window, node.getInt("group", 1)};
}

Value inChannelsLast(Node &node, Value input, Value weight, Contract contract) {
  input = toChannelsLast(node, input);
  weight = toChannelsLast(node, weight);
  if (!input || !weight)
    return {};
  return toChannelsFirst(node, contract(input, weight));
}

Value onMatrices(Node &node, Value lhs, Value rhs, Contract contract) {
  if (!lhs || !rhs)
    return {};
  bool isRow = getRank(lhs) == 1;
  bool isColumn = getRank(rhs) == 1;
  lhs = isRow ? node.unsqueeze(lhs, 0) : lhs;
  rhs = isColumn ? node.unsqueeze(rhs, 1) : rhs;
  Value product = contract(lhs, rhs);
  if (!product)
    return {};
  Shape added;
  if (isRow)
    added.push_back(getRank(product) - 2);
  if (isColumn)
    added.push_back(getRank(product) - 1);
  return node.squeeze(product, added);
}

Value buildConv(Node &node, Value input, Value weight,
                std::optional<Value> bias) {
  if (!weight)
    return {};
  std::optional<ConvOptions> options = readConvOptions(node, weight);
  if (!options)
    return {};
  return inChannelsLast(node, input, weight, [&](Value x, Value w) {
    return node.conv(x, w, bias, options->window, options->groups);
  });
}

Value buildMatMul(Node &node, Value lhs, Value rhs, std::optional<Value> bias) {
  return onMatrices(node, lhs, rhs,
                    [&](Value a, Value b) { return node.matmul(a, b, bias); });
}

} // namespace qopt::onnx_import
