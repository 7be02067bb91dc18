// The ops that visit elements in an order.

#include "Base/Support/Error.h"
#include "IR/Interpreter/Scalar.h"

#include <cmath>

using namespace mlir;

namespace qopt::reference {

Tensor evaluate(CumulativeOp op, const Frame &frame) {
  const Tensor &input = frame[op.getInput()];
  Tensor result = allocateResult(op);
  ScalarFunction combine(op.getFunction(), input.getType());
  int64_t stride = getStrides(input.getShape())[op.getAxis()];
  int64_t size = input.getShape()[op.getAxis()];
  Scalar start = op.getFunction() == Function::Mul ? Scalar{1, 1} : Scalar{};
  for (int64_t offset : llvm::seq(result.size())) {
    Scalar before =
        offset / stride % size == 0 ? start : load(result, offset - stride);
    store(result, offset, combine({before, load(input, offset)}));
  }
  return result;
}

llvm::Expected<Tensor> evaluate(ScatterOp op, const Frame &frame) {
  Tensor result = frame[op.getInput()];
  const Tensor &updates = frame[op.getUpdates()];
  int64_t rows = result.getShape()[0], columns = result.getShape()[1];
  size_t rowBytes = columns * getByteWidth(result.getType());
  for (auto [update, index] :
       llvm::enumerate(frame[op.getIndices()].getValues<int64_t>())) {
    if (index < -rows || index >= rows)
      return makeError("the index {0} is out of range for an axis of {1}",
                       index, rows);
    int64_t row = (index + rows) % rows;
    if (!op.getFunction()) {
      llvm::copy(updates.getBytes().slice(update * rowBytes, rowBytes),
                 result.getBytes().begin() + row * rowBytes);
      continue;
    }
    ScalarFunction combine(*op.getFunction(), result.getType());
    for (int64_t column : llvm::seq(columns)) {
      int64_t offset = row * columns + column;
      store(result, offset,
            combine({load(result, offset),
                     load(updates, update * columns + column)}));
    }
  }
  return result;
}

Tensor evaluate(TopKOp op, const Frame &frame) {
  const Tensor &input = frame[op.getInput()];
  Tensor result = allocateResult(op);
  int64_t length = input.getShape().back(), count = result.getShape().back();
  for (int64_t row = 0; row * count < result.size(); ++row) {
    auto getKey = [&](int64_t index) {
      Scalar element = load(input, row * length + index);
      bool isNan = std::isnan(element.real);
      return std::tuple(isNan, isNan ? 0 : element.real, element.integer);
    };
    Shape order = llvm::to_vector(llvm::seq(length));
    llvm::sort(order, [&](int64_t lhs, int64_t rhs) {
      return std::pair(getKey(rhs), lhs) < std::pair(getKey(lhs), rhs);
    });
    std::copy_n(order.begin(), count,
                &result.getValues<int64_t>()[row * count]);
  }
  return result;
}

using Box = std::array<float, 4>;

static float intersectOverUnion(const Box &lhs, const Box &rhs) {
  auto getArea = [](const Box &box) {
    return (box[2] - box[0]) * (box[3] - box[1]);
  };
  auto overlap = [&](size_t axis) {
    float low = lhs[axis] < rhs[axis] ? rhs[axis] : lhs[axis];
    float high = lhs[axis + 2] > rhs[axis + 2] ? rhs[axis + 2] : lhs[axis + 2];
    return high - low < 0 ? 0 : high - low;
  };
  float shared = overlap(0) * overlap(1);
  return shared / (getArea(lhs) + getArea(rhs) - shared);
}

Tensor evaluate(SuppressOp op, const Frame &frame) {
  Tensor result = allocateResult(op);
  int64_t length = result.getShape()[1];
  ArrayRef<float> coordinates = frame[op.getBoxes()].getValues<float>();
  float threshold = load(frame[op.getThreshold()], 0).real;
  int64_t limit = load(frame[op.getLimit()], 0).integer;
  std::vector<Box> kept;
  for (int64_t offset : llvm::seq(result.size())) {
    if (offset % length == 0)
      kept.clear();
    Box box;
    for (auto [side, coordinate] : llvm::enumerate(box))
      coordinate =
          coordinates[(offset / length * 4 + side) * length + offset % length];
    if (load(frame[op.getEligible()], offset).integer &&
        std::ssize(kept) < limit && llvm::none_of(kept, [&](const Box &other) {
          return intersectOverUnion(box, other) > threshold;
        })) {
      kept.push_back(box);
      store(result, offset, {.integer = 1});
    }
  }
  return result;
}

} // namespace qopt::reference
