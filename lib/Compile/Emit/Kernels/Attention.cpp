// A block is some rows of the heads that share a group of keys, so that it
// reads those keys and their values once. Its scores stay in working memory
// through three steps: products with the keys, softmax, and sums of the values.

#include "Compile/Emit/Kernels/AttentionCache.h"
#include "Compile/Emit/Kernels/Combination.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/StridedLoop.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

constexpr int64_t maxTileRows = 6;
/// Enough rows to pay for transposing the keys.
constexpr int64_t maxBlockRows = 96;
/// Each task has working memory of its own.
constexpr int64_t maxTasks = 64;

/// How the rows of one group are cut.
struct Blocking {
  Extent countBlocks(const Extent &rows) const {
    return rows.divideCeil(block);
  }

  int64_t tile;
  int64_t block;
};

class Attention {
public:
  Attention(Kernel &kernel, AttentionOp op)
      : kernel(kernel), op(op), shape(kernel.getResultShape()),
        length(kernel.getExtents(op.getKeys())[2]),
        groups(getShape(op.getKeys())[1]),
        sharers(shape[2].getStatic() / groups), rows(shape[1] * sharers),
        lanes(kernel.getTarget().lanes),
        span(lanes * (kernel.getTarget().registers > 16 ? 4 : 2)),
        // The odd part keeps the rows from sharing a few cache sets.
        pitch(length.divideCeil(span) * span + partialSums),
        single{findTile(), std::min(sharers, maxBlockRows)},
        several{maxTileRows, maxBlockRows},
        isLong(Extent(1).isLess(shape[1]) * Extent(maxTileRows).isAtMost(rows)),
        memory(
            kernel.addSideResult({(isLong * countRoom(several) +
                                   (Extent(1) - isLong) * countRoom(single)) *
                                  pitch},
                                 kernel.getF32Type())),
        keys(addCache(op.getKeys())), values(addCache(op.getValues())),
        queries(kernel.addInput(op.getQueries())),
        ownQueries(
            kernel.addScratch(ElementType::F32, maxBlockRows * keys.width)),
        keyTile(kernel.addScratch(ElementType::F32, span * keys.width)),
        ends(kernel.addScratch(ElementType::I32, maxBlockRows)) {}

  void emit() {
    kernel.addEither(
        isLong, [&] { addTasks(several); },
        [&] {
          keys.prefetches = values.prefetches = true;
          addTasks(single);
        });
  }

  Extent countMultiplyAdds() const {
    return shape[0] * rows * length * (groups * (keys.width + values.width));
  }

private:
  AttentionCache addCache(Value tensor) {
    return {kernel, kernel.addInput(tensor), kernel.getExtents(tensor),
            op.getPaged(), op.getCoded()};
  }

  /// For the heads of one token.
  int64_t findTile() const {
    return llvm::divideCeil(sharers, llvm::divideCeil(sharers, maxTileRows));
  }

  Extent countItems(Blocking cut) const {
    return shape[0] * groups * cut.countBlocks(rows);
  }
  Extent countRoom(Blocking cut) const {
    return countItems(cut).min(maxTasks) * cut.block;
  }

  void addTasks(Blocking cut) {
    height = cut.tile;
    Extent items = countItems(cut), tasks = items.min(maxTasks);
    Extent cycles = countMultiplyAdds() / (height * 4);
    kernel.addTasks(tasks, cycles, [&](const Index &task) {
      scores = kernel.materialize(memory +
                                  kernel.getFirstTask() * (pitch * cut.block));
      kernel.loop(task * items / tasks, (task + 1) * items / tasks,
                  [&](const Index &item) {
                    SmallVector<Index> at = kernel.delinearize(
                        item, {shape[0] * groups, cut.countBlocks(rows)});
                    head = at[0];
                    firstRow = (at[1] * cut.block).min(rows - height);
                    count = (firstRow * -1 + rows).min(cut.block);
                    emitBlock();
                  });
    });
  }

  void emitBlock() {
    Index end(kernel,
              kernel.loop(0, count, kernel.materialize(0),
                          [&](const Index &row, const Values &longest) {
                            return Values{kernel.materialize(
                                startRow(row).max({kernel, longest[0]}))};
                          })[0]);
    kernel.loop(0, (end + (span - 1)) / span, [&](const Index &number) {
      keys.transpose(head, number * span, span,
                     op.getKeyScale().convertToFloat(), keyTile);
      forEachTile([&](const Index &row) {
        kernel.branch(
            kernel.isLess(number * span, combineEnds(row, &Index::max)),
            [&] { multiplyKeys(row, number * span); });
      });
    });
    kernel.loop(0, count, [&](const Index &row) { applySoftmax(row); });
    forEachTile([&](const Index &row) {
      for (int64_t column = 0; column < values.width; column += span)
        sumValues(row, column, std::min(span, values.width - column));
    });
  }

