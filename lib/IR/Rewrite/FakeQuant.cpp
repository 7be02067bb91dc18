#include "IR/Rewrite/FakeQuant.h"

#include "Base/Numerics/ModelScales.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Dialect/Ports.h"
#include "qopt/Transforms/Passes.h"

#include <cmath>

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_EXPANDFAKEQUANTPASS
#include "qopt/Transforms/Passes.h.inc"

bool canSimulate(ObserverOp observer) {
  return isa<PlainSpecAttr, FixedSpecAttr, DynamicSpecAttr>(observer.getSpec());
}

bool hasSearchedRange(ObserverOp observer) {
  auto plain = dyn_cast<PlainSpecAttr>(observer.getSpec());
  return plain && plain.getMethod() >= Method::Percentile && observer.getMin();
}

static int64_t countChannels(ObserverOp observer, FakeQuantOp user) {
  std::optional<int64_t> axis = getSpecAxis(observer.getSpec());
  return axis ? user.getType().getDimSize(*axis) : 1;
}

static ObserverBuffers getInitialBuffers(ObserverOp observer,
                                         int64_t channels) {
  ObserverBuffers buffers(channels);
  auto setParams = [&](int64_t channel, QParams params) {
    buffers.params[channel] = {params.scale,
                               static_cast<float>(params.zeroPoint)};
  };
  if (auto fixed = dyn_cast<FixedSpecAttr>(observer.getSpec()))
    setParams(0, fixed.getQParams());
  auto plain = dyn_cast<PlainSpecAttr>(observer.getSpec());
  ArrayRef<float> min = observer.getMin().value_or(ArrayRef<float>());
  if (!plain || min.empty())
    return buffers;
  for (auto [channel, range] : llvm::enumerate(buffers.ranges)) {
    size_t entry = channel % min.size();
    range = {min[entry], (*observer.getMax())[entry]};
    setParams(channel, chooseModelQParams(range, plain.getRangeOptions().grid));
  }
  return buffers;
}

FailureOr<std::vector<SimulatedObserver>>
findSimulatedObservers(func::FuncOp function) {
  SymbolTableCollection symbols;
  std::vector<SimulatedObserver> observers;
  DenseMap<Attribute, size_t> numbers;
  for (auto user : function.getOps<FakeQuantOp>()) {
    auto op = symbols.lookupNearestSymbolFrom<ObserverOp>(
        user, user.getObserverAttr());
    if (!canSimulate(op))
      return user.emitOpError("cannot simulate the spec ") << op.getSpec();
    int64_t channels = countChannels(op, user);
    auto [number, isNew] =
        numbers.try_emplace(user.getObserverAttr(), observers.size());
    if (isNew)
      observers.push_back({op, {}, getInitialBuffers(op, channels)});
    SimulatedObserver &observer = observers[number->second];
    if (std::ssize(observer.initial.ranges) != channels)
      return user.emitOpError("has ")
             << channels << " channels, and another user of its observer "
             << observer.initial.ranges.size();
    observer.users.push_back(user);
  }
  return observers;
}

Tensor toTensor(const ObserverBuffers &buffers, buffer::Kind kind) {
  if (kind < buffer::Min) {
    Tensor flag(ElementType::Bool, {});
    flag.getValues<bool>()[0] = kind == buffer::ObserverEnabled
                                    ? buffers.observerEnabled
                                    : buffers.fakeQuantEnabled;
    return flag;
  }
  Tensor tensor(ElementType::F32, std::ssize(buffers.ranges));
  for (auto [value, range, params] :
       llvm::zip(tensor.getValues<float>(), buffers.ranges, buffers.params))
    value = std::array{range.min, range.max, params.scale,
                       params.zeroPoint}[kind - buffer::Min];
  return tensor;
}

