// Convolution, pooling and reduction: ops that combine many input elements for
// each element of the result.

#include "Compile/Emit/Kernels/Combination.h"
#include "Compile/Emit/Symbolic/SymbolicKernel.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Shapes.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

/// Where one tap of a window falls.
struct Tap {
  Pointer pixel;
  /// False on padding, where `pixel` must not be read.
  Value isReal;
};

class SlidingWindow {
public:
  template <typename Op>
  SlidingWindow(SymbolicKernel &kernel, SymbolicLibrary &library, Op op)
      : kernel(kernel), window(getWindow(op)),
        shape(library.getExtents(op.getInput())),
        input(kernel.view(op.getInput())) {
    for (const WindowAxis &axis : window)
      sizes.push_back(axis.size);
  }

  int64_t countTaps() const { return countElements(sizes); }

  /// `pixel` is a position in the result.
  Tap locate(ArrayRef<Index> pixel, const Index &tap) const {
    Position at = {pixel[0]};
    Value isReal = kernel.splatInteger(kernel.getI1Type(), 1);
    auto requireLess = [&](const Index &lhs, const Index &rhs) {
      isReal =
          kernel.createOrFold<arith::AndIOp>(kernel.isLess(lhs, rhs), isReal);
    };
    for (auto [axis, size, output, step] :
         llvm::zip(window, llvm::drop_begin(shape), pixel.drop_front(),
                   kernel.delinearize(tap, sizes))) {
      Index spread = output * axis.stride + step * axis.dilation + -axis.before;
      at.push_back(spread / axis.inputDilation);
      if (axis.before > 0)
        requireLess(-1, spread);
      if (axis.before > 0 || axis.after > 0)
        requireLess(at.back(), kernel.read(size));
      if (axis.inputDilation > 1)
        requireLess(spread % axis.inputDilation, 1);
    }
    return {kernel.locate(input, at), isReal};
  }

  /// `width` channels of a tap that are `stride` apart, or copies of `padding`.
  Value load(const Tap &tap, const Index &channel, int64_t width,
             const Tensor &padding, int64_t stride = 1) const {
    return kernel.choose(
        tap.isReal,
        [&] { return kernel.loadStrided(tap.pixel + channel, width, stride); },
        [&] {
          return emitSplat(
              kernel, kernel.getVectorType(width, padding.getType()), padding);
        });
  }

private:
  SymbolicKernel &kernel;
  Window window;
  Shape sizes;
  Extents shape;
  View input;
};

/// `added` elements went into each lane, of which `count` were not neutral.
Value finishCombination(SymbolicKernel &kernel, const Combination &combination,
                        Value input, Value accumulator, const Index &added,
                        const Index &count) {
  int64_t width = getWidth(accumulator);
  if (combination.isSumOfCodes())
    accumulator = kernel.emit<arith::SubIOp>(
        accumulator, kernel.broadcastIndex(
                         added * Quantization::of(input).params[0].zeroPoint,
                         width, combination.getAccumulatorType()));
  return combination.finish(
      kernel, accumulator, 0,
      kernel.broadcastIndex(count, width, ElementType::F32));
}

/// Combines `count` adjacent elements into one lane.
Value combineRow(SymbolicKernel &kernel, const Combination &combination,
                 const Pointer &row, const Index &count) {
  Index whole = count / partialSums;
  Value partial =
      kernel.loop(0, whole, combination.start(kernel, partialSums),
                  [&](Index step, Values sums) {
                    return Values{combination.add(
                        kernel, sums[0],
                        kernel.load(row + step * partialSums, partialSums))};
                  })[0];
  Pointer rest = kernel.addScratch(row.type, partialSums);
  kernel.store(emitSplat(kernel, kernel.getVectorType(partialSums, row.type),
                         combination.getNeutralElement()),
               rest);
  kernel.loop(0, count % partialSums, [&](Index lane) {
    kernel.store(kernel.load(row + whole * partialSums + lane, 1), rest + lane);
  });
  partial = combination.add(kernel, partial, kernel.load(rest, partialSums));
  return combination.foldLanes(kernel, partial);
}

/// The weights as `[depth][output]`, in which order constant ones are stored.
View viewWeights(SymbolicKernel &kernel, ConvOp op) {
  int64_t depth = op.getReductionDepth();
  int64_t outputs = getShape(op.getWeight()).front();
  if (!isConstant(op.getWeight()))
    return {kernel.addInput(op.getWeight()), {1, depth}};
  Tensor source = readConstant(op.getWeight());
  Tensor moved(source.getType(), {depth, outputs});
  size_t bytes = getByteWidth(source.getType());
  for (int64_t i : llvm::seq(source.size()))
    std::copy_n(&source.getBytes()[i * bytes], bytes,
                &moved.getBytes()[(i % depth * outputs + i / depth) * bytes]);
  return {kernel.addConstant(moved), {outputs, 1}};
}

} // namespace

