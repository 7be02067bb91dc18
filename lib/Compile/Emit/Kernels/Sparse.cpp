// Float convolution that skips the zeros of its input.
//
// A pixel's sums for 64 outputs stay in registers while a bit mask leads it
// through its channels. The weights of 64 channels stay in the first-level
// cache while a block of pixels goes by.

#include "Compile/Forms/Sparse.h"
#include "Compile/Emit/Builder/EpilogueEmitter.h"
#include "Compile/Emit/Kernels/Kernels.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

constexpr int64_t span = sparseSpan;
constexpr int64_t maxBlockRows = 56;

/// One bit for each element that is not zero.
Value generateMasks(KernelLibrary &library, ConvOp op) {
  Extent count = library.countElements(op.getInput()) / span;
  Kernel kernel(library, op, {count}, ElementType::I64);
  Pointer input = kernel.addInput(op.getInput());
  kernel.addTasks(count, count * 12, [&](const Index &mask) {
    Value elements = kernel.load(input + mask * span, span);
    Value isUsed =
        kernel.emit<arith::CmpFOp>(arith::CmpFPredicate::UNE, elements,
                                   kernel.splat(elements.getType(), 0));
    kernel.store(kernel.toBits(isUsed), kernel.getResult() + mask);
  });
  return kernel.finish("nonzero");
}

class SparseKernel {
public:
  SparseKernel(Kernel &kernel, ConvOp op, const WeightLayout &layout,
               Value masks, Value packed)
      : kernel(kernel), layout(layout), lanes(kernel.getTarget().lanes),
        map(getWindow(op), getStaticSizes(kernel.getExtents(op.getInput())),
            getShape(op)),
        imageSize(multiply(
            ArrayRef<Extent>(kernel.getExtents(op.getInput())).drop_front())),
        blockRows(llvm::divideCeil(
            map.countPixels(),
            llvm::divideCeil(map.countPixels(), maxBlockRows))),
        weights(kernel.addInput(packed)), input(kernel.addInput(op.getInput())),
        masks(kernel.addInput(masks)), offsets(kernel.addTable(map.getTable())),
        sums(kernel.addScratch(ElementType::F32, blockRows * span)),
        epilogue(kernel, op, getRank(op) - 1) {}

  int64_t countBlocks() const {
    return llvm::divideCeil(map.countPixels(), blockRows);
  }

  void emit(const Index &image, const Index &block, const Index &columnTile) {
    Index first = block * blockRows;
    Index rows = (first * -1 + map.countPixels()).min(blockRows);
    Value zeros = kernel.splat(kernel.getVectorType(span, ElementType::F32), 0);
    kernel.loop(0, rows, [&](const Index &row) {
      kernel.store(zeros, sums + row * span);
    });
    kernel.loop(0, layout.taps, [&](const Index &tap) {
      kernel.loop(0, layout.run / span, [&](const Index &chunk) {
        Pointer factors = kernel.materialize(
            weights + columnTile * layout.getTileWords() +
            tap * layout.getTapWords() + chunk * (span * span));
        kernel.loop(0, rows, [&](const Index &row) {
          prefetchShare(factors + span * span, row);
          Index offset =
              kernel.loadIndex(offsets + (first + row) * layout.taps + tap);
          kernel.branch(kernel.isLess(TapMap::padding, offset), [&] {
            addChunk(image * imageSize + offset + chunk * span, factors,
                     kernel.materialize(sums + row * span));
          });
        });
      });
    });
    Index column = layout.tile.cutColumns(layout.columns).getStart(columnTile);
    kernel.loop(0, rows, [&](const Index &row) {
      epilogue.store(kernel.load(sums + row * span, span),
                     image * map.countPixels() + first + row, column);
    });
  }

private:
  void prefetchShare(const Pointer &chunk, const Index &row) {
    constexpr int64_t lineWords = 16;
    int64_t share = llvm::divideCeil(span * span / lineWords, blockRows);
    Pointer first = kernel.materialize(chunk + row * (share * lineWords));
    for (int64_t line : llvm::seq(share))
      kernel.prefetch(first + line * lineWords);
  }

  void addChunk(const Index &start, const Pointer &factors,
                const Pointer &own) {
    Pointer elements = kernel.materialize(input + start);
    Values tile;
    for (int64_t column = 0; column < span; column += lanes)
      tile.push_back(kernel.load(own + column, lanes));
    Value mask = kernel.materialize(kernel.loadIndex(masks + start / span));
    tile = kernel.forEachSetBit(
        mask, tile, [&](const Index &channel, Values tile) {
          Value element = kernel.loadBroadcast(elements + channel, lanes);
          Pointer row = kernel.materialize(factors + channel * span);
          for (auto [vector, sum] : llvm::enumerate(tile))
            sum = kernel.emit<math::FmaOp>(
                element, kernel.load(row + vector * lanes, lanes), sum);
          return tile;
        });
    for (auto [vector, sum] : llvm::enumerate(tile))
      kernel.store(sum, own + vector * lanes);
  }

  Kernel &kernel;
  const WeightLayout &layout;
  int64_t lanes;
  TapMap map;
  Extent imageSize;
  int64_t blockRows;
  Pointer weights;
  Pointer input;
  Pointer masks;
  Pointer offsets;
  Pointer sums;
  EpilogueEmitter epilogue;
};

} // namespace

Value generateSparse(KernelLibrary &library, ConvOp op) {
  WeightLayout layout = getSparseLayout(op);
  Value masks = generateMasks(library, op);
  Kernel kernel(library, op);
  SparseKernel sparse(kernel, op, layout, masks, createPackedWeights(op));
  Extent multiplyAdds = library.countElements(op) * layout.getDepth();
  Extents tasks = {kernel.getResultShape()[0], sparse.countBlocks(),
                   layout.countTiles()};
  kernel.addTasks(multiply(tasks), multiplyAdds / span, [&](const Index &task) {
    SmallVector<Index> at = kernel.delinearize(task, tasks);
    sparse.emit(at[0], at[1], at[2]);
  });
  return kernel.finish("sparse_conv", multiplyAdds);
}

} // namespace qopt::codegen
