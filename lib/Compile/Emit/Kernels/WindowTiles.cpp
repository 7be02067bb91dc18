#include "Compile/Emit/Kernels/WindowTiles.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace qopt::codegen {

namespace {

class TabulatedTiles : public WindowTiles {
public:
  TabulatedTiles(Kernel &kernel, const TiledProblem &problem,
                 const TileSchedule &schedule)
      : kernel(kernel), map(problem.window->tabulate()),
        rows(schedule.shape.rows), hasPadding(map.hasPadding()),
        skips(problem.skipsPadding && hasPadding),
        records(kernel.addTable(
            TapTable(map, rows, problem.skipsPadding).entries)) {
    if (!schedule.countsTaps || !hasPadding)
      return;
    Tensor real(ElementType::F32, map.countPixels());
    for (auto [pixel, count] : llvm::enumerate(real.getValues<float>()))
      count =
          map.countTaps() - llvm::count(map.getTaps(pixel), TapMap::padding);
    counts = kernel.addConstant(real);
  }

  Extent countTiles() const override {
    return Extent(map.countPixels()).divideCeil(rows);
  }
  bool mayMeetPadding() const override { return hasPadding; }

  Values addTaps(const Index &tile, Values sums, AddTaps add) override {
    Pointer head = kernel.materialize(records + tile * TapTable::HeadSize);
    record =
        kernel.materialize(records + kernel.loadIndex(head + TapTable::Record));
    Index origin = kernel.loadIndex(head + TapTable::FirstOffset);
    sums = add({record + (1 + rows),
                skips ? kernel.loadIndex(record + rows) : map.countTaps(),
                origin, !skips},
               std::move(sums));
    firstPixel = kernel.loadIndex(head + TapTable::FirstPixel);
    return sums;
  }

  Index getPixel(int64_t row) override {
    return firstPixel + kernel.loadIndex(record + row);
  }
  Pointer locateCount(int64_t row) override { return counts + getPixel(row); }

private:
  Kernel &kernel;
  TapMap map;
  int64_t rows;
  bool hasPadding;
  bool skips;
  Pointer records;
  Pointer counts;
  Pointer record;
  Index firstPixel;
};

/// A tile is a run of pixels, which may span lines. Its coordinates are the
/// lanes of vectors, and it lists its taps on the stack before it adds them.
/// Tiles further along the same line reuse that list, from a shifted origin.
class ComputedTiles : public WindowTiles {
public:
  ComputedTiles(Kernel &kernel, const TiledProblem &problem,
                const TileSchedule &schedule)
      : kernel(kernel), problem(problem), window(*problem.window),
        rows(schedule.shape.rows),
        type(kernel.getVectorType(lanes, ElementType::I32)),
        skips(problem.skipsPadding && window.mayMeetPadding()),
        grid(ArrayRef(window.output).drop_front().drop_back()),
        pixels(kernel.addScratch(ElementType::I32, lanes)),
        entries(kernel.addScratch(
            ElementType::I32,
            std::min(problem.taps.getStatic(), maxListed) * (1 + rows) +
                lanes)),
        run(kernel.addScratch(ElementType::I32, RunFields)) {
    kernel.storeIndex(0, run + First);
    kernel.storeIndex(0, run + Length);
    if (schedule.countsTaps && window.mayMeetPadding())
      counts = kernel.addScratch(ElementType::F32, lanes);
    // In a transposed convolution, pixels this far apart miss the same taps.
    period = skips ? window.axes.back().inputDilation : 1;
    Extent width = std::exchange(grid.back(), period);
    grid.push_back(width.divideCeil(period));

    Extent fits = multiply(grid).isAtMost(INT32_MAX) *
                  problem.batchStrides[0].isAtMost(INT32_MAX);
    for (auto [axis, size] :
         llvm::zip(window.axes, llvm::drop_begin(window.input)))
      fits = fits * (axis.getPaddedSize(size) + std::abs(axis.before) +
                     std::abs(axis.after))
                        .isAtMost(INT32_MAX);
    kernel.require(fits, "it has images of over 2^31 elements");
  }

  Extent countTiles() const override { return multiply(grid).divideCeil(rows); }
  bool mayMeetPadding() const override { return window.mayMeetPadding(); }

