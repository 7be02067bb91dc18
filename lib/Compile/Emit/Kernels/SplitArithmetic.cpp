#include "Compile/Emit/Kernels/SplitArithmetic.h"

#include "Compile/Emit/Kernels/Dot.h"
#include "IR/Dialect/Constants.h"

using namespace mlir;

namespace qopt::codegen {

static constexpr int64_t blockKGroups = SplitLayout::blockKGroups;

/// The largest norms of an input that keep each block's sum within 16 bits, as
/// `[tile][tap][block]`.
static Tensor computeNormLimits(const WeightLayout &layout,
                                const SplitLayout &split, Value packed) {
  constexpr int64_t maxSquare = int64_t{INT16_MAX} * INT16_MAX;
  Tensor storage;
  const char *tiles = viewConstant(packed, storage).data();
  char flip = static_cast<char>(layout.hasUnsignedWeights() ? 0x80 : 0);
  int64_t kGroupBytes = 4 * layout.paddedWidth;
  Tensor limits(ElementType::I32,
                {layout.countTiles().getStatic(), layout.taps, split.blocks});
  // Of the positive weights and of the negative ones, for each byte of a
  // k-group.
  std::vector<int32_t> positive(kGroupBytes), negative(kGroupBytes);
  for (auto [i, limit] : llvm::enumerate(limits.getValues<int32_t>())) {
    int64_t tap = i / split.blocks;
    const char *bytes =
        tiles + i % split.blocks * SplitLayout::blockKGroups * kGroupBytes +
        4 * (tap / layout.taps * layout.getTileWords().getStatic() +
             layout.getHeaderWords() +
             tap % layout.taps * layout.getTapWords().getStatic());
    llvm::fill(positive, 0);
    llvm::fill(negative, 0);
    for (int64_t left = SplitLayout::blockKGroups; left > 0; --left)
      for (int64_t at : llvm::seq(kGroupBytes)) {
        auto weight = static_cast<int8_t>(*bytes++ ^ flip);
        positive[at] += weight > 0 ? weight * weight : 0;
        negative[at] += weight < 0 ? weight * weight : 0;
      }
    std::array<uint16_t, 2> halves;
    for (auto [half, result] : llvm::enumerate(halves)) {
      int32_t largest = 1;
      for (int64_t at = 2 * half; at < 4 * layout.tile.width; at += 4) {
        int32_t up = positive[at] + positive[at + 1];
        int32_t down = negative[at] + negative[at + 1];
        // With unsigned inputs, weights of the other sign only cancel.
        largest =
            std::max(largest, split.isSigned ? up + down : std::max(up, down));
      }
      result = std::min<int64_t>(maxSquare / largest / SplitLayout::normUnit,
                                 UINT16_MAX);
    }
    limit = llvm::bit_cast<int32_t>(halves);
  }
  return limits;
}

SplitArithmetic::SplitArithmetic(Kernel &kernel, const Contraction &contraction,
                                 Value packed)
    : DotArithmetic(kernel, contraction, packed), split(*contraction.split) {
  if (split.blocks == 0)
    return;
  normLimits = kernel.addConstant(computeNormLimits(layout, split, packed));
  spilled = kernel.addScratch(ElementType::I32,
                              layout.tile.rows * layout.paddedWidth);
}

Values SplitArithmetic::addTap(const Tile &tile, const Index &tap,
                               ArrayRef<Pointer> pixels, Values sums) {
  Run run = locate(tile, tap, pixels);
  if (split.isSigned)
    for (auto [row, input] : llvm::enumerate(run.inputs))
      addToRow(row, loadInput(input + split.locateCorrection()), sums);
  if (split.blocks > 0) {
    Pointer limits = kernel.materialize(
        normLimits + (tile.columnTile * layout.taps + tap) * split.blocks);
    int64_t count = std::min(split.blocks, SplitLayout::maxBlocksTested);
    while (split.blocks % count > 0)
      --count;
    sums = kernel.loop(
        0, split.blocks / count, sums, [&](const Index &trip, Values sums) {
          return addBlocks(run, limits, trip * count, count, std::move(sums));
        });
  }
  int64_t done = split.blocks * blockKGroups;
  sums = addKGroups(run, done, split.kGroups - done, std::move(sums));
  Index remainders;
  for (const Pointer &input : run.inputs)
    remainders = remainders + countRemainders(input);
  return kernel.choose(
      kernel.isLess(0, remainders), [&] { return addRemainders(run, sums); },
      [&] { return sums; });
}

void SplitArithmetic::addToRow(int64_t row, Value addend, Values &sums) {
  for (Value &sum : MutableArrayRef(sums).slice(row * vectors, vectors))
    sum = kernel.emit<arith::AddIOp>(sum, addend);
}

Values SplitArithmetic::addBlocks(const Run &run, const Pointer &limits,
                                  const Index &first, int64_t count,
                                  Values sums) {
  Value wide = findWideBlocks(run, limits, first, count);
  Value narrow = kernel.emit<arith::XOrIOp>(
      wide, kernel.materialize((int64_t{1} << count) - 1));
  // Dense inputs often have no narrow block, and then need only a plain loop.
  return kernel.choose(
      kernel.isLess(0, {kernel, narrow}),
      [&] { return addMixedBlocks(run, first, narrow, wide, sums); },
      [&] { return addWideBlocks(run, first, count, sums); });
}

// One loop for each kind of block, so that a mix costs no mispredicted branch
// at each change.
Values SplitArithmetic::addMixedBlocks(const Run &run, const Index &first,
                                       Value narrow, Value wide, Values sums) {
  for (auto [number, sum] : llvm::enumerate(sums))
    kernel.store(sum, spilled + number * lanes);
  kernel.forEachSetBit(narrow, {}, [&](const Index &block, const Values &) {
    addNarrowBlock(run, first + block);
    return Values();
  });
  for (auto [number, sum] : llvm::enumerate(sums))
    sum = kernel.load(spilled + number * lanes, lanes);
  return kernel.forEachSetBit(wide, sums, [&](const Index &block, Values sums) {
    return addWideBlocks(run, first + block, 1, std::move(sums));
  });
}

Value SplitArithmetic::findWideBlocks(const Run &run, const Pointer &limits,
                                      const Index &first, int64_t count) {
  auto loadHalves = [&](const Pointer &words) {
    Value zeros = kernel.splatInteger(
        kernel.getVectorType(llvm::PowerOf2Ceil(count), ElementType::I32), 0);
    return kernel.bitcast(
        kernel.extend(kernel.load(words + first, count), zeros),
        kernel.getI16Type());
  };
  Value allowed = loadHalves(limits);
  Value largest = allowed;
  for (const Pointer &input : run.inputs)
    largest = kernel.emit<arith::MaxUIOp>(
        largest, loadHalves(kernel.reinterpret(input + split.locateNorms(),
                                               ElementType::I32)));
  largest = kernel.bitcast(largest, kernel.getI32Type());
  return kernel.toBits(
      kernel.emit<arith::CmpIOp>(arith::CmpIPredicate::ne, largest,
                                 kernel.bitcast(allowed, kernel.getI32Type())));
}

Value SplitArithmetic::loadHalfSums(const Pointer &input, const Index &block) {
  return kernel.bitcast(loadInput(input + block * 4 + split.locateSums()),
                        kernel.getI16Type());
}

void SplitArithmetic::addNarrowBlock(const Run &run, const Index &block) {
  const Target &target = kernel.getTarget();
  auto pairType = VectorType::get(2 * lanes, kernel.getI16Type());
  Values sums(run.inputs.size() * vectors);
  // The sums may wrap on the way: only their final value is known to fit.
  if (split.isSigned)
    for (auto [row, input] : llvm::enumerate(run.inputs)) {
      Value halves = loadHalfSums(input, block);
      std::fill_n(
          &sums[row * vectors], vectors,
          kernel.emit<arith::MulIOp>(
              halves, kernel.splatInteger(pairType, -unsignedWeightOffset)));
    }
  Index offset = block * SplitLayout::blockBytes;
  Pointer words = kernel.materialize(
      run.weights + block * (blockKGroups * layout.paddedWidth));
  prefetch(words, blockKGroups);
  for (int64_t kGroup : llvm::seq(blockKGroups)) {
    Values factors = loadFactors(words + kGroup * layout.paddedWidth);
    for (auto [row, input] : llvm::enumerate(run.inputs)) {
      Value codes = loadInput(input + offset + 4 * kGroup);
      for (auto [sum, factor] :
           llvm::zip(llvm::drop_begin(sums, row * vectors), factors)) {
        Value pairs = split.isSigned
                          ? emitBytePairProducts(kernel, target, factor, codes)
                          : emitBytePairProducts(kernel, target, codes, factor);
        sum = sum ? kernel.emit<arith::AddIOp>(sum, pairs) : pairs;
      }
    }
  }
  for (auto [number, sum] : llvm::enumerate(sums)) {
    Pointer total = spilled + number * lanes;
    Value wide =
        emitPairProducts(kernel, target, sum, kernel.splatInteger(pairType, 1));
    kernel.store(kernel.emit<arith::AddIOp>(wide, kernel.load(total, lanes)),
                 total);
  }
}

Values SplitArithmetic::addWideBlocks(const Run &run, const Index &first,
                                      int64_t count, Values sums) {
  if (split.isSigned)
    sums = kernel.loop(0, count, sums, [&](const Index &block, Values sums) {
      for (auto [row, input] : llvm::enumerate(run.inputs)) {
        Value halves = loadHalfSums(input, first + block);
        Value offset =
            kernel.splatInteger(halves.getType(), -unsignedWeightOffset);
        addToRow(row,
                 emitPairProducts(kernel, kernel.getTarget(), halves, offset),
                 sums);
      }
      return sums;
    });
  return addKGroups(run, first * blockKGroups, count * blockKGroups,
                    std::move(sums));
}

Index SplitArithmetic::countRemainders(const Pointer &input) {
  return kernel.loadIndex(
      kernel.reinterpret(input + split.locateCount(), ElementType::I32));
}

Values SplitArithmetic::addRemainders(const Run &run, Values sums) {
  for (auto [row, record] : llvm::enumerate(run.inputs)) {
    const Pointer &input = record;
    Index count = countRemainders(input);
    MutableArrayRef<Value> own =
        MutableArrayRef(sums).slice(row * vectors, vectors);
    Values added =
        kernel.loop(0, count, own, [&](const Index &number, Values own) {
          Pointer entry =
              kernel.materialize(input + split.locateRemainders() + number * 4);
          entry.type = ElementType::U8;
          Index low = kernel.loadIndex(entry);
          Index kGroup = low + kernel.loadIndex(entry + 2) * 256;
          Value word = loadInput(entry);
          Value codes = kernel.emit<arith::AndIOp>(
              word, kernel.splatInteger(word.getType(), 0xFF00FF00));
          Values factors = loadFactors(
              kernel.materialize(run.weights + kGroup * layout.paddedWidth));
          for (auto [sum, factor] : llvm::zip(own, factors))
            sum = dot(sum, codes, factor);
          return own;
        });
    llvm::copy(added, own.begin());
  }
  return sums;
}

} // namespace qopt::codegen
