// The ops that only move elements.

#include "Base/Support/Error.h"
#include "IR/Interpreter/Scalar.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <numeric>

using namespace mlir;

namespace qopt::reference {

Shape getStrides(ArrayRef<int64_t> shape) {
  Shape strides;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    strides.push_back(countElements(shape.drop_front(axis + 1)));
  return strides;
}

void Cursor::addArray(ArrayRef<int64_t> strides, int64_t start) {
  arrays.push_back({Shape(strides), start});
}

void Cursor::addBroadcastArray(ArrayRef<int64_t> arrayShape) {
  Shape extended = extendRank(arrayShape, shape.size());
  Shape strides = getStrides(extended);
  for (auto [stride, size] : llvm::zip(strides, extended))
    if (size == 1)
      stride = 0;
  addArray(strides);
}

/// Copies `count` elements from the cursor's array 0 to its array 1.
static void copy(const Tensor &from, Tensor &to, Cursor cursor, int64_t count) {
  auto copyAs = [&]<typename Bits>(Bits) {
    int64_t length = cursor.getRowLength();
    int64_t readStride = cursor.getStrideInRow(0);
    int64_t writeStride = cursor.getStrideInRow(1);
    for (int64_t done = 0; done < count; done += length, cursor.advanceRow()) {
      const Bits *source = &from.getValues<Bits>()[cursor.getOffset(0)];
      Bits *target = &to.getValues<Bits>()[cursor.getOffset(1)];
      for (int64_t i = 0; i < length; ++i)
        target[i * writeStride] = source[i * readStride];
    }
  };
  size_t width = getByteWidth(from.getType());
  if (width == 1)
    copyAs(uint8_t());
  else if (width == 2)
    copyAs(uint16_t());
  else if (width == 4)
    copyAs(uint32_t());
  else
    copyAs(uint64_t());
}

/// The op's result, read from the one array of `cursor`.
static Tensor read(Operation *op, const Frame &frame, Cursor cursor) {
  Tensor result = allocateResult(op);
  cursor.addArray(getStrides(result.getShape()));
  copy(frame[op->getOperand(0)], result, std::move(cursor), result.size());
  return result;
}

/// Copies `part` into `whole`, with its first element at `corner`.
static void place(const Tensor &part, Tensor &whole, ArrayRef<int64_t> corner) {
  Shape strides = getStrides(whole.getShape());
  Cursor cursor(part.getShape());
  cursor.addArray(getStrides(part.getShape()));
  cursor.addArray(strides, linearize(corner, strides));
  copy(part, whole, std::move(cursor), part.size());
}

template <typename Op>
static int64_t getFirst(Op op) {
  int64_t first = op.getStaticSizes()[0];
  return first == anySize ? *getConstantIntValue(op.getSizes()[0]) : first;
}

Tensor evaluateCopy(Operation *op, const Frame &frame) {
  Tensor result = allocateResult(op);
  llvm::copy(frame[op->getOperand(0)].getBytes(), result.getBytes().begin());
  return result;
}

Tensor evaluate(BroadcastOp op, const Frame &frame) {
  Cursor cursor(getShape(op));
  cursor.addBroadcastArray(getShape(op.getInput()));
  return read(op, frame, std::move(cursor));
}

Tensor evaluate(TransposeOp op, const Frame &frame) {
  Cursor cursor(getShape(op));
  cursor.addArray(applyPermutation(getStrides(getShape(op.getInput())),
                                   op.getPermutation()));
  return read(op, frame, std::move(cursor));
}

Tensor evaluate(SliceOp op, const Frame &frame) {
  Shape strides = getStrides(getShape(op.getInput()));
  int64_t start = getFirst(op) * strides[op.getAxis()];
  strides[op.getAxis()] *= op.getStep();
  Cursor cursor(getShape(op));
  cursor.addArray(strides, start);
  return read(op, frame, std::move(cursor));
}

Scalar getFiller(PadOp op) {
  double value = op.getValue().convertToDouble();
  Scalar filler{static_cast<float>(value),
                convertToInteger(value, *getStorage(op.getType()))};
  if (holdsCodes(op)) {
    Quantization quantization = Quantization::of(op.getResult());
    filler.integer =
        quantize(filler.real, quantization.params[0], quantization.codes);
  }
  return filler;
}

Tensor evaluate(PadOp op, const Frame &frame) {
  Tensor result = allocateResult(op);
  Scalar filler = getFiller(op);
  for (int64_t offset : llvm::seq(result.size()))
    store(result, offset, filler);
  place(frame[op.getInput()], result, op.getPadding().take_front(getRank(op)));
  return result;
}

Tensor evaluate(ConcatOp op, const Frame &frame) {
  Tensor result = allocateResult(op);
  Shape corner(getRank(op), 0);
  for (Value input : op.getInputs()) {
    place(frame[input], result, corner);
    corner[op.getAxis()] += getShape(input)[op.getAxis()];
  }
  return result;
}

Tensor evaluate(IotaOp op, const Frame &) {
  Tensor result = allocateResult(op);
  MutableArrayRef<int64_t> values = result.getValues<int64_t>();
  std::iota(values.begin(), values.end(), getFirst(op));
  return result;
}

llvm::Expected<Tensor> evaluate(GatherOp op, const Frame &frame) {
  const Tensor &input = frame[op.getInput()];
  const Tensor &indices = frame[op.getIndices()];
  ArrayRef<int64_t> shape = input.getShape();
  int64_t size = shape[op.getAxis()];
  size_t rowBytes =
      getStrides(shape)[op.getAxis()] * getByteWidth(input.getType());
  Tensor result = allocateResult(op);
  char *target = result.getBytes().data();
  for (int64_t outer :
       llvm::seq(countElements(shape.take_front(op.getAxis())))) {
    for (int64_t i : llvm::seq(indices.size())) {
      int64_t index = load(indices, i).integer;
      if (index < -size || index >= size)
        return makeError("the index {0} is out of range for an axis of {1}",
                         index, size);
      int64_t row = outer * size + (index < 0 ? index + size : index);
      target =
          llvm::copy(input.getBytes().slice(row * rowBytes, rowBytes), target);
    }
  }
  return result;
}

} // namespace qopt::reference
