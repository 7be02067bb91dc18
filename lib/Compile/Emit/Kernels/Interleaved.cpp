// Depthwise convolution of codes with dot products. Several taps of a channel
// are interleaved into each 32-bit lane. A strip of pixels is unrolled, so that
// neighbours share what they interleave.

#include "Compile/Emit/Kernels/Combination.h"
#include "Compile/Emit/Kernels/Dot.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/TileLoop.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <map>

using namespace mlir;

namespace qopt::codegen {
namespace {

class InterleavedKernel : InterleavedLayout {
public:
  InterleavedKernel(Kernel &kernel, ConvOp op, int64_t strip)
      : InterleavedLayout(op, kernel.getTarget()), kernel(kernel),
        window(getWindow(op)), input(kernel.getExtents(op.getInput())),
        output(kernel.getResultShape()), depth(op.getGroups()),
        source(kernel.addInput(op.getInput())),
        padding(kernel.addConstant(
            repeat(getZero(op.getInput()), countInputs(strip) * depth))),
        epilogue(kernel, op, 3),
        weights(kernel.addInput(createPackedWeights(op))) {
    for (int64_t own : llvm::seq(channels.width))
      order.push_back(getLane(own));
    // Narrowing to bytes then puts the channels back in order at no cost.
    if (channels.width == getGroupWords())
      epilogue.setLaneOrder(std::exchange(order, {}), channels);
  }

  void addTasks(int64_t strip) {
    strips = {output[2], strip};
    Extents tasks = {output[0], output[1], channels.count};
    Extent cycles = multiply(tasks) * output[2] * (terms * std::ssize(groups));
    kernel.addTasks(multiply(tasks), cycles, [&](const Index &task) {
      SmallVector<Index> at = kernel.delinearize(task, tasks);
      channel = channels.getStart(at[2]);
      tileWeights = kernel.materialize(weights + at[2] * getTileWords());
      SmallVector<Line> lines;
      if (!hasBands)
        lines = locateLines(at[0], at[1], 0, window[0].size);
      kernel.loop(0, strips.count, [&](const Index &number) {
        firstPixel = strips.getStart(number);
        Index first = (at[0] * output[1] + at[1]) * output[2] + firstPixel;
        if (!hasBands) {
          enterLines(lines);
          return storeStrip(first, [&](int64_t x) { return sumWindow(x); });
        }
        Values sums = sumBands(at[0], at[1]);
        storeStrip(first, [&](int64_t x) {
          return Values(ArrayRef(sums).slice(x * terms, terms));
        });
      });
    });
  }

private:
  /// The pixels of one line of the input that a strip covers.
  int64_t countInputs(int64_t strip) const {
    return (strip - 1) * window[1].stride + window[1].getSpan();
  }

  /// Where the first strip starts in a line of the input, and how far that
  /// moves for each pixel of the result. A line of padding stays in place.
  struct Line {
    Pointer start;
    Value stride;
  };

  SmallVector<Line> locateLines(const Index &image, const Index &y,
                                const Index &firstTap, int64_t count) {
    const WindowAxis &axis = window[0];
    SmallVector<Line> lines;
    for (int64_t tap : llvm::seq(count)) {
      Index at =
          y * axis.stride + (firstTap + tap) * axis.dilation + -axis.before;
      Pointer line =
          source +
          ((image * input[1] + at) * input[2] + -window[1].before) * depth +
          channel;
      Value isReal = kernel.isWithin(at, input[1]);
      Value stride = kernel.materialize(window[1].stride * depth);
      lines.push_back({kernel.select(isReal, line, padding),
                       kernel.emit<arith::SelectOp>(isReal, stride,
                                                    kernel.materialize(0))});
    }
    return lines;
  }

  /// Makes `loadPixel` read the current strip's part of these lines.
  void enterLines(ArrayRef<Line> lines) {
    pixels.clear();
    rows.clear();
    for (const auto &[start, stride] : lines)
      rows.push_back(kernel.materialize(
          start + Index(kernel, kernel.emit<arith::MulIOp>(
                                    kernel.materialize(firstPixel), stride))));
  }

  /// One register of channels. `x` counts from the strip's first input.
  Value loadPixel(int64_t y, int64_t x) {
    Value &codes = pixels[{y, x}];
    if (codes)
      return codes;
    const WindowAxis &axis = window[1];
    int64_t lowest = x - axis.before;
    Extent highest = (output[2] - strips.width) * axis.stride + lowest;
    bool staysBeforeEnd = highest.isLess(input[2]) == 1 ||
                          x < countInputs(strips.width) - axis.after;
    Pointer pixel = rows[y] + x * depth;
    if (lowest < 0 || !staysBeforeEnd)
      pixel = kernel.select(
          kernel.isWithin(firstPixel * axis.stride + lowest, input[2]), pixel,
          padding);
    codes = kernel.load(pixel, channels.width);
    Type type = kernel.getVectorType(getGroupWords(), source.type);
    codes = kernel.extend(codes, kernel.splatInteger(type, 0));
    if (flips)
      codes = emitFlip(kernel, codes);
    if (dot == DotKind::Widening && getByteWidth(source.type) == 1)
      codes = emitWidenToHalves(kernel, codes, source.type);
    return codes;
  }

  /// Interleaves two vectors' elements of `bits`, within each 128 bits.
  std::array<Value, 2> interleave(Value lhs, Value rhs, int64_t bits) {
    lhs = kernel.bitcast(lhs, kernel.getIntegerType(bits));
    rhs = kernel.bitcast(rhs, kernel.getIntegerType(bits));
    int64_t width = getWidth(lhs);
    int64_t span = 128 / bits;
    std::array<Value, 2> halves;
    for (auto [half, result] : llvm::enumerate(halves)) {
      Shape lanes;
      for (int64_t lane : llvm::seq(width))
        lanes.push_back(lane % 2 * width + lane / span * span +
                        half * span / 2 + lane % span / 2);
      result = kernel.emit<vector::ShuffleOp>(lhs, rhs, lanes);
    }
    return halves;
  }

