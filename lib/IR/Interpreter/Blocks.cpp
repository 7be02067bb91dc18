// The ops that have a scale for each block.

#include "IR/Dialect/Blocks.h"

#include "Base/Support/Error.h"
#include "IR/Interpreter/Scalar.h"

#include <cmath>

using namespace mlir;

namespace qopt::reference {

static void multiplyInFloat(const BlockMatrix &weights, ArrayRef<float> row,
                            EpilogueWriter &writer) {
  std::vector<float> values(weights.depth);
  for (int64_t output : llvm::seq(weights.rows)) {
    weights.decodeRow(output, values);
    float sum = 0;
    for (auto [x, weight] : llvm::zip_equal(row, values))
      sum = std::fma(x, weight, sum);
    writer.write({.real = sum});
  }
}

static void multiplyCodes(const BlockMatrix &weights, std::vector<float> row,
                          EpilogueWriter &writer) {
  int64_t size = weights.blockSize;
  for (auto [x, gain] : llvm::zip(row, weights.gains))
    x *= gain;
  if (!weights.gains.empty())
    rotateBlocks(row, size);
  std::vector<float> scales(weights.countBlocks());
  for (auto [block, scale] : llvm::enumerate(scales))
    scale = roundActivations(std::span(row).subspan(block * size, size));

  int64_t block = 0;
  for (int64_t left = weights.rows; left > 0; --left) {
    float sum = 0;
    for (auto [number, scale] : llvm::enumerate(scales)) {
      int products = 0;
      for (int64_t i : llvm::seq(size))
        products +=
            static_cast<int>(row[number * size + i]) *
            (weights.getCode(block * size + i) - weights.zeroPoints[block]);
      sum = std::fma(static_cast<float>(products),
                     scale * weights.scales[block++], sum);
    }
    writer.write({.real = sum});
  }
}

Tensor evaluate(BlockMatMulOp op, const Frame &frame) {
  BlockMatrix weights = readBlocks(op.getWeights());
  EpilogueWriter writer(op, frame);
  for (ArrayRef<float> rows = frame[op.getInput()].getValues<float>();
       !rows.empty(); rows = rows.drop_front(weights.depth)) {
    if (op.getInFloat())
      multiplyInFloat(weights, rows.take_front(weights.depth), writer);
    else
      multiplyCodes(weights, rows.take_front(weights.depth), writer);
  }
  return writer.finish();
}

llvm::Expected<Tensor> evaluate(BlockGatherOp op, const Frame &frame) {
  BlockMatrix table = readBlocks(op.getWeights());
  const Tensor &indices = frame[op.getIndices()];
  Tensor result = allocateResult(op);
  std::vector<float> row(table.depth);
  for (int64_t number : llvm::seq(indices.size())) {
    int64_t index = load(indices, number).integer;
    if (index < -table.rows || index >= table.rows)
      return makeError("the index {0} is out of range for an axis of {1}",
                       index, table.rows);
    table.decodeRow(index < 0 ? index + table.rows : index, row);
    for (auto [column, value] : llvm::enumerate(row))
      store(result, number * table.depth + column, {.real = value});
  }
  return result;
}

Tensor evaluate(RoundRowsOp op, const Frame &frame) {
  Tensor result = frame[op.getInput()];
  int64_t length = result.getShape().back();
  for (int64_t first = 0; first < result.size(); first += length) {
    std::span row(&result.getValues<float>()[first], length);
    float scale = roundActivations(row);
    for (int64_t i : llvm::seq(length))
      store(result, first + i, {.real = row[i] * scale});
  }
  return result;
}

} // namespace qopt::reference
