#include "Compile/Emit/Legalize.h"

#include "Compile/Emit/AbsorbMaps.h"
#include "Compile/Fuse/EpilogueBuilder.h"
#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Interpreter/Interpreter.h"
#include "IR/Rewrite/Rewriting.h"

#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

//===----------------------------------------------------------------------===//
// Expansion
//===----------------------------------------------------------------------===//

Value reciprocal(GraphBuilder &graph, Value value) {
  return graph.elementwise(Function::Div, {graph.scalar(1), value});
}

LogicalResult expandSoftmax(SoftmaxOp op, PatternRewriter &rewriter) {
  using enum Function;
  GraphBuilder graph(rewriter, op.getLoc());
  Value x = op.getInput();
  int64_t axis = getRank(x) - 1;
  Value powers = graph.elementwise(
      Exp, graph.elementwise(Sub, {x, graph.reduce(Combiner::Max, x, axis)}));
  Value factor = reciprocal(graph, graph.reduce(Combiner::Sum, powers, axis));
  rewriter.replaceOp(op, graph.elementwise(Mul, {powers, factor}));
  return success();
}

LogicalResult expandLayerNorm(LayerNormOp op, PatternRewriter &rewriter) {
  using enum Function;
  GraphBuilder graph(rewriter, op.getLoc());
  Value x = op.getInput();
  int64_t axis = getRank(x) - 1;
  Value mean = graph.reduce(Combiner::Mean, x, axis);
  // Subtracting twice is cheaper than storing the difference.
  auto center = [&] { return graph.elementwise(Sub, {x, mean}); };
  Value centered = center();
  Value variance = graph.reduce(
      Combiner::Mean, graph.elementwise(Mul, {centered, centered}), axis);
  Value epsilon = graph.scalar(op.getEpsilon().convertToFloat());
  Value factor = reciprocal(
      graph,
      graph.elementwise(Sqrt, graph.elementwise(Add, {variance, epsilon})));
  rewriter.replaceOp(op, graph.elementwise(Mul, {center(), factor}));
  return success();
}

LogicalResult expandRmsNorm(RmsNormOp op, PatternRewriter &rewriter) {
  rewriter.replaceOp(op, GraphBuilder(rewriter, op.getLoc()).spellOut(op));
  return success();
}

/// The parameters of a type with a scale for each channel, as tensors.
struct ChannelParameters {
  ChannelParameters(OpBuilder &builder, Location location, Value codes)
      : graph(builder, location), quantization(Quantization::of(codes)),
        shape(getRank(codes), 1) {
    shape[*quantization.axis] = std::ssize(quantization.params);
  }

  Value get(function_ref<float(QParams)> field) {
    return createFloatConstant(graph.getBuilder(), graph.getLocation(), shape,
                               llvm::map_to_vector(quantization.params, field));
  }
  Value getScales() {
    return get([](QParams params) { return params.scale; });
  }
  Value getZeroPoints() {
    return get([](QParams params) -> float { return params.zeroPoint; });
  }
  /// Codes that stand for their own value.
  Type getUnitType() const {
    return Quantization{quantization.type, quantization.codes, {QParams()}}
        .getElementType(graph.getLocation().getContext());
  }

  GraphBuilder graph;
  Quantization quantization;
  Shape shape;
};

bool hasEncodedChannels(Value codes) {
  Quantization quantization = Quantization::of(codes);
  return quantization.axis && quantization.type != CodeType::I32;
}

LogicalResult expandChannelQuantize(QuantizeOp op, PatternRewriter &rewriter) {
  if (!hasEncodedChannels(op))
    return rewriter.notifyMatchFailure(op, "is i32, or has one scale");
  using enum Function;
  ChannelParameters channels(rewriter, op.getLoc(), op);
  GraphBuilder &graph = channels.graph;
  Value steps =
      op.getDivide()
          ? graph.elementwise(Div, {op.getInput(), channels.getScales()})
          : graph.elementwise(Mul,
                              {op.getInput(), channels.get([](QParams params) {
                                 return 1 / params.scale;
                               })});
  Value shifted = graph.elementwise(
      Add, {graph.elementwise(Round, steps), channels.getZeroPoints()});
  rewriter.replaceOp(
      op,
      graph.bitcast(graph.elementwise(Encode, shifted, channels.getUnitType()),
                    getElementType(op.getResult())));
  return success();
}

LogicalResult expandChannelDequantize(DequantizeOp op,
                                      PatternRewriter &rewriter) {
  if (!Quantization::of(op.getInput()).axis)
    return rewriter.notifyMatchFailure(op, "has one scale");
  using enum Function;
  ChannelParameters channels(rewriter, op.getLoc(), op.getInput());
  GraphBuilder &graph = channels.graph;
  Value codes = graph.elementwise(
      Decode, graph.bitcast(op.getInput(), channels.getUnitType()));
  Value steps = graph.elementwise(Sub, {codes, channels.getZeroPoints()});
  rewriter.replaceOp(op, graph.elementwise(Mul, {steps, channels.getScales()}));
  return success();
}

template <typename Op>
LogicalResult moveBiasToEpilogue(Op op, PatternRewriter &rewriter) {
  if (!op.getBias())
    return rewriter.notifyMatchFailure(op, "has no bias");
  EpilogueBuilder epilogue(op.getLoc(), op.getAccumulatorType());
  Value sum =
      epilogue.apply(Function::Add, {epilogue.getAccumulator(),
                                     epilogue.getElement(op.getBias())});
  rewriter.modifyOpInPlace(op, [&] {
    op.getBiasMutable().clear();
    epilogue.attach(op, sum);
  });
  return success();
}

