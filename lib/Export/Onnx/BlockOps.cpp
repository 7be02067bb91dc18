// Block-wise weights, in the form that ONNX Runtime has kernels for.

#include "Export/Onnx/Exporter.h"
#include "IR/Dialect/Blocks.h"
#include "IR/Dialect/GraphBuilder.h"

#include <bit>

using namespace mlir;

namespace qopt::onnx_export {

static Value rotate(GraphBuilder &graph, Value rows, int64_t size) {
  Tensor hadamard(ElementType::F32, {size, size});
  for (auto [i, sign] : llvm::enumerate(hadamard.getValues<float>()))
    sign = std::popcount((i / size) & (i % size)) % 2 ? -1 : 1;
  Value blocks = graph.reshape(rows, Shape{-1, size});
  return graph.reshape(graph.matmul(blocks, graph.constant(hadamard)),
                       graph.getSizes(rows));
}

void spellRotations(Operation *root) {
  DenseMap<std::tuple<Value, Attribute, int64_t>, Value> rotated;
  root->walk([&](Operation *op) {
    BlocksAttr weights = getBlocks(op);
    if (!weights || !weights.getGains())
      return;
    int64_t size = weights.getBlockSize();
    IRRewriter rewriter(op);
    GraphBuilder graph(rewriter, rewriter.getUnknownLoc());
    auto applyGains = [&](Value rows) {
      return graph.elementwise(
          Function::Mul,
          {rows, createFloatConstant(rewriter, graph.getLocation(),
                                     weights.getDepth(), readGains(weights))});
    };
    auto plain = BlocksAttr::get(op->getContext(), weights.getCodes(),
                                 weights.getMatrix(), {});
    if (auto matmul = dyn_cast<BlockMatMulOp>(op)) {
      Value &input = rotated[{matmul.getInput(), weights.getGains(), size}];
      if (!input)
        input = rotate(graph, applyGains(matmul.getInput()), size);
      matmul.getInputMutable().assign(input);
      return matmul.setWeightsAttr(plain);
    }
    auto gather = cast<BlockGatherOp>(rewriter.clone(*op));
    gather.setWeightsAttr(plain);
    rewriter.replaceOp(op, applyGains(rotate(graph, gather, size)));
  });
}

template <typename T>
static Tensor toTensor(ElementType type, ArrayRef<int64_t> shape,
                       const std::vector<T> &values) {
  Tensor tensor(type, shape);
  llvm::copy(values, tensor.getValues<T>().begin());
  return tensor;
}

/// Each row's zero points start at a byte.
static Tensor packZeroPoints(const BlockMatrix &matrix) {
  int64_t blocks = matrix.countBlocks(), perByte = 8 / matrix.bits;
  BlockMatrix packed(matrix.rows, llvm::alignTo(blocks, perByte), matrix.bits,
                     /*blockSize=*/1);
  for (auto [number, zeroPoint] : llvm::enumerate(matrix.zeroPoints))
    packed.setCode(number / blocks * packed.depth + number % blocks, zeroPoint);
  return toTensor(ElementType::U8, {matrix.rows, packed.depth / perByte},
                  packed.codes);
}

/// The codes, the scales, and the zero points unless they are all the default.
static SmallVector<Name, 3> getWeights(Exporter &out, BlocksAttr weights) {
  SmallVector<Name, 3> &names = out.blocks[weights];
  if (!names.empty())
    return names;
  BlockMatrix matrix = readBlocks(weights);
  bool isCentered = matrix.center();
  int64_t rows = matrix.rows, blocks = matrix.countBlocks();
  names.push_back(out.sharedConstant(
      toTensor(ElementType::U8,
               {rows, blocks, matrix.blockSize * matrix.bits / 8},
               matrix.codes),
      "codes"));
  names.push_back(out.sharedConstant(
      toTensor(ElementType::F32, {rows, blocks}, matrix.scales), "scales"));
  if (!isCentered)
    names.push_back(out.sharedConstant(packZeroPoints(matrix), "zero_points"));
  return names;
}

Placed write(Exporter &out, BlockMatMulOp op) {
  BlocksAttr weights = op.getWeights();
  SmallVector<Name, 3> inputs = getWeights(out, weights);
  inputs.insert(inputs.begin(), out.get(op.getInput()));
  return {out.addFromMicrosoft("MatMulNBits", inputs,
                               {{"K", weights.getDepth()},
                                {"N", weights.getRows()},
                                {"bits", weights.getBits()},
                                {"block_size", weights.getBlockSize()},
                                {"accuracy_level", op.getInFloat() ? 0 : 4}}),
          getPlainLayout(getRank(op))};
}

Placed write(Exporter &out, BlockGatherOp op) {
  BlocksAttr weights = op.getWeights();
  SmallVector<Name, 3> inputs = getWeights(out, weights);
  inputs[0] =
      out.add("Reshape", {inputs[0], out.integers({weights.getRows(), -1})});
  inputs.insert(inputs.begin() + 1, out.get(op.getIndices()));
  return {out.addFromMicrosoft("GatherBlockQuantized", inputs,
                               {{"bits", weights.getBits()},
                                {"block_size", weights.getBlockSize()}}),
          getPlainLayout(getRank(op))};
}

} // namespace qopt::onnx_export
