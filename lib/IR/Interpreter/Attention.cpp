#include "IR/Interpreter/Scalar.h"

#include <cmath>

using namespace mlir;

namespace qopt::reference {

/// How many positions a row takes in.
static size_t countSeen(ArrayRef<float> mask) {
  size_t seen = mask.size();
  while (seen > 0 && mask[seen - 1] <= AttentionOp::hiddenBelow)
    --seen;
  return seen > 0 ? seen : mask.size();
}

/// `mask` is empty if the op has none.
static std::vector<Scalar> weighKeys(AttentionOp op, ArrayRef<float> query,
                                     ArrayRef<float> keys,
                                     ArrayRef<float> mask) {
  float keyScale = op.getKeyScale().convertToFloat();
  float scale = op.getScoreScale().convertToFloat();
  std::vector<Scalar> row(mask.empty() ? keys.size() / query.size()
                                       : countSeen(mask));
  for (auto [position, score] : llvm::enumerate(row)) {
    float sum = 0;
    for (auto [x, key] :
         llvm::zip(query, keys.drop_front(position * query.size())))
      sum = std::fma(x, key * keyScale, sum);
    sum = op.getDivide() ? sum / scale : sum * scale;
    score.real = mask.empty() ? sum : sum + mask[position];
  }
  applySoftmax(row);
  for (Scalar &weight : row)
    if (op.getZeroesNan() && std::isnan(weight.real))
      weight.real = 0;
  return row;
}

Tensor evaluate(AttentionOp op, const Frame &frame) {
  Tensor result = allocateResult(op);
  ArrayRef<int64_t> shape = result.getShape();
  int64_t groups = getShape(op.getKeys())[1];
  int64_t length = getShape(op.getKeys())[2];
  auto getPart = [&](Value tensor, int64_t number, int64_t rows) {
    int64_t size = rows * getShape(tensor).back();
    return frame[tensor].getValues<float>().slice(number * size, size);
  };

  Cursor cursor({shape[0], shape[2], shape[1]});
  if (op.getMask())
    cursor.addBroadcastArray(getShape(op.getMask()).drop_back());
  for (int64_t left = countElements(shape.drop_back()); left > 0; --left) {
    int64_t batch = cursor.getIndex()[0], head = cursor.getIndex()[1];
    int64_t row = (batch * shape[1] + cursor.getIndex()[2]) * shape[2] + head;
    int64_t group = batch * groups + head / (shape[2] / groups);
    std::vector<Scalar> weights =
        weighKeys(op, getPart(op.getQueries(), row, 1),
                  getPart(op.getKeys(), group, length),
                  op.getMask() ? getPart(op.getMask(), cursor.getOffset(0), 1)
                               : ArrayRef<float>());
    ArrayRef<float> values = getPart(op.getValues(), group, length);
    for (int64_t column : llvm::seq(shape[3])) {
      float sum = 0;
      for (auto [position, weight] : llvm::enumerate(weights))
        sum = std::fma(weight.real, values[position * shape[3] + column], sum);
      store(result, row * shape[3] + column, {.real = sum});
    }
    cursor.advance();
  }
  return result;
}

} // namespace qopt::reference