  /// The last tile overlaps the one before.
  void forEachTile(function_ref<void(Index)> body) {
    kernel.loop(0, (count + (height - 1)) / height, [&](const Index &tile) {
      body((tile * height).min(count + -height));
    });
  }

  Index combineEnds(const Index &row,
                    Index (Index::*pick)(const Index &) const) {
    Index end = kernel.loadIndex(ends + row);
    for (int64_t i : llvm::seq<int64_t>(1, height))
      end = (end.*pick)(kernel.loadIndex(ends + row + i));
    return end;
  }

  /// The batch, the head and the token of a row of the block.
  std::array<Index, 3> identify(const Index &row) const {
    Index place = firstRow + row;
    return {head / groups, head % groups * sharers + place % sharers,
            place / sharers};
  }

  /// Among the rows of the queries, and of the result.
  Index numberRow(const Index &row) const {
    auto [batch, ownHead, token] = identify(row);
    return (batch * shape[1] + token) * shape[2] + ownHead;
  }

  Pointer locateMask(const Index &row) {
    Extents strides =
        getBroadcastStrides(kernel.getExtents(op.getMask()),
                            {shape[0], shape[2], shape[1], length});
    Pointer mask = kernel.addInput(op.getMask());
    for (auto [index, stride] : llvm::zip(identify(row), strides))
      mask = mask + index * stride;
    return kernel.materialize(mask);
  }

  /// Steps back from `end` for as long as `width` positions are hidden.
  Index skipHidden(const Pointer &mask, const Index &end, int64_t width) {
    auto areHidden = [&](const Values &at) {
      Index first = Index(kernel, at[0]) + -width;
      auto test = [&] {
        Real part(kernel, kernel.load(mask + first, width));
        return Values{kernel.emit<vector::ReductionOp>(
            vector::CombiningKind::AND, part <= AttentionOp::hiddenBelow)};
      };
      return kernel.choose(kernel.isLess(-1, first), test, [&] {
        return Values{kernel.splatInteger(kernel.getI1Type(), 0)};
      })[0];
    };
    return {kernel, kernel.loopWhile(kernel.materialize(end), areHidden,
                                     [&](const Values &at) {
                                       return Values{kernel.materialize(
                                           Index(kernel, at[0]) + -width)};
                                     })[0]};
  }

  /// Fetches a row's query, and gives how many positions it takes in.
  Index startRow(const Index &row) {
    kernel.store(kernel.load(queries + numberRow(row) * keys.width, keys.width),
                 ownQueries + row * keys.width);
    Index end = length;
    if (op.getMask()) {
      Pointer mask = locateMask(row);
      end = skipHidden(mask, skipHidden(mask, end, lanes), 1);
      end = end + (end * -1 + 1).max(0) * length;
    }
    kernel.storeIndex(end, ends + row);
    return end;
  }

  /// Adds `factors`, times an element of each row that lies `stride` after the
  /// last, to that row's sums.
  Values addProducts(const Pointer &first, const Extent &stride,
                     ArrayRef<Value> factors, Values sums) {
    for (auto [number, sum] : llvm::enumerate(sums)) {
      Value factor = factors[number % factors.size()];
      Value own = kernel.loadBroadcast(
          first + stride * static_cast<int64_t>(number / factors.size()),
          getWidth(factor));
      sum = kernel.emit<math::FmaOp>(own, factor, sum);
    }
    return sums;
  }

  Values startSums(int64_t columns) {
    Values sums;
    for (int64_t left = height; left > 0; --left)
      for (int64_t first = 0; first < columns; first += lanes)
        sums.push_back(
            kernel.splat(kernel.getVectorType(std::min(lanes, columns - first),
                                              ElementType::F32),
                         0));
    return sums;
  }

  void multiplyKeys(const Index &row, const Index &position) {
    constexpr int64_t unrolled = 2;
    Pointer own = kernel.materialize(ownQueries + row * keys.width);
    Values sums = kernel.loop(
        0, keys.width / unrolled, startSums(span),
        [&](const Index &trip, Values sums) {
          for (int64_t step : llvm::seq(unrolled)) {
            Index depth = trip * unrolled + step;
            Values factors;
            for (int64_t first = 0; first < span; first += lanes)
              factors.push_back(
                  kernel.load(keyTile + depth * span + first, lanes));
            sums = addProducts(own + depth, keys.width, factors, sums);
          }
          return sums;
        });
    int64_t vectors = span / lanes;
    for (int64_t number : llvm::seq(height * vectors))
      kernel.store(sums[number], scores + (row + number / vectors) * pitch +
                                     position + number % vectors * lanes);
  }

  /// Combines `partialSums` lanes by halves, and gives the result in each.
  Real foldLanes(Real partial, function_ref<Real(Real, Real)> combine) {
    for (int64_t half = partialSums / 2; half > 0; half /= 2) {
      Real low(kernel, kernel.slice(partial, 0, half));
      partial = combine(low, {kernel, kernel.slice(partial, half, half)});
    }
    return {kernel, kernel.shuffle(partial, Shape(partialSums, 0))};
  }

