#include "Compile/Emit/Kernels/SplitInput.h"

#include "Compile/Emit/Kernels/Dot.h"
#include "IR/Dialect/Constants.h"

#include <cstring>

using namespace mlir;

namespace qopt::codegen {

SplitLayout::SplitLayout(const WeightLayout &weights, int64_t runs)
    : runs(runs), run(weights.run), kGroups(weights.countKGroups()),
      isSigned(weights.hasSignedInputs) {
  constexpr int64_t minBlocks = 4;
  constexpr int64_t minUses = 48;
  if (run / blockBytes >= minBlocks &&
      weights.columns * weights.taps >= minUses)
    blocks = run / blockBytes;
}

Tensor SplitLayout::getPadding(int32_t zeroPoint) const {
  Tensor record(ElementType::U8, getRecordBytes());
  char *bytes = record.getBytes().data();
  auto write = [&](int64_t at, auto value) {
    std::memcpy(bytes + at, &value, sizeof value);
  };
  std::fill_n(bytes, run, static_cast<char>(zeroPoint));
  if (isSigned)
    write(locateCorrection(),
          static_cast<int32_t>((blocks * blockBytes - run) * zeroPoint *
                               unsignedWeightOffset));
  int64_t halfSum = blockBytes / 2 * zeroPoint;
  for (int64_t half : llvm::seq(2 * blocks)) {
    write(locateNorms() + 2 * half,
          static_cast<uint16_t>(halfSum * zeroPoint / normUnit));
    if (isSigned)
      write(locateSums() + 2 * half, static_cast<int16_t>(halfSum));
  }
  return record;
}

std::optional<bool> chooseSplitSign(const Quantization &input) {
  constexpr int32_t nearZero = 40;
  int32_t asUnsigned = getZeroPointAs(input, /*asSigned=*/false);
  if (asUnsigned <= nearZero)
    return false;
  if (std::abs(asUnsigned - 128) <= nearZero)
    return true;
  return std::nullopt;
}

namespace {

/// Writes one record. Its vectors hold a pair of codes in each 16-bit lane.
class RunSplitter {
public:
  RunSplitter(Kernel &kernel, const SplitLayout &split, bool flips,
              const Pointer &source, const Pointer &record)
      : kernel(kernel), split(split), flips(flips), source(source),
        record(record), pairType(VectorType::get(SplitLayout::blockBytes / 2,
                                                 kernel.getI16Type())),
        spilled(
            kernel.addScratch(ElementType::I32, SplitLayout::blockKGroups)) {}

  void emit() {
    constexpr int64_t size = SplitLayout::blockBytes;
    int64_t whole = split.run / size;
    // The number of remainders, and the sums that the correction covers.
    Values state = {
        kernel.materialize(Index(0)),
        kernel.splatInteger(
            kernel.getVectorType(SplitLayout::blockKGroups, ElementType::I32),
            0)};
    state = kernel.loop(0, whole, state, [&](Index block, const Values &state) {
      return splitBlock(block, size, split.blocks > 0, state);
    });
    if (int64_t rest = split.run % size)
      state = splitBlock(whole, rest, false, state);
    kernel.storeIndex({kernel, state[0]}, getWords(split.locateCount()));
    if (!split.isSigned)
      return;
    Value total = addLanes(state[1], 1);
    kernel.store(apply<arith::MulIOp>(total, -unsignedWeightOffset),
                 getWords(split.locateCorrection()));
  }

private:
  template <typename Op>
  Value apply(Value vector, int64_t constant) {
    return kernel.emit<Op>(vector,
                           kernel.splatInteger(vector.getType(), constant));
  }
  Value add(Value lhs, Value rhs) {
    return kernel.emit<arith::AddIOp>(lhs, rhs);
  }
  Pointer getWords(Index byte) {
    return kernel.reinterpret(record + byte, ElementType::I32);
  }
  Value getSecond(Value pairs) {
    return split.isSigned ? apply<arith::ShRSIOp>(pairs, 8)
                          : apply<arith::ShRUIOp>(pairs, 8);
  }
  Value getFirst(Value pairs) {
    return getSecond(apply<arith::ShLIOp>(pairs, 8));
  }
  /// Folds `vector` in halves until it has `width` lanes.
  Value addLanes(Value vector, int64_t width) {
    for (int64_t half = getWidth(vector) / 2; half >= width; half /= 2) {
      Value low = kernel.slice(vector, 0, half);
      vector = add(low, kernel.slice(vector, half, half));
    }
    return vector;
  }

  Value loadPairs(Index first, int64_t bytes) {
    Value codes = kernel.load(source + first, bytes);
    if (flips)
      codes = apply<arith::XOrIOp>(codes, 0x80);
    Value zeros = kernel.splatInteger(
        kernel.getVectorType(SplitLayout::blockBytes, ElementType::I8), 0);
    return kernel.bitcast(kernel.extend(codes, zeros), kernel.getI16Type());
  }

