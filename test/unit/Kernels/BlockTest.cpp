// Block-wise weights, and the attention that goes with them.

#include "IR/Dialect/Blocks.h"
#include "Kernels/GraphTest.h"

#include "llvm/Support/FormatVariadic.h"

#include <cfloat>
#include <cmath>

using namespace mlir;

namespace qopt {
namespace {

class BlockTest : public GraphTest {
protected:
  BlocksAttr drawWeights(int64_t rows, int64_t bits, int64_t size,
                         bool hasGains) {
    BlockMatrix matrix(rows, size * draw(1, 3), bits, size);
    // The largest sums show whether 16-bit lanes saturate.
    bool isExtreme = oneIn(4), hasZeroPoints = oneIn(3), isNarrow = oneIn(2);
    for (uint8_t &byte : matrix.codes)
      byte = isExtreme ? 255 : draw(0, 255);
    for (auto [scale, zeroPoint] :
         llvm::zip(matrix.scales, matrix.zeroPoints)) {
      scale = static_cast<float>(draw(-100, 100)) / (isNarrow ? 128 : 131);
      zeroPoint =
          hasZeroPoints ? draw(0, matrix.getTopCode()) : matrix.getMiddleCode();
    }
    Tensor gains = drawTensor(ElementType::F32, hasGains ? matrix.depth : 0);
    llvm::append_range(matrix.gains, gains.getValues<float>());
    return createBlocks(&context, std::move(matrix));
  }

  /// Some rows are all alike, tiny, or not finite.
  Value addRows(ArrayRef<int64_t> shape) {
    Tensor rows = drawTensor(ElementType::F32, shape);
    MutableArrayRef<float> values = rows.getValues<float>();
    for (float special : {0.0F, 1.0F, 1e-38F, INFINITY, NAN})
      if (!values.empty() && oneIn(4))
        llvm::fill(values.drop_front(draw(0, std::ssize(values) - 1))
                       .take_front(std::isfinite(special) ? 70 : 1),
                   special);
    return addInput(std::move(rows));
  }

  /// Rows see different numbers of keys, and some see none.
  Value addMask(ArrayRef<int64_t> shape) {
    Tensor mask = drawTensor(ElementType::F32, shape);
    float hidden = pick({-INFINITY, -FLT_MAX});
    for (MutableArrayRef<float> rest = mask.getValues<float>(); !rest.empty();
         rest = rest.drop_front(shape.back())) {
      llvm::fill(rest.take_front(shape.back()).take_back(draw(0, shape.back())),
                 hidden);
      rest[draw(0, shape.back() - 1)] = hidden;
    }
    return addInput(std::move(mask));
  }
};

TEST_P(BlockTest, MatMulsAroundEachTileEdge) {
  for (int64_t rows : {1, 3, 5, 12, 13, 140}) {
    for (int64_t bits : {4, 8}) {
      bool isInFloat = oneIn(4);
      int64_t columns = pick({1, 31, 32, 33, 70});
      BlocksAttr weights = drawWeights(columns, bits, pick({16, 32, 64, 256}),
                                       !isInFloat && oneIn(2));
      Value result = graph.blockMatmul(addRows({1, rows, weights.getDepth()}),
                                       weights, isInFloat);
      if (oneIn(2))
        result = graph.elementwise(
            Function::Add, {result, addInput(ElementType::F32, columns)});
      addOutput(result,
                llvm::formatv("{0} x {1}, {2} bits in blocks of {3}", rows,
                              columns, bits, weights.getBlockSize()));
    }
  }
  expectCompiledEqualsInterpreted();
}

TEST_P(BlockTest, Gathers) {
  for (int64_t bits : {4, 8}) {
    for (bool hasGains : {false, true}) {
      BlocksAttr table = drawWeights(45, bits, pick({16, 32, 128}), hasGains);
      Tensor indices(ElementType::I64, {2, 9});
      for (int64_t &index : indices.getValues<int64_t>())
        index = draw(-45, 44);
      addOutput(graph.blockGather(addInput(indices), table, table.getDepth()),
                llvm::formatv("{0} bits", bits));
    }
  }
  expectCompiledEqualsInterpreted();
}

TEST_P(BlockTest, RoundedRows) {
  for (int64_t length : {1, 16, 70})
    addOutput(graph.roundRows(addRows({20, length})), std::to_string(length));
  expectCompiledEqualsInterpreted();
}

TEST_P(BlockTest, Attention) {
  for (int64_t rows : {1, 2, 7, 50}) {
    int64_t batch = draw(1, 2), groups = draw(1, 2), width = pick({4, 20, 64});
    int64_t heads = groups * pick({1, 3, 7}), length = pick({1, 17, 64, 131});
    // The op needs its heads and widths to stay static.
    auto addHeads = [&](const Shape &shape) {
      return graph.reshape(addRows(shape), shape);
    };
    SmallVector<Value> operands = {
        addHeads({batch, rows, heads, width}),
        addHeads({batch, groups, length, width}),
        addHeads({batch, groups, length, pick({8, 36, 80})})};
    if (!oneIn(4))
      operands.push_back(addMask({pick({batch, int64_t{1}}),
                                  pick({heads, int64_t{1}}), rows, length}));
    NamedAttrList attributes;
    for (const char *scale : {"key_scale", "score_scale"})
      attributes.set(scale, builder.getF32FloatAttr(pick({1.0F, 0.3F})));
    for (const char *flag : {"divide", "zeroes_nan"})
      if (oneIn(2))
        attributes.set(flag, builder.getUnitAttr());
    addOutput(graph.attention(operands, attributes),
              llvm::formatv("{0} rows of {1} heads over {2} keys", rows, heads,
                            length));
  }
  expectCompiledEqualsInterpreted();
}

INSTANTIATE_TEST_SUITE_P(Targets, BlockTest,
                         testing::ValuesIn(getTargetCases()), nameTargetCase);

} // namespace
} // namespace qopt