  /// Scales and masks a row, and fills its last vector with minus infinity.
  void finishScores(const Index &row, const Pointer &line, const Index &end) {
    float scale = op.getScoreScale().convertToFloat();
    Pointer mask = op.getMask() ? locateMask(row) : Pointer();
    if (scale != 1 || op.getMask())
      emitExactVectorLoop(kernel, end, [&](const Index &at, int64_t width) {
        Real x(kernel, kernel.load(line + at, width));
        if (scale != 1)
          x = op.getDivide() ? x / scale : x * scale;
        if (op.getMask())
          x = x + Real(kernel, kernel.load(mask + at, width));
        kernel.store(x, line + at);
      });
    kernel.store(
        kernel.splat(kernel.getVectorType(partialSums, ElementType::F32),
                     -INFINITY),
        line + end);
  }

  void applySoftmax(const Index &row) {
    Pointer line = kernel.materialize(scores + row * pitch);
    Index end = kernel.loadIndex(ends + row);
    finishScores(row, line, end);
    Type floats = kernel.getVectorType(partialSums, ElementType::F32);
    auto fold = [&](float start, auto step) {
      return Real(
          kernel,
          kernel.loop(0, (end + (partialSums - 1)) / partialSums,
                      kernel.splat(floats, start),
                      [&](const Index &vector, const Values &partial) {
                        Pointer at =
                            kernel.materialize(line + vector * partialSums);
                        return Values{step(
                            Real(kernel, partial[0]),
                            Real(kernel, kernel.load(at, partialSums)), at)};
                      })[0]);
    };
    // A NaN need not win here, since it spoils the sum.
    auto larger = [](Real lhs, Real rhs) {
      return rhs.replacedWhere(lhs > rhs, lhs);
    };
    Real largest = foldLanes(
        fold(-INFINITY, [&](Real partial, Real x,
                            const Pointer &) { return larger(partial, x); }),
        larger);
    Real sum = foldLanes(fold(0,
                              [&](Real partial, Real x, const Pointer &at) {
                                Real power = exp(x - largest);
                                kernel.store(power, at);
                                return partial + power;
                              }),
                         [](Real lhs, Real rhs) { return lhs + rhs; });
    Real factor = sum.like(1.0F) / sum;
    fold(0, [&](Real unused, Real power, const Pointer &at) {
      Real weight = power * factor;
      kernel.store(op.getZeroesNan()
                       ? weight.replacedWhere(weight.isNan(), 0.0F)
                       : weight,
                   at);
      return unused;
    });
  }

  /// The rows go together for as far as all see, and then each by itself.
  void sumValues(const Index &row, int64_t column, int64_t columns) {
    Pointer weights = kernel.materialize(scores + row * pitch);
    auto addRange = [&](const Index &begin, const Index &end,
                        const Pointer &first, const Values &sums) {
      return values.forEachRow(
          head, begin, end, column, columns, sums,
          [&](const Index &position, ArrayRef<Value> factors, Values sums) {
            return addProducts(kernel.materialize(first + position), pitch,
                               factors, std::move(sums));
          });
    };
    Index shared = combineEnds(row, &Index::min);
    Values sums = addRange(0, shared, weights, startSums(columns));
    size_t vectors = sums.size() / height;
    for (int64_t i : llvm::seq(height)) {
      Values own(ArrayRef(sums).slice(i * vectors, vectors));
      if (op.getMask() && height > 1)
        own = addRange(shared, kernel.loadIndex(ends + row + i),
                       weights + pitch * i, own);
      Pointer target = kernel.materialize(
          kernel.getResult() + numberRow(row + i) * values.width + column);
      for (auto [number, sum] : llvm::enumerate(own))
        kernel.store(emitCanonical(kernel, sum),
                     target + static_cast<int64_t>(number) * lanes);
    }
  }

  Kernel &kernel;
  AttentionOp op;
  Extents shape;
  Extent length;
  int64_t groups;
  /// The heads of one group, and their rows: token by token, head by head.
  int64_t sharers;
  Extent rows;
  int64_t lanes;
  /// The keys, or the columns of the values, in one tile.
  int64_t span;
  /// From one row of scores to the next.
  Extent pitch;
  Blocking single;
  Blocking several;
  Extent isLong;
  Pointer memory;
  AttentionCache keys;
  AttentionCache values;
  Pointer queries;
  Pointer ownQueries;
  Pointer keyTile;
  Pointer ends;

  // The block that is being emitted.
  int64_t height = 1;
  Pointer scores;
  Index head;
  Index firstRow;
  Index count;
};

} // namespace

Value generate(KernelLibrary &library, AttentionOp op) {
  Kernel kernel(library, op);
  Attention attention(kernel, op);
  attention.emit();
  return kernel.finish("attention", attention.countMultiplyAdds());
}

} // namespace qopt::codegen
