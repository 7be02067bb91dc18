// A tile sums one block at a time as integers, in registers, and then adds that
// to floats on the stack. The weights are the unsigned factor, since 4-bit
// codes are unsigned as they are unpacked.

#include "Compile/Emit/Builder/EpilogueEmitter.h"
#include "Compile/Emit/Kernels/BlockCodes.h"
#include "Compile/Emit/Kernels/Dot.h"
#include "Compile/Emit/Kernels/Kernels.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

constexpr int64_t panelWidth = BlockLayout::panelWidth;
constexpr int64_t lineBytes = BlockLayout::lineBytes;

/// So many products of 4-bit codes, taken in pairs, fit in 16-bit lanes.
constexpr int64_t maxChunk = 32;
/// The tiles of a task, whose rows stay in the second-level cache.
constexpr int64_t tilesPerTask = 11;
/// How far ahead a single row asks for weights.
constexpr int64_t prefetchBytes = 4096;

/// What a dot product of signed bytes takes off each code.
int64_t getCodeShift(const Target &target, const BlockLayout &layout) {
  bool takesSigned =
      target.hasSignedInputs || target.dot == DotKind::SaturatingPairs;
  return takesSigned && layout.bits == 8 ? 128 : 0;
}

class BlockMatMul {
public:
  BlockMatMul(Kernel &kernel, BlockMatMulOp op, const BlockLayout &layout,
              Value packed, Value rows)
      : kernel(kernel), target(kernel.getTarget()), layout(layout),
        isInFloat(op.getInFloat()), epilogue(kernel, op, getRank(op) - 1),
        weights(kernel.addInput(packed)), input(kernel.addInput(rows)),
        blockWords(isInFloat ? layout.blockSize
                             : layout.blockSize / 4 + activationWords),
        chunk(std::min(isInFloat ? layout.getCodesPerWord() : maxChunk,
                       layout.blockSize)),
        words(kernel.getVectorType(target.lanes, ElementType::I32)) {}

  void emit(const Extent &rows) {
    TileShape tile = chooseBlockTile(target);
    totals = kernel.addScratch(ElementType::F32, tile.rows * panelWidth);
    kernel.addEither(
        Extent(tile.rows).isAtMost(rows), [&] { addTasks(rows, tile); },
        [&] { addTasks(rows, {1, std::min(panelWidth, 4 * target.lanes)}); });
  }

private:
  void addTasks(const Extent &rows, TileShape tile) {
    height = tile.rows;
    vectors = tile.width / target.lanes;
    Pieces tiles(rows, height);
    Extents order = {tiles.count.divideCeil(tilesPerTask),
                     layout.countPanels()};
    Extent perTask = tiles.count.divideCeil(order[0].max(1));
    Extent cycles = rows * (layout.countPanels() * layout.getPanelBytes() / 4);
    kernel.addTasks(multiply(order), cycles, [&](const Index &task) {
      SmallVector<Index> at = kernel.delinearize(task, order);
      Pointer panel =
          kernel.materialize(weights + at[1] * layout.getPanelBytes());
      Index first = at[0] * perTask;
      kernel.loop(first, (first + perTask).min(tiles.count),
                  [&](const Index &number) {
                    Index row = tiles.getStart(number);
                    sumPanel(panel, row, number + first * -1);
                    storePanel(at[1], row);
                  });
    });
  }

  /// One row is bound by memory, and reads ahead. The tiles of many rows share
  /// out the fetching of the next panel.
  void prefetch(const Pointer &record, const Index &turn) {
    int64_t lines = layout.getRecordBytes() / lineBytes;
    int64_t share = height == 1 ? lines : llvm::divideCeil(lines, tilesPerTask);
    Pointer ahead =
        kernel.materialize(height == 1 ? record + prefetchBytes
                                       : record + layout.getPanelBytes() +
                                             turn * (share * lineBytes));
    for (int64_t line : llvm::seq(share))
      kernel.prefetch(ahead + line * lineBytes, /*isNeededSoon=*/height == 1);
  }

  void sumPanel(const Pointer &panel, const Index &row, const Index &turn) {
    Type floats = kernel.getVectorType(panelWidth, ElementType::F32);
    for (int64_t i : llvm::seq(height))
      kernel.store(kernel.splat(floats, 0), totals + i * panelWidth);
    Pointer rows = kernel.materialize(input + row * getRowWords());
    int64_t width = vectors * target.lanes;
    kernel.loop(0, layout.blocks, [&](const Index &number) {
      record = kernel.materialize(panel + number * layout.getRecordBytes());
      block = kernel.materialize(rows + number * blockWords);
      prefetch(record, turn);
      kernel.loop(0, panelWidth / width, [&](const Index &part) {
        lane = part * width;
        isInFloat ? addBlockInFloat() : addBlock();
      });
    });
  }

