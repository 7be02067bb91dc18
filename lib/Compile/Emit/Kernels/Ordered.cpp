// Ops in which each step depends on those before. They are vectorized across
// the steps' elements.

#include "Compile/Emit/Builder/Functions.h"
#include "Compile/Emit/Builder/Real.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/StridedLoop.h"

using namespace mlir;

namespace qopt::codegen {

Value generate(KernelLibrary &library, CumulativeOp op) {
  Kernel kernel(library, op);
  ArrayRef<Extent> shape = kernel.getResultShape();
  Extent size = shape[op.getAxis()];
  Extent stride = multiply(shape.drop_front(op.getAxis() + 1));
  Pointer input = kernel.addInput(op.getInput());
  int64_t start = op.getFunction() == Function::Mul;
  auto accumulate = [&](const Index &first, int64_t width) {
    VectorType type = kernel.getVectorType(width, input.type);
    kernel.loop(0, size, kernel.splatIndex(type, start),
                [&](const Index &step, const Values &soFar) {
                  Index offset = first + step * stride;
                  Value next = emitFunction(
                      kernel, op.getFunction(), input.type,
                      {soFar[0], kernel.load(input + offset, width)});
                  kernel.store(emitCanonical(kernel, next),
                               kernel.getResult() + offset);
                  return Values{next};
                });
  };
  kernel.addTasks(multiply(shape.take_front(op.getAxis())), multiply(shape),
                  [&](const Index &block) {
                    emitExactVectorLoop(
                        kernel, stride,
                        [&](const Index &column, int64_t width) {
                          accumulate(block * (size * stride) + column, width);
                        });
                  });
  return kernel.finish("cumulative");
}

Value generate(KernelLibrary &library, ScatterOp op) {
  Kernel kernel(library, op);
  Extent rows = kernel.getResultShape()[0],
         columns = kernel.getResultShape()[1];
  Pointer input = kernel.addInput(op.getInput());
  Pointer indices = kernel.addInput(op.getIndices());
  Pointer updates = kernel.addInput(op.getUpdates());
  auto updateRow = [&](const Pointer &to, const Pointer &from) {
    emitExactVectorLoop(
        kernel, columns, [&](const Index &column, int64_t width) {
          Value update = kernel.load(from + column, width);
          if (std::optional<Function> function = op.getFunction())
            update = emitCanonical(
                kernel,
                emitFunction(kernel, *function, to.type,
                             {kernel.load(to + column, width), update}));
          kernel.store(update, to + column);
        });
  };
  // Any two updates may meet, so there is one task.
  kernel.addTasks(1, 0, [&](const Index &) {
    emitExactVectorLoop(kernel, rows * columns,
                        [&](const Index &offset, int64_t width) {
                          kernel.store(kernel.load(input + offset, width),
                                       kernel.getResult() + offset);
                        });
    kernel.loop(0, library.countElements(op.getIndices()),
                [&](const Index &number) {
                  Index index = kernel.loadIndex(indices + number);
                  kernel.branch(
                      kernel.isWithin(index + rows, rows * 2),
                      [&] {
                        Pointer row = kernel.getResult() + index * columns;
                        updateRow(kernel.select(kernel.isLess(index, 0),
                                                row + rows * columns, row),
                                  updates + number * columns);
                      },
                      [&] { kernel.reportFailure(); });
                });
  });
  return kernel.finish("scatter");
}

using Box = SmallVector<Real, 4>;

static Real intersectOverUnion(const Box &lhs, const Box &rhs) {
  auto getArea = [](const Box &box) {
    Real height = box[2] - box[0];
    return height * (box[3] - box[1]);
  };
  auto overlap = [&](size_t axis) {
    Real low = lhs[axis].replacedWhere(lhs[axis] < rhs[axis], rhs[axis]);
    Real high = lhs[axis + 2].replacedWhere(lhs[axis + 2] > rhs[axis + 2],
                                            rhs[axis + 2]);
    Real length = high - low;
    return length.replacedWhere(length < 0.0F, 0.0F);
  };
  Real height = overlap(0);
  Real shared = height * overlap(1);
  Real area = getArea(lhs);
  return shared / (area + getArea(rhs) - shared);
}

Value generate(KernelLibrary &library, SuppressOp op) {
  Kernel kernel(library, op);
  Extent rows = kernel.getResultShape()[0], length = kernel.getResultShape()[1];
  Pointer boxes = kernel.addInput(op.getBoxes());
  Pointer eligible = kernel.addInput(op.getEligible());
  Pointer threshold = kernel.addInput(op.getThreshold());
  Pointer limit = kernel.addInput(op.getLimit());
  kernel.addTasks(rows, rows * length * 64, [&](const Index &row) {
    // The result starts as the eligible boxes, and each that is kept strikes
    // out later ones.
    Pointer alive = kernel.materialize(kernel.getResult() + row * length);
    auto loadBoxes = [&](const Index &first, int64_t width, int64_t stride) {
      return llvm::map_to_vector<4>(llvm::seq<int64_t>(4), [&](int64_t side) {
        return Real(kernel, kernel.loadStrided(
                                boxes + (row * 4 + side) * length + first,
                                width, stride));
      });
    };
    auto strikeOutAfter = [&](const Index &kept) {
      emitExactVectorLoop(
          kernel, kept * -1 + (length - 1),
          [&](const Index &offset, int64_t width) {
            Index first = kept + offset + 1;
            Box others = loadBoxes(first, width, 1);
            Real overlap =
                intersectOverUnion(others, loadBoxes(kept, width, 0));
            Value isClose =
                overlap > Real(kernel, kernel.loadBroadcast(threshold, width));
            Value isApart =
                emitFunction(kernel, Function::Not, ElementType::Bool, isClose);
            kernel.store(kernel.emit<arith::AndIOp>(
                             isApart, kernel.load(alive + first, width)),
                         alive + first);
          });
    };
    emitExactVectorLoop(
        kernel, length, [&](const Index &offset, int64_t width) {
          kernel.store(kernel.load(eligible + row * length + offset, width),
                       alive + offset);
        });
    Value room = kernel.materialize(kernel.loadIndex(limit));
    kernel.loop(0, length, room, [&](const Index &box, const Values &left) {
      Pointer flag = kernel.reinterpret(alive + box, ElementType::U8);
      Index unused(kernel, left[0]);
      return kernel.choose(
          kernel.isLess(0, unused.min(kernel.loadIndex(flag))),
          [&] {
            strikeOutAfter(box);
            return Values{kernel.materialize(unused + -1)};
          },
          [&] {
            kernel.store(
                kernel.splatInteger(kernel.getVectorType(1, flag.type), 0),
                flag);
            return left;
          });
    });
  });
  return kernel.finish("suppress");
}

} // namespace qopt::codegen
