#include "Compile/Emit/Kernels/RowChain.h"

#include "Compile/Emit/Builder/EpilogueEmitter.h"
#include "Compile/Emit/Kernels/Combination.h"
#include "Compile/Emit/Kernels/StridedLoop.h"
#include "IR/Dialect/Shapes.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

/// These bound the rows that a chain keeps on the stack.
constexpr size_t maxOps = 12;
constexpr int64_t maxLength = 4096;

bool reducesRows(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  return reduce && reduce.getAxes().back() == getRank(reduce) - 1;
}

/// The shape that `op` walks over.
ArrayRef<int64_t> getDomain(Operation *op) {
  return getShape(isa<ReduceOp>(op) ? op->getOperand(0) : op->getResult(0));
}

bool canJoin(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  return (reduce ? reducesRows(op) && reduce.getAxes().size() == 1
                 : isa<MapOp>(op)) &&
         !getDomain(op).empty() && getDomain(op).back() <= maxLength &&
         getByteWidth(*getStorage(op->getResult(0).getType())) <= 4;
}

class ChainEmitter {
public:
  ChainEmitter(Kernel &kernel, const RowChain &chain, int64_t rowAxes,
               Index row)
      : kernel(kernel), chain(chain), rowAxes(rowAxes), row(row) {}

  void emit() {
    for (Operation *op : chain) {
      Value tensor = op->getResult(0);
      bool isLast = op == chain.back();
      int64_t length = getLength(tensor);
      if (length == 1) {
        auto reduce = dyn_cast<ReduceOp>(op);
        Value value = reduce ? emitReduction(reduce) : compute(op, {}, 0, 1);
        scalars[tensor] = value;
        if (isLast)
          kernel.store(value, kernel.getResult() + row);
      } else if (isLast || !tensor.hasOneUse()) {
        Pointer target =
            isLast ? kernel.materialize(kernel.getResult() + row * length)
                   : kernel.addScratch(*getStorage(tensor.getType()), length);
        locateOperands(op);
        emitVectorLoop(kernel, length, [&](Index offset, int64_t width) {
          kernel.store(compute(op, {}, offset, width), target + offset);
        });
        rows[tensor] = target;
      }
    }
  }

private:
  int64_t getLength(Value tensor) const {
    Shape shape = extendRank(getShape(tensor), getDomain(chain.back()).size());
    return countElements(ArrayRef(shape).drop_front(rowAxes));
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
        ArrayRef<int64_t> domain = getDomain(op);
        Shape strides = getBroadcastStrides(getShape(tensor), domain);
        strides.truncate(rowAxes);
        Pointer start = kernel.materialize(
            kernel.addInput(tensor) +
            emitOffset(kernel, row, Shape(domain.take_front(rowAxes)),
                       strides));
        if (getLength(tensor) == 1)
          scalars[tensor] = kernel.load(start, 1);
        else
          rows[tensor] = start;
      }
    }
  }

  Value read(Value tensor, Index offset, int64_t width) {
    if (isInlined(tensor))
      return compute(tensor.getDefiningOp(), {}, offset, width);
    if (Value scalar = scalars.lookup(tensor))
      return kernel.shuffle(scalar, Shape(width, 0));
    return kernel.load(rows.at(tensor) + offset, width);
  }

  /// The epilogue of `op`, after `arguments` for its accumulator if it has one.
  Value compute(Operation *op, Values arguments, Index offset, int64_t width) {
    locateOperands(op);
    auto epilogue = cast<TailOpInterface>(op);
    for (Value tensor : epilogue.getTailOperands())
      arguments.push_back(read(tensor, offset, width));
    // Which NaN it is can matter only in the result.
    return op == chain.back()
               ? emitEpilogue(kernel, epilogue, arguments)
               : emitEpilogueWithAnyNan(kernel, epilogue, arguments);
  }

  Value emitReduction(ReduceOp op) {
    locateOperands(op);
    Value input = op.getInput();
    int64_t length = getLength(input);
    Combination combination(op);
    Value partial = kernel.loop(
        0, length / partialSums, combination.start(kernel, partialSums),
        [&](Index step, Values sums) {
          return Values{combination.add(
              kernel, sums[0], read(input, step * partialSums, partialSums))};
        })[0];
    if (int64_t rest = length % partialSums) {
      Tensor element = combination.getNeutralElement();
      Value neutral = emitSplat(
          kernel, kernel.getVectorType(partialSums, element.getType()),
          element);
      partial = combination.add(
          kernel, partial,
          kernel.extend(read(input, length - rest, rest), neutral));
    }
    partial = combination.foldLanes(kernel, partial);
    Value count =
        kernel.splat(kernel.getVectorType(1, ElementType::F32), length);
    Value total = combination.finish(kernel, partial,
                                     llvm::alignTo(length, partialSums), count);
    return compute(op, {total}, 0, 1);
  }

  Kernel &kernel;
  const RowChain &chain;
  /// The leading axes that tell rows apart.
  int64_t rowAxes;
  Index row;
  /// For each tensor, where this row is; or its value, if it has one element.
  DenseMap<Value, Pointer> rows;
  DenseMap<Value, Value> scalars;
};

} // namespace

RowChain findRowChain(Operation *last) {
  RowChain chain = {last};
  bool grows = canJoin(last);
  for (size_t i = 0; grows && i < chain.size(); ++i)
    for (Value operand : chain[i]->getOperands()) {
      Operation *producer = operand.getDefiningOp();
      auto isMember = [&](Operation *op) {
        return llvm::is_contained(chain, op);
      };
      if (producer && chain.size() < maxOps && !isMember(producer) &&
          canJoin(producer) &&
          getDomain(producer).drop_back() == getDomain(last).drop_back() &&
          llvm::all_of(operand.getUsers(), isMember))
        chain.push_back(producer);
    }
  llvm::sort(chain, [](Operation *lhs, Operation *rhs) {
    return lhs->isBeforeInBlock(rhs);
  });
  return llvm::any_of(chain, reducesRows) ? chain : RowChain();
}

Value generate(KernelLibrary &library, const RowChain &chain) {
  Operation *last = chain.back();
  ArrayRef<int64_t> domain = getDomain(last);
  auto reduce = dyn_cast<ReduceOp>(last);
  int64_t rowAxes = reduce ? reduce.getAxes().front() : std::ssize(domain) - 1;
  int64_t rows = countElements(domain.take_front(rowAxes));
  int64_t cycles = 0;
  for (Operation *op : chain)
    cycles += countElements(getDomain(op)) / 4 + 20 * rows;
  Kernel kernel(library, last);
  kernel.addTasks(rows, cycles, [&](Index row) {
    ChainEmitter(kernel, chain, rowAxes, row).emit();
  });
  return kernel.finish(chain.size() == 1 ? reduce.getQuantKind() : "rows");
}

} // namespace qopt::codegen
