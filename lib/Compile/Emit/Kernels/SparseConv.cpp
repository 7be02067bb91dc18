// Float convolution that skips the zeros of its input. After a ReLU those are
// most of it, and calibration spends its time in such layers.
//
// A pixel's sums for 64 outputs stay in registers while a bit mask leads it
// through its channels. The weights of 64 channels stay in the first-level
// cache while a block of pixels goes by.

#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/Packing.h"
#include "IR/Dialect/Constants.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

using namespace mlir;

namespace qopt::codegen {
namespace {

/// The channels of a mask, and the columns of a tile.
constexpr int64_t span = 64;
constexpr int64_t maxBlockRows = 56;

bool isRectified(Value tensor) {
  while (isa_and_present<ObserveOp, ReshapeOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  if (auto producer = tensor.getDefiningOp<TailOpInterface>()) {
    if (producer.getTail().empty())
      return false;
    tensor = producer.getTail().front().getTerminator()->getOperand(0);
  }
  auto last = tensor.getDefiningOp<ElementwiseOp>();
  return last && last.getFunction() == Function::Relu;
}

/// A skipped product could only have changed the sign of a sum that is zero.
/// Adding a bias other than -0 hides that.
bool hidesSignOfZero(ConvOp op) {
  if (op.getTail().empty())
    return false;
  Block &epilogue = op.getTail().front();
  auto add = dyn_cast<ElementwiseOp>(epilogue.front());
  if (!add || add.getFunction() != Function::Add ||
      add.getInputs()[0] != epilogue.getArgument(0) ||
      !epilogue.getArgument(0).hasOneUse())
    return false;
  unsigned argument = cast<BlockArgument>(add.getInputs()[1]).getArgNumber();
  Value bias = op.getTailOperands()[argument - 1];
  Tensor storage;
  return isConstant(bias) &&
         llvm::none_of(viewFloats(bias, storage),
                       [](float x) { return x == 0 && std::signbit(x); });
}

/// One bit for each element that is not zero.
Value generateMasks(KernelLibrary &library, ConvOp op) {
  int64_t count = getTensorType(op.getInput()).getNumElements() / span;
  Kernel kernel(library, op,
                RankedTensorType::get(count, Builder(op).getI64Type()));
  Pointer input = kernel.addInput(op.getInput());
  kernel.addTasks(count, 12 * count, [&](Index mask) {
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
        map(getWindow(op), getShape(op.getInput()), getShape(op)),
        imageSize(countElements(getShape(op.getInput()).drop_front())),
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

  void emit(Index image, Index block, Index columnTile) {
    Index first = block * blockRows;
    Index rows = (first * -1 + map.countPixels()).min(blockRows);
    Value zeros = kernel.splat(kernel.getVectorType(span, ElementType::F32), 0);
    kernel.loop(0, rows,
                [&](Index row) { kernel.store(zeros, sums + row * span); });
    kernel.loop(0, layout.taps, [&](Index tap) {
      kernel.loop(0, layout.run / span, [&](Index chunk) {
        Pointer factors = kernel.materialize(
            weights + columnTile * layout.getTileWords() +
            tap * layout.getTapWords() + chunk * (span * span));
        kernel.loop(0, rows, [&](Index row) {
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
    kernel.loop(0, rows, [&](Index row) {
      epilogue.store(kernel.load(sums + row * span, span),
                     image * map.countPixels() + first + row, column);
    });
  }

private:
  void prefetchShare(const Pointer &chunk, Index row) {
    constexpr int64_t lineWords = 16;
    int64_t share = llvm::divideCeil(span * span / lineWords, blockRows);
    Pointer first = kernel.materialize(chunk + row * (share * lineWords));
    for (int64_t line : llvm::seq(share))
      kernel.prefetch(first + line * lineWords);
  }

  void addChunk(Index start, const Pointer &factors, const Pointer &own) {
    Pointer elements = kernel.materialize(input + start);
    Values tile;
    for (int64_t column = 0; column < span; column += lanes)
      tile.push_back(kernel.load(own + column, lanes));
    Value mask = kernel.materialize(kernel.loadIndex(masks + start / span));
    tile = kernel.forEachSetBit(mask, tile, [&](Index channel, Values tile) {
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
  int64_t imageSize;
  int64_t blockRows;
  Pointer weights;
  Pointer input;
  Pointer masks;
  Pointer offsets;
  Pointer sums;
  EpilogueEmitter epilogue;
};

} // namespace

bool suitsSparseConv(ConvOp op, const Target &target) {
  // With fewer pixels, the time goes into reading weights.
  constexpr int64_t minPixels = 32;
  ArrayRef<int64_t> output = getShape(op);
  return !holdsCodes(op.getInput()) && op.getGroups() == 1 &&
         2 * span <= target.lanes * target.registers &&
         getShape(op.getInput()).back() % span == 0 && output.back() >= span &&
         countElements(output.drop_front().drop_back()) >= minPixels &&
         isRectified(op.getInput()) && hidesSignOfZero(op) &&
         isFiniteConstant(op.getWeight());
}

Value generateSparseConv(KernelLibrary &library, WeightCache &cache,
                         ConvOp op) {
  WeightLayout layout;
  layout.columns = getShape(op).back();
  layout.run = getShape(op.getInput()).back();
  layout.taps = op.getReductionDepth() / layout.run;
  layout.paddedWidth = layout.tile.width = span;
  Value masks = generateMasks(library, op);
  Value packed = packWeights(cache, op, layout, op.getWeight());
  Kernel kernel(library, op);
  SparseKernel sparse(kernel, op, layout, masks, packed);
  int64_t multiplyAdds = op.getType().getNumElements() * layout.getDepth();
  Shape tasks = {getShape(op)[0], sparse.countBlocks(), layout.countTiles()};
  kernel.addTasks(countElements(tasks), multiplyAdds / span, [&](Index task) {
    SmallVector<Index> at = kernel.delinearize(task, tasks);
    sparse.emit(at[0], at[1], at[2]);
  });
  return kernel.finish("sparse_conv", multiplyAdds);
}

} // namespace qopt::codegen