  /// Whether some weights would take a pair with this sum out of 16 bits.
  Value couldSaturate(Value sums) {
    // For signed codes that is a sum outside [-128, 128].
    if (split.isSigned)
      sums = apply<arith::AddIOp>(sums, 128);
    return kernel.emit<arith::CmpIOp>(
        split.isSigned ? arith::CmpIPredicate::ugt : arith::CmpIPredicate::sgt,
        sums, kernel.splatInteger(pairType, 256));
  }

  Values splitBlock(Index block, int64_t bytes, bool hasNorm, Values state) {
    Index first = block * SplitLayout::blockBytes;
    Value pairs = loadPairs(first, bytes);
    Value low = getFirst(pairs);
    Value sums = add(low, getSecond(pairs));
    Value moved = kernel.emit<arith::SelectOp>(
        couldSaturate(sums), apply<arith::AndIOp>(pairs, 0xFF00),
        kernel.splatInteger(pairType, 0));
    Value kept = kernel.emit<arith::XOrIOp>(pairs, moved);
    kernel.store(kernel.slice(kernel.bitcast(kept, kernel.getI32Type()), 0,
                              llvm::divideCeil(bytes, 4)),
                 getWords(first));
    if (hasNorm) {
      storeNorms(block, low, getSecond(kept));
      sums = getSecond(moved);
    }
    if (split.isSigned)
      state[1] =
          add(state[1], emitPairProducts(kernel, kernel.getTarget(), sums,
                                         kernel.splatInteger(pairType, 1)));
    state[0] = appendRemainders(block, moved, state[0]);
    return state;
  }

  void storeNorms(Index block, Value low, Value high) {
    auto square = [&](Value codes) {
      return apply<arith::DivUIOp>(kernel.emit<arith::MulIOp>(codes, codes),
                                   SplitLayout::normUnit);
    };
    Value lowSquares = square(low);
    Value norms = addLanes(add(lowSquares, square(high)), 2);
    // Each square was rounded down by less than one.
    kernel.store(apply<arith::AddIOp>(norms, SplitLayout::blockBytes / 2),
                 record + block * 4 + split.locateNorms());
    if (split.isSigned)
      kernel.store(addLanes(add(low, high), 2),
                   record + block * 4 + split.locateSums());
  }

  Value appendRemainders(Index block, Value moved, Value count) {
    Value words = kernel.bitcast(moved, kernel.getI32Type());
    kernel.store(words, spilled);
    Value isUsed =
        kernel.emit<arith::CmpIOp>(arith::CmpIPredicate::ne, words,
                                   kernel.splatInteger(words.getType(), 0));
    return kernel.forEachSetBit(
        kernel.toBits(isUsed), count, [&](Index lane, Values counts) {
          Index number(kernel, counts[0]);
          Index kGroup = block * SplitLayout::blockKGroups + lane;
          kernel.storeIndex(kernel.loadIndex(spilled + lane) + kGroup % 256 +
                                kGroup / 256 * 65536,
                            getWords(split.locateRemainders()) + number);
          return Values{kernel.materialize(number + 1)};
        })[0];
  }

  Kernel &kernel;
  const SplitLayout &split;
  bool flips;
  Pointer source;
  Pointer record;
  VectorType pairType;
  Pointer spilled;
};

} // namespace

Value generateSplittingKernel(KernelLibrary &library, Operation *user,
                              Value input, const SplitLayout &split,
                              bool flips) {
  int64_t recordBytes = split.getRecordBytes();
  Kernel kernel(library, user,
                RankedTensorType::get({2, split.runs, recordBytes},
                                      Builder(user).getI8Type()));
  Pointer source = kernel.addInput(input);
  kernel.addTasks(split.runs, split.runs * split.run / 4, [&](Index run) {
    Pointer from = kernel.materialize(source + run * split.run);
    Pointer to = kernel.materialize(kernel.getResult() + run * recordBytes);
    RunSplitter(kernel, split, flips, from, to).emit();
  });
  return kernel.finish("split");
}

Tensor computeNormLimits(const WeightLayout &layout, const SplitLayout &split,
                         Value packed) {
  constexpr int64_t maxSquare = int64_t{INT16_MAX} * INT16_MAX;
  Tensor storage;
  const char *tiles = viewConstant(packed, storage).data();
  char flip = static_cast<char>(layout.hasUnsignedWeights() ? 0x80 : 0);
  int64_t kGroupBytes = 4 * layout.paddedWidth;
  Tensor limits(ElementType::I32,
                {layout.countTiles(), layout.taps, split.blocks});
  // Of the positive weights and of the negative ones, for each byte of a
  // k-group.
  std::vector<int32_t> positive(kGroupBytes), negative(kGroupBytes);
  for (auto [i, limit] : llvm::enumerate(limits.getValues<int32_t>())) {
    int64_t tap = i / split.blocks;
    const char *bytes =
        tiles + i % split.blocks * SplitLayout::blockKGroups * kGroupBytes +
        4 * (tap / layout.taps * layout.getTileWords() +
             layout.getHeaderWords() +
             tap % layout.taps * layout.getTapWords());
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

} // namespace qopt::codegen
