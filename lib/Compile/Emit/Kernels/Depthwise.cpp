// Depthwise convolution of codes with dot products. Several taps of a channel
// are interleaved into each 32-bit lane. A strip of pixels is unrolled, so that
// neighbours share what they interleave.

#include "Compile/Emit/Kernels/Combination.h"
#include "Compile/Emit/Kernels/Dot.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/Packing.h"
#include "IR/Dialect/Constants.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <map>

using namespace mlir;

namespace qopt::codegen {
namespace {

/// The taps that one dot product takes: adjacent ones along either axis, from
/// `(y, x)`. Only those from `first` to `end` have weights.
struct TapGroup {
  int64_t y, x;
  bool isVertical;
  int64_t first, end;
};

/// Groups run down the columns. A single row that is left over is grouped
/// along its length, where the last group moves back to fit.
SmallVector<TapGroup> groupTaps(int64_t height, int64_t width, int64_t terms) {
  SmallVector<TapGroup> groups;
  for (int64_t y = 0; y < height; y += terms) {
    bool isVertical = height - y > 1;
    for (int64_t x = 0; x < width; x += isVertical ? 1 : terms) {
      int64_t start =
          isVertical ? x : std::max<int64_t>(std::min(x, width - terms), 0);
      groups.push_back({y, start, isVertical, x - start,
                        std::min(terms, isVertical ? height - y : width)});
    }
  }
  return groups;
}

class DepthwiseKernel {
public:
  DepthwiseKernel(Kernel &kernel, ConvOp op, DotKind dot,
                  ArrayRef<int16_t> steps)
      : kernel(kernel), target(kernel.getTarget()), window(getWindow(op)),
        input(getShape(op.getInput())), output(getShape(op)), dot(dot),
        terms(dot == DotKind::Native ? 4 : 2),
        channels(output[3], terms * target.lanes), strips(output[2], 1),
        groups(groupTaps(window[0].size, window[1].size, terms)),
        source(kernel.addInput(op.getInput())),
        padding(kernel.addConstant(
            repeat(getZero(op.getInput()), input[2] * input[3]))),
        epilogue(kernel, op, 3) {
    Quantization codes = Quantization::of(op.getInput());
    bool asSigned = dot == DotKind::Native ? target.hasSignedInputs
                                           : codes.type != CodeType::U8;
    flips = needsFlip(codes, asSigned);
    int32_t zeroPoint = getZeroPointAs(codes, asSigned);
    hasHeader = zeroPoint != 0;
    weights = kernel.addTable(pack(steps, zeroPoint));
    chooseStrip();
  }

  void emit() {
    Shape tasks = {output[0], output[1], channels.count};
    int64_t cycles = countElements(tasks) * output[2] * terms * groups.size();
    kernel.addTasks(countElements(tasks), cycles, [&](Index task) {
      SmallVector<Index> at = kernel.delinearize(task, tasks);
      channel = channels.getStart(at[2]);
      tileWeights = kernel.materialize(weights + at[2] * getTileWords());
      locateRows(at[0], at[1]);
      kernel.loop(0, strips.count, [&](Index number) {
        emitStrip((at[0] * output[1] + at[1]) * output[2],
                  strips.getStart(number));
      });
    });
  }

private:
  int64_t getGroupWords() const { return terms * target.lanes; }
  int64_t getTileWords() const {
    return (hasHeader + std::ssize(groups)) * getGroupWords();
  }

  /// Where a channel's sum is, among the lanes of a pixel's `terms` vectors.
  /// Interleaving works within each 128 bits of a register.
  int64_t getLane(int64_t channel) const {
    return channel / 4 % terms * target.lanes + channel / (4 * terms) * 4 +
           channel % 4;
  }

  std::vector<int32_t> pack(ArrayRef<int16_t> steps, int32_t zeroPoint) const {

    int64_t taps = window[0].size * window[1].size;
    int64_t bits = 32 / terms;
    std::vector<int32_t> words(channels.count * getTileWords());
    for (int64_t slot : llvm::seq(channels.count * channels.width)) {
      int64_t tile = slot / channels.width;
      int64_t own = slot % channels.width;
      ArrayRef<int16_t> filter =
          steps.slice((channels.getStart(tile) + own) * taps, taps);
      int32_t *word = &words[tile * getTileWords() + getLane(own)];
      if (hasHeader)
        *word = -zeroPoint * llvm::sum_of(filter, 0);
      for (auto [number, group] : llvm::enumerate(groups))
        for (int64_t i = group.first; i < group.end; ++i) {
          int64_t tap = group.y * window[1].size + group.x +
                        i * (group.isVertical ? window[1].size : 1);
          word[(hasHeader + number) * getGroupWords()] |=
              (filter[tap] & llvm::maskTrailingOnes<uint32_t>(bits))
              << i * bits;
        }
    }
    return words;
  }

