#include "Compile/Legalize/Legalize.h"

#include "Compile/Fuse/EpilogueBuilder.h"
#include "IR/Dialect/GraphBuilder.h"

#include "mlir/Transforms/WalkPatternRewriteDriver.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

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

/// A kernel has a loop for each input, and LLVM's time grows with their square.
LogicalResult splitLongConcat(ConcatOp op, PatternRewriter &rewriter) {
  constexpr size_t maxInputs = 32;
  SmallVector<Value> parts(op.getInputs());
  if (parts.size() <= maxInputs)
    return rewriter.notifyMatchFailure(op, "has few inputs");
  GraphBuilder graph(rewriter, op.getLoc());
  while (parts.size() > maxInputs) {
    SmallVector<Value> all = std::exchange(parts, {});
    for (size_t first = 0; first < all.size(); first += maxInputs)
      parts.push_back(graph.concat(
          ArrayRef(all).drop_front(first).take_front(maxInputs), op.getAxis()));
  }
  rewriter.modifyOpInPlace(op, [&] { op.getInputsMutable().assign(parts); });
  return success();
}

} // namespace

void expand(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  function.walk([&](DecomposableOpInterface op) { decompose(rewriter, op); });
  RewritePatternSet patterns(function.getContext());
  patterns.add(expandChannelQuantize);
  patterns.add(expandChannelDequantize);
  patterns.add(splitLongConcat);
  patterns.add(moveBiasToEpilogue<ConvOp>);
  patterns.add(moveBiasToEpilogue<MatMulOp>);
  walkAndApplyPatterns(function, std::move(patterns));
}

} // namespace qopt::codegen
