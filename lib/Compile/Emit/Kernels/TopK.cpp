// The best elements so far are a heap in the result, with the worst at its
// root. Vectors of the input are compared with that, so most cost no more.

#include "Compile/Emit/Builder/Functions.h"
#include "Compile/Emit/Builder/Real.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/StridedLoop.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

/// A heap of indices into a row.
class Heap {
public:
  Heap(Kernel &kernel, const Pointer &row, const Pointer &entries)
      : kernel(kernel), row(kernel.materialize(row)),
        entries(kernel.materialize(entries)) {}

  /// Signed integers that are in the order of the elements.
  Value loadKeys(const Index &first, int64_t width) const {
    Value elements = kernel.load(row + first, width);
    if (row.type != ElementType::F32)
      return row.type == ElementType::I64
                 ? elements
                 : emitWiden(kernel, elements, row.type);
    Real real(kernel, elements);
    Value magnitude = Real(kernel, emitCanonical(kernel, real)).abs().getBits();
    Value negated =
        emitFunction(kernel, Function::Neg, ElementType::I32, magnitude);
    return kernel.emit<arith::SelectOp>(real < 0.0F, negated, magnitude);
  }
  Value loadKey(const Index &index) const {
    return kernel.emit<vector::ExtractOp>(loadKeys(index, 1), 0);
  }

  Index get(const Index &place) const {
    return kernel.loadIndex(entries + place);
  }
  void set(const Index &place, const Index &entry) const {
    kernel.store(kernel.materialize(entry), entries + place);
  }

  Value isWorse(const Index &lhs, const Index &rhs) const {
    Value left = loadKey(lhs), right = loadKey(rhs);
    Value isTie =
        kernel.emit<arith::CmpIOp>(arith::CmpIPredicate::eq, left, right);
    Value isLower =
        kernel.emit<arith::CmpIOp>(arith::CmpIPredicate::slt, left, right);
    return kernel.emit<arith::SelectOp>(isTie, kernel.isLess(rhs, lhs),
                                        isLower);
  }

  /// Puts `entry` at `start`, and lets it sink among the first `size` places.
  void sink(const Index &entry, const Index &start, const Index &size) const {
    set(start, entry);
    auto getFirstChild = [&](const Values &place) {
      return Index(kernel, place[0]) * 2 + 1;
    };
    auto hasChild = [&](const Values &place) {
      return kernel.isLess(getFirstChild(place), size);
    };
    kernel.loopWhile(kernel.materialize(start), hasChild,
                     [&](const Values &place) {
                       Index first = getFirstChild(place),
                             second = (first + 1).min(size + -1);
                       Index firstEntry = get(first);
                       Value takesSecond = isWorse(get(second), firstEntry);
                       Value ifFirst = kernel.materialize(first);
                       Value child = kernel.emit<arith::SelectOp>(
                           takesSecond, kernel.materialize(second), ifFirst);
                       Index worst = get({kernel, child});
                       return kernel.choose(
                           isWorse(worst, entry),
                           [&] {
                             set({kernel, place[0]}, worst);
                             set({kernel, child}, entry);
                             return Values{child};
                           },
                           [&] { return Values{kernel.materialize(size)}; });
                     });
  }

private:
  Kernel &kernel;
  Pointer row;
  Pointer entries;
};

} // namespace

Value generate(KernelLibrary &library, TopKOp op) {
  Kernel kernel(library, op);
  Extents shape = kernel.getExtents(op.getInput());
  Extent length = shape.back(), count = kernel.getResultShape().back();
  Extent rows = multiply(ArrayRef(shape).drop_back());
  Pointer input = kernel.addInput(op.getInput());
  kernel.addTasks(
      rows, rows * (length / 4 + count * 200), [&](const Index &row) {
        Heap heap(kernel, input + row * length,
                  kernel.getResult() + row * count);
        auto forEachPlaceFromLast =
            [&](function_ref<void(const Index &)> body) {
              kernel.loop(0, count, [&](const Index &done) {
                body(done * -1 + (count - 1));
              });
            };
        forEachPlaceFromLast(
            [&](const Index &place) { heap.sink(place, place, count); });

        emitExactVectorLoop(
            kernel, length - count, [&](const Index &offset, int64_t width) {
              Value keys = heap.loadKeys(offset + count, width);
              Value worst = kernel.emit<vector::BroadcastOp>(
                  keys.getType(), heap.loadKey(heap.get(0)));
              Value beats = kernel.emit<arith::CmpIOp>(
                  arith::CmpIPredicate::sgt, keys, worst);
              kernel.forEachSetBit(kernel.toBits(beats), {},
                                   [&](const Index &lane, const Values &) {
                                     Index entry = offset + count + lane;
                                     kernel.branch(
                                         heap.isWorse(heap.get(0), entry),
                                         [&] { heap.sink(entry, 0, count); });
                                     return Values();
                                   });
            });

        forEachPlaceFromLast([&](const Index &last) {
          Index worst = heap.get(0);
          heap.sink(heap.get(last), 0, last);
          heap.set(last, worst);
        });
      });
  return kernel.finish("top_k");
}

} // namespace qopt::codegen
