// Operators whose weights have a scale for each block.

#include "IR/Dialect/Blocks.h"
#include "Import/Onnx/Operators.h"
#include "Import/Onnx/Quantization.h"

#include <cmath>
#include <numeric>

using namespace mlir;

namespace qopt::onnx_import {
namespace {

/// A matrix of codes or of zero points, read as unsigned numbers.
struct CodeTable {
  int operator()(int64_t row, int64_t column) const {
    if (bytes.empty())
      return offset;
    int64_t bit = (row * rowStride + column * columnStride) * storedBits;
    return ((bytes[bit / 8] >> bit % 8) + offset) & mask;
  }

  /// None if all are 0.
  ArrayRef<uint8_t> bytes;
  int64_t storedBits = 8;
  int64_t rowStride = 0;
  int64_t columnStride = 1;
  /// What makes signed codes unsigned.
  int offset = 0;
  int mask = 0xFF;
};

/// The constants of a matrix whose rows are cut into blocks.
struct StoredMatrix {
  int64_t countBlocks() const { return llvm::divideCeil(depth, blockSize); }

  bool read(Node &node, Value codesInput, Value scalesInput,
            Value zeroPointsInput) {
    if (!readConstant(node, codesInput, codeBytes) ||
        !readConstant(node, scalesInput, scales) ||
        (zeroPointsInput && !readConstant(node, zeroPointsInput, zeroBytes)))
      return false;
    hasZeroPoints = static_cast<bool>(zeroPointsInput);
    return getElementType(codesInput).isInteger(8) &&
           isFloatTensor(scalesInput) &&
           (!hasZeroPoints || zeroBytes.getType() == codeBytes.getType()) &&
           llvm::all_of(scales.getValues<float>(),
                        [](float scale) { return std::isfinite(scale); });
  }

  bool hasUsableSizes() const {
    return llvm::isUInt<31>(rows) && llvm::isUInt<31>(depth) && rows > 0 &&
           depth > 0 && llvm::isUInt<31>(blockSize) && blockSize > 0 &&
           blockSize % minBlockSize == 0 &&
           scales.size() == rows * countBlocks();
  }

  /// For ONNX Runtime's form: unsigned codes, with each row's packed into
  /// `rowLength` of them.
  bool takePacked(int64_t rowLength) {
    int64_t zeroLength = llvm::alignTo(countBlocks(), 8 / bits);
    int mask = (1 << bits) - 1;
    if (codeBytes.getType() != ElementType::U8 ||
        codeBytes.size() != rows * (rowLength * bits / 8) ||
        (hasZeroPoints && zeroBytes.size() != rows * (zeroLength * bits / 8)))
      return false;
    codes = {codeBytes.getValues<uint8_t>(), bits, rowLength, 1, 0, mask};
    zeroPoints = hasZeroPoints ? CodeTable{zeroBytes.getValues<uint8_t>(),
                                           bits,
                                           zeroLength,
                                           1,
                                           0,
                                           mask}
                               : CodeTable{.offset = 1 << (bits - 1)};
    return true;
  }

  /// For codes that have a byte each.
  bool takeBytes() {
    if (hasZeroPoints && zeroBytes.size() != scales.size())
      return false;
    int offset = codeBytes.getType() == ElementType::I8 ? 1 << (bits - 1) : 0;
    auto view = [&](ArrayRef<uint8_t> bytes, int64_t columns) {
      return CodeTable{bytes,
                       8,
                       isTransposed ? 1 : columns,
                       isTransposed ? rows : 1,
                       offset,
                       (1 << bits) - 1};
    };
    codes = view(codeBytes.getValues<uint8_t>(), depth);
    zeroPoints = hasZeroPoints
                     ? view(zeroBytes.getValues<uint8_t>(), countBlocks())
                     : CodeTable{.offset = offset};
    return true;
  }

  /// Long blocks become several, and two bits become four.
  BlocksAttr convert(MLIRContext *context) const {
    int64_t size = std::gcd(blockSize, maxBlockSize);
    BlockMatrix matrix(rows, llvm::alignTo(depth, size),
                       std::max<int64_t>(bits, 4), size);
    for (int64_t row : llvm::seq(rows))
      for (int64_t first = 0; first < depth; first += size) {
        int64_t own = first / blockSize, start = row * matrix.depth + first;
        int zeroPoint = zeroPoints(row, own);
        matrix.zeroPoints[start / size] = zeroPoint;
        matrix.scales[start / size] =
            scales.getValues<float>()[isTransposed ? own * rows + row
                                                   : row * countBlocks() + own];
        for (int64_t i : llvm::seq(size))
          matrix.setCode(start + i,
                         first + i < depth ? codes(row, first + i) : zeroPoint);
      }
    return createBlocks(context, std::move(matrix));
  }

  int64_t rows = 0;
  int64_t depth = 0;
  int64_t bits = 8;
  int64_t blockSize = 0;
  bool isTransposed = false;