Value generate(SymbolicLibrary &library, ReduceOp op) {
  SymbolicKernel kernel(library, op);
  Value input = op.getInput();
  Combination combination(op);
  ArrayRef<int64_t> axes = op.getAxes();
  View source = kernel.view(input);
  Extents shape = library.getExtents(input);
  Index count =
      kernel.read(multiply(ArrayRef(shape).slice(axes.front(), axes.size())));
  auto finish = [&](Value sum, const Index &added, const Position &at) {
    kernel.storeResult(
        finishCombination(kernel, combination, input, sum, added, count), at);
  };
  if (axes.back() == getRank(op) - 1) {
    kernel.forEach(kernel.getResultShape(), [&](const Position &at) {
      Value sum =
          combineRow(kernel, combination, kernel.locate(source, at), count);
      finish(sum, (count / partialSums + 1) * partialSums, at);
    });
    return kernel.finish(op.getQuantKind());
  }
  kernel.forEachVector([&](const Position &at, int64_t width) {
    Pointer first = kernel.locate(source, at);
    Values sum = kernel.loop(
        0, count, combination.start(kernel, width),
        [&](Index step, Values sums) {
          Pointer row = first + kernel.scale(step, source.strides[axes.back()]);
          return Values{
              combination.add(kernel, sums[0], kernel.load(row, width))};
        });
    finish(sum[0], count, at);
  });
  return kernel.finish(op.getQuantKind());
}

Value generate(SymbolicLibrary &library, PoolOp op) {
  SymbolicKernel kernel(library, op);
  SlidingWindow window(kernel, library, op);
  Combination combination(op);
  kernel.forEachVector([&](const Position &at, int64_t width) {
    Values start = {combination.start(kernel, width), kernel.materialize(0)};
    Values end = kernel.loop(
        0, window.countTaps(), start, [&](Index number, Values carried) {
          Tap tap = window.locate(at, number);
          Value elements = window.load(tap, at.back(), width,
                                       combination.getNeutralElement());
          Value sum = combination.add(kernel, carried[0], elements);
          Value one =
              kernel.emit<arith::ExtUIOp>(kernel.getI64Type(), tap.isReal);
          return Values{sum, kernel.emit<arith::AddIOp>(carried[1], one)};
        });
    kernel.storeResult(finishCombination(kernel, combination, op.getInput(),
                                         end[0], window.countTaps(),
                                         Index(kernel, end[1])),
                       at);
  });
  return kernel.finish(op.getQuantKind());
}

Value generate(SymbolicLibrary &library, ConvOp op) {
  SymbolicKernel kernel(library, op);
  SlidingWindow window(kernel, library, op);
  View weights = viewWeights(kernel, op);
  Value input = op.getInput();
  int64_t groups = op.getGroups();
  int64_t groupInputs = getShape(op.getWeight()).back();
  int64_t groupOutputs = getShape(op.getWeight()).front() / groups;
  // The lanes of a vector are the outputs of one group, or a group each.
  bool spansGroups = groupOutputs == 1;
  bool sumsDoubles =
      holdsCodes(input) &&
      !fitsAccumulator(op.getReductionDepth(), Quantization::of(input),
                       Quantization::of(op.getWeight()));

  auto multiplyAdd = [&](Value sum, Value elements, Value factors,
                         const Index &output) -> Value {
    if (!holdsCodes(input))
      return kernel.emit<math::FmaOp>(elements, factors, sum);
    Value steps = emitSteps(kernel, input, elements);
    Value products = kernel.emit<arith::MulIOp>(
        steps, emitSteps(kernel, op.getWeight(), factors, output));
    if (sumsDoubles)
      return kernel.emit<arith::AddFOp>(sum, emitToDoubles(kernel, products));
    return kernel.emit<arith::AddIOp>(sum, products);
  };
  auto convolve = [&](const Position &at, int64_t width) {
    const Index &output = at.back();
    Index firstInput = output / groupOutputs * groupInputs;
    Value zeros = emitZeros(kernel, input, width);
    if (sumsDoubles)
      zeros = emitToDoubles(kernel, zeros);
    return kernel.loop(
        0, window.countTaps(), zeros, [&](Index number, const Values &sums) {
          Tap tap = window.locate(at, number);
          return kernel.loop(
              0, groupInputs, sums, [&](Index channel, Values sums) {
                Value elements =
                    window.load(tap, firstInput + channel, width,
                                getZero(input), spansGroups ? groupInputs : 0);
                Value factors = kernel.loadVector(
                    weights, {number * groupInputs + channel, output}, width);
                return Values{multiplyAdd(sums[0], elements, factors, output)};
              });
        })[0];
  };

  Extents space = kernel.getResultShape();
  space.back() = spansGroups ? 1 : groups;
  kernel.forEach(space, [&](Position at) {
    Index first = at.back() * groupOutputs;
    kernel.forEachVector(spansGroups ? groups : groupOutputs,
                         [&](Index offset, int64_t width) {
                           at.back() = first + offset;
                           kernel.storeResult(convolve(at, width), at);
                         });
  });
  return kernel.finish(op.getQuantKind());
}

Value generateUnfolding(SymbolicLibrary &library, ConvOp op) {
  Extents shape = library.getExtents(op);
  shape.back() = op.getReductionDepth();
  SymbolicKernel kernel(library, op, shape, getElementType(op.getInput()));
  SlidingWindow window(kernel, library, op);
  int64_t channels = getShape(op.getWeight()).back();
  kernel.forEach(ArrayRef(shape).drop_back(), [&](const Position &at) {
    Pointer row = kernel.locate(kernel.viewResult(), at);
    kernel.loop(0, window.countTaps(), [&](Index number) {
      Tap tap = window.locate(at, number);
      kernel.forEachVector(channels, [&](Index channel, int64_t width) {
        kernel.store(window.load(tap, channel, width, getZero(op.getInput())),
                     row + number * channels + channel);
      });
    });
  });
  return kernel.finish("unfold");
}

} // namespace qopt::codegen