namespace {

using enum Function;
using Buffers = std::array<Value, buffer::Count>;

/// Spells out one `qopt.fake_quant`, as `ObserverBuffers` defines it.
class Expander {
public:
  Expander(FakeQuantOp op, Attribute spec, Buffers &buffers)
      : op(op), spec(spec), codes(getSpecCodes(spec)), buffers(buffers),
        rewriter(op), graph(rewriter, op.getLoc()) {}

  void observe() {
    auto plain = dyn_cast<PlainSpecAttr>(spec);
    if (!plain || llvm::is_contained(getShape(op), 0))
      return;
    Value low = findExtreme(Combiner::Min);
    Value high = findExtreme(Combiner::Max);
    Value takes = apply(And, {buffers[buffer::ObserverEnabled],
                              apply(And, {isFinite(low), isFinite(high)})});
    auto update = [&](buffer::Kind kind, Value value) {
      buffers[kind] = apply(Select, {takes, value, buffers[kind]});
    };
    Value min = buffers[buffer::Min];
    Value max = buffers[buffer::Max];
    if (plain.getMethod() == Method::MinMax) {
      update(buffer::Min, apply(Min, {min, low}));
      update(buffer::Max, apply(Max, {max, high}));
    } else {
      Value isFirst = apply(Less, {max, min});
      update(buffer::Min, apply(Select, {isFirst, low, average(min, low)}));
      update(buffer::Max, apply(Select, {isFirst, high, average(max, high)}));
    }
    if (op.getLearnable())
      buffers[buffer::Scale] =
          apply(Max, {buffers[buffer::Scale], graph.scalar(idleScale)});
    auto [scale, zeroPoint] = chooseParams(plain.getScheme());
    update(buffer::Scale, scale);
    update(buffer::ZeroPoint, zeroPoint);
  }

  /// Replaces the op.
  void round() {
    Value scale = alongAxis(buffers[buffer::Scale]);
    Value zeroPoint = alongAxis(buffers[buffer::ZeroPoint]);
    if (auto dynamic = dyn_cast<DynamicSpecAttr>(spec)) {
      scale = buildDynamicScale(graph, op.getInput(), dynamic);
      zeroPoint = graph.scalar(getMiddleCode(codes.getRange()));
    }
    FloatAttr factor;
    if (op.getLearnable() && isa<PlainSpecAttr>(spec))
      factor = rewriter.getF32FloatAttr(
          op.getScaledGradient()
              ? getGradientFactor(multiplySizes(getShape(op)), codes.getRange())
              : 1);
    replaceKeepingType(rewriter, op,
                       graph.snap(op.getInput(), scale, zeroPoint,
                                  buffers[buffer::FakeQuantEnabled], codes,
                                  factor));
  }

private:
  Value apply(Function function, ArrayRef<Value> operands) {
    return graph.elementwise(function, operands);
  }

  Value isFinite(Value value) {
    return apply(Less, {apply(Abs, value), graph.scalar(INFINITY)});
  }

  Value average(Value old, Value next) {
    Value step = apply(Sub, {next, old});
    return apply(Add,
                 {old, apply(Mul, {step, graph.scalar(averagingConstant)})});
  }

  Value findExtreme(Combiner combiner) {
    Shape axes = llvm::to_vector(llvm::seq(getRank(op)));
    if (std::optional<int64_t> axis = getSpecAxis(spec))
      llvm::erase(axes, *axis);
    Value extreme = graph.reduce(combiner, op.getInput(), axes);
    return graph.allReduce(
        combiner, graph.reshape(extreme, getShape(buffers[buffer::Min])));
  }

  std::pair<Value, Value> chooseParams(Scheme scheme) {
    Value below = apply(Relu, apply(Neg, buffers[buffer::Min]));
    Value above = apply(Relu, buffers[buffer::Max]);
    bool isAffine = scheme == Scheme::Affine;
    double steps = static_cast<double>(codes.getMax()) - codes.getMin();
    Value width = apply(isAffine ? Add : Max, {above, below});
    Value scale =
        apply(Div, {width, graph.scalar(isAffine ? steps : steps / 2)});
    scale = apply(Select, {apply(Equal, {width, graph.scalar(0)}),
                           graph.scalar(idleScale),
                           apply(Max, {scale, graph.scalar(minModelScale)})});
    if (!isAffine)
      return {scale, graph.scalar(getMiddleCode(codes.getRange()))};
    Value offset = apply(Round, apply(Div, {below, scale}));
    return {scale, apply(Add, {apply(Min, {offset, graph.scalar(steps)}),
                               graph.scalar(codes.getMin())})};
  }

