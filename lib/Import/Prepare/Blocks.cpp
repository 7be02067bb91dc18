#include "IR/Interpreter/Interpreter.h"
#include "Import/Prepare/Patterns.h"

using namespace mlir;

namespace qopt {
namespace {

/// The weights, if `matrix` is all of their rows, in order.
BlocksAttr matchWholeTable(Value matrix) {
  if (auto slice = matrix.getDefiningOp<SliceOp>();
      slice && slice.getAxis() == 1 && slice.getStep() == 1 &&
      slice.getSizes().empty() && slice.getStaticSizes()[0] == 0)
    matrix = slice.getInput();
  auto lookup = matrix.getDefiningOp<BlockGatherOp>();
  if (!lookup || getRank(lookup) != 2 ||
      getShape(lookup)[0] != lookup.getWeights().getRows())
    return {};
  std::optional<Tensor> rows = evaluateConstant(lookup.getIndices());
  return rows && rows->getType() == ElementType::I64 &&
                 llvm::equal(rows->getValues<int64_t>(),
                             llvm::seq(rows->size()))
             ? lookup.getWeights()
             : BlocksAttr();
}

LogicalResult multiplyByBlocks(MatMulOp op, PatternRewriter &rewriter) {
  auto transpose = op.getWeight().getDefiningOp<TransposeOp>();
  BlocksAttr weights =
      transpose ? matchWholeTable(transpose.getInput()) : BlocksAttr();
  if (!weights || weights.getGains() || !op.getTail().empty() ||
      transpose.getPermutation()[0] != 1 ||
      getShape(op.getInput()).back() == anySize)
    return rewriter.notifyMatchFailure(op, "not on block-wise weights");
  GraphBuilder graph(rewriter, op.getLoc());
  Value product = graph.blockMatmul(op.getInput(), weights, /*isInFloat=*/true);
  if (op.getBias())
    product = graph.elementwise(Function::Add, {product, op.getBias()});
  replaceKeepingType(rewriter, op, product);
  return success();
}

LogicalResult gatherFromBlocks(GatherOp op, PatternRewriter &rewriter) {
  BlocksAttr table = matchWholeTable(op.getInput());
  if (!table || op.getAxis() != 0)
    return rewriter.notifyMatchFailure(op, "not of a block-wise table's rows");
  replaceKeepingType(
      rewriter, op,
      GraphBuilder(rewriter, op.getLoc())
          .blockGather(op.getIndices(), table, getShape(op.getInput())[1]));
  return success();
}

} // namespace

void populateBlockPatterns(RewritePatternSet &patterns) {
  patterns.add(multiplyByBlocks, /*benefit=*/3);
  patterns.add(gatherFromBlocks, /*benefit=*/3);
}

} // namespace qopt