  void storePanel(const Index &panel, const Index &row) {
    auto store = [&](int64_t width) {
      Values sums;
      SmallVector<Index> rows;
      for (int64_t i : llvm::seq(height)) {
        sums.push_back(kernel.load(totals + i * panelWidth, width));
        rows.push_back(row + i);
      }
      epilogue.store(sums, rows, panel * panelWidth);
    };
    int64_t whole = layout.rows / panelWidth, rest = layout.rows % panelWidth;
    if (whole == 0 || rest == 0)
      return store(rest == 0 ? panelWidth : rest);
    kernel.branch(
        kernel.isLess(panel, whole), [&] { store(panelWidth); },
        [&] { store(rest); });
  }

  int64_t getRowWords() const { return layout.blocks * blockWords; }
  Pointer locateTotal(int64_t sum) const {
    return totals + lane +
           (sum / vectors * panelWidth + sum % vectors * target.lanes);
  }

  /// What `load` gives for the first lane of each of the tile's vectors.
  Values forEachVector(function_ref<Value(const Index &)> load) {
    return llvm::map_to_vector(llvm::seq(vectors), [&](int64_t vector) {
      return load(lane + vector * target.lanes);
    });
  }

  Values loadScales() {
    return forEachVector([&](const Index &first) -> Value {
      return loadBlockScales(kernel, layout, record, first, target.lanes);
    });
  }

  Values loadZeroPoints() {
    return forEachVector([&](const Index &first) {
      return loadBlockZeroPoints(kernel, layout, record, first, target.lanes);
    });
  }

  Values loadCodeWords(const Index &word) {
    Pointer codes =
        kernel.reinterpret(record + layout.getCodesStart(), ElementType::I32);
    return forEachVector([&](const Index &first) {
      return kernel.load(codes + word * panelWidth + first, target.lanes);
    });
  }

  Value extractBits(Value codes, int64_t shift, int64_t mask) {
    if (shift != 0)
      codes =
          kernel.emit<arith::ShRUIOp>(codes, kernel.splatInteger(words, shift));
    return kernel.emit<arith::AndIOp>(codes, kernel.splatInteger(words, mask));
  }

  Value broadcastInput(int64_t row, const Index &word) {
    return kernel.loadBroadcast(block + word + row * getRowWords(),
                                target.lanes);
  }

  /// Replaces each of `sums` by what `add` makes of it, its row's input at
  /// `word` and its vector of `factors`.
  void addProducts(Values &sums, const Index &word, ArrayRef<Value> factors,
                   function_ref<Value(Value, Value, Value)> add) {
    for (int64_t row : llvm::seq(height)) {
      Value inputs = broadcastInput(row, word);
      for (auto [sum, factor] :
           llvm::zip(llvm::drop_begin(sums, row * vectors), factors))
        sum = add(sum, inputs, factor);
    }
    if (height > 1 &&
        (target.pinsSums || (target.dot == DotKind::SaturatingPairs &&
                             !target.dotIntrinsic.empty())))
      kernel.pinToRegisters(sums);
  }

  /// Four neighbouring codes of each row, in its bytes.
  Values loadCodes(const Index &number, int64_t kGroup) {
    int64_t groupsPerWord = layout.getCodesPerWord() / 4;
    Values codes = loadCodeWords(number * (chunk / layout.getCodesPerWord()) +
                                 kGroup / groupsPerWord);
    for (Value &vector : codes)
      if (layout.bits == 4)
        vector = extractBits(vector, 4 * (kGroup % 2), 0x0F0F0F0F);
      else if (getCodeShift(target, layout) != 0)
        vector = kernel.emit<arith::XOrIOp>(
            vector, kernel.splatInteger(words, 0x80808080));
    return codes;
  }

  Values addChunk(const Index &number, Values sums,
                  function_ref<Value(Value, Value, Value)> add) {
    for (int64_t kGroup : llvm::seq(chunk / 4))
      addProducts(sums, number * (chunk / 4) + kGroup,
                  loadCodes(number, kGroup), add);
    return sums;
  }

