// A matmul in which any size may be symbolic, as in attention.

#include "Codegen/Emit/Functions.h"
#include "Codegen/Kernels/Dot.h"
#include "Codegen/Symbolic/SymbolicKernel.h"
#include "Dialect/Types.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace qopt::codegen {

static constexpr int64_t tileRows = 4;

Value emitSteps(Kernel &kernel, Value tensor, Value codes,
                const Index &channel) {
  Value wide = emitWiden(kernel, codes, *getStorage(tensor.getType()));
  auto zeroPoints =
      llvm::map_to_vector(Quantization::of(tensor).params,
                          [](QParams params) { return params.zeroPoint; });
  return kernel.emit<arith::SubIOp>(
      wide, llvm::all_equal(zeroPoints)
                ? kernel.splatInteger(wide.getType(), zeroPoints[0])
                : kernel.load(kernel.addTable(zeroPoints) + channel,
                              getWidth(codes)));
}

Value emitZeros(Kernel &kernel, Value factor, int64_t width) {
  ElementType type = holdsCodes(factor) ? ElementType::I32 : ElementType::F32;
  return emitSplat(kernel, kernel.getVectorType(width, type), Tensor(type, {}));
}

/// The steps of the first factor as i16, two of a row in each word. A row of an
/// odd length ends in 0.
static Value pairInputs(SymbolicLibrary &library, MatMulOp op,
                        const Extent &depth) {
  Value input = op.getInput();
  Extents shape = library.getExtents(input);
  shape.back() = (depth + 1) / 2;
  SymbolicKernel kernel(library, op, shape, Builder(op).getI32Type());
  View source = kernel.view(input);
  kernel.forEach(ArrayRef(shape).drop_back(), [&](const Position &at) {
    Pointer from = kernel.locate(source, at);
    Pointer words = kernel.locate(kernel.viewResult(), at);
    kernel.store(emitZeros(kernel, input, 1),
                 words + kernel.read(shape.back() - 1));
    Pointer halves = kernel.reinterpret(words, ElementType::I8);
    kernel.forEachVector(depth, [&](Index offset, int64_t width) {
      Value steps = emitSteps(kernel, input, kernel.load(from + offset, width));
      kernel.store(kernel.emit<arith::TruncIOp>(
                       VectorType::get(width, kernel.getI16Type()), steps),
                   halves + offset * 2);
    });
  });
  return kernel.finish("pair");
}

/// The steps of the second factor as i16, two of a column in each word. A
/// column of an odd length repeats its last step, which meets the input's 0.
static Value pairWeights(SymbolicLibrary &library, MatMulOp op,
                         const Extent &depth) {
  Value weights = op.getWeight();
  Extents shape = library.getExtents(weights);
  shape.end()[-2] = (depth + 1) / 2;
  SymbolicKernel kernel(library, op, shape, Builder(op).getI32Type());
  View source = kernel.view(weights);
  kernel.forEachVector([&](const Position &at, int64_t width) {
    Values halves;
    for (int64_t half : {0, 1}) {
      Position from = at;
      from.end()[-2] = (at.end()[-2] * 2 + half).min(kernel.read(depth - 1));
      halves.push_back(emitSteps(
          kernel, weights, kernel.loadVector(source, from, width), at.back()));
    }
    Type type = halves[0].getType();
    Value low = kernel.emit<arith::AndIOp>(halves[0],
                                           kernel.splatInteger(type, 0xFFFF));
    Value high =
        kernel.emit<arith::ShLIOp>(halves[1], kernel.splatInteger(type, 16));
    Value words = kernel.emit<arith::OrIOp>(low, high);
    kernel.store(words, kernel.locate(kernel.viewResult(), at));
  });
  return kernel.finish("pair");
}

/// On floats, or on pairs of steps, in vectors of any width.
static Value multiplyAdd(Kernel &kernel, Value sum, Value input,
                         Value weights) {
  if (getElementType(sum).isF32())
    return kernel.emit<math::FmaOp>(input, weights, sum);
  const Target &target = kernel.getTarget();
  int64_t width = getWidth(sum);
  bool fillsRegisters = width % target.lanes == 0;
  int64_t step = fillsRegisters ? target.lanes : width;
  Values products;
  for (int64_t first = 0; first < width; first += step) {
    Value lhs = kernel.slice(input, 0, step);
    products.push_back(
        emitPairProducts(kernel, fillsRegisters ? target : getTargets().front(),
                         lhs, kernel.slice(weights, first, step)));
  }
  return kernel.emit<arith::AddIOp>(sum, kernel.concat(products));
}

Value generate(SymbolicLibrary &library, MatMulOp op) {
  Value input = op.getInput();
  Value weights = op.getWeight();
  Extent depth = library.getExtents(input).back();
  if (holdsCodes(input)) {
    input = pairInputs(library, op, depth);
    weights = pairWeights(library, op, depth);
    depth = library.getExtents(input).back();
  }

  SymbolicKernel kernel(library, op);
  Extents space = kernel.getResultShape();
  Extent columns = space.pop_back_val();
  Extent rows = space.pop_back_val();
  auto viewFactor = [&](Value factor) {
    Extents shape = space;
    Extents own = library.getExtents(factor);
    shape.append(own.end() - 2, own.end());
    return kernel.view(factor, shape);
  };
  View lhs = viewFactor(input);
  View rhs = viewFactor(weights);
  space.push_back((rows + (tileRows - 1)) / tileRows);

  kernel.forEach(space, [&](const Position &tile) {
    // A tile that would cross the edge repeats its last row.
    SmallVector<Position> starts(tileRows, tile);
    SmallVector<Pointer> inputs;
    for (auto [row, at] : llvm::enumerate(starts)) {
      at.back() = (tile.back() * tileRows + row).min(kernel.read(rows - 1));
      inputs.push_back(kernel.locate(lhs, at));
    }
    Pointer matrix = kernel.locate(rhs, ArrayRef(tile).drop_back());
    kernel.forEachVector(columns, [&](Index column, int64_t width) {
      Values sums(tileRows, emitZeros(kernel, op.getInput(), width));
      Pointer first = kernel.materialize(matrix + column);
      sums = kernel.loop(
          0, kernel.read(depth), sums, [&](Index step, Values sums) {
            Value factors =
                kernel.load(first + kernel.scale(step, columns), width);
            for (auto [sum, row] : llvm::zip(sums, inputs))
              sum =
                  multiplyAdd(kernel, sum,
                              kernel.loadBroadcast(row + step, width), factors);
            return sums;
          });
      for (auto [sum, start] : llvm::zip(sums, starts)) {
        Position at = start;
        at.push_back(column);
        kernel.storeResult(sum, at);
      }
    });
  });
  return kernel.finish(op.getQuantKind());
}

} // namespace qopt::codegen