  /// Shapes a buffer so that it broadcasts to the input.
  Value alongAxis(Value channels) {
    Shape shape;
    if (std::optional<int64_t> axis = getSpecAxis(spec)) {
      shape.assign(getRank(op) - *axis, 1);
      shape.front() = getShape(channels)[0];
    }
    return graph.reshape(channels, shape);
  }

  FakeQuantOp op;
  Attribute spec;
  CodesAttr codes;
  Buffers &buffers;
  IRRewriter rewriter;
  GraphBuilder graph;
};

struct ExpandFakeQuantPass
    : impl::ExpandFakeQuantPassBase<ExpandFakeQuantPass> {
  void runOnOperation() override {
    FailureOr<func::FuncOp> entry = findStraightEntry(getOperation());
    if (failed(entry))
      return signalPassFailure();
    auto observers = findSimulatedObservers(*entry);
    if (failed(observers))
      return signalPassFailure();
    for (auto op : llvm::make_early_inc_range(entry->getOps<ObserveOp>()))
      IRRewriter(op).replaceOp(op, op.getInput());
    PortAppender ports(*entry);
    for (SimulatedObserver &observer : *observers)
      expand(ports, observer);
  }

  void expand(PortAppender &ports, SimulatedObserver &observer) {
    auto getName = [&](size_t kind) {
      return (observer.op.getSymName() + "." + buffer::names[kind]).str();
    };
    Buffers buffers;
    for (auto [kind, value] : llvm::enumerate(buffers)) {
      Tensor like = toTensor(observer.initial, static_cast<buffer::Kind>(kind));
      value = ports.addInput(
          getName(kind),
          RankedTensorType::get(like.getShape(),
                                getMlirType(&getContext(), like.getType())));
    }
    for (FakeQuantOp user : observer.users) {
      Expander expander(user, observer.op.getSpec(), buffers);
      expander.observe();
      expander.round();
    }
    for (size_t kind = buffer::Min; kind < buffer::Count; ++kind)
      ports.addOutput(getName(kind), buffers[kind]);
  }
};

} // namespace

LogicalResult freezeFakeQuant(func::FuncOp function) {
  auto observers = findSimulatedObservers(function);
  if (failed(observers))
    return failure();
  for (SimulatedObserver &observer : *observers) {
    for (FakeQuantOp user : observer.users) {
      OpBuilder builder(user);
      Buffers buffers;
      for (buffer::Kind kind :
           {buffer::FakeQuantEnabled, buffer::Scale, buffer::ZeroPoint})
        buffers[kind] = createConstant(builder, user.getLoc(),
                                       toTensor(observer.initial, kind));
      Expander(user, observer.op.getSpec(), buffers).round();
    }
  }
  return success();
}

void demoteFakeQuant(Operation *root) {
  root->walk([](FakeQuantOp op) {
    IRRewriter(op).replaceOpWithNewOp<ObserveOp>(
        op, op.getInput(), op.getObserverAttr(), op.getWhyAttr());
  });
}

Value buildDynamicScale(GraphBuilder &graph, Value input,
                        DynamicSpecAttr spec) {
  Value largest = graph.reduce(Combiner::Max, graph.elementwise(Abs, input),
                               spec.getAxes());
  int32_t steps = countDynamicSteps(spec.getCodes().getRange());
  Value scale = graph.elementwise(Mul, {largest, graph.scalar(1.0 / steps)});
  return graph.elementwise(Max, {scale, graph.scalar(minModelScale)});
}

} // namespace qopt