  /// The inputs of `group`, for the pixel whose window starts at `left`. Equal
  /// shuffles are merged later, which is how neighbours share them.
  Values gather(const TapGroup &group, int64_t left) {
    Values taps;
    // A term without a weight can hold anything.
    for (int64_t term : llvm::seq(terms)) {
      int64_t i = std::min(term, group.end - 1);
      taps.push_back(loadPixel(group.y + i * group.isVertical,
                               left + (group.x + i * !group.isVertical) *
                                          window[1].dilation));
    }
    std::array<Value, 2> upper = interleave(taps[0], taps[1], 32 / terms);
    if (terms == 2)
      return Values(ArrayRef(upper));
    std::array<Value, 2> lower = interleave(taps[2], taps[3], 8);
    Values quads;
    for (auto [first, second] : llvm::zip(upper, lower))
      llvm::append_range(quads, interleave(first, second, 16));
    return quads;
  }

  Values startSums() {
    Value zeros =
        kernel.splatInteger(kernel.getVectorType(lanes, ElementType::I32), 0);
    return llvm::map_to_vector(llvm::seq(terms), [&](int64_t vector) {
      return hasHeader() ? kernel.load(tileWeights + vector * lanes, lanes)
                         : zeros;
    });
  }

  void addGroup(ArrayRef<Value> codes, const Pointer &words,
                MutableArrayRef<Value> sums) {
    for (auto [vector, sum] : llvm::enumerate(sums))
      sum = emitDot(kernel, kernel.getTarget(), dot, sum, codes[vector],
                    kernel.load(words + vector * lanes, lanes));
  }

  /// On the x86 targets.
  void pin(Values &sums) {
    if (!kernel.getTarget().pairIntrinsic.empty())
      kernel.pinToRegisters(sums);
  }

  Values sumWindow(int64_t pixel) {
    Values sums = startSums();
    for (auto [number, group] : llvm::enumerate(groups))
      addGroup(gather(group, pixel * window[1].stride),
               tileWeights + (hasHeader() + number) * getGroupWords(), sums);
    // Else pixels that are stored together would hold the weights in registers.
    if (terms < 4)
      pin(sums);
    return sums;
  }

  /// Goes along the input, so that each column is interleaved once.
  Values addBand(const Pointer &words, Values sums) {
    const WindowAxis &axis = window[1];
    for (int64_t x : llvm::seq(countInputs(strips.width))) {
      Values codes;
      for (int64_t pixel : llvm::seq(strips.width)) {
        int64_t offset = x - pixel * axis.stride;
        if (offset < 0 || offset >= axis.getSpan() || offset % axis.dilation)
          continue;
        if (codes.empty())
          codes = gather(groups.front(), x);
        addGroup(codes, words + offset / axis.dilation * getGroupWords(),
                 MutableArrayRef(sums).slice(pixel * terms, terms));
      }
      if (!codes.empty())
        pin(sums);
    }
    return sums;
  }

  /// The sums of every pixel of the strip.
  Values sumBands(const Index &image, const Index &y) {
    Values sums;
    for (int64_t left = strips.width; left > 0; --left)
      llvm::append_range(sums, startSums());
    return kernel.loop(
        0, llvm::divideCeil(window[0].size, terms), sums,
        [&](const Index &band, Values sums) {
          enterLines(locateLines(image, y, band * terms, terms));
          return addBand(
              kernel.materialize(tileWeights +
                                 (band * window[1].size + hasHeader()) *
                                     getGroupWords()),
              std::move(sums));
        });
  }

  /// `first` counts the pixels of all images.
  void storeStrip(const Index &first, function_ref<Values(int64_t)> getSums) {
    // The epilogue takes four vectors at a time, unless it is long.
    Values finished;
    SmallVector<Index> places;
    for (int64_t pixel : llvm::seq(strips.width)) {
      Value all = kernel.concat(getSums(pixel));
      finished.push_back(order.empty() ? all : kernel.shuffle(all, order));
      places.push_back(first + pixel);
      if ((epilogue.isLong() || std::ssize(places) * terms < 4) &&
          pixel + 1 < strips.width)
        continue;
      epilogue.store(finished, places, channel);
      finished.clear();
      places.clear();
    }
  }

  Kernel &kernel;
  Window window;
  Extents input;
  Extents output;
  /// The number of channels.
  int64_t depth;
  Pointer source;
  /// As much as one strip reads of a line.
  Pointer padding;
  EpilogueEmitter epilogue;
  Pointer weights;
  Pieces strips;
  /// The lane of each channel, unless the epilogue takes them as they lie.
  Shape order;

  // Where the strip that is being emitted lies.
  Index channel;
  Index firstPixel;
  Pointer tileWeights;
  SmallVector<Pointer> rows;
  std::map<std::pair<int64_t, int64_t>, Value> pixels;
};

} // namespace

Value generateInterleaved(KernelLibrary &library, ConvOp op, TileShape tile) {
  Kernel kernel(library, op);
  InterleavedKernel strips(kernel, op, tile.rows);
  kernel.addEither(
      tile.rows == 1 ? 1
                     : Extent(tile.rows).isAtMost(kernel.getResultShape()[2]),
      [&] { strips.addTasks(tile.rows); }, [&] { strips.addTasks(1); });
  return kernel.finish("depthwise",
                       library.countElements(op) * op.getReductionDepth());
}

} // namespace qopt::codegen
