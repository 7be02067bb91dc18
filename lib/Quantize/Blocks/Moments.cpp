// The products are ops of the model, so they run on its kernels.

#include "Quantize/Blocks/Moments.h"

#include "Compile/Jit/Progress.h"
#include "Compile/Jit/Stream.h"
#include "IR/Dialect/Diagnostics.h"
#include "Import/Prepare/Patterns.h"

#include "mlir/IR/IRMapping.h"

#include <cfloat>

using namespace mlir;

namespace qopt {

static StringAttr addObserver(ModuleOp module, const Twine &name) {
  auto builder = OpBuilder::atBlockBegin(module.getBody());
  // The verifier wants an observer, but its spec is never read.
  auto anySpec = builder.getAttr<FixedSpecAttr>(
      builder.getAttr<CodesAttr>(CodeType::U8), builder.getF64FloatAttr(1), 0);
  return ObserverOp::create(builder, module.getLoc(), name.str(), anySpec,
                            /*sources=*/nullptr, /*min=*/nullptr,
                            /*max=*/nullptr)
      .getSymNameAttr();
}

static Value observe(OpBuilder &builder, Value value, StringAttr observer) {
  return ObserveOp::create(builder, value.getLoc(), value,
                           FlatSymbolRefAttr::get(observer), /*why=*/nullptr);
}

OwningOpRef<ModuleOp> copyForOneUse(ModuleOp module, IRMapping &mapping) {
  constexpr int64_t minElements = 1 << 16;
  OwningOpRef<ModuleOp> copy = cast<ModuleOp>(module->clone(mapping));
  // An observed value is not constant to the compiler.
  StringAttr observer = addObserver(*copy, "qopt_weights");
  copy->walk([&](MatMulOp op) {
    OpBuilder builder(op);
    if (Value weight = op.getWeight();
        isConstant(weight) && isFloatTensor(weight) &&
        countElements(getShape(weight)) >= minElements)
      op.getWeightMutable().assign(observe(builder, weight, observer));
  });
  return copy;
}

namespace {

class MomentGatherer {
public:
  MomentGatherer(ModuleOp original, ArrayRef<BlockGroup> groups,
                 const BlockData &data)
      : groups(groups), data(data), known(groups.size()) {
    IRMapping mapping;
    module = copyForOneUse(original, mapping);
    for (auto [number, group] : llvm::enumerate(groups))
      if (group.input)
        observeProducts(number, mapping.lookup(group.input));
    dropOutputs();
  }

  FailureOr<std::vector<InputKnowledge>> run() {
    std::unique_ptr<Engine> engine =
        Engine::create(*module, {.threads = data.threads});
    if (!engine || failed(runData(*engine)))
      return failure();
    for (auto [group, input] : llvm::zip_equal(groups, known))
      finish(group, input);
    return std::move(known);
  }

private:
  void observeProducts(size_t group, Value input) {
    OpBuilder builder(input.getContext());
    builder.setInsertionPointAfterValue(input);
    GraphBuilder graph(builder, input.getLoc());
    int64_t depth = groups[group].getDepth(), span = chooseMomentSpan(depth);
    Value rows = graph.reshape(input, Shape{-1, depth});
    known[group].moments.resize(llvm::divideCeil(depth, span));
    for (auto [number, sums] : llvm::enumerate(known[group].moments)) {
      int64_t first = number * span;
      Value part = depth <= span
                       ? rows
                       : graph.slice(rows, 1, builder.getIndexAttr(first),
                                     builder.getIndexAttr(
                                         std::min(span, depth - first)));
      StringAttr name =
          addObserver(*module, "qopt_moments_" + Twine(targets.size()));
      observe(builder, graph.matmul(graph.moveAxis(part, 0, 1), part), name);
      targets[name] = &sums;
    }
  }

  /// Only the states are needed, and a head may be half of the work.
  void dropOutputs() {
    func::FuncOp function = *findEntry(*module);
    Operation *terminator = function.front().getTerminator();
    OpBuilder builder(terminator);
    for (OpOperand &output : terminator->getOpOperands())
      if (!llvm::is_contained(
              llvm::map_range(data.states, std::mem_fn(&StatePort::output)),
              output.getOperandNumber()))
        output.set(GraphBuilder(builder, terminator->getLoc()).scalar(0));
    function.setType(builder.getFunctionType(function.getArgumentTypes(),
                                             terminator->getOperandTypes()));
  }