  Values addTaps(const Index &tile, Values sums, AddTaps add) override {
    int64_t taps = problem.taps.getStatic();
    Index first = tile * rows;
    if (taps > maxListed) {
      Values corner = locateWindows(first);
      return kernel.loop(0, llvm::divideCeil(taps, maxListed), sums,
                         [&](const Index &part, Values sums) {
                           Index begin = part * maxListed;
                           Index end = (begin + maxListed).min(taps);
                           return add({entries, listTaps(corner, begin, end)},
                                      std::move(sums));
                         });
    }
    auto getShift = [&] { return first + kernel.loadIndex(run + First) * -1; };
    Value isInRun = kernel.emit<arith::CmpIOp>(
        arith::CmpIPredicate::ult, kernel.materialize(getShift()),
        kernel.materialize(kernel.loadIndex(run + Length)));
    kernel.branch(isInRun, [] {}, [&] { startRun(first); });
    shift = getShift();
    return add({entries, skips ? kernel.loadIndex(run + Listed) : taps,
                shift * window.axes.back().stride * window.input.back(),
                !skips},
               std::move(sums));
  }

  Index getPixel(int64_t row) override {
    return kernel.loadIndex(pixels + row) + shift * period;
  }
  Pointer locateCount(int64_t row) override { return *counts + row; }

private:
  static constexpr int64_t lanes = TileShape::maxRows;
  static constexpr int64_t maxListed = 256;
  /// The list serves the tiles that start less than `Length` after `First`.
  enum RunField : uint8_t { First, Length, Listed, RunFields };

  void startRun(const Index &first) {
    kernel.storeIndex(listTaps(locateWindows(first), 0, problem.taps),
                      run + Listed);
    kernel.storeIndex(first, run + First);
    const WindowAxis &axis = window.axes.back();
    if (period != axis.inputDilation)
      return;
    // Between `begin` and `end`, no window reaches past an end of its line.
    auto countPixels = [&](int64_t padding) {
      return Extent(std::max<int64_t>(padding, 0)).divideCeil(axis.stride);
    };
    Extent begin = countPixels(axis.before).divideCeil(period);
    Index end =
        Index((window.output.end()[-2] - countPixels(axis.after)).max(0)) /
        period;
    Index column = first % grid.back();
    Value length = kernel.emit<arith::SelectOp>(
        kernel.isLess(column, begin), kernel.materialize(0),
        kernel.materialize((end + column * -1 + (1 - rows)).max(0)));
    kernel.storeIndex({kernel, length}, run + Length);
  }

  /// Gives the number of entries.
  Index listTaps(const Values &corner, const Index &begin, const Index &end) {
    return {kernel, kernel.loop(begin, end, kernel.materialize(0),
                                [&](const Index &tap, const Values &listed) {
                                  return Values{kernel.materialize(listTap(
                                      corner, tap, {kernel, listed[0]}))};
                                })[0]};
  }

  template <typename Op>
  Value apply(Value vector, const Index &operand) {
    return kernel.createOrFold<Op>(vector, kernel.splatIndex(type, operand));
  }
  Value add(Value lhs, Value rhs) {
    return kernel.createOrFold<arith::AddIOp>(lhs, rhs);
  }

  /// No vector divides integers, and doubles do it exactly.
  Value divide(Value vector, const Extent &divisor) {
    if (divisor.isStatic())
      return apply<arith::DivUIOp>(vector, divisor);
    Type doubles = type.clone(kernel.getF64Type());
    Value above = kernel.emit<arith::SIToFPOp>(doubles, vector);
    Value below =
        kernel.emit<arith::SIToFPOp>(doubles, kernel.splatIndex(type, divisor));
    return kernel.emit<arith::FPToSIOp>(
        type, kernel.emit<arith::DivFOp>(above, below));
  }

  Value linearize(ArrayRef<Value> position, ArrayRef<Extent> shape) {
    Value number = position[0];
    for (auto [index, size] :
         llvm::zip(position.drop_front(), shape.drop_front(2)))
      number = add(apply<arith::MulIOp>(number, size), index);
    return number;
  }

