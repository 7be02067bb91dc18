#include "Compile/Emit/Kernels/Factors.h"

#include "Compile/Emit/Builder/Functions.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/StridedLoop.h"
#include "IR/Dialect/GraphBuilder.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

/// Packs one tile, from `source`, which is at its first column.
struct TilePacker {
  Kernel &kernel;
  const WeightLayout &layout;
  Pointer source;
  Pointer target;
  Value zeroPoints;

  Value zeros(ElementType type) const {
    return emitSplat(kernel, kernel.getVectorType(layout.paddedWidth, type),
                     Tensor(type, {}));
  }

  Value loadRow(const Index &depth) const {
    Value row = kernel.loadAlong(
        layout.columns, source + depth * (layout.columns * layout.groups),
        layout.tile.width);
    if (layout.flipsWeights)
      row = emitFlip(kernel, row);
    return kernel.extend(row, zeros(source.type));
  }

  void packFloats() const {
    kernel.loop(0, layout.getDepth(), [&](const Index &depth) {
      kernel.store(loadRow(depth), target + depth * layout.paddedWidth);
    });
  }

  /// Stores the words of each column, from the low bits of each of `rows`.
  void interleave(Values rows, const Pointer &words) const {
    int64_t size = layout.getKGroupSize();
    auto rowType = VectorType::get(
        layout.paddedWidth, kernel.getIntegerType(layout.isWidened() ? 16 : 8));
    for (Value &row : rows)
      row = kernel.createOrFold<arith::TruncIOp>(rowType, row);
    Shape lanes;
    for (int64_t lane : llvm::seq(size * layout.paddedWidth))
      lanes.push_back(lane % size * layout.paddedWidth + lane / size);
    kernel.store(kernel.bitcast(kernel.shuffle(kernel.concat(rows), lanes),
                                kernel.getI32Type()),
                 words);
  }

  /// A row of a k-group as `type`, less the zero points if the layout is
  /// widened. It is zeros if the k-group does not count it.
  Value loadTerms(const Index &depth, const KGroup &kGroup, int64_t row,
                  VectorType type) const {
    auto load = [&] {
      Value terms = kernel.emit<arith::ExtSIOp>(type, loadRow(depth + row));
      if (zeroPoints && layout.isWidened())
        terms = kernel.emit<arith::SubIOp>(terms, zeroPoints);
      return Values{terms};
    };
    return kernel.choose(
        row < kGroup.first ? 0 : Extent(row).isLess(kGroup.end), load,
        [&] { return Values{kernel.splatInteger(type, 0)}; })[0];
  }

  /// Interleaves the rows of a k-group that starts at `depth`, and adds them to
  /// `sums`. 16-bit weights go into both of their taps.
  Value packKGroup(const Index &depth, const KGroup &kGroup,
                   const Pointer &words, Value sums) const {
    auto type = cast<VectorType>(sums.getType());
    Values rows, high;
    for (int64_t row : llvm::seq(layout.getKGroupSize())) {
      rows.push_back(loadTerms(depth, kGroup, row, type));
      if (layout.getHeaderWords() > 0)
        sums = kernel.emit<arith::AddIOp>(sums, rows.back());
      if (!layout.has16BitWeights)
        continue;
      high.push_back(kernel.emit<arith::ShRSIOp>(rows.back(),
                                                 kernel.splatInteger(type, 8)));
      rows.back() = kernel.emit<arith::AndIOp>(rows.back(),
                                               kernel.splatInteger(type, 0xFF));
    }
    if (layout.has16BitWeights)
      interleave(high, words);
    interleave(rows, words + layout.getTapWords() * layout.has16BitWeights);
    return sums;
  }

  Values packTap(const Index &tap, Values sums) const {
    int64_t size = layout.getKGroupSize();
    Extent whole = layout.countWholeKGroups();
    Index depth = tap * layout.run;
    Pointer words =
        target + layout.getHeaderWords() + tap * layout.getTapWords();
    sums = kernel.loop(0, whole, sums, [&](const Index &kGroup, Values sums) {
      return Values{packKGroup(depth + kGroup * size, {0, 0, size},
                               words + kGroup * layout.getKGroupWords(),
                               sums[0])};
    });
    auto packLast = [&] {
      KGroup last = layout.getKGroup(whole);
      return Values{packKGroup(depth + last.offset, last,
                               words + whole * layout.getKGroupWords(),
                               sums[0])};
    };
    return kernel.choose(whole.isLess(layout.countKGroups()), packLast,
                         [&] { return sums; });
  }

