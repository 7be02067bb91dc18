// Fake quantization, and the gradients that scatter their elements.

#include "Compile/Emit/Builder/Functions.h"
#include "Compile/Emit/Builder/Real.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/StridedLoop.h"
#include "Compile/Emit/Kernels/TileLoop.h"
#include "Compile/Forms/AllReduce.h"

using namespace mlir;

namespace qopt::codegen {

Value generate(KernelLibrary &library, SnapOp op) {
  Kernel kernel(library, op);
  const Extents &shape = kernel.getResultShape();
  std::vector<StridedView> sources;
  for (Value operand : op->getOperands())
    sources.push_back(viewInput(kernel, operand, shape));
  auto toCode = [codes = op.getCodes()](Real code) {
    float min = codes.getMin();
    float max = codes.getMax();
    return code.replacedWhere(code < min, min).replacedWhere(code > max, max);
  };
  auto snap = [&](ArrayRef<Value> vectors, int64_t width) {
    // What is the same in all lanes is computed in one.
    auto prepare = [&](unsigned number, function_ref<Real(Real)> function) {
      ArrayRef<int64_t> own = getShape(op->getOperand(number));
      if (!own.empty() && own.back() != 1)
        return function(Real(kernel, vectors[number]));
      Value one = function(Real(kernel, kernel.slice(vectors[number], 0, 1)));
      return Real(kernel, kernel.shuffle(one, Shape(width, 0)));
    };
    Real x(kernel, vectors[0]);
    Real inverse =
        prepare(1, [](Real scale) { return scale.like(1.0F) / scale; });
    Real zeroPoint = prepare(2, [&](Real unrounded) {
      return toCode(unrounded.apply<math::RoundEvenOp>());
    });
    Real code = toCode((x * inverse).apply<math::RoundEvenOp>() + zeroPoint);
    Real rounded = (code - zeroPoint) * Real(kernel, vectors[1]);
    return emitCanonical(kernel, x.replacedWhere(vectors[3], rounded));
  };
  emitStridedLoop(kernel, shape, viewResult(kernel), sources, snap,
                  /*cost=*/10);
  return kernel.finish("snap");
}

Value generate(KernelLibrary &library, AllReduceOp op) {
  Kernel kernel(library, op);
  emitStridedCopy(kernel, {library.countElements(op)},
                  {kernel.getResult(), {1}},
                  {kernel.addInput(op.getInput()), {1}});
  Value launch = kernel.finish("all_reduce");
  launch.getDefiningOp()->setAttr(allReduceAttr, op.getCombinerAttr());
  return launch;
}

namespace {

/// Sums into a result of `[blocks][rows][columns]`. A task owns a few columns
/// of one block, so that it alone adds to them, and in a fixed order.
class Scatter {
public:
  Scatter(Kernel &kernel, int64_t rows, int64_t columns)
      : kernel(kernel), rows(rows), columns(columns) {}

  /// `addAll(block, column)` calls `add` for each term of a task.
  void emit(int64_t blocks, int64_t termsPerColumn,
            function_ref<void(Index, Index)> addAll) {
    int64_t widest = 4 * kernel.getTarget().lanes;
    auto addTasks = [&](int64_t first, int64_t count) {
      kernel.addTasks(
          blocks * count, blocks * count * (rows + termsPerColumn) * 8,
          [&](const Index &task) {
            SmallVector<Index> at = kernel.delinearize(task, {blocks, count});
            Index column = at[1] * width + first;
            sums = kernel.materialize(kernel.getResult() +
                                      at[0] * (rows * columns) + column);
            kernel.loop(0, rows, [&](const Index &row) {
              kernel.store(getZeros(), sums + row * columns);
            });
            addAll(at[0], column);
          });
    };
    // Tasks that overlapped would add their terms twice.
    width = widest;
    addTasks(0, columns / widest);
    width = columns % widest;
    addTasks(columns - width, width > 0);
  }