  /// The width that computes the fewest pixels twice, within a bound on code.
  void chooseStrip() {
    constexpr int64_t maxDots = 96;
    int64_t widest =
        std::clamp<int64_t>(maxDots / (terms * groups.size()), 1, output[2]);
    auto getCost = [&](int64_t width) {
      return llvm::divideCeil(output[2], width) * (width + 1);
    };
    for (int64_t width : llvm::seq_inclusive<int64_t>(1, widest))
      if (getCost(width) < getCost(strips.width))
        strips = {output[2], width};
  }

  void locateRows(Index image, Index y) {
    const WindowAxis &axis = window[0];
    rows.clear();
    for (int64_t tap : llvm::seq(axis.size)) {
      Index at = y * axis.stride + (tap * axis.dilation - axis.before);
      Pointer row = source + (image * input[1] + at) * (input[2] * input[3]);
      rows.push_back(kernel.materialize(
          kernel.select(kernel.isWithin(at, input[1]), row, padding) +
          channel));
    }
  }

  /// One register of channels. `x` counts from the strip's first input.
  Value loadPixel(int64_t y, int64_t x) {
    Value &codes = pixels[{y, x}];
    if (codes)
      return codes;
    const WindowAxis &axis = window[1];
    int64_t lowest = x - axis.before;
    int64_t highest = lowest + (output[2] - strips.width) * axis.stride;
    Index at = firstPixel * axis.stride + lowest;
    Pointer pixel = rows[y] + at * input[3];
    if (lowest < 0 || highest >= input[2])
      pixel = kernel.select(kernel.isWithin(at, input[2]), pixel, padding);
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

  void emitStrip(Index rowStart, Index first) {
    firstPixel = first;
    pixels.clear();
    Shape order;
    for (int64_t own : llvm::seq(channels.width))
      order.push_back(getLane(own));
    auto loadWeights = [&](int64_t group, int64_t vector) {
      return kernel.load(tileWeights +
                             (group * getGroupWords() + vector * target.lanes),
                         target.lanes);
    };
    Value zeros = kernel.splatInteger(
        kernel.getVectorType(target.lanes, ElementType::I32), 0);
    // The epilogue takes four vectors at a time.
    Values finished;
    SmallVector<Index> places;
    for (int64_t pixel : llvm::seq(strips.width)) {
      Values sums;
      for (int64_t vector : llvm::seq(terms))
        sums.push_back(hasHeader ? loadWeights(0, vector) : zeros);
      for (auto [number, group] : llvm::enumerate(groups)) {
        Values codes = gather(group, pixel * window[1].stride);
        for (auto [vector, sum] : llvm::enumerate(sums))
          sum = emitDot(kernel, target, dot, sum, codes[vector],
                        loadWeights(hasHeader + number, vector));
      }
      finished.push_back(kernel.shuffle(kernel.concat(sums), order));
      places.push_back(rowStart + first + pixel);
      if (std::ssize(places) * terms < 4 && pixel + 1 < strips.width)
        continue;
      epilogue.store(finished, places, channel);
      finished.clear();
      places.clear();
    }
  }

  Kernel &kernel;
  const Target &target;
  Window window;
  ArrayRef<int64_t> input;
  ArrayRef<int64_t> output;
  DotKind dot;
  int64_t terms;
  Pieces channels;
  Pieces strips;
  SmallVector<TapGroup> groups;
  bool flips = false;
  /// Whether each tile of weights starts with the sums' first value.
  bool hasHeader = false;
  Pointer source;
  /// One row of it.
  Pointer padding;
  Pointer weights;
  EpilogueEmitter epilogue;

  // Where the strip that is being emitted lies.
  Index channel;
  Index firstPixel;
  Pointer tileWeights;
  SmallVector<Pointer> rows;
  std::map<std::pair<int64_t, int64_t>, Value> pixels;
};

} // namespace

Value generateInterleavedDepthwise(KernelLibrary &library, ConvOp op) {
  constexpr int64_t maxTaps = 49;
  if (!holdsCodes(op.getInput()) || getRank(op) != 4 ||
      op.getReductionDepth() > maxTaps ||
      llvm::any_of(getWindow(op), [](const WindowAxis &axis) {
        return axis.inputDilation != 1;
      }))
    return {};
  std::vector<int16_t> steps = readCenteredWeights(op.getWeight());
  bool takesBytes = library.getTarget().dot == DotKind::Native &&
                    !hasLongSum(op) && llvm::all_of(steps, llvm::isInt<8>);
  Kernel kernel(library, op);
  DepthwiseKernel(kernel, op, takesBytes ? DotKind::Native : DotKind::Widening,
                  steps)
      .emit();
  return kernel.finish("depthwise",
                       op.getType().getNumElements() * op.getReductionDepth());
}

} // namespace qopt::codegen
