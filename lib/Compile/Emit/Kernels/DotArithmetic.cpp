#include "Compile/Emit/Kernels/DotArithmetic.h"

#include "Compile/Emit/Kernels/Dot.h"
#include "Compile/Emit/Kernels/Factors.h"

using namespace mlir;

namespace qopt::codegen {

DotArithmetic::DotArithmetic(Kernel &kernel, const Contraction &contraction,
                             Value packed)
    : kernel(kernel), contraction(contraction), layout(contraction.layout),
      lanes(kernel.getTarget().lanes), vectors(layout.paddedWidth / lanes),
      perRow(vectors + layout.needsInputSums()),
      weights(kernel.addInput(packed)) {}

Values DotArithmetic::start(const Tile &tile) {
  Index number = emitOffset(kernel, tile.batch, contraction.problem.batchShape,
                            contraction.weightBatchStrides) *
                     layout.countTiles() +
                 tile.columnTile;
  tileWeights = kernel.materialize(weights + number * layout.getTileWords());
  rowTile = tile.rowTile;
  rowTiles =
      tile.rows < layout.tile.rows
          ? 1
          : llvm::divideCeil(contraction.problem.getTypicalRows(), tile.rows);
  Type type = kernel.getVectorType(lanes, weights.type);
  Values row(perRow,
             layout.dot ? kernel.splatInteger(type, 0) : kernel.splat(type, 0));
  if (layout.getHeaderWords() > 0)
    llvm::copy(loadFactors(tileWeights), row.begin());
  Values sums;
  for (int64_t left = tile.rows; left > 0; --left)
    llvm::append_range(sums, row);
  return sums;
}

DotArithmetic::Run DotArithmetic::locate(const Tile &tile, const Index &tap,
                                         ArrayRef<Pointer> pixels) {
  Index groupOffset = tile.group * contraction.groupStride;
  Run run;
  for (const Pointer &pixel : pixels)
    run.inputs.push_back(kernel.materialize(pixel + groupOffset));
  run.weights = kernel.materialize(tileWeights + layout.getHeaderWords() +
                                   tap * layout.getTapWords());
  return run;
}

Values DotArithmetic::addTap(const Tile &tile, const Index &tap,
                             ArrayRef<Pointer> pixels, Values sums) {
  return addRest(locate(tile, tap, pixels), 0, std::move(sums));
}

Values DotArithmetic::addRest(const Run &run, const Extent &first,
                              Values sums) {
  Extent whole = layout.countWholeKGroups();
  sums = addKGroups(run, first, whole - first, std::move(sums));
  auto addLast = [&] {
    Values added = sums;
    KGroup last = layout.getKGroup(whole);
    addKGroup(run.inputs, last.offset, last,
              run.weights + whole * layout.getKGroupWords(), added);
    return added;
  };
  return kernel.choose(whole.isLess(layout.countKGroups()), addLast,
                       [&] { return sums; });
}

Values DotArithmetic::addKGroups(const Run &run, const Index &first,
                                 const Extent &count, Values sums) {
  int64_t size = layout.getKGroupSize();
  auto addUnrolled = [&](const Index &number, int64_t kGroups, Values sums) {
    Index offset = number * size;
    Pointer words =
        kernel.materialize(run.weights + number * layout.getKGroupWords());
    prefetch(words, kGroups);
    for (int64_t i : llvm::seq(kGroups)) {
      addKGroup(run.inputs, offset + i * size, {0, 0, size},
                words + i * layout.getKGroupWords(), sums);
      if (kGroups > 2 && kernel.getTarget().pinsSums)
        kernel.pinToRegisters(sums);
    }

    return sums;
  };
  // These k-groups are twice as long, and two at once would spill the sums.
  if (layout.multipliesMatrices)
    return kernel.loop(0, count, sums, [&](const Index &trip, Values sums) {
      return addUnrolled(first + trip, 1, std::move(sums));
    });
  constexpr int64_t maxUnrolled = 8;
  Extent pairs = count.isAtMost(maxUnrolled) == 1 ? 0 : count / 2;
  sums = kernel.loop(0, pairs, sums, [&](const Index &trip, Values sums) {
    return addUnrolled(first + trip * 2, 2, std::move(sums));
  });
  Extent rest = count - pairs * 2;
  return kernel.choose(
      Extent(0).isLess(rest),
      [&] {
        return addUnrolled(first + pairs * 2, rest.getConstant().value_or(1),
                           sums);
      },
      [&] { return sums; });
}

void DotArithmetic::prefetch(const Pointer &words, int64_t kGroups) {
  constexpr int64_t lineWords = 16;
  int64_t lines =
      llvm::divideCeil(kGroups * layout.getKGroupWords(), lineWords);
  if (!contraction.prefetches || lines == 0)
    return;
  int64_t share = llvm::divideCeil(lines, rowTiles);
  Index first = rowTile % llvm::divideCeil(lines, share) * share;
  for (int64_t line : llvm::seq(share))
    kernel.prefetch(words + layout.getTileWords() + (first + line) * lineWords);
}

Value DotArithmetic::finishRow(const Tile &tile, int64_t row,
                               ArrayRef<Value> sums) {
  ArrayRef<Value> own = sums.slice(row * perRow, perRow);
  int64_t width = layout.tile.width;
  Value result = kernel.slice(kernel.concat(own.take_front(vectors)), 0, width);
  if (perRow == vectors)
    return result;
  // Each lane of the extra accumulator holds the sum of the row's inputs.

  Shape repeated;
  for (int64_t lane : llvm::seq(width))
    repeated.push_back(lane % lanes);
  Value inputSums = kernel.shuffle(own.back(), repeated);
  return kernel.emit<arith::SubIOp>(
      result, kernel.emit<arith::MulIOp>(
                  inputSums, loadZeroPoints(kernel, layout, tile.column)));
}

Value DotArithmetic::dot(Value sum, Value input, Value factor) {
  if (layout.hasUnsignedWeights())
    std::swap(input, factor);
  return emitDot(kernel, kernel.getTarget(), layout.dot, sum, input, factor);
}

Value DotArithmetic::loadInput(const Pointer &input, const Extent &count) {
  if (!layout.dot)
    return kernel.loadBroadcast(input, lanes);
  Value words;
  if (count.isLess(layout.getKGroupSize()) == 0) {
    words = kernel.loadBroadcast(kernel.reinterpret(input, ElementType::I32),
                                 lanes);
  } else {
    Extent elements = count * input.unit;
    Value bytes =
        kernel.bitcast(kernel.loadAlong(elements, input,
                                        elements.getConstant().value_or(
                                            4 / getByteWidth(input.type))),
                       kernel.getI8Type());
    Value zeros =
        kernel.splatInteger(kernel.getVectorType(4, ElementType::I8), 0);
    words = kernel.shuffle(
        kernel.bitcast(kernel.extend(bytes, zeros), kernel.getI32Type()),
        Shape(lanes, 0));
  }
  // The other kinds read a copy, which is flipped already.
  if (layout.dot != DotKind::Native || !layout.flipsInput)
    return words;
  return kernel.emit<arith::XOrIOp>(
      words, kernel.splatInteger(words.getType(), 0x80808080));
}

Values DotArithmetic::loadFactors(const Pointer &words) {
  Values factors;
  for (int64_t vector : llvm::seq(vectors))
    factors.push_back(kernel.load(words + vector * lanes, lanes));
  return factors;
}

void DotArithmetic::addKGroup(ArrayRef<Pointer> inputs, const Index &offset,
                              const KGroup &kGroup, const Pointer &words,
                              Values &sums) {
  Values factors = loadFactors(words);
  if (layout.needsInputSums()) {
    Extent ones;
    for (int64_t i = kGroup.first; i < layout.getKGroupSize(); ++i)
      ones = ones + Extent(i).isLess(kGroup.end) * (1 << 8 * i);
    factors.push_back(
        kernel.splatIndex(cast<VectorType>(factors[0].getType()), ones));
  }
  for (auto [row, input] : llvm::enumerate(inputs)) {
    Value broadcast =
        loadInput(input + offset, layout.isSplit() ? 4 : kGroup.end);
    for (auto [sum, factor] :
         llvm::zip(llvm::drop_begin(sums, row * perRow), factors))
      sum = dot(sum, broadcast, factor);
  }
}

} // namespace qopt::codegen