  Real getZeros() const {
    return {kernel,
            kernel.splat(kernel.getVectorType(width, ElementType::F32), 0)};
  }
  Real load(const Pointer &pointer) const {
    return {kernel, kernel.load(pointer, width)};
  }
  /// `offset` is that of a row in its block.
  void add(const Index &offset, Real term) {
    Pointer sum = kernel.materialize(sums + offset);
    kernel.store(emitCanonical(kernel, load(sum) + term), sum);
  }

private:
  Kernel &kernel;
  int64_t rows;
  int64_t columns;
  int64_t width = 0;
  Pointer sums;
};

} // namespace

Value generate(KernelLibrary &library, PoolGradOp op) {
  ArrayRef<int64_t> shape = getShape(op);
  int64_t channels = shape.back();
  int64_t imageSize = countElements(shape.drop_front());
  TapMap map(getWindow(op), shape, getShape(op.getGradient()));
  // The taps of each pixel that are not padding.
  std::vector<int32_t> offsets, starts = {0};
  Tensor counts(ElementType::F32, map.countPixels());
  for (auto [pixel, count] : llvm::enumerate(counts.getValues<float>())) {
    llvm::copy_if(map.getTaps(pixel), std::back_inserter(offsets),
                  [](int32_t offset) { return offset != TapMap::padding; });
    count = offsets.size() - starts.back();
    starts.push_back(offsets.size());
  }
  // A last pixel that has no taps still reads its first.
  offsets.push_back(0);

  Kernel kernel(library, op);
  Pointer input = kernel.addInput(op.getInput());
  Pointer gradients = kernel.addInput(op.getGradient());
  Pointer offsetTable = kernel.addTable(offsets);
  Pointer startTable = kernel.addTable(starts);
  Combiner combiner = op.getCombiner();
  Scatter scatter(kernel, imageSize / channels, channels);
  auto addPixel = [&](const Index &image, const Index &column,
                      const Index &pixel) {
    Index begin = kernel.loadIndex(startTable + pixel);
    Index end = kernel.loadIndex(startTable + (pixel + 1));
    Real share = scatter.load(
        gradients + (image * map.countPixels() + pixel) * channels + column);
    if (combiner == Combiner::Mean)
      share =
          share /
          Real(kernel, kernel.loadBroadcast(kernel.addConstant(counts) + pixel,
                                            getWidth(share)));
    if (combiner == Combiner::Mean || combiner == Combiner::Sum)
      return kernel.loop(begin, end, [&](const Index &tap) {
        scatter.add(kernel.loadIndex(offsetTable + tap), share);
      });

    Pointer elements = kernel.materialize(input + image * imageSize + column);
    auto loadTap = [&](const Index &tap) {
      return scatter.load(elements + kernel.loadIndex(offsetTable + tap));
    };
    auto beats = [&](Real lhs, Real rhs) {
      return combiner == Combiner::Max ? lhs > rhs : lhs < rhs;
    };
    Real best(kernel, kernel.loop(begin + 1, end, Value(loadTap(begin)),
                                  [&](const Index &tap, Values soFar) {
                                    Real old(kernel, soFar[0]);
                                    Real next = loadTap(tap);
                                    return Values{old.replacedWhere(
                                        beats(next, old), next)};
                                  })[0]);
    // The first tap that the best does not beat takes all that is left.
    kernel.loop(begin, end, Value(share), [&](const Index &tap, Values left) {
      Value loses = beats(best, loadTap(tap));
      Real rest(kernel, left[0]);
      scatter.add(kernel.loadIndex(offsetTable + tap),
                  rest.replacedWhere(loses, 0.0F));
      return Values{scatter.getZeros().replacedWhere(loses, rest)};
    });
  };
  scatter.emit(shape.front(), offsets.size(),
               [&](const Index &image, const Index &column) {
                 kernel.loop(0, map.countPixels(), [&](const Index &pixel) {
                   addPixel(image, column, pixel);
                 });
               });
  return kernel.finish("pool_grad");
}

Value generate(KernelLibrary &library, GatherGradOp op) {
  ArrayRef<int64_t> shape = getShape(op);
  int64_t size = op.getSize();
  int64_t length = countElements(shape.drop_front(op.getAxis() + 1));
  int64_t count = countElements(getShape(op.getIndices()));
  Kernel kernel(library, op);
  Pointer gradients = kernel.addInput(op.getGradient());
  Pointer indices = kernel.addInput(op.getIndices());
  Scatter scatter(kernel, size, length);
  auto addSlice = [&](const Index &block, const Index &column,
                      const Index &number) {
    Index index = kernel.loadIndex(indices + number);
    Value notTooLow = kernel.isLess(-size - 1, index);
    kernel.branch(
        kernel.emit<arith::AndIOp>(notTooLow, kernel.isLess(index, size)),
        [&] {
          Real term = scatter.load(gradients +
                                   (block * count + number) * length + column);
          scatter.add((index + size) % size * length, term);
        },
        [] {});
  };
  scatter.emit(countElements(shape.take_front(op.getAxis())), count,
               [&](const Index &block, const Index &column) {
                 kernel.loop(0, count, [&](const Index &number) {
                   addSlice(block, column, number);
                 });
               });
  return kernel.finish("gather_grad");
}

} // namespace qopt::codegen