  void packCodes(const Index &output) {
    if (!layout.weightZeroPoints.empty())
      zeroPoints = kernel.extend(loadZeroPoints(kernel, layout, output),
                                 zeros(ElementType::I32));
    Value sums = kernel.loop(0, layout.taps, zeros(ElementType::I32),
                             std::bind_front(&TilePacker::packTap, this))[0];
    if (layout.getHeaderWords() == 0)
      return;
    if (layout.has16BitInput)
      return kernel.store(sums, target);
    auto times = [&](Value vector, const Extent &factor) {
      return kernel.emit<arith::MulIOp>(
          vector,
          kernel.splatIndex(cast<VectorType>(vector.getType()), factor));
    };
    if (zeroPoints)
      sums = kernel.emit<arith::SubIOp>(sums,
                                        times(zeroPoints, layout.getDepth()));
    kernel.store(times(sums, -layout.inputZeroPoint), target);
  }
};

} // namespace

Value loadZeroPoints(Kernel &kernel, const WeightLayout &layout,
                     const Index &column) {
  return kernel.loadStrided(kernel.addTable(layout.weightZeroPoints) +
                                column * (layout.weightZeroPoints.size() > 1),
                            layout.tile.width,
                            layout.weightZeroPoints.size() > 1);
}

Value generateDepthMajor(KernelLibrary &library, ConvOp user) {
  OpBuilder builder(user);
  GraphBuilder graph(builder, user.getLoc());
  Value weights = user.getWeight();
  // As plain integers, since the scales of the outputs would not survive.
  if (holdsCodes(weights))
    weights = graph.bitcast(weights, builder.getI8Type());
  return generate(library, graph.moveAxis(weights, 0, getRank(weights) - 1)
                               .getDefiningOp<TransposeOp>());
}

Value generatePackingKernel(KernelLibrary &library, Operation *user,
                            const WeightLayout &layout, Value weights) {
  Kernel kernel(library, user, layout.getPackedShape(), layout.getWordType());
  Pointer source = kernel.addInput(weights);
  Extent outputs = layout.columns * layout.groups;
  Extents tiles = {layout.batches, layout.groups,
                   layout.tile.cutColumns(layout.columns).count};
  kernel.addTasks(
      multiply(tiles), multiply(kernel.getResultShape()) / 2,
      [&](const Index &task) {
        SmallVector<Index> at = kernel.delinearize(task, tiles);
        Index output = at[1] * layout.columns +
                       layout.tile.cutColumns(layout.columns).getStart(at[2]);
        TilePacker packer{
            kernel, layout,
            kernel.materialize(source + at[0] * (layout.getDepth() * outputs) +
                               output),
            kernel.materialize(kernel.getResult() +
                               task * layout.getTileWords())};
        layout.dot ? packer.packCodes(output) : packer.packFloats();
      });
  return kernel.finish("pack");
}

Value generateWideningKernel(KernelLibrary &library, Operation *user,
                             Value input) {
  Extent count = library.countElements(input);
  Kernel kernel(library, user, {count, 2}, ElementType::I8);
  Pointer source = kernel.addInput(input);
  Pointer target = kernel.getResult();
  target.unit = 2;
  int32_t zeroPoint = Quantization::of(input).params[0].zeroPoint;
  emitStridedLoop(kernel, {count}, {target, {1}}, StridedView{source, {1}},
                  [&](ArrayRef<Value> codes, int64_t) {
                    Value wide =
                        emitWidenToHalves(kernel, codes[0], source.type);
                    return kernel.emit<arith::SubIOp>(
                        wide, kernel.splatInteger(wide.getType(), zeroPoint));
                  });
  return kernel.finish("widen");
}

Value generateFlippingKernel(KernelLibrary &library, Operation *user,
                             Value input) {
  Extent count = library.countElements(input);
  Kernel kernel(library, user, {count}, ElementType::I16);
  emitStridedLoop(kernel, {count}, {kernel.getResult(), {1}},
                  StridedView{kernel.addInput(input), {1}},
                  [&](ArrayRef<Value> codes, int64_t) {
                    return emitFlip(kernel, codes[0]);
                  });
  return kernel.finish("flip");
}

} // namespace qopt::codegen
