// The kernel of a chain computes one row at a time, and keeps it on the stack.

#include "Compile/Emit/Builder/EpilogueEmitter.h"
#include "Compile/Emit/Kernels/Combination.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/StridedLoop.h"

using namespace mlir;

namespace qopt::codegen {

namespace {

/// `width` lanes from `offset`, of which `length` or more lie in the row.
struct Span {
  Index offset;
  int64_t width = 1;
  Extent length = 1;
};

class ChainEmitter {
public:
  ChainEmitter(Kernel &kernel, const Unit &unit, const RowChain &chain,
               int64_t rowAxes, const Index &row)
      : kernel(kernel), unit(unit), chain(chain), rowAxes(rowAxes),
        rank(getRank(chain.back()->getResult(0))), row(row) {}

  void emit() {
    for (Operation *op : chain) {
      Value tensor = op->getResult(0);
      bool isLast = op == chain.back();
      Extent length = getLength(tensor);
      if (length == 1) {
        auto reduce = dyn_cast<ReduceOp>(op);
        Value value = reduce ? emitReduction(reduce) : compute(op, {}, {});
        scalars[tensor] = value;
        if (isLast)
          kernel.store(value, kernel.getResult() + row);
      } else if (isLast || !tensor.hasOneUse()) {
        Pointer target =
            isLast ? kernel.materialize(kernel.getResult() + row * length)
                   : kernel.addScratch(*getStorage(tensor.getType()),
                                       length.getStatic());
        locateOperands(op);
        emitVectorLoop(kernel, length, [&](const Index &offset, int64_t width) {
          kernel.storeAlong(length, compute(op, {}, {offset, width, length}),
                            target + offset);
        });
        rows[tensor] = target;
      }
    }
  }

private:
  Extent getLength(Value tensor) const {
    Extents shape = unit.getExtents(tensor);
    return multiply(ArrayRef(shape).take_back(rank - rowAxes));
  }

  bool isInlined(Value tensor) const {
    return llvm::is_contained(chain, tensor.getDefiningOp()) &&
           !rows.contains(tensor) && !scalars.contains(tensor);
  }

  /// Finds this row in each tensor that `op` reads, outside any loop.
  void locateOperands(Operation *op) {
    for (Value tensor : op->getOperands()) {
      if (isInlined(tensor)) {
        locateOperands(tensor.getDefiningOp());
      } else if (!rows.contains(tensor) && !scalars.contains(tensor)) {
        Extents domain = getDomain(unit, op);
        Extents strides = getBroadcastStrides(unit.getExtents(tensor), domain);
        domain.truncate(rowAxes);
        strides.truncate(rowAxes);
        Pointer start = kernel.materialize(
            kernel.addInput(tensor) + emitOffset(kernel, row, domain, strides));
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
    // Which NaN it is can matter only in the result.
    return op == chain.back()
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
  const Unit &unit;
  const RowChain &chain;
  /// The leading axes that tell rows apart, and all axes.
  int64_t rowAxes;
  int64_t rank;
  Index row;
  /// For each tensor, where this row is; or its value, if it has one element.
  DenseMap<Value, Pointer> rows;
  DenseMap<Value, Value> scalars;
};

} // namespace

Value generate(KernelLibrary &library, const RowChain &chain) {
  Operation *last = chain.back();
  Extents domain = getDomain(library, last);
  auto reduce = dyn_cast<ReduceOp>(last);
  int64_t rowAxes = reduce ? reduce.getAxes().front() : std::ssize(domain) - 1;
  Extent rows = multiply(ArrayRef(domain).take_front(rowAxes));
  Extent cycles;
  for (Operation *op : chain)
    cycles = cycles + multiply(getDomain(library, op)) / 4 + rows * 20;

  Kernel kernel(library, last);
  kernel.addTasks(rows, cycles, [&](const Index &row) {
    ChainEmitter(kernel, library, chain, rowAxes, row).emit();
  });
  return kernel.finish(chain.size() == 1 ? reduce.getQuantKind() : "rows");
}

} // namespace qopt::codegen
