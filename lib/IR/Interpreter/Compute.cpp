// The ops that compute new values.

#include "Base/Numerics/Elementary.h"
#include "IR/Dialect/Codes.h"
#include "IR/Interpreter/Scalar.h"

#include <cmath>

using namespace mlir;

namespace qopt::reference {

//===----------------------------------------------------------------------===//
// Elementwise ops
//===----------------------------------------------------------------------===//

Tensor evaluate(ElementwiseOp op, const Frame &frame) {
  Tensor result = allocateResult(op);
  ScalarFunction function(op);
  Cursor cursor(result.getShape());
  SmallVector<const Tensor *, 3> inputs;
  for (Value input : op.getInputs()) {
    inputs.push_back(&frame[input]);
    cursor.addBroadcastArray(getShape(input));
  }
  SmallVector<Scalar, 3> elements(inputs.size());
  for (int64_t offset : llvm::seq(result.size())) {
    for (size_t i = 0; i < inputs.size(); ++i)
      elements[i] = load(*inputs[i], cursor.getOffset(i));
    store(result, offset, function(elements));
    cursor.advance();
  }
  return result;
}

Tensor evaluate(MapOp op, const Frame &frame) {
  EpilogueWriter writer(op, frame);
  for (int64_t left = op.getType().getNumElements(); left > 0; --left)
    writer.write({});
  return writer.finish();
}

/// Calls `visit(offset, params)` for each element of a tensor of codes.
template <typename Visit>
static void forEachCode(Value codes, Visit visit) {
  Quantization quantization = Quantization::of(codes);
  ArrayRef<int64_t> shape = getShape(codes);
  int64_t count = countElements(shape);
  int64_t run =
      quantization.axis ? getStrides(shape)[*quantization.axis] : count;
  for (int64_t offset = 0; offset < count;)
    for (QParams params : quantization.params)
      for (int64_t end = offset + run; offset < end; ++offset)
        visit(offset, params);
}

Tensor evaluate(QuantizeOp op, const Frame &frame) {
  Tensor result = allocateResult(op);
  ArrayRef<float> input = frame[op.getInput()].getValues<float>();
  CodeRange codes = Quantization::of(op.getResult()).codes;
  bool divides = op.getDivide();
  forEachCode(op.getResult(), [&](int64_t offset, QParams params) {
    float x = input[offset];
    store(result, offset,
          {.integer = divides
                          ? encode(x / params.scale, params.zeroPoint, codes)
                          : quantize(x, params, codes)});
  });
  return result;
}

Tensor evaluate(DequantizeOp op, const Frame &frame) {
  Tensor result = allocateResult(op);
  const Tensor &input = frame[op.getInput()];
  forEachCode(op.getInput(), [&](int64_t offset, QParams params) {
    store(result, offset,
          {.real = dequantize(load(input, offset).integer, params)});
  });
  return result;
}

/// Each code of `value` less its zero point.
static std::vector<int32_t> getSteps(Value value, const Frame &frame) {
  const Tensor &codes = frame[value];
  std::vector<int32_t> steps(codes.size());
  forEachCode(value, [&](int64_t offset, QParams params) {
    steps[offset] = load(codes, offset).integer - params.zeroPoint;
  });
  return steps;
}

//===----------------------------------------------------------------------===//
// Sliding windows
//===----------------------------------------------------------------------===//

Taps findTaps(const Window &window, ArrayRef<int64_t> inputShape,
              ArrayRef<int64_t> outputIndex) {
  Taps taps = {outputIndex[0]};
  for (auto [axis, size, position] :
       llvm::zip(window, inputShape.drop_front(), outputIndex.drop_front())) {
    Taps refined;
    for (std::optional<int64_t> outer : taps) {
      for (int64_t tap : llvm::seq(axis.size)) {
        int64_t spread =
            position * axis.stride + tap * axis.dilation - axis.before;
        int64_t index = spread / axis.inputDilation;
        bool isReal = outer && spread >= 0 && index < size &&
                      spread % axis.inputDilation == 0;
        refined.push_back(isReal ? std::optional(*outer * size + index)
                                 : std::nullopt);
      }
    }
    taps = std::move(refined);
  }
  return taps;
}

/// Calls `visit(taps)` for each pixel of the op's result.
template <typename Op, typename Visit>
static void forEachWindow(Op op, Visit visit) {
  Window window = getWindow(op);
  ArrayRef<int64_t> pixels = getShape(op.getResult()).drop_back();
  Cursor cursor(pixels);
  for (int64_t left = countElements(pixels); left > 0; --left) {
    visit(findTaps(window, getShape(op.getInput()), cursor.getIndex()));
    cursor.advance();
  }
}

//===----------------------------------------------------------------------===//
// Contractions
//===----------------------------------------------------------------------===//

static Scalar dot(const float *lhs, const float *rhs, int64_t count,
                  int64_t rhsStride) {
  float sum = 0;
  for (int64_t i = 0; i < count; ++i)
    sum = std::fma(lhs[i], rhs[i * rhsStride], sum);
  return {.real = sum};
}

static Scalar dot(const int32_t *lhs, const int32_t *rhs, int64_t count,
                  int64_t rhsStride) {
  int64_t sum = 0;
  for (int64_t i = 0; i < count; ++i)
    sum += int64_t{lhs[i]} * rhs[i * rhsStride];
  return {.integer = sum};
}

/// Calls `contract(input, weight, write)` on floats or on steps, where
/// `write(sum, channel)` takes the result's elements in order.
template <typename Op, typename Contract>
static Tensor evaluateContraction(Op op, const Frame &frame,
                                  Contract contract) {
  EpilogueWriter writer(op, frame);
  const Tensor *bias = op.getBias() ? &frame[op.getBias()] : nullptr;
  bool isLong = hasLongSum(op);
  auto write = [&](Scalar sum, int64_t channel) {
    if (isLong)
      sum = {.real = static_cast<float>(sum.integer)};
    if (bias)
      sum.real += load(*bias, channel).real;
    writer.write(sum);
  };
  Value input = op.getInput();
  Value weight = op.getWeight();
  if (holdsCodes(input))
    contract(getSteps(input, frame).data(), getSteps(weight, frame).data(),
             write);
  else
    contract(frame[input].getValues<float>().data(),
             frame[weight].getValues<float>().data(), write);
  return writer.finish();
}

Tensor evaluate(ConvOp op, const Frame &frame) {
  int64_t channels = getShape(op.getInput()).back();
  int64_t groups = op.getGroups();
  int64_t groupInputs = channels / groups;
  int64_t groupOutputs = getShape(op.getWeight()).front() / groups;
  int64_t depth = op.getReductionDepth();
  auto convolve = [&]<typename T>(const T *input, const T *weight, auto write) {
    forEachWindow(op, [&](ArrayRef<std::optional<int64_t>> taps) {
      std::vector<T> patch;
      for (int64_t group : llvm::seq(groups)) {
        patch.clear();
        for (std::optional<int64_t> pixel : taps)
          for (int64_t i : llvm::seq(groupInputs))
            patch.push_back(
                pixel ? input[*pixel * channels + group * groupInputs + i] : 0);
        for (int64_t output :
             llvm::seq(group * groupOutputs, (group + 1) * groupOutputs))
          write(dot(patch.data(), weight + output * depth, depth, 1), output);
      }
    });
  };
  return evaluateContraction(op, frame, convolve);
}

Tensor evaluate(MatMulOp op, const Frame &frame) {
  ArrayRef<int64_t> shape = getShape(op.getResult());
  int64_t rows = shape.end()[-2];
  int64_t columns = shape.back();
  int64_t depth = op.getReductionDepth();
  auto multiply = [&]<typename T>(const T *input, const T *weight, auto write) {
    Cursor batch(shape.drop_back(2));
    batch.addBroadcastArray(getShape(op.getInput()).drop_back(2));
    batch.addBroadcastArray(getShape(op.getWeight()).drop_back(2));
    for (int64_t left = countElements(shape.drop_back(2)); left > 0; --left) {
      const T *lhs = input + batch.getOffset(0) * rows * depth;
      const T *rhs = weight + batch.getOffset(1) * depth * columns;
      for (int64_t row : llvm::seq(rows))
        for (int64_t column : llvm::seq(columns))
          write(dot(lhs + row * depth, rhs + column, depth, columns), column);
      batch.advance();
    }
  };
  return evaluateContraction(op, frame, multiply);
}

//===----------------------------------------------------------------------===//
// Pools and reductions
//===----------------------------------------------------------------------===//

/// Along the last axis, element `i` goes to partial result `i % 16`.
static constexpr size_t rowLanes = 16;

static Scalar getIdentity(Combiner combiner, ElementType type) {
  if (combiner == Combiner::Max)
    return {-INFINITY, getLimits(type).first};
  if (combiner == Combiner::Min)
    return {INFINITY, getLimits(type).second};
  return {};
}

/// Combines `elements` into `lanes` partial results, then folds their upper
/// half onto the lower until one is left.
static Scalar combine(Combiner combiner, ElementType type,
                      ArrayRef<Scalar> elements, size_t lanes) {
  ScalarFunction step(combiner == Combiner::Max   ? Function::Max
                      : combiner == Combiner::Min ? Function::Min
                                                  : Function::Add,
                      type);
  SmallVector<Scalar, rowLanes> partial(lanes, getIdentity(combiner, type));
  for (auto [i, element] : llvm::enumerate(elements))
    partial[i % lanes] = step({partial[i % lanes], element});
  for (size_t half = lanes / 2; half > 0; half /= 2)
    for (size_t i = 0; i < half; ++i)
      partial[i] = step({partial[i], partial[i + half]});
  if (combiner == Combiner::Mean)
    partial[0].real /= static_cast<float>(elements.size());
  return partial[0];
}

/// The accumulator of a pool or a reduction over `elements`.
template <typename Op>
static Scalar combineElements(Op op, ArrayRef<Scalar> elements, size_t lanes) {
  Value input = op.getInput();
  if (!holdsCodes(input) || !op.getAccumulatorType().isF32())
    return combine(op.getCombiner(), *getStorage(input.getType()), elements,
                   lanes);
  int32_t zeroPoint = Quantization::of(input).params[0].zeroPoint;
  int64_t sum = 0;
  for (Scalar code : elements)
    sum += code.integer - zeroPoint;
  size_t divisor = op.getCombiner() == Combiner::Mean ? elements.size() : 1;
  return {.real = static_cast<float>(sum) / static_cast<float>(divisor)};
}

Tensor evaluate(PoolOp op, const Frame &frame) {
  const Tensor &input = frame[op.getInput()];
  int64_t channels = input.getShape().back();
  EpilogueWriter writer(op, frame);
  forEachWindow(op, [&](ArrayRef<std::optional<int64_t>> taps) {
    for (int64_t channel : llvm::seq(channels)) {
      SmallVector<Scalar, 16> elements;
      for (std::optional<int64_t> pixel : taps)
        if (pixel)
          elements.push_back(load(input, *pixel * channels + channel));
      writer.write(combineElements(op, elements, 1));
    }
  });
  return writer.finish();
}

Tensor evaluate(ReduceOp op, const Frame &frame) {
  const Tensor &input = frame[op.getInput()];
  ArrayRef<int64_t> shape = input.getShape();
  ArrayRef<int64_t> axes = op.getAxes();
  ArrayRef<int64_t> innerShape = shape.drop_front(axes.back() + 1);
  int64_t count = countElements(shape.slice(axes.front(), axes.size()));
  int64_t inner = countElements(innerShape);
  EpilogueWriter writer(op, frame);
  std::vector<Scalar> elements(count);
  for (int64_t outer :
       llvm::seq(countElements(shape.take_front(axes.front())))) {
    for (int64_t column : llvm::seq(inner)) {
      for (int64_t i : llvm::seq(count))
        elements[i] = load(input, (outer * count + i) * inner + column);
      writer.write(
          combineElements(op, elements, innerShape.empty() ? rowLanes : 1));
    }
  }
  return writer.finish();
}

static float combineRow(Combiner combiner, ArrayRef<Scalar> row) {
  return combine(combiner, ElementType::F32, row, rowLanes).real;
}

/// Lets `update` change each row along the last axis in place.
template <typename Update>
static Tensor mapRows(const Tensor &input, Update update) {
  Tensor result(ElementType::F32, input.getShape());
  std::vector<Scalar> row(input.getShape().back());
  for (int64_t start = 0; start < input.size(); start += std::ssize(row)) {
    for (auto [i, element] : llvm::enumerate(row))
      element = load(input, start + i);
    update(row);
    for (auto [i, element] : llvm::enumerate(row))
      store(result, start + i, element);
  }
  return result;
}

void applySoftmax(MutableArrayRef<Scalar> row) {
  float largest = combineRow(Combiner::Max, row);
  for (Scalar &x : row)
    x.real = elementary::exp(x.real - largest);
  float reciprocal = 1 / combineRow(Combiner::Sum, row);
  for (Scalar &x : row)
    x.real *= reciprocal;
}

Tensor evaluate(SoftmaxOp op, const Frame &frame) {
  return mapRows(frame[op.getInput()], applySoftmax);
}

Tensor evaluate(HardmaxOp op, const Frame &frame) {
  return mapRows(frame[op.getInput()], [](std::vector<Scalar> &row) {
    auto first =
        std::ranges::find(row, combineRow(Combiner::Max, row), &Scalar::real);
    for (auto x = row.begin(); x != row.end(); ++x)
      x->real = x == first;
  });
}

Tensor evaluate(LayerNormOp op, const Frame &frame) {
  float epsilon = op.getEpsilon().convertToFloat();
  return mapRows(frame[op.getInput()], [&](std::vector<Scalar> &row) {
    float mean = combineRow(Combiner::Mean, row);
    std::vector<Scalar> squares;
    for (Scalar &x : row) {
      x.real -= mean;
      squares.push_back({.real = x.real * x.real});
    }
    float reciprocal =
        1 / std::sqrt(combineRow(Combiner::Mean, squares) + epsilon);
    for (Scalar &x : row)
      x.real *= reciprocal;
  });
}

Tensor evaluate(RmsNormOp op, const Frame &frame) {
  float epsilon = op.getEpsilon().convertToFloat();
  return mapRows(frame[op.getInput()], [&](std::vector<Scalar> &row) {
    std::vector<Scalar> squares = row;
    for (Scalar &x : squares)
      x.real *= x.real;
    float root = std::sqrt(combineRow(Combiner::Mean, squares) + epsilon);
    for (Scalar &x : row)
      x.real = op.getDivide() ? x.real / root : x.real * (1 / root);
  });
}

} // namespace qopt::reference