//===----------------------------------------------------------------------===//
// Merging
//===----------------------------------------------------------------------===//

/// Bounds the code in one kernel.
constexpr size_t maxOpsPerMap = 64;

bool isMappable(Operation *op) {
  return isa<ElementwiseOp, MapOp>(op) || isScalarConversion(op);
}

/// `root`, and the ops of its shape that only it needs, with users first.
SmallVector<Operation *> growMap(Operation *root) {
  SmallVector<Operation *> ops = {root};
  for (size_t i = 0; i < ops.size() && ops.size() < maxOpsPerMap; ++i) {
    for (Value operand : ops[i]->getOperands()) {
      Operation *producer = operand.getDefiningOp();
      if (producer && isMappable(producer) &&
          !llvm::is_contained(ops, producer) &&
          getShape(operand) == getShape(root->getResult(0)) &&
          llvm::all_of(operand.getUsers(), [&](Operation *user) {
            return llvm::is_contained(ops, user);
          }))
        ops.push_back(producer);
    }
  }
  return ops;
}

void mergeIntoMaps(Block &block) {
  for (Operation *op = &block.back(); op; op = op->getPrevNode()) {
    if (!isMappable(op) || op->use_empty())
      continue;
    SmallVector<Operation *> ops = growMap(op);
    EpilogueBuilder epilogue(
        FusedLoc::get(op->getContext(),
                      llvm::map_to_vector(
                          llvm::reverse(ops),
                          [](Operation *member) { return member->getLoc(); })),
        Type());
    Value element;
    for (Operation *member : llvm::reverse(ops))
      element = epilogue.append(member);
    OpBuilder builder(op);
    Value map =
        epilogue.createMap(builder, getTensorType(op->getResult(0)), element);
    op->getResult(0).replaceAllUsesWith(map);
    for (Operation *member : ops)
      member->erase();
    op = map.getDefiningOp();
  }
}

//===----------------------------------------------------------------------===//
// Static shapes
//===----------------------------------------------------------------------===//

/// Replaces each tensor that does not depend on the inputs with a constant.
void foldConstants(func::FuncOp function) {
  ConstantValues constants(function);
  for (Operation &op : function.front().without_terminator()) {
    Value value = op.getResult(0);
    if (!isa<TensorType>(value.getType()) || isConstant(value))
      continue;
    std::optional<Tensor> contents;
    if (getTensorType(value).getNumElements() == 0)
      contents.emplace(*getStorage(value.getType()), getShape(value));
    else if (constants.contains(value) &&
             llvm::any_of(value.getUsers(), [&](Operation *user) {
               return user->getNumResults() == 0 ||
                      !constants.contains(user->getResult(0));
             }))
      contents = evaluateConstant(value);
    if (!contents)
      continue;
    OpBuilder builder(&op);
    value.replaceAllUsesWith(
        createConstant(builder, op.getLoc(), *contents, getElementType(value)));
  }
  eraseDeadOps(function.front());
}

/// With few channels a tap is too short to fill a dot product. Once the last
/// spatial axis needs no padding, a whole row of the window is one tap.
LogicalResult padNarrowInput(ConvOp op, PatternRewriter &rewriter) {
  constexpr int64_t maxNarrowChannels = 7;
  WindowAxis axis = getWindow(op).back();
  int64_t rank = getRank(op);
  if (getShape(op.getInput()).back() > maxNarrowChannels ||
      op.getGroups() != 1 || axis.size == 1 || axis.dilation != 1 ||
      axis.inputDilation != 1 || std::min(axis.before, axis.after) < 0 ||
      axis.before + axis.after == 0)
    return rewriter.notifyMatchFailure(op, "gains nothing from a padded copy");
  Shape amounts(2 * rank, 0);
  Shape padding(op.getPadding());
  std::swap(amounts[rank - 2], padding[rank - 3]);
  std::swap(amounts[2 * rank - 2], padding.back());
  Value padded =
      GraphBuilder(rewriter, op.getLoc()).pad(op.getInput(), amounts);
  rewriter.modifyOpInPlace(op, [&] {
    op.getInputMutable().assign(padded);
    op.setPadding(padding);
  });
  return success();
}

} // namespace

void expandAndMerge(func::FuncOp function) {
  RewritePatternSet patterns(function.getContext());
  patterns.add(expandSoftmax);
  patterns.add(expandLayerNorm);
  patterns.add(expandRmsNorm);
  patterns.add(expandChannelQuantize);
  patterns.add(expandChannelDequantize);
  patterns.add(moveBiasToEpilogue<ConvOp>);
  patterns.add(moveBiasToEpilogue<MatMulOp>);
  walkAndApplyPatterns(function, std::move(patterns));
  mergeIntoMaps(function.front());
  eraseDeadOps(function.front());
}

void legalize(func::FuncOp function) {
  foldConstants(function);
  expandAndMerge(function);
  absorbMaps(function.front());
  RewritePatternSet patterns(function.getContext());
  patterns.add(padNarrowInput);
  walkAndApplyPatterns(function, std::move(patterns));
}

} // namespace qopt::codegen
