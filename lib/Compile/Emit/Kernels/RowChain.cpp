// The kernel of a chain takes a few rows through each of its ops in turn, so
// that they stay in the cache and their latencies overlap.

#include "Compile/Emit/Builder/EpilogueEmitter.h"
#include "Compile/Emit/Kernels/Combination.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/StridedLoop.h"

#include "llvm/ADT/MapVector.h"

using namespace mlir;

namespace qopt::codegen {

namespace {

/// `width` lanes from `offset`, of which `length` or more lie in the row.
struct Span {
  Index offset;
  int64_t width = 1;
  Extent length = 1;
};

/// Where the tensors of a chain lie while its kernel runs.
struct ChainStorage {
  ChainStorage(Kernel &kernel, const Unit &unit, const RowChain &chain,
               int64_t rowAxes, int64_t blockRows)
      : unit(unit), rowAxes(rowAxes),
        rank(getRank(chain.back()->getResult(0))) {
    results[chain.back()->getResult(0)] = kernel.getResult();
    auto isMember = [&](Operation *op) {
      return llvm::is_contained(chain, op);
    };
    for (Operation *op : ArrayRef(chain).drop_back()) {
      Value tensor = op->getResult(0);
      Extent length = getLength(tensor);
      bool staysInside = llvm::all_of(tensor.getUsers(), isMember);
      if (staysInside && length != 1 && tensor.hasOneUse() &&
          (length.isStatic() ||
           length == getDomain(unit, *tensor.user_begin()).back()))
        inlined.insert(tensor);
      // A row of symbolic length may not fit the stack.
      else if (staysInside && length.isStatic())
        scratch[tensor] = kernel.addScratch(*getStorage(tensor.getType()),
                                            blockRows * length.getStatic());
      else
        results[tensor] = kernel.addSideResult(tensor);
    }
  }

  Extent getLength(Value tensor) const {
    Extents shape = unit.getExtents(tensor);
    return multiply(ArrayRef(shape).take_back(rank - rowAxes));
  }

  const Unit &unit;
  /// The leading axes that tell rows apart, and all axes.
  int64_t rowAxes;
  int64_t rank;
  /// Computed where their one user reads them.
  DenseSet<Value> inlined;
  /// With room for the rows of one task.
  DenseMap<Value, Pointer> scratch;
  /// In the order of the launch's results.
  llvm::MapVector<Value, Pointer> results;
};

/// Emits ops for one row, which is the `slot`-th of its task.
class RowEmitter {
public:
  RowEmitter(Kernel &kernel, const ChainStorage &storage, const Index &row,
             const Index &slot)
      : kernel(kernel), storage(storage), row(row), slot(slot) {}

  void emit(Operation *op) {
    Value tensor = op->getResult(0);
    Extent length = getLength(tensor);
    Pointer target = *locateMember(tensor);
    if (length == 1) {
      auto reduce = dyn_cast<ReduceOp>(op);
      Value value = reduce ? emitReduction(reduce) : compute(op, {}, {});
      scalars[tensor] = value;
      return kernel.store(value, target);
    }
    locateOperands(op);
    emitVectorLoop(kernel, length, [&](const Index &offset, int64_t width) {
      kernel.storeAlong(length, compute(op, {}, {offset, width, length}),
                        target + offset);
    });
  }

private:
  Extent getLength(Value tensor) const { return storage.getLength(tensor); }
  bool isInlined(Value tensor) const {
    return storage.inlined.contains(tensor);
  }

  std::optional<Pointer> locateMember(Value tensor) {
    if (storage.scratch.contains(tensor))
      return kernel.materialize(storage.scratch.at(tensor) +
                                slot * getLength(tensor));
    if (storage.results.contains(tensor))
      return kernel.materialize(storage.results.lookup(tensor) +
                                row * getLength(tensor));
    return std::nullopt;
  }

  Pointer locateInput(Value tensor, Operation *user) {
    Extents domain = getDomain(storage.unit, user);
    Extents strides = getBroadcastStrides(kernel.getExtents(tensor), domain);
    domain.truncate(storage.rowAxes);
    strides.truncate(storage.rowAxes);
    return kernel.materialize(kernel.addInput(tensor) +
                              emitOffset(kernel, row, domain, strides));
  }

  /// Finds this row in each tensor that `op` reads, outside any loop.
  void locateOperands(Operation *op) {
    for (Value tensor : op->getOperands()) {
      if (isInlined(tensor)) {
        locateOperands(tensor.getDefiningOp());
      } else if (!rows.contains(tensor) && !scalars.contains(tensor)) {
        std::optional<Pointer> member = locateMember(tensor);
        Pointer start = member ? *member : locateInput(tensor, op);
        if (getLength(tensor) == 1)
          scalars[tensor] = kernel.load(start, 1);
        else
          rows[tensor] = start;
      }
    }
  }

  /// `isWhole` is 0 if the tensor's row turns out to be one element that
  /// broadcasts.
  Value read(Value tensor, const Span &span, const Extent &isWhole = 1) {
    if (isInlined(tensor))
      return compute(tensor.getDefiningOp(), {}, span);
    if (Value scalar = scalars.lookup(tensor))
      return kernel.shuffle(scalar, Shape(span.width, 0));
    return kernel.loadAlong(span.length,
                            rows.at(tensor) + span.offset * isWhole, span.width,
                            isWhole);
  }

