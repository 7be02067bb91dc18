// The kernel that splits an input; see SplitLayout.h.

#include "Compile/Emit/Kernels/Factors.h"

#include "Compile/Emit/Kernels/Dot.h"

using namespace mlir;

namespace qopt::codegen {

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
    state = kernel.loop(
        0, whole, state, [&](const Index &block, const Values &state) {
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
  Pointer getWords(const Index &byte) {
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

  Value loadPairs(const Index &first, int64_t bytes) {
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

  Values splitBlock(const Index &block, int64_t bytes, bool hasNorm,
                    Values state) {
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

  void storeNorms(const Index &block, Value low, Value high) {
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

  Value appendRemainders(const Index &block, Value moved, Value count) {
    Value words = kernel.bitcast(moved, kernel.getI32Type());
    kernel.store(words, spilled);
    Value isUsed =
        kernel.emit<arith::CmpIOp>(arith::CmpIPredicate::ne, words,
                                   kernel.splatInteger(words.getType(), 0));
    return kernel.forEachSetBit(
        kernel.toBits(isUsed), count, [&](const Index &lane, Values counts) {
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
  Kernel kernel(library, user, {2, split.runs, recordBytes}, ElementType::I8);
  Pointer source = kernel.addInput(input);
  kernel.addTasks(
      split.runs, split.runs * split.run / 4, [&](const Index &run) {
        Pointer from = kernel.materialize(source + run * split.run);
        Pointer to = kernel.materialize(kernel.getResult() + run * recordBytes);
        RunSplitter(kernel, split, flips, from, to).emit();
      });
  return kernel.finish("split");
}

} // namespace qopt::codegen