  void add(ObserveOp op, ArrayRef<float> square, ArrayRef<int64_t> shape) {
    std::vector<float> *sums = targets.lookup(op.getObserverAttr().getAttr());
    if (!sums)
      return;
    int64_t size = shape[0];
    for (int64_t row : llvm::seq(size))
      if (!std::isfinite(square[row * size + row])) {
        if (!std::exchange(hasWarned, true))
          emitWarning(op.getLoc(), "calibration left out a run in which a "
                                   "layer's input is not finite");
        return;
      }
    sums->resize(size * (size + 1) / 2);
    float *sum = sums->data();
    for (int64_t row : llvm::seq(size))
      for (float product : square.slice(row * size, row + 1))
        *sum++ += product;
  }

  LogicalResult runData(Engine &engine) {
    MLIRContext *context = module->getContext();
    Stream stream(engine, data.states);
    std::unique_ptr<SampleReader> reader;
    if (!data.samples) {
      reader = stream.openSamples(data.path, data.photos);
      if (!reader || failed(report(context, reader->checkNotEmpty())))
        return failure();
    }
    RunHooks hooks{.observe = std::bind_front(&MomentGatherer::add, this)};
    std::vector<Tensor> outputs;
    auto runNext = [&](int64_t number) {
      FailureOr<std::vector<Tensor>> inputs =
          reader ? std::vector<Tensor>() : data.samples->get(number);
      if (failed(inputs) ||
          (reader &&
           failed(report(context, reader->next().moveInto(*inputs)))) ||
          failed(stream.run(*inputs, outputs, hooks)))
        return failure();
      if (data.watchInputs)
        data.watchInputs(*inputs);
      return success();
    };
    return runWithProgress(context, "calibrating",
                           reader ? reader->getRunCount() : data.samples->count,
                           runNext);
  }

  /// Scales the sums to a largest power of 1, which keeps them finite.
  static void finish(const BlockGroup &group, InputKnowledge &input) {
    for (const std::vector<float> &sums : input.moments)
      for (size_t row = 0; row * (row + 3) / 2 < sums.size(); ++row)
        input.powers.push_back(sums[row * (row + 3) / 2]);
    float largest = std::ssize(input.powers) == group.getDepth()
                        ? *llvm::max_element(input.powers)
                        : 0;
    if (!std::isnormal(largest)) {
      input = {};
      return;
    }
    for (std::vector<float> &sums : input.moments)
      for (float &sum : sums)
        sum /= largest;
  }

  ArrayRef<BlockGroup> groups;
  const BlockData &data;
  OwningOpRef<ModuleOp> module;
  std::vector<InputKnowledge> known;
  DenseMap<StringAttr, std::vector<float> *> targets;
  bool hasWarned = false;
};

} // namespace

FailureOr<std::vector<InputKnowledge>>
gatherMoments(ModuleOp module, ArrayRef<BlockGroup> groups,
              const BlockData &data) {
  return MomentGatherer(module, groups, data).run();
}

InputKnowledge guessPowers(Value input) {
  while (auto reshape = input.getDefiningOp<ReshapeOp>()) {
    if (getShape(reshape.getInput()).take_back() != getShape(input).take_back())
      return {};
    input = reshape.getInput();
  }
  auto findVector = [&](ElementwiseOp op) -> std::pair<Value, Value> {
    for (unsigned side : llvm::seq(op ? 2 : 0))
      if (Value vector = op.getInputs()[side];
          isFiniteConstant(vector) && variesOnlyByChannel(getShape(vector)) &&
          countElements(getShape(vector)) == getShape(op).back())
        return {vector, op.getInputs()[1 - side]};
    return {};
  };
  auto [shift, unshifted] = findVector(matchFunction(input, Function::Add));
  Value gain =
      findVector(matchFunction(shift ? unshifted : input, Function::Mul)).first;
  if (!gain)
    return {};
  InputKnowledge guess{std::vector<float>(getShape(input).back())};
  for (Value vector : {gain, shift}) {
    Tensor storage;
    for (auto [power, value] :
         llvm::zip(guess.powers,
                   vector ? viewFloats(vector, storage) : ArrayRef<float>()))
      power = std::min(power + value * value, FLT_MAX);
  }
  return guess;
}

} // namespace qopt