  /// The epilogue of `op`, after `arguments` for its accumulator if it has one.
  Value compute(Operation *op, Values arguments, const Span &span) {
    locateOperands(op);
    auto epilogue = cast<TailOpInterface>(op);
    for (Value tensor : epilogue.getTailOperands())
      arguments.push_back(read(
          tensor, span, getLength(tensor).equals(getLength(op->getResult(0)))));
    // Which NaN it is can matter only in a result.
    return storage.results.contains(op->getResult(0))
               ? emitEpilogue(kernel, epilogue, arguments)
               : emitEpilogueWithAnyNan(kernel, epilogue, arguments);
  }

  Value emitReduction(ReduceOp op) {
    locateOperands(op);
    Value input = op.getInput();
    Extent length = getLength(input);
    Extent whole = length / partialSums, rest = length % partialSums;
    Combination combination(op);
    Values partial = kernel.loop(
        0, whole, combination.start(kernel, partialSums),
        [&](const Index &vector, Values sums) {
          return Values{combination.add(
              kernel, sums[0],
              read(input, {vector * partialSums, partialSums, partialSums}))};
        });
    auto addRest = [&] {
      Tensor element = combination.getNeutralElement();
      Value neutral = emitSplat(
          kernel, kernel.getVectorType(partialSums, element.getType()),
          element);
      Value last = kernel.extend(
          read(input, {whole * partialSums,
                       rest.getConstant().value_or(partialSums), rest}),
          neutral);
      if (!rest.isStatic())
        last = kernel.emit<arith::SelectOp>(kernel.maskFirst(rest, partialSums),
                                            last, neutral);
      return Values{combination.add(kernel, partial[0], last)};
    };
    partial =
        kernel.choose(Extent(0).isLess(rest), addRest, [&] { return partial; });
    Value sum = combination.foldLanes(kernel, partial[0]);
    Value count =
        kernel.splatIndex(kernel.getVectorType(1, ElementType::F32), length);
    return compute(
        op,
        {combination.finish(
            kernel, sum, length.divideCeil(partialSums) * partialSums, count)},
        {});
  }

  Kernel &kernel;
  const ChainStorage &storage;
  Index row;
  Index slot;
  /// For each tensor, where this row is; or its value, if it has one element.
  DenseMap<Value, Pointer> rows;
  DenseMap<Value, Value> scalars;
};

} // namespace

/// The ops that share a loop over rows: one that walks along its row, and those
/// after it that compute a single element.
static SmallVector<RowChain> cutIntoPhases(const RowChain &chain,
                                           const ChainStorage &storage) {
  SmallVector<RowChain> phases;
  for (Operation *op : chain) {
    if (storage.inlined.contains(op->getResult(0)))
      continue;
    if (phases.empty() || isa<ReduceOp>(op) ||
        storage.getLength(op->getResult(0)) != 1)
      phases.emplace_back();
    phases.back().push_back(op);
  }
  return phases;
}

Value generate(KernelLibrary &library, const RowChain &chain) {
  Operation *last = chain.back();
  Extents domain = getDomain(library, last);
  auto reduce = dyn_cast<ReduceOp>(last);
  int64_t rowAxes = reduce ? reduce.getAxes().front() : std::ssize(domain) - 1;
  Extent rows = multiply(ArrayRef(domain).take_front(rowAxes));
  Extent cycles;
  int64_t longest = 1;
  for (Operation *op : chain) {
    Extents own = getDomain(library, op);
    cycles = cycles + multiply(own) / 4 + rows * 20;
    longest = std::max(longest, own.back().getTypical());
  }
  constexpr int64_t maxBlockRows = 8, blockElements = 2048, minTasks = 16;
  int64_t mostRows =
      std::clamp<int64_t>(blockElements / longest, 1, maxBlockRows);
  Extent blockRows = (rows / minTasks).max(1).min(mostRows);

  Kernel kernel(library, last);
  ChainStorage storage(kernel, library, chain, rowAxes, mostRows);
  kernel.addTasks(rows.divideCeil(blockRows), cycles, [&](const Index &block) {
    Index first = block * blockRows;
    Index count =
        rows % blockRows == 0 ? blockRows : (first * -1 + rows).min(blockRows);
    for (const RowChain &phase : cutIntoPhases(chain, storage))
      kernel.loop(0, count, [&](const Index &slot) {
        RowEmitter emitter(kernel, storage, first + slot, slot);
        for (Operation *op : phase)
          emitter.emit(op);
      });
  });
  Value result =
      kernel.finish(chain.size() == 1 ? reduce.getQuantKind() : "rows");
  for (auto [tensor, side] :
       llvm::drop_begin(llvm::zip(llvm::make_first_range(storage.results),
                                  result.getDefiningOp()->getResults())))
    tensor.replaceUsesWithIf(side, [&](OpOperand &use) {
      return !llvm::is_contained(chain, use.getOwner());
    });
  return result;
}

} // namespace qopt::codegen