  /// Stores the tile's pixels, and gives where their windows start on each
  /// axis. Lanes past the end repeat a pixel.
  Values locateWindows(const Index &first) {
    if (counts)
      kernel.store(kernel.splat(type.clone(kernel.getF32Type()), 0), *counts);
    auto own =
        llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) -> int32_t {
          return std::min(lane, rows - 1);
        });
    Value rest = apply<arith::MinUIOp>(
        apply<arith::AddIOp>(
            kernel.emit<arith::ConstantOp>(kernel.getI32VectorAttr(own)),
            first),
        multiply(grid) - 1);
    Values position(grid.size());
    for (size_t axis = grid.size() - 1; axis > 0; --axis) {
      Value outer = divide(rest, grid[axis]);
      position[axis] = kernel.createOrFold<arith::SubIOp>(
          rest, apply<arith::MulIOp>(outer, grid[axis]));
      rest = outer;
    }
    position[0] = rest;
    Value spread = apply<arith::MulIOp>(position.pop_back_val(), period);
    position.back() = apply<arith::MinUIOp>(add(position.back(), spread),
                                            window.output.end()[-2] - 1);
    kernel.store(linearize(position, window.output), pixels);
    for (auto [index, axis] : llvm::zip(position, window.axes))
      index = apply<arith::AddIOp>(apply<arith::MulIOp>(index, axis.stride),
                                   -axis.before);
    return position;
  }

  /// Writes the entry after the `listed` ones, and gives their new number.
  Index listTap(Values position, const Index &tap, const Index &listed) {
    auto sizes = llvm::map_to_vector(
        window.axes, [](const WindowAxis &axis) { return Extent(axis.size); });
    Value hits = kernel.splatInteger(type.clone(kernel.getI1Type()), 1);
    auto requireBelow = [&](Value vector, const Extent &limit) {
      hits = kernel.createOrFold<arith::AndIOp>(
          kernel.emit<arith::CmpIOp>(arith::CmpIPredicate::ult, vector,
                                     kernel.splatIndex(type, limit)),
          hits);
    };
    for (auto [index, axis, own, size] :
         llvm::zip(position, window.axes, kernel.delinearize(tap, sizes),
                   llvm::drop_begin(window.input))) {
      index = apply<arith::AddIOp>(index, own * axis.dilation);
      if (axis.inputDilation > 1)
        requireBelow(apply<arith::RemUIOp>(index, axis.inputDilation), 1);
      index = apply<arith::DivUIOp>(index, axis.inputDilation);
      if (axis.before > 0 || axis.after > 0)
        requireBelow(index, size);
    }
    Value offsets = apply<arith::MulIOp>(linearize(position, window.input),
                                         window.input.back());
    Pointer entry = kernel.materialize(entries + listed * (1 + rows));
    kernel.storeIndex(tap, entry);
    kernel.store(kernel.createOrFold<arith::SelectOp>(
                     hits, offsets, kernel.splatInteger(type, TapMap::padding)),
                 entry + 1);
    if (counts) {
      Value old = kernel.load(*counts, lanes);
      kernel.store(kernel.emit<arith::AddFOp>(
                       old, kernel.emit<arith::UIToFPOp>(old.getType(), hits)),
                   *counts);
    }
    return listed + (skips ? Index(kernel, kernel.toBits(hits)).min(1) : 1);
  }

  Kernel &kernel;
  const TiledProblem &problem;
  const SlidingWindow &window;
  int64_t rows;
  VectorType type;
  bool skips;
  int64_t period = 1;
  /// The order of the pixels. The last spatial axis is cut into the remainder
  /// of a division by `period`, and then the quotient.
  Extents grid;
  Pointer pixels;
  Pointer entries;
  Pointer run;
  Index shift;
  std::optional<Pointer> counts;
};

} // namespace

std::unique_ptr<WindowTiles> WindowTiles::create(Kernel &kernel,
                                                 const TiledProblem &problem,
                                                 const TileSchedule &schedule) {
  if (problem.window->isTabulated())
    return std::make_unique<TabulatedTiles>(kernel, problem, schedule);
  return std::make_unique<ComputedTiles>(kernel, problem, schedule);
}

} // namespace qopt::codegen