  Tensor codeBytes, scales, zeroBytes;
  bool hasZeroPoints = false;
  CodeTable codes, zeroPoints;

private:
  /// A tied table reshapes the weights of its matmul.
  static bool readConstant(Node &node, Value value, Tensor &contents) {
    while (auto reshape = value.getDefiningOp<ReshapeOp>())
      value = reshape.getInput();
    std::optional<Tensor> found = isConstant(value)
                                      ? qopt::readConstant(value)
                                      : node.shapes.evaluate(value);
    if (found)
      contents = std::move(*found);
    return found.has_value();
  }
};

} // namespace

Value dequantizeBlocks(Node &node, const Parameters &parameters) {
  Value codes = node.input(0);
  bool isFourBit = node.isFourBit(0);
  if (getRank(codes) != 2 || getRank(parameters.scale) != 2 ||
      parameters.axis < -2 || parameters.axis > 1)
    return {};
  bool isTransposed = parameters.axis % 2 == 0;
  StoredMatrix stored{getShape(codes)[isTransposed],
                      getShape(codes)[!isTransposed], isFourBit ? 4 : 8,
                      parameters.blockSize, isTransposed};
  if (parameters.blockSize == 0 ||
      getShape(parameters.scale)[isTransposed] != stored.rows ||
      (parameters.zeroPoint && node.isFourBit(2) != isFourBit) ||
      !stored.read(node, codes, parameters.scale, parameters.zeroPoint) ||
      !stored.hasUsableSizes() || !stored.takeBytes())
    return {};
  Value matrix =
      node.blockGather(node.positions(node.math.number(stored.rows)),
                       stored.convert(codes.getContext()), stored.depth);
  return isTransposed ? node.moveAxis(matrix, 0, 1) : matrix;
}

static constexpr const char *notConstant =
    "the weights must be constant: codes and zero points of one integer type, "
    "and finite scales";
static constexpr const char *badSizes =
    "the codes, scales and zero points do not fit {0} rows of {1} codes of {2} "
    "bits in blocks of {3}";

static bool checkBits(Node &node, int64_t bits) {
  bool isKnown = llvm::is_contained({2, 4, 8}, bits);
  if (!isKnown)
    node.fail("'bits' must be 2, 4 or 8");
  return isKnown;
}

static Value importMatMulNBits(Node &node) {
  constexpr int64_t int8Accuracy = 4;
  StoredMatrix stored{node.getInt("N", 0), node.getInt("K", 0),
                      node.getInt("bits", 4), node.getInt("block_size", 0)};
  bool isInFloat = node.getInt("accuracy_level", 0) != int8Accuracy;
  if (node.input(4) || node.getFlag("weight_prepacked"))
    return node.fail("'g_idx' and prepacked weights are not supported");
  if (!checkBits(node, stored.bits) || !node.requireRank(0, 1))
    return {};
  if (!stored.read(node, node.input(1), node.input(2), node.input(3)))
    return node.fail(notConstant);
  if (!stored.hasUsableSizes() ||
      !stored.takePacked(stored.countBlocks() * stored.blockSize))
    return node.fail(badSizes, stored.rows, stored.depth, stored.bits,
                     stored.blockSize);
  Sizes sizes = node.getSizes(node.input(0));
  if (!mayEqual(getShape(node.input(0)).back(), stored.depth))
    return node.fail("the input's rows do not have 'K' elements");
  sizes.back() = node.math.number(stored.depth);
  Value product =
      node.blockMatmul(node.view(node.input(0), sizes),
                       stored.convert(node.input(0).getContext()), isInFloat);
  return node.input(5) ? node.add(product, node.input(5)) : product;
}

static Value importGatherBlockQuantized(Node &node) {
  Value table = node.input(0);
  int64_t bits = node.getInt("bits", 4);
  if (!checkBits(node, bits))
    return {};
  if (getRank(table) != 2 || node.getInt("gather_axis", 0) % 2 != 0 ||
      node.getInt("quantize_axis", 1) % 2 == 0)
    return node.fail("needs a matrix whose rows are looked up and have blocks");
  bool isPacked = !node.isFourBit(0);
  int64_t width = std::max<int64_t>(getShape(table)[1], 0);
  StoredMatrix stored{getShape(table)[0], isPacked ? width * 8 / bits : width,
                      isPacked ? bits : 4, node.getInt("block_size", 128)};
  if (!stored.read(node, table, node.input(2), node.input(3)))
    return node.fail(notConstant);
  if (!stored.hasUsableSizes() ||
      !(isPacked ? stored.takePacked(stored.depth) : stored.takeBytes()))
    return node.fail(badSizes, stored.rows, stored.depth, stored.bits,
                     stored.blockSize);
  return node.blockGather(node.input(1), stored.convert(table.getContext()),
                          stored.depth);
}

ArrayRef<Operator> getBlockOperators() {
  static constexpr Operator operators[] = {
      {"com.microsoft.GatherBlockQuantized",
       0,
       {3, 4},
       importGatherBlockQuantized,
       "A constant matrix of integers, with blocks along its rows."},
      {"com.microsoft.MatMulNBits",
       0,
       {3, 6},
       onFloats<importMatMulNBits>,
       "Constant weights with integer zero points, and no `g_idx`. The input "
       "is rounded to 8 bits only if `accuracy_level` is 4."}};
  return operators;
}

} // namespace qopt::onnx_import
