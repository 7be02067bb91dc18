// Einstein summation, as one matrix product for each operand after the first.

#include "Import/Onnx/Operators.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace qopt::onnx_import {

namespace {

/// A letter for each axis. Those of an ellipsis are numbered from its end.
using Labels = std::string;

struct Operand {
  Value tensor;
  Labels labels;
};

} // namespace

static std::optional<Labels> expandEllipsis(StringRef term, int64_t covered) {
  auto [front, back] = term.split("...");
  if (!llvm::all_of((front + back).str(), llvm::isAlpha) || covered < 0)
    return std::nullopt;
  Labels labels = front.str();
  for (int64_t left = term.contains("...") ? covered : 0; left > 0; --left)
    labels.push_back(static_cast<char>(left));
  return labels + back.str();
}

static Labels filter(const Labels &labels, function_ref<bool(char)> keeps) {
  Labels kept;
  llvm::copy_if(labels, std::back_inserter(kept), keeps);
  return kept;
}

static bool has(StringRef labels, char label) { return labels.contains(label); }

static Value reorder(Node &node, const Operand &operand, const Labels &order) {
  return node.transpose(operand.tensor,
                        llvm::map_to_vector(order, [&](char label) -> int64_t {
                          return operand.labels.find(label);
                        }));
}

/// Leaves each label once.
static Operand takeDiagonals(Node &node, Operand operand) {
  auto &[x, labels] = operand;
  for (size_t axis = 0; x && axis < labels.size();) {
    size_t other = labels.find(labels[axis], axis + 1);
    if (other == Labels::npos) {
      ++axis;
      continue;
    }
    int64_t size = getShape(x)[axis], last = getRank(x) - 1;
    if (size == anySize || getShape(x)[other] != size)
      return {node.fail("the axes that repeat '{0}' need one static size",
                        labels[axis])};
    x = node.flattenFrom(
        node.moveAxis(node.moveAxis(x, other, last), axis, last), last - 1);
    x = node.moveAxis(node.slice(x, last - 1, node.math.number(0),
                                 node.math.number(size), size + 1),
                      last - 1, axis);
    labels.erase(other, 1);
  }
  return operand;
}

/// Sums over the labels that are not `needed`.
static Operand sumOthers(Node &node, const Operand &operand,
                         const Labels &needed) {
  Shape axes;
  for (auto [axis, label] : llvm::enumerate(operand.labels))
    if (!has(needed, label))
      axes.push_back(axis);
  return {
      node.squeeze(node.reduce(Combiner::Sum, operand.tensor, axes), axes),
      filter(operand.labels, [&](char label) { return has(needed, label); })};
}

static Operand contract(Node &node, Operand lhs, Operand rhs,
                        const Labels &needed) {
  lhs = sumOthers(node, lhs, needed + rhs.labels);
  rhs = sumOthers(node, rhs, needed + lhs.labels);
  if (!lhs.tensor || !rhs.tensor)
    return {};
  Labels batch = filter(lhs.labels, [&](char label) {
    return has(rhs.labels, label) && has(needed, label);
  });
  Labels depth =
      filter(lhs.labels, [&](char label) { return !has(needed, label); });
  Labels rows =
      filter(lhs.labels, [&](char label) { return !has(rhs.labels, label); });
  Labels columns =
      filter(rhs.labels, [&](char label) { return !has(lhs.labels, label); });
  auto getSizes = [&](const Operand &operand, const Labels &labels) {
    return llvm::map_to_vector(labels, [&](char label) {
      return node.getSize(operand.tensor, operand.labels.find(label));
    });
  };
  auto asMatrices = [&](const Operand &operand, const Labels &first,
                        const Labels &second) {
    Sizes sizes = getSizes(operand, batch);
    sizes.append({node.math.product(getSizes(operand, first)),
                  node.math.product(getSizes(operand, second))});
    return node.view(reorder(node, operand, batch + first + second), sizes);
  };
  Value left = asMatrices(lhs, rows, depth),
        right = asMatrices(rhs, depth, columns);
  Value product = depth.empty() ? node.mul(left, right)
                                : node.importAs("MatMul", {left, right});
  if (!product)
    return {};
  Sizes sizes = node.getSizes(product);
  sizes.truncate(batch.size());
  sizes.append(getSizes(lhs, rows));
  sizes.append(getSizes(rhs, columns));
  return {node.view(product, sizes), batch + rows + columns};
}

Value importEinsum(Node &node) {
  std::string equation = node.getString("equation").str();
  std::erase(equation, ' ');
  auto [terms, result] = StringRef(equation).split("->");
  auto refuse = [&] {
    return node.fail("the equation '{0}' does not fit the inputs", equation);
  };
  if (terms.count(',') + 1 != node.getInputs().size())
    return refuse();

  SmallVector<Operand> operands;
  Labels all;
  int64_t widest = 0;
  for (auto [term, input] :
       llvm::zip(llvm::to_vector(llvm::split(terms, ',')), node.getInputs())) {
    int64_t covered =
        term.contains("...") ? getRank(input) + 3 - term.size() : 0;
    std::optional<Labels> labels = expandEllipsis(term, covered);
    if (!labels || std::ssize(*labels) != getRank(input))
      return refuse();
    widest = std::max(widest, covered);
    all += *labels;
    operands.push_back(takeDiagonals(node, {input, *labels}));
  }
  // Without a result, it is the ellipsis and then the letters that stand once.
  Labels single = filter(all, [&](char label) {
    return llvm::isAlpha(label) && llvm::count(all, label) == 1;
  });
  llvm::sort(single);
  std::optional<Labels> output = expandEllipsis(
      terms.size() == equation.size() ? "..." + single : result.str(), widest);
  if (!output || !llvm::all_of(*output, [&](char label) {
        return has(all, label) && llvm::count(*output, label) == 1;
      }))
    return refuse();

  Operand product = operands.front();
  for (size_t next = 1; next < operands.size(); ++next) {
    Labels needed = *output;
    for (const Operand &later : llvm::drop_begin(operands, next + 1))
      needed += later.labels;
    product = contract(node, product, operands[next], needed);
  }
  product = sumOthers(node, product, *output);
  return product.tensor ? reorder(node, product, *output) : Value();
}

} // namespace qopt::onnx_import
