#include "Train/Trainer/ObserverState.h"

#include "Base/Numerics/ModelScales.h"
#include "IR/Dialect/Annotations.h"

#include "llvm/Support/GlobPattern.h"

using namespace mlir;

namespace qopt {

static PlainSpecAttr getPlainSpec(const SimulatedObserver &observer) {
  return dyn_cast<PlainSpecAttr>(ObserverOp(observer.op).getSpec());
}

static bool isLearnable(const SimulatedObserver &observer) {
  return getPlainSpec(observer) &&
         llvm::any_of(observer.users,
                      [](FakeQuantOp user) { return user.getLearnable(); });
}

static float countIntervals(const Grid &grid) {
  return static_cast<float>(int64_t{grid.codes.max} - grid.codes.min);
}

static bool isWeight(FakeQuantOp op) { return isConstant(op.getInput()); }

static SmallVector<StringRef> getNames(const SimulatedObserver &observer) {
  SmallVector<StringRef> names = {ObserverOp(observer.op).getSymName()};
  for (FakeQuantOp user : observer.users) {
    if (auto input = dyn_cast<BlockArgument>(user.getInput())) {
      if (auto name = user->getParentOfType<func::FuncOp>()
                          .getArgAttrOfType<StringAttr>(input.getArgNumber(),
                                                        attr::name))
        names.push_back(name);
    } else if (isWeight(user)) {
      llvm::append_range(names,
                         llvm::map_range(user->getUsers(), getSourceName));
    } else {
      names.push_back(getSourceName(user.getInput().getDefiningOp()));
    }
  }
  return names;
}

ObserverState::ObserverState(std::vector<SimulatedObserver> simulated,
                             MutableArrayRef<Tensor> tensors)
    : observers(std::move(simulated)), tensors(tensors) {
  for (auto [number, observer] : llvm::enumerate(observers)) {
    // Observing would overwrite what is learned, or what a search has found.
    observer.initial.observerEnabled =
        !isLearnable(observer) && !hasSearchedRange(observer.op);
    for (int kind = 0; kind < buffer::Count; ++kind)
      get(number, kind) =
          toTensor(observer.initial, static_cast<buffer::Kind>(kind));
  }
}

SmallVector<size_t> ObserverState::find(StringRef name) const {
  auto glob = llvm::expectedToStdOptional(llvm::GlobPattern::create(name));
  auto matches = [&](StringRef own) {
    return own == name || (glob && glob->match(own));
  };
  return llvm::filter_to_vector(
      llvm::seq(observers.size()), [&](size_t number) {
        return llvm::any_of(getNames(observers[number]), matches);
      });
}

size_t ObserverState::setFlag(buffer::Kind kind, bool value, StringRef name) {
  SmallVector<size_t> numbers = find(name);
  for (size_t number : numbers)
    get(number, kind).getValues<bool>()[0] = value;
  return numbers.size();
}

size_t ObserverState::setObserverEnabled(bool enabled, StringRef name) {
  return setFlag(buffer::ObserverEnabled, enabled, name);
}

size_t ObserverState::setFakeQuantEnabled(bool enabled, StringRef name) {
  return setFlag(buffer::FakeQuantEnabled, enabled, name);
}

ObserverBuffers ObserverState::read(size_t observer) const {
  ObserverBuffers buffers = observers[observer].initial;
  buffers.observerEnabled =
      get(observer, buffer::ObserverEnabled).getValues<bool>()[0];
  buffers.fakeQuantEnabled =
      get(observer, buffer::FakeQuantEnabled).getValues<bool>()[0];
  for (size_t channel : llvm::seq(buffers.ranges.size())) {
    auto at = [&](buffer::Kind kind) {
      return get(observer, kind).getValues<float>()[channel];
    };
    buffers.ranges[channel] = {at(buffer::Min), at(buffer::Max)};
    buffers.params[channel] = {at(buffer::Scale), at(buffer::ZeroPoint)};
  }
  return buffers;
}

std::map<std::string, ObserverBuffers> ObserverState::getBuffers() const {
  std::map<std::string, ObserverBuffers> all;
  for (auto [number, observer] : llvm::enumerate(observers))
    all.emplace(ObserverOp(observer.op).getSymName(), read(number));
  return all;
}

std::string ObserverState::getName(size_t tensor) const {
  ObserverOp op = observers[tensor / buffer::Count].op;
  return (op.getSymName() + "." + buffer::names[tensor % buffer::Count]).str();
}

SmallVector<ObserverState::Learned> ObserverState::findLearned() const {
  SmallVector<Learned> learned;
  for (auto [number, observer] : llvm::enumerate(observers)) {
    if (!isLearnable(observer))
      continue;
    Grid grid = getPlainSpec(observer).getRangeOptions().grid;
    ArrayRef<float> scales = get(number, buffer::Scale).getValues<float>();
    // A hundredth of this moves the range's width by a tenth of the scale.
    float unit =
        10 * llvm::sum_of(scales) / scales.size() / countIntervals(grid);
    learned.push_back({number * buffer::Count + buffer::Scale, unit});
    if (grid.scheme == Scheme::Affine)
      learned.push_back({number * buffer::Count + buffer::ZeroPoint, 1});
  }
  return learned;
}

float ObserverState::getMedianWeightScale() const {
  std::vector<float> scales;
  for (const SimulatedObserver &observer : observers)
    if (isWeight(observer.users.front()))
      for (auto [range, params] :
           llvm::zip(observer.initial.ranges, observer.initial.params))
        if (range.min < range.max)
          scales.push_back(params.scale);
  if (scales.empty())
    return 1e-3F;
  auto middle = scales.begin() + std::ssize(scales) / 2;
  std::ranges::nth_element(scales, middle);
  return *middle;
}

std::string ObserverState::describeGrids() const {
  std::string text;
  for (const SimulatedObserver &observer : observers) {
    CodesAttr codes = getSpecCodes(ObserverOp(observer.op).getSpec());
    PlainSpecAttr plain = getPlainSpec(observer);
    text += llvm::formatv("{0} {1} {2} {3} {4}\n", codes.getMin(),
                          codes.getMax(), observer.initial.ranges.size(),
                          plain ? stringifyScheme(plain.getScheme()) : "",
                          isLearnable(observer));
  }
  return text;
}

llvm::Error ObserverState::replicateFlags(Communicator &ranks) {
  auto forEachFlag = [&](function_ref<void(char &)> visit) {
    for (Tensor &tensor : tensors)
      if (tensor.getType() == ElementType::Bool)
        visit(tensor.getBytes()[0]);
  };
  std::vector<char> flags;
  forEachFlag([&](char flag) { flags.push_back(flag); });
  if (llvm::Error error = ranks.broadcast(std::span(flags)))
    return error;
  auto next = flags.begin();
  forEachFlag([&](char &flag) { flag = *next++; });
  return llvm::Error::success();
}

ArrayRef<Tensor> ObserverState::update(ArrayRef<Tensor> results) {
  for (size_t number : llvm::seq(observers.size()))
    for (int kind = buffer::Min; kind < buffer::Count; ++kind)
      get(number, kind) = results.consume_front();
  return results;
}

/// The range over which `grid` gets these parameters, but for rounding.
static Range getRange(FloatQParams params, Grid grid) {
  float scale = std::max(params.scale, idleScale);
  float intervals = countIntervals(grid);
  float below = grid.scheme == Scheme::Symmetric
                    ? intervals / 2
                    : encode(params.zeroPoint, 0, grid.codes) - grid.codes.min;
  return {-below * scale, (intervals - below) * scale};
}

void ObserverState::writeRanges() {
  for (auto [number, observer] : llvm::enumerate(observers)) {
    PlainSpecAttr plain = getPlainSpec(observer);
    if (!plain)
      continue;
    ObserverBuffers buffers = read(number);
    SmallVector<float> min, max;
    for (auto [range, params, initial] :
         llvm::zip(buffers.ranges, buffers.params, observer.initial.params)) {
      if (isLearnable(observer) && params != initial)
        range = getRange(params, plain.getRangeOptions().grid);
      min.push_back(range.min);
      max.push_back(range.max);
    }
    // Conversion reports an observer that saw nothing.
    if (!llvm::equal(min, max, std::less_equal()))
      continue;
    observer.op.setMin(min);
    observer.op.setMax(max);
  }
}

} // namespace qopt
