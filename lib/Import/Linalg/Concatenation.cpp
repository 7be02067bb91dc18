#include "Import/Linalg/Rules.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace qopt::linalg_import {
namespace {

/// A constant, plus the index of a loop if there is one.
struct Index {
  bool operator==(const Index &) const = default;

  std::optional<int64_t> loop;
  int64_t offset = 0;
};

std::optional<Index> readIndex(Value value) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return Index{std::nullopt, *constant};
  Operation *op = value.getDefiningOp();
  if (auto index = dyn_cast_or_null<linalg::IndexOp>(op))
    return Index{index.getDim()};
  if (auto dim = dyn_cast_or_null<tensor::DimOp>(op);
      dim && dim.getConstantIndex()) {
    int64_t size = getShape(dim.getSource())[*dim.getConstantIndex()];
    return size == anySize ? std::optional<Index>() : Index{std::nullopt, size};
  }
  if (!isa_and_nonnull<arith::AddIOp, arith::SubIOp>(op))
    return std::nullopt;
  std::optional<Index> lhs = readIndex(op->getOperand(0));
  std::optional<Index> rhs = readIndex(op->getOperand(1));
  if (!lhs || !rhs || rhs->loop)
    return std::nullopt;
  lhs->offset += isa<arith::AddIOp>(op) ? rhs->offset : -rhs->offset;
  return lhs;
}

/// The tensor that `element` is read from, if that lies whole in `result`, from
/// `start` to `end` along `axis`.
Value matchPiece(Value element, Value result, int64_t axis, int64_t start,
                 int64_t end) {
  auto extract = element.getDefiningOp<tensor::ExtractOp>();
  Shape shape(getShape(result));
  shape[axis] = end - start;
  if (!extract || getShape(extract.getTensor()) != ArrayRef(shape))
    return {};
  for (auto [loop, index] : llvm::enumerate(extract.getIndices())) {
    Index expected{loop, std::cmp_equal(loop, axis) ? -start : 0};
    if (readIndex(index) != expected &&
        (shape[loop] != 1 || readIndex(index) != Index()))
      return {};
  }
  return extract.getTensor();
}

} // namespace

Value convertConcatenation(ViewBuilder &graph, linalg::LinalgOp op) {
  if (op->getNumResults() != 1 || op.getNumReductionLoops() > 0 ||
      !op.getIndexingMapsArray().back().isIdentity())
    return {};
  Value result = op->getResult(0), rest = op.getBlock()->back().getOperand(0);
  SmallVector<Value> pieces;
  std::optional<int64_t> axis;
  int64_t start = 0;
  while (auto branch = rest.getDefiningOp<scf::IfOp>()) {
    auto test = branch.getCondition().getDefiningOp<arith::CmpIOp>();
    if (!test || test.getPredicate() != arith::CmpIPredicate::ult ||
        branch.getNumResults() != 1)
      return {};
    std::optional<Index> index = readIndex(test.getLhs());
    std::optional<Index> end = readIndex(test.getRhs());
    if (!index || !index->loop || index->offset != 0 || !end || end->loop ||
        (axis && axis != index->loop))
      return {};
    axis = index->loop;
    pieces.push_back(matchPiece(branch.thenYield().getOperand(0), result, *axis,
                                start, end->offset));
    start = end->offset;
    rest = branch.elseYield().getOperand(0);
  }
  if (!axis || getShape(result)[*axis] == anySize)
    return {};
  pieces.push_back(
      matchPiece(rest, result, *axis, start, getShape(result)[*axis]));
  if (llvm::is_contained(pieces, Value()))
    return {};
  return graph.concat(
      llvm::map_to_vector(pieces,
                          [&](Value piece) { return graph.get(piece); }),
      *axis);
}

} // namespace qopt::linalg_import
