#include "RandomModels/Generator.h"

#include "IR/Dialect/Graphs.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <cmath>

using namespace mlir;

namespace qopt {

Generator::Generator(Dice &dice, RandomModel &model)
    : dice(dice), model(model), builder(model.module->getBodyRegion()),
      graph(builder, builder.getUnknownLoc()), isWide(dice.oneIn(25)) {
  function = func::FuncOp::create(builder, builder.getUnknownLoc(), "main",
                                  builder.getFunctionType({}, {}));
  builder.setInsertionPointToEnd(function.addEntryBlock());
}

void Generator::generate() {
  values.push_back(addFloatInput(drawShape()));
  for (int64_t count = dice.draw(1, isWide ? 2 : dice.pick({3, 4, 4, 8}));
       std::ssize(values) <= count;)
    addPiece();
  addOutputs();
  if (dice.oneIn(4))
    forgetSizes();
  function.setType(
      builder.getFunctionType(function.front().getArgumentTypes(),
                              function.front().back().getOperandTypes()));
}

void Generator::addPiece() {
  using G = Generator;
  static constexpr std::array builders = {
      &G::convolve,         &G::convolve,  &G::convolve,      &G::convolve,
      &G::linear,           &G::linear,    &G::linear,        &G::attend,
      &G::invertedResidual, &G::normalize, &G::pool,          &G::pool,
      &G::reduce,           &G::activate,  &G::applyFunction, &G::combine,
      &G::combine,          &G::select,    &G::reshape,       &G::transpose,
      &G::inOtherLayout,    &G::pad,       &G::slice,         &G::concat,
      &G::accumulate,       &G::broadcast, &G::gather,        &G::embed};
  // The interpreter is slow.
  constexpr int64_t maxElements = 8000;
  Value x = dice.oneIn(4) ? dice.pick(values) : values.back();
  if (countElements(getShape(x)) > maxElements)
    x = values.front();
  // Quantization starts at a convolution or a matmul.
  auto build = values.size() == 1 && (isWide || dice.oneIn(2))
                   ? dice.pick({&G::convolve, &G::convolve, &G::linear})
                   : dice.pick(builders);
  if (model.course == Course::DependsOnData && dice.oneIn(2))
    build = dice.pick({&G::branch, &G::branch, &G::repeat, &G::repeat, &G::scan,
                       &G::grow, &G::scatter, &G::takeLargest});
  if (Value result = (this->*build)(x))
    values.push_back(result);
  else if (isWide)
    values.push_back(activate(x));
}

void Generator::addOutputs() {
  SmallVector<Value> outputs = {values.back()};
  for (Value value : ArrayRef(values).drop_back())
    if (value.use_empty() ? !dice.oneIn(10) : dice.oneIn(12))
      outputs.push_back(value);
  // Any tensor at all: one inside a pattern, a constant, or one for the second
  // time.
  Operation *op = dice.pick(llvm::map_to_vector(
      function.front(), [](Operation &each) { return &each; }));
  if (dice.oneIn(6) && isa<TensorType>(op->getResult(0).getType()))
    outputs.push_back(op->getResult(0));
  func::ReturnOp::create(builder, builder.getUnknownLoc(), outputs);
}

static void inferTypes(Block &graph) {
  for (Operation &op : graph) {
    if (auto shaped = dyn_cast<GraphOpInterface>(op))
      op.getResult(0).setType(
          getTensorType(op.getResult(0)).clone(*shaped.inferShape()));
    auto control = dyn_cast<ControlFlowOpInterface>(op);
    if (!control)
      continue;
    for (Block &inner : getGraphs(control)) {
      for (auto [number, argument] : llvm::enumerate(inner.getArguments()))
        if (auto type = dyn_cast<ShapedType>(argument.getType());
            type && type.hasStaticShape())
          argument.setType(getArgumentType(control, number));
        else if (type)
          argument.setType(type.clone(Shape(type.getRank(), anySize)));
      inferTypes(inner);
    }
    for (OpResult result : op.getResults())
      result.setType(inferResultType(control, result.getResultNumber()));
  }
}

void Generator::forgetSizes() {
  int64_t leading = dice.pick({1, 1, 2, 3});
  bool isScattered = dice.oneIn(4);
  for (auto [argument, input] :
       llvm::zip_equal(function.getArguments(), model.inputs)) {
    // A convolution's weight must be static.
    if (llvm::is_contained(weights, argument))
      continue;
    Shape shape = input.shape;
    for (int64_t axis : llvm::seq(std::ssize(shape)))
      if (isScattered ? dice.oneIn(2)
                      : axis < std::min(leading, std::ssize(shape) - 1)) {
        shape[axis] = anySize;
        input.symbolicAxes.push_back(axis);
      }
    argument.setType(getTensorType(argument).clone(shape));
  }
  inferTypes(function.front());
}

Value Generator::addInput(RandomInput input) {
  Type element = input.indexLimit ? Type(builder.getI64Type())
                                  : Type(builder.getF32Type());
  model.inputs.push_back(std::move(input));
  return function.front().addArgument(
      RankedTensorType::get(model.inputs.back().shape, element),
      builder.getUnknownLoc());
}

Value Generator::addFloatInput(Sizes shape) {
  float spread = dice.pick({1.0F, 1.0F, 1.0F, 0.01F, 20.0F});
  return addInput({.shape = Shape(shape),
                   .spread = spread,
                   .center = spread * dice.pick({0.0F, 0.0F, 2.0F, -1.0F})});
}

int64_t Generator::drawChannels() {
  if (isWide)
    return dice.pick({32, 48, 64, 64, 67, 96});
  return dice.oneIn(3) ? dice.pick({8, 12, 16, 17, 24, 32, 33})
                       : dice.draw(1, 8);
}

Shape Generator::drawShape() {
  if (isWide)
    return {1, dice.draw(6, 9), dice.draw(6, 9), drawChannels()};
  int64_t rank = dice.pick({1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 4, 4, 5});
  Shape shape;
  if (rank > 1)
    shape.push_back(dice.pick({1, 1, 1, 2, 3}));
  while (std::ssize(shape) < rank - 1)
    shape.push_back(dice.draw(1, rank == 3 ? 19 : rank == 4 ? 9 : 4));
  shape.push_back(drawChannels());
  return shape;
}

Value Generator::drawConstant(Sizes shape, float spread, int64_t axis) {
  Tensor tensor = dice.drawTensor(ElementType::F32, shape);
  std::vector<float> gains(shape.empty() ? 1 : shape[axis], spread / 2);
  if (dice.oneIn(4))
    for (float &gain : gains)
      gain = std::ldexp(gain, static_cast<int>(dice.draw(-6, 1)));
  if (dice.oneIn(6))
    gains[dice.draw(0, std::ssize(gains) - 1)] *= dice.pick({0.0F, 1e-7F});
  int64_t run = shape.empty() ? 1 : countElements(shape.drop_front(axis + 1));
  bool isSplat = dice.oneIn(25);
  MutableArrayRef<float> elements = tensor.getValues<float>();
  for (auto [i, element] : llvm::enumerate(elements))
    element = isSplat && i > 0 ? elements[0]
                               : element * gains[i / run % gains.size()];
  return graph.constant(tensor);
}

Value Generator::drawWeight(Sizes shape, int64_t depth, int64_t axis) {
  for (Value weight : weights)
    if (getShape(weight) == shape && dice.oneIn(2))
      return weight;
  float spread = 2 / std::sqrt(static_cast<float>(depth));
  int64_t last = std::ssize(shape) - 1;
  if (dice.oneIn(20))
    return weights.emplace_back(
        addInput({.shape = Shape(shape), .spread = spread / 2}));
  if (!dice.oneIn(8))
    return weights.emplace_back(drawConstant(shape, spread, axis));
  Shape stored = {shape.back()};
  llvm::append_range(stored, shape.drop_back());
  return weights.emplace_back(
      graph.moveAxis(drawConstant(stored, spread, 0), 0, last));
}

Value Generator::findEarlier(function_ref<bool(Value)> suits) {
  auto found = llvm::filter_to_vector(values, suits);
  return found.empty() ? Value() : dice.pick(found);
}

Value Generator::drawPartner(Value x) {
  Value earlier = findEarlier([&](Value other) {
    return other != x && broadcastsTo(getShape(other), getShape(x));
  });
  if (earlier && !dice.oneIn(3))
    return earlier;
  Shape shape(getShape(x));
  if (dice.oneIn(2)) {
    shape = Shape(getShape(x).take_back(dice.draw(0, getRank(x))));
    for (int64_t &size : shape)
      size = dice.oneIn(3) ? 1 : size;
  }
  switch (dice.draw(0, 4)) {
  case 0:
    return addFloatInput(shape);
  case 1:
    return graph.scalar(dice.pick({0.0, 1.0, -1.0, 0.5, 6.0}));
  case 2:
    return dice.oneIn(2) ? x : reduce(x);
  default:
    return drawConstant(shape, 1, std::ssize(shape) - 1);
  }
}

RandomModel::RandomModel(Dice &dice, MLIRContext &context, Course course)
    : module(ModuleOp::create(UnknownLoc::get(&context))), course(course) {
  context.loadDialect<QoptDialect, func::FuncDialect, tensor::TensorDialect>();
  Generator(dice, *this).generate();
}

bool RandomModel::isSymbolic() const {
  return llvm::any_of(inputs, [](const RandomInput &input) {
    return !input.symbolicAxes.empty();
  });
}

static Tensor drawContents(Dice &dice, const RandomInput &input,
                           ArrayRef<int64_t> shape) {
  if (input.indexLimit) {
    Tensor indices(ElementType::I64, shape);
    for (int64_t &index : indices.getValues<int64_t>())
      index = dice.draw(-input.indexLimit, input.indexLimit - 1);
    return indices;
  }
  Tensor floats = dice.drawTensor(ElementType::F32, shape);
  for (float &value : floats.getValues<float>())
    value = value * input.spread + input.center;
  return floats;
}

std::vector<Tensor> RandomModel::drawInputs(Dice &dice) const {
  std::vector<Tensor> tensors;
  tensors.reserve(inputs.size());
  for (const RandomInput &input : inputs)
    tensors.push_back(drawContents(dice, input, input.shape));
  return tensors;
}

std::vector<Tensor> RandomModel::drawResizedInputs(Dice &dice) const {
  // Sizes that were equal stay so, or the model would seldom accept them.
  DenseMap<int64_t, int64_t> resized;
  std::vector<Tensor> tensors;
  for (const RandomInput &input : inputs) {
    Shape shape = input.shape;
    for (int64_t axis : input.symbolicAxes) {
      int64_t size = shape[axis] + dice.pick({-1, 0, 1, 1, 2, 3});
      shape[axis] = resized.try_emplace(shape[axis], size).first->second;
    }
    tensors.push_back(drawContents(dice, input, shape));
  }
  return tensors;
}

} // namespace qopt
