// Kernels that bring a factor into the form that a contraction reads.

#include "Compile/Emit/Builder/Functions.h"
#include "Compile/Emit/Kernels/Packing.h"
#include "Compile/Emit/Kernels/StridedLoop.h"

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

  Value loadRow(Index depth) const {
    Value row = kernel.load(source + depth * (layout.groups * layout.columns),
                            layout.tile.width);
    if (layout.flipsWeights)
      row = emitFlip(kernel, row);
    return kernel.extend(row, zeros(source.type));
  }

  void packFloats() const {
    kernel.loop(0, layout.getDepth(), [&](Index depth) {
      kernel.store(loadRow(depth), target + depth * layout.paddedWidth);
    });
  }

  /// The zero point of each column, or null if they are all 0.
  Value loadZeroPoints(Index output) const {
    if (layout.weightZeroPoints.empty())
      return {};
    return kernel.extend(
        kernel.load(kernel.addTable(layout.weightZeroPoints) + output,
                    layout.tile.width),
        zeros(ElementType::I32));
  }

  /// Stores a word for each column, from the low bits of each of `rows`.
  void interleave(Values rows, const Pointer &words) const {
    int64_t size = layout.getKGroupSize();
    auto rowType =
        VectorType::get(layout.paddedWidth, kernel.getIntegerType(32 / size));
    for (Value &row : rows)
      if (row.getType() != rowType)
        row = kernel.emit<arith::TruncIOp>(rowType, row);
    Shape lanes;
    for (int64_t lane : llvm::seq(size * layout.paddedWidth))
      lanes.push_back(lane % size * layout.paddedWidth + lane / size);
    kernel.store(kernel.bitcast(kernel.shuffle(kernel.concat(rows), lanes),
                                kernel.getI32Type()),
                 words);
  }

  /// Packs a k-group of 16-bit weights into both of its taps.
  Value packLongKGroup(Index depth, KGroup kGroup, const Pointer &words,
                       Value sums) const {
    Values high(2, zeros(ElementType::I32)), low = high;
    auto number = [&](int64_t value) {
      return kernel.splatInteger(sums.getType(), value);
    };
    for (int64_t i = kGroup.first; i < kGroup.end; ++i) {
      Value centered = emitWiden(kernel, loadRow(depth + i), ElementType::I16);
      if (zeroPoints)
        centered = kernel.emit<arith::SubIOp>(centered, zeroPoints);
      sums = kernel.emit<arith::AddIOp>(sums, centered);
      high[i] = kernel.emit<arith::ShRSIOp>(centered, number(8));
      low[i] = kernel.emit<arith::AndIOp>(centered, number(0xFF));
    }
    interleave(high, words);
    interleave(low, words + layout.getTapWords());
    return sums;
  }

  /// Interleaves the rows of a k-group that starts at `depth`, and adds them to
  /// `sums`.
  Value packKGroup(Index depth, KGroup kGroup, const Pointer &words,
                   Value sums) const {
    if (layout.has16BitWeights)
      return packLongKGroup(depth, kGroup, words, sums);
    int64_t size = layout.getKGroupSize();
    auto rowType =
        VectorType::get(layout.paddedWidth, kernel.getIntegerType(32 / size));
    Values rows(size, kernel.splatInteger(rowType, 0));
    for (int64_t i = kGroup.first; i < kGroup.end; ++i) {
      rows[i] = loadRow(depth + i);
      if (layout.packsBytes()) {
        sums = kernel.emit<arith::AddIOp>(
            sums, emitWiden(kernel, rows[i], ElementType::I8));
        continue;
      }
      rows[i] = kernel.emit<arith::ExtSIOp>(rowType, rows[i]);
      if (zeroPoints)
        rows[i] = kernel.emit<arith::SubIOp>(
            rows[i], kernel.emit<arith::TruncIOp>(rowType, zeroPoints));
      if (layout.getHeaderWords() > 0)
        sums = kernel.emit<arith::AddIOp>(
            sums, emitWiden(kernel, rows[i], ElementType::I16));
    }
    interleave(rows, words);
    return sums;
  }

  Values packTap(Index tap, Values sums) const {
    int64_t size = layout.getKGroupSize();
    int64_t whole = layout.countWholeKGroups();
    Index depth = tap * layout.run;
    Pointer words =
        target + layout.getHeaderWords() + tap * layout.getTapWords();
    sums = kernel.loop(0, whole, sums, [&](Index kGroup, Values sums) {
      return Values{packKGroup(depth + kGroup * size, {0, 0, size},
                               words + kGroup * layout.paddedWidth, sums[0])};
    });
    if (whole < layout.countKGroups()) {
      KGroup last = layout.getKGroup(whole);
      sums[0] = packKGroup(depth + last.offset, last,
                           words + whole * layout.paddedWidth, sums[0]);
    }
    return sums;
  }

  void packCodes(Index output) {
    zeroPoints = loadZeroPoints(output);
    Value sums = kernel.loop(0, layout.taps, zeros(ElementType::I32),
                             std::bind_front(&TilePacker::packTap, this))[0];
    if (layout.getHeaderWords() == 0)
      return;
    if (layout.has16BitInput)
      return kernel.store(sums, target);
    auto times = [&](Value vector, int64_t factor) {
      return kernel.emit<arith::MulIOp>(
          vector, kernel.splatInteger(vector.getType(), factor));
    };
    if (zeroPoints)
      sums = kernel.emit<arith::SubIOp>(sums,
                                        times(zeroPoints, layout.getDepth()));
    kernel.store(times(sums, -layout.inputZeroPoint), target);
  }
};

} // namespace

Value generatePackingKernel(KernelLibrary &library, Operation *user,
                            const WeightLayout &layout, Value weights) {
  RankedTensorType type = layout.getPackedType(user->getContext());
  Kernel kernel(library, user, type);
  Pointer source = kernel.addInput(weights);
  int64_t outputs = layout.groups * layout.columns;
  Shape tiles = {layout.batches, layout.groups,
                 layout.tile.cutColumns(layout.columns).count};
  kernel.addTasks(
      countElements(tiles), type.getNumElements() / 2, [&](Index task) {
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

Value emitWidenToHalves(Emitter &emitter, Value bytes, ElementType type) {
  auto wide = VectorType::get(getWidth(bytes), emitter.getI16Type());
  return type == ElementType::U8 ? emitter.emit<arith::ExtUIOp>(wide, bytes)
                                 : emitter.emit<arith::ExtSIOp>(wide, bytes);
}

Value generateWideningKernel(KernelLibrary &library, Operation *user,
                             Value input) {
  int64_t count = getTensorType(input).getNumElements();
  Builder builder(user);
  Kernel kernel(library, user,
                RankedTensorType::get({count, 2}, builder.getI8Type()));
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
  int64_t count = getTensorType(input).getNumElements();
  Kernel kernel(library, user,
                RankedTensorType::get(count, Builder(user).getI16Type()));
  emitStridedLoop(kernel, {count}, {kernel.getResult(), {1}},
                  StridedView{kernel.addInput(input), {1}},
                  [&](ArrayRef<Value> codes, int64_t) {
                    return emitFlip(kernel, codes[0]);
                  });
  return kernel.finish("flip");
}

} // namespace qopt::codegen