  Values addChunk(const Index &number, Values sums) {
    if (target.dot != DotKind::SaturatingPairs)
      return addChunk(number, sums, [&](Value sum, Value inputs, Value codes) {
        return emitDot(kernel, target, DotKind::Native, sum, codes, inputs);
      });
    if (layout.bits == 8)
      return addChunk(number, sums, [&](Value sum, Value inputs, Value codes) {
        return emitSignedDot(kernel, target, sum, codes, inputs);
      });
    Values pairs = addChunk(
        number, Values(sums.size()), [&](Value sum, Value inputs, Value codes) {
          Value added = emitBytePairProducts(kernel, target, codes, inputs);
          return sum ? kernel.emit<arith::AddIOp>(sum, added) : added;
        });
    for (auto [sum, pair] : llvm::zip_equal(sums, pairs))
      sum = kernel.emit<arith::AddIOp>(
          sum, emitPairProducts(kernel, target, pair,
                                kernel.splatInteger(pair.getType(), 1)));
    return sums;
  }

  /// The sums start with what the zero points take off.
  Values startSums() {
    Values zeroPoints = loadZeroPoints(), sums;
    Value shift = kernel.splatInteger(words, getCodeShift(target, layout));
    for (int64_t row : llvm::seq(height)) {
      Value sum = broadcastInput(row, layout.blockSize / 4 + sumWord);
      for (Value zeroPoint : zeroPoints)
        sums.push_back(
            layout.hasZeroPoints
                ? kernel.emit<arith::MulIOp>(
                      sum, kernel.emit<arith::SubIOp>(zeroPoint, shift))
                : sum);
    }
    return sums;
  }

  void addBlock() {
    Values sums = kernel.loop(0, layout.blockSize / chunk, startSums(),
                              [&](const Index &number, Values sums) {
                                return addChunk(number, std::move(sums));
                              });
    Values scales = loadScales();
    Type floats = scales[0].getType();
    for (auto [number, sum] : llvm::enumerate(sums)) {
      Real own(kernel,
               kernel.bitcast(broadcastInput(number / vectors,
                                             layout.blockSize / 4 + scaleWord),
                              kernel.getF32Type()));
      Real scale = own * Real(kernel, scales[number % vectors]);
      Real products(kernel, kernel.emit<arith::SIToFPOp>(floats, sum));
      Real total(kernel, kernel.load(locateTotal(number), target.lanes));
      kernel.store(products.fma(scale, total), locateTotal(number));
    }
  }

  void addBlockInFloat() {
    Values scales = loadScales(), zeroPoints = loadZeroPoints(), sums;
    for (int64_t number : llvm::seq(height * vectors))
      sums.push_back(kernel.load(locateTotal(number), target.lanes));
    auto addWord = [&](const Index &word, Values sums) {
      Values codes = loadCodeWords(word);
      for (int64_t i : llvm::seq(chunk)) {
        Values factors;
        for (auto [own, scale, zeroPoint] :
             llvm::zip_equal(codes, scales, zeroPoints))
          factors.push_back(emitDecoding(
              {kernel, scale}, zeroPoint,
              extractBits(own, i % 4 * 8 + i / 4 * 4, (1 << layout.bits) - 1)));
        addProducts(sums, word * chunk + i, factors,
                    [&](Value sum, Value inputs, Value factor) {
                      return emitDot(kernel, target, std::nullopt, sum, inputs,
                                     factor);
                    });
      }
      return sums;
    };
    for (auto [number, sum] : llvm::enumerate(
             kernel.loop(0, layout.blockSize / chunk, sums, addWord)))
      kernel.store(sum, locateTotal(number));
  }

  Kernel &kernel;
  const Target &target;
  const BlockLayout &layout;
  bool isInFloat;
  EpilogueEmitter epilogue;
  Pointer weights;
  Pointer input;
  /// Of one block of one row of the input.
  int64_t blockWords;
  /// The part of a block that is unrolled.
  int64_t chunk;
  VectorType words;
  /// A panel's sums so far, for each row of the tile.
  Pointer totals;

  // The tile that is being emitted, and where it is.
  int64_t height = 1;
  int64_t vectors = 1;
  Pointer record;
  Pointer block;
  Index lane;
};

} // namespace

Value generate(KernelLibrary &library, BlockMatMulOp op) {
  BlockLayout layout(op.getWeights());
  Value rows = op.getInput();
  if (!op.getInFloat())
    rows = generateBlockRounding(library, op,
                                 layout.hasZeroPoints
                                     ? -1
                                     : getCodeShift(library.target, layout) -
                                           layout.getMiddleCode());
  Value packed = createPackedWeights(op);
  Kernel kernel(library, op);
  Extent count = multiply(ArrayRef(kernel.getResultShape()).drop_back());
  BlockMatMul(kernel, op, layout, packed, rows).emit(count);
  return kernel.finish("block_matmul",
                       count * (layout.rows * op.getReductionDepth()));
}

} // namespace qopt::codegen
