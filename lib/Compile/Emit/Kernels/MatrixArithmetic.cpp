#include "Compile/Emit/Kernels/MatrixArithmetic.h"

#include "Compile/Emit/Builder/Functions.h"
#include "Compile/Emit/Kernels/Dot.h"

using namespace mlir;

namespace qopt::codegen {

Values MatrixArithmetic::start(const Tile &tile) {
  Values byRows = DotArithmetic::start(tile), sums;
  for (int64_t row = 0; row < tile.rows; row += 2)
    for (Value first : ArrayRef(byRows).take_front(vectors)) {
      sums.push_back(kernel.shuffle(first, {0, 1, 0, 1}));
      sums.push_back(kernel.shuffle(first, {2, 3, 2, 3}));
    }
  return sums;
}

void MatrixArithmetic::addKGroup(ArrayRef<Pointer> inputs, const Index &offset,
                                 const KGroup &kGroup, const Pointer &words,
                                 Values &sums) {
  int64_t size = layout.getKGroupSize();
  auto loadRow = [&](const Pointer &input) {
    Value bytes = kernel.extend(
        kernel.loadAlong(kGroup.end, input + offset,
                         kGroup.end.getConstant().value_or(size)),
        kernel.splatInteger(kernel.getVectorType(size, ElementType::I8), 0));
    return kernel.bitcast(bytes, kernel.getI64Type());
  };
  Values rowPairs;
  for (size_t row = 0; row < inputs.size(); row += 2) {
    // An odd row is paired with itself.
    Value upper = loadRow(inputs[row]);
    Value lower = loadRow(inputs.take_front(row + 2).back());
    Value pair =
        kernel.bitcast(kernel.concat({upper, lower}), kernel.getI8Type());
    rowPairs.push_back(layout.flipsInput ? emitFlip(kernel, pair) : pair);
  }
  for (int64_t columns : llvm::seq(countColumnPairs())) {
    Value factor = kernel.load(words + columns * lanes, lanes);
    for (auto [number, rows] : llvm::enumerate(rowPairs)) {
      Value &sum = sums[number * countColumnPairs() + columns];
      sum = emitMatrixDot(kernel, kernel.getTarget(), sum, rows, factor);
    }
  }
}

Value MatrixArithmetic::finishRow(const Tile &, int64_t row,
                                  ArrayRef<Value> sums) {
  Shape own;
  for (int64_t column : llvm::seq(layout.tile.width))
    own.push_back(column / 2 * lanes + row % 2 * 2 + column % 2);
  return kernel.shuffle(kernel.concat(sums.slice(row / 2 * countColumnPairs(),
                                                 countColumnPairs())),
                        own);
}

} // namespace qopt::codegen
