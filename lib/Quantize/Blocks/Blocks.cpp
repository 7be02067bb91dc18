#include "Quantize/Blocks/Blocks.h"

#include "Compile/Jit/Progress.h"
#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Blocks.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Dialect/Graphs.h"
#include "IR/Rewrite/Rewriting.h"
#include "Quantize/Blocks/Moments.h"
#include "Quantize/Calibrate/Parallel.h"

using namespace mlir;

namespace qopt {

static std::vector<BlockMatrix> roundGroup(const BlockGroup &group,
                                           InputKnowledge input) {
  auto matrices =
      llvm::map_to_vector(group.weights, std::mem_fn(&BlockWeight::values));
  BlockRounder rounder(matrices, group.blockSize, std::move(input));
  std::vector<BlockMatrix> rounded;
  rounded.reserve(matrices.size());
  // Only one of several matmuls was observed.
  for (const BlockWeight &weight : group.weights)
    rounded.push_back(
        rounder.round(weight.values, weight.bits,
                      weight.gathers.empty() && weight.matmuls.size() == 1));
  return rounded;
}

static void replaceReaders(const BlockWeight &weight, BlocksAttr blocks) {
  for (MatMulOp op : weight.matmuls) {
    IRRewriter rewriter(op);
    GraphBuilder graph(rewriter, op.getLoc());
    Value product = graph.blockMatmul(op.getInput(), blocks);
    product.setType(op.getType());
    if (op.getBias())
      product = graph.elementwise(Function::Add, {product, op.getBias()});
    rewriter.replaceOp(op, product);
  }
  for (GatherOp op : weight.gathers) {
    IRRewriter rewriter(op);
    Value rows = GraphBuilder(rewriter, op.getLoc())
                     .blockGather(op.getIndices(), blocks, weight.values.depth);
    rows.setType(op.getType());
    rewriter.replaceOp(op, rows);
  }
}

/// A few groups at a time, since only this thread may make attributes.
static void roundWeights(MLIRContext *context, ArrayRef<BlockGroup> groups,
                         std::vector<InputKnowledge> known, unsigned threads) {
  runtime::ThreadPool pool(threads ? static_cast<int>(threads)
                                   : runtime::countAvailableCpus());
  size_t batch = 8 * static_cast<size_t>(pool.size());
  auto roundBatch = [&](int64_t number) {
    size_t first = number * batch;
    ArrayRef<BlockGroup> part = groups.drop_front(first).take_front(batch);
    std::vector<std::vector<BlockMatrix>> rounded(part.size());
    forEachPart(pool, part.size(), [&](size_t i) {
      rounded[i] = roundGroup(part[i], std::move(known[first + i]));
    });
    for (auto [group, matrices] : llvm::zip_equal(part, rounded))
      for (auto [weight, matrix] : llvm::zip_equal(group.weights, matrices))
        replaceReaders(weight, createBlocks(context, std::move(matrix)));
    return success();
  };
  std::ignore = runWithProgress(
      context, "rounding", llvm::divideCeil(groups.size(), batch), roundBatch);
}

/// A cache is an input that gets more rows, and is then an output.
static void roundCaches(ModuleOp module) {
  bool hasCache = false;
  module.walk([&](ConcatOp op) {
    if (op.getInputs().size() != 2 || !isa<BlockArgument>(op.getInputs()[0]) ||
        !isFloatTensor(op) || std::cmp_equal(op.getAxis() + 1, getRank(op)) ||
        !llvm::is_contained(op->getUsers(), op->getBlock()->getTerminator()))
      return;
    OpBuilder builder(op);
    op->setOperand(
        1, GraphBuilder(builder, op.getLoc()).roundRows(op.getInputs()[1]));
    hasCache = true;
  });
  if (!hasCache)
    emitWarning(UnknownLoc::get(module.getContext()),
                "the recipe rounds the cache, but no input of the model grows "
                "by a concat into an output");
}

/// Unless a rule says otherwise.
static void keepAttentionInFloat(ModuleOp module, const Recipe &recipe) {
  ConstantValues constants(module);
  module.walk([&](Operation *op) {
    bool isAttention = isa<MatMulOp>(op) &&
                       !constants.contains(op->getOperand(1)) &&
                       isFloatTensor(op->getOperand(1));
    bool isNarrowTable =
        isa<GatherOp>(op) && constants.contains(op->getOperand(0)) &&
        isFloatTensor(op->getOperand(0)) &&
        multiplySizes(getShape(op->getOperand(0)).drop_front()) < minBlockSize;
    if (!isAttention && !isNarrowTable)
      return;
    OpSettings rules = recipe.applyRules(op);
    if (rules.quantize || rules.rowwise || rules.precision ||
        rules.activations.location || op->hasAttr(attr::floatReason))
      return;
    keepInFloat(op, isAttention ? "it has no weights to store in blocks"
                                : "its rows are shorter than a block");
    op->setAttr(attr::requested, UnitAttr::get(op->getContext()));
  });
}

LogicalResult quantizeBlocks(ModuleOp module, const Recipe &recipe,
                             const BlockData &data) {
  moveNamesToLocations(module);
  BlockLayers layers = findBlockLayers(module, recipe);
  FailureOr<std::vector<InputKnowledge>> known =
      data.empty() ? std::vector<InputKnowledge>(layers.groups.size())
                   : gatherMoments(module, layers.groups, data);
  if (failed(known))
    return failure();
  for (auto [group, input] : llvm::zip_equal(layers.groups, *known))
    if (group.input && input.powers.empty())
      input = guessPowers(group.input);
  // Weights that came in blocks keep their codes.
  module.walk([&](BlockMatMulOp op) {
    if (recipe.weights.isBlockwise &&
        recipe.applyRules(op.getOperation()).quantize != false)
      op.setInFloat(false);
  });
  if (layers.groups.empty() && !recipe.roundsCache &&
      !containsOp<BlockMatMulOp>(module))
    emitWarning(UnknownLoc::get(module.getContext()),
                "no weights get blocks: those are for matmuls and gathers "
                "whose constant float matrix has rows of 16 or more");

  roundWeights(module.getContext(), layers.groups, std::move(*known),
               data.threads);
  for (auto function : module.getOps<func::FuncOp>())
    if (!function.isExternal())
      llvm::for_each(collectGraphs(function.front()),
                     [](Block *graph) { eraseDeadOps(*graph); });
  if (recipe.roundsCache)
    roundCaches(module);
  keepAttentionInFloat(module, recipe);
  recordNamesAndVersion(module);
  return success();
}

} // namespace qopt
