// A matmul in which any size may be symbolic, as in attention.

#include "Compile/Emit/Builder/Functions.h"
#include "Compile/Emit/Kernels/Dot.h"
#include "Compile/Emit/Kernels/LongArithmetic.h"
#include "Compile/Emit/Symbolic/SymbolicKernel.h"
#include "IR/Dialect/Codes.h"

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

/// What must be added to the steps of `input` for them to fit an i16.
static int32_t getStepOffset(Value input) {
  return holds16BitCodes(input)
             ? getZeroPointAs(Quantization::of(input), /*asSigned=*/true)
             : 0;
}

/// Words that hold the step offset of `input` in both halves.
static Value splatStepOffset(Kernel &kernel, Value input, int64_t width) {
  return kernel.splatInteger(kernel.getVectorType(width, ElementType::I32),
                             (getStepOffset(input) & 0xFFFF) * 0x10001L);
}

/// The steps of the first factor plus their offset as i16, two of a row in each
/// word. A row of an odd length ends in a step of 0.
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
    kernel.store(splatStepOffset(kernel, input, 1),
                 words + kernel.read(shape.back() - 1));
    Pointer halves = kernel.reinterpret(words, ElementType::I8);
    kernel.forEachVector(depth, [&](Index offset, int64_t width) {
      Value steps = emitSteps(kernel, input, kernel.load(from + offset, width));
      steps = kernel.createOrFold<arith::AddIOp>(
          steps, kernel.splatInteger(steps.getType(), getStepOffset(input)));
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

/// The steps of a factor as the bits of doubles. They serve a 16-bit second
/// factor, with which even one product may pass 32 bits.
static Value convertToDoubles(SymbolicLibrary &library, MatMulOp op,
                              Value factor) {
  SymbolicKernel kernel(library, op, library.getExtents(factor),
                        Builder(op).getI64Type());
  View source = kernel.view(factor);
  kernel.forEachVector([&](const Position &at, int64_t width) {
    Value steps = emitSteps(kernel, factor,
                            kernel.loadVector(source, at, width), at.back());
    kernel.store(emitToDoubles(kernel, steps),
                 kernel.locate(kernel.viewResult(), at));
  });
  return kernel.finish("steps");
}

/// On floats, doubles or pairs of steps, in vectors of any width.
static Value multiplyAdd(Kernel &kernel, Value sum, Value input,
                         Value weights) {
  if (getElementType(sum).isF32())
    return kernel.emit<math::FmaOp>(input, weights, sum);
  if (Type real = getElementType(sum); real.isF64()) {
    input = kernel.bitcast(input, real);
    return kernel.emit<arith::AddFOp>(
        sum, kernel.emit<arith::MulFOp>(input, kernel.bitcast(weights, real)));
  }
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

namespace {

/// Sums the products for one tile of the result.
struct TileSums {
  /// Adds the steps from `begin` to `end`. A sum past the last row's is of the
  /// products with the step offset.
  Values add(const Index &begin, const Index &end, const Values &start) {
    return kernel.loop(begin, end, start, [&](Index step, Values sums) {
      Value factors = kernel.load(weights + kernel.scale(step, columns), width);
      for (auto [row, sum] : llvm::enumerate(sums))
        sum = multiplyAdd(kernel, sum,
                          row < inputs.size()
                              ? kernel.loadBroadcast(inputs[row] + step, width)
                              : splatStepOffset(kernel, op.getInput(), width),
                          factors);
      return sums;
    });
  }

  Values compute(const Index &depth) {
    Value zeros = emitZeros(kernel, op.getInput(), width);
    if (!hasLongSum(op))
      return add(0, depth, Values(tileRows, zeros));
    Values start(tileRows, emitToDoubles(kernel, zeros));
    if (holds16BitCodes(op.getWeight()))
      return add(0, depth, start);

    int64_t length =
        countBlockKGroups(Quantization::of(op.getWeight()).getMaxCentered());
    bool hasOffset = getStepOffset(op.getInput()) != 0;
    Index blocks = (depth + (length - 1)) / length;
    return kernel.loop(0, blocks, start, [&](Index block, Values totals) {
      Index first = block * length;
      Values sums = add(first, (first + length).min(depth),
                        Values(tileRows + hasOffset, zeros));
      for (auto [total, sum] : llvm::zip(totals, sums)) {
        total = kernel.emit<arith::AddFOp>(total, emitToDoubles(kernel, sum));
        if (hasOffset)
          total = kernel.emit<arith::SubFOp>(
              total, emitToDoubles(kernel, sums.back()));
      }
      return totals;
    });
  }

  SymbolicKernel &kernel;
  MatMulOp op;
  /// The tile's rows of the first factor.
  ArrayRef<Pointer> inputs;
  /// Its first column of the second, which has `columns` in all.
  Pointer weights;
  Extent columns;
  int64_t width;
};

} // namespace

Value generate(SymbolicLibrary &library, MatMulOp op) {
  Value input = op.getInput();
  Value weights = op.getWeight();
  Extent depth = library.getExtents(input).back();
  if (holds16BitCodes(weights)) {
    input = convertToDoubles(library, op, input);
    weights = convertToDoubles(library, op, weights);
  } else if (holdsCodes(input)) {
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
      Pointer first = kernel.materialize(matrix + column);
      Values sums = TileSums{kernel, op, inputs, first, columns, width}.compute(
          kernel.read(depth));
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
