#include "Quantize/Refine/Layer.h"

#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Constants.h"

#include "mlir/IR/Threading.h"

#include <numeric>

using namespace mlir;

namespace qopt {

static MutableOperandRange getBiasOperand(Operation *op) {
  auto conv = dyn_cast<ConvOp>(op);
  return conv ? conv.getBiasMutable() : cast<MatMulOp>(op).getBiasMutable();
}

static std::vector<float> transpose(ArrayRef<float> matrix, int64_t rows) {
  constexpr int64_t band = 16;
  int64_t columns = std::ssize(matrix) / rows;
  std::vector<float> result(matrix.size());
  for (int64_t first = 0; first < rows; first += band)
    for (int64_t column = 0; column < columns; ++column)
      for (int64_t row = first; row < std::min(first + band, rows); ++row)
        result[column * rows + row] = matrix[row * columns + column];
  return result;
}

std::optional<WeightedLayer>
WeightedLayer::match(Operation *op, const ObserverTable &observers) {
  if (!isa<ConvOp, MatMulOp>(op) || !op->getRegion(0).empty())
    return std::nullopt;
  WeightedLayer layer;
  layer.op = op;
  layer.weight = op->getOperand(1).getDefiningOp<ObserveOp>();
  if (!layer.weight || !layer.weight->hasOneUse())
    return std::nullopt;
  layer.observer = observers.lookUp(layer.weight);
  auto conv = dyn_cast<ConvOp>(op);
  ArrayRef<int64_t> shape = getShape(layer.weight);
  int64_t outputAxis = conv ? 0 : 1;
  PlainSpecAttr spec = layer.getSpec();
  if (!spec || llvm::is_contained(shape, 0) ||
      spec.getMethod() != Method::MinMax ||
      spec.getAxis().value_or(outputAxis) != outputAxis ||
      (!conv && shape.size() != 2) ||
      observers.getMembers(layer.observer).size() != 1 ||
      observers.isPinned(layer.observer) ||
      !isFiniteConstant(layer.weight.getInput()) ||
      !llvm::all_of(OperandRange(getBiasOperand(op)), isFiniteConstant))
    return std::nullopt;

  layer.outputs = shape[outputAxis];
  layer.channels = conv ? shape.back() : shape.front();
  layer.taps = countElements(shape.drop_front().drop_back());
  layer.groups = conv ? conv.getGroups() : 1;
  return layer;
}

Window WeightedLayer::getWindow() const {
  auto conv = dyn_cast<ConvOp>(op);
  return conv ? qopt::getWindow(conv) : Window();
}

PlainSpecAttr WeightedLayer::getSpec() const {
  return dyn_cast<PlainSpecAttr>(ObserverOp(observer).getSpec());
}

std::vector<Snapper> WeightedLayer::getSnappers() const {
  ObserverOp state = observer;
  ArrayRef<float> min = state.getMin().value_or(ArrayRef<float>());
  ArrayRef<float> max = state.getMax().value_or(ArrayRef<float>());
  Grid grid = getSpec().getRangeOptions().grid;
  std::vector<Snapper> snappers;
  for (int64_t output = 0; output < outputs && !min.empty(); ++output)
    snappers.emplace_back(
        Range{min[output % min.size()], max[output % max.size()]}, grid);
  return snappers;
}

void WeightedLayer::setRanges(
    WeightMatrix &weights, function_ref<Range(std::span<const float>)> choose) {
  bool isPerOutput = hasScaleForEachOutput();
  SmallVector<float> min(isPerOutput ? outputs : 1), max(min.size());
  parallelFor(op->getContext(), 0, min.size(), [&](size_t output) {
    Range range = choose(isPerOutput ? weights.getRow(output) : weights.values);
    min[output] = range.min;
    max[output] = range.max;
  });
  observer.setMin(min);
  observer.setMax(max);
}

WeightMatrix WeightedLayer::readWeights() const {
  Tensor storage;
  ArrayRef<float> values = viewFloats(ObserveOp(weight).getInput(), storage);
  return {isa<ConvOp>(op) ? values.vec() : transpose(values, channels),
          taps * channels};
}

void WeightedLayer::writeWeights(const WeightMatrix &weights) {
  replaceConstant(weight.getInputMutable(), getShape(weight),
                  isa<ConvOp>(op) ? weights.values
                                  : transpose(weights.values, outputs));
}

std::vector<float> WeightedLayer::readBias() const {
  MutableOperandRange bias = getBiasOperand(op);
  return bias.empty() ? std::vector<float>(outputs)
                      : readConstant(bias[0].get()).getValues<float>().vec();
}

void WeightedLayer::writeBias(ArrayRef<float> bias) {
  MutableOperandRange operand = getBiasOperand(op);
  if (!operand.empty())
    return replaceConstant(operand[0], outputs, bias);
  OpBuilder builder(op);
  if (llvm::count(bias, 0.0F) != outputs)
    operand.assign(createFloatConstant(builder, op->getLoc(), outputs, bias));
}

ArrayRef<float> WeightedLayer::readMoments() const {
  auto fields = op->getAttrOfType<DictionaryAttr>(attr::seen);
  auto moments = fields ? fields.getAs<DenseF32ArrayAttr>("moments") : nullptr;
  if (!moments || moments.size() != getMomentBlocks().back().getEnd())
    return {};
  return moments;
}

void WeightedLayer::attachMoments(ArrayRef<float> moments) const {
  Builder builder(op);
  op->setAttr(attr::seen,
              builder.getDictionaryAttr(
                  {{"moments", builder.getDenseF32ArrayAttr(moments)}}));
}

void WeightedLayer::rescaleMoments(ArrayRef<float> gains) const {
  std::vector<float> moments = readMoments();
  if (moments.empty())
    return;
  for (MomentBlock block : getMomentBlocks())
    for (int64_t row : llvm::seq(block.size()))
      for (int64_t column : llvm::seq(row + 1))
        moments[block.locate(row, column)] *=
            gains[block.getChannel(row)] * gains[block.getChannel(column)];
  attachMoments(moments);
}

WeightedLayers findWeightedLayers(ModuleOp module,
                                  const ObserverTable &observers) {
  WeightedLayers layers;
  module.walk([&](Operation *op) {
    if (auto layer = WeightedLayer::match(op, observers))
      layers.try_emplace(op, *layer);
  });
  return layers;
}

std::vector<int64_t> listTappedPixels(const Window &window,
                                      ArrayRef<int64_t> input) {
  size_t firstAxis = input.size() - 1 - window.size();
  std::vector<int64_t> pixels(countElements(input.take_front(firstAxis)));
  std::iota(pixels.begin(), pixels.end(), 0);

  // Each axis in turn refines both the output pixels and the taps.
  size_t taps = 1;
  for (auto [axis, size] : llvm::zip(window, input.drop_front(firstAxis))) {
    std::vector<int64_t> finer;
    int64_t lastStart = axis.getPaddedSize(size) - axis.getSpan();
    for (size_t first = 0; first < pixels.size(); first += taps)
      for (int64_t start = 0; start <= lastStart; start += axis.stride)
        for (int64_t outer : ArrayRef(pixels).slice(first, taps))
          for (int64_t tap : llvm::seq(axis.size)) {
            int64_t spread = start + tap * axis.dilation - axis.before;
            int64_t index = spread / axis.inputDilation;
            bool isReal = outer >= 0 && spread >= 0 && index < size &&
                          spread % axis.inputDilation == 0;
            finer.push_back(isReal ? outer * size + index : -1);
          }
    pixels = std::move(finer);
    taps *= axis.size;
  }
  return pixels;
}

void replaceConstant(OpOperand &use, ArrayRef<int64_t> shape,
                     ArrayRef<float> values) {
  Operation *old = use.get().getDefiningOp();
  OpBuilder builder(old);
  use.set(createFloatConstant(builder, old->getLoc(), shape, values));
  if (old->use_empty())
    old->erase();
}

} // namespace qopt
