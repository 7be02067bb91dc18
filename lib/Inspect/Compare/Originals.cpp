#include "Inspect/Compare/Originals.h"

#include "IR/Analysis/Activations.h"
#include "IR/Analysis/Balance.h"
#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Graphs.h"
#include "IR/Interpreter/Interpreter.h"

#include <cmath>

using namespace mlir;

namespace qopt {
namespace {

using OpPairs = DenseMap<Operation *, Operation *>;

/// Pairs the ops of two functions that have one name and kind, in their order.
OpPairs pairOps(Block &quantized, Block &floats) {
  DenseMap<std::pair<StringRef, StringRef>, SmallVector<Operation *, 1>> named;
  SmallVector<Operation *> floatOps = collectOps(floats);
  for (Operation *op : llvm::reverse(floatOps))
    if (getRole(op))
      named[{getSourceName(op), getKind(op)}].push_back(op);
  OpPairs pairs;
  for (Operation *op : collectOps(quantized)) {
    if (!getRole(op) || op->hasAttr(attr::sharing))
      continue;
    auto &left = named[{getSourceName(op), getKind(op)}];
    if (!left.empty())
      pairs[op] = left.pop_back_val();
  }
  return pairs;
}

Value getBias(Operation *op) {
  if (auto conv = dyn_cast<ConvOp>(op))
    return conv.getBias();
  auto matmul = dyn_cast<MatMulOp>(op);
  return matmul ? matmul.getBias() : Value();
}

/// The contents of `value` if it is constant and has the type of `like`.
std::optional<Tensor> readLike(Value value, Value like) {
  if (!value || !like || value.getType() != like.getType())
    return std::nullopt;
  return evaluateConstant(value);
}

Value createDifference(OpBuilder &builder, Location location, Tensor stored,
                       const Tensor &exact) {
  for (auto [value, wanted] :
       llvm::zip_equal(stored.getValues<float>(), exact.getValues<float>()))
    value -= wanted;
  return createConstant(builder, location, stored);
}

WeightLayout getLayout(Operation *op) {
  int64_t last = getRank(getWeightUse(op)->get()) - 1;
  int64_t outputAxis =
      cast<QuantizableOpInterface>(op).getWeightOperand()->channelAxis;
  auto conv = dyn_cast<ConvOp>(op);
  return {outputAxis, outputAxis == last ? last - 1 : last,
          conv ? static_cast<int64_t>(conv.getGroups()) : 1};
}

/// The op that gave `value`, but for roundings and shifts; or null.
Operation *findLastScaling(Value value) {
  Operation *op = value.getDefiningOp();
  while (op && op->getNumOperands() > 0 &&
         (isa<QuantizeOp, DequantizeOp>(op) || op->hasAttr(attr::sharing) ||
          getKind(op) == "add"))
    op = op->getOperand(0).getDefiningOp();
  return op;
}

/// Takes out of `exact` the gains that smoothing gave the input of `op`. They
/// stand in the graph, whereas weights that they shrank to a code or two hardly
/// show them.
void undoSmoothing(Tensor &exact, Operation *op, Operation *product,
                   const OpPairs &pairs) {
  if (!isa<MatMulOp>(op) || !product || getKind(product) != "mul")
    return;
  Value factor = product->getOperand(1);
  std::optional<Tensor> gains = readLike(factor, factor);
  if (!gains)
    return;
  if (Operation *original = pairs.lookup(product))
    if (std::optional<Tensor> before =
            readLike(original->getOperand(1), factor))
      for (auto [gain, old] : llvm::zip_equal(gains->getValues<float>(),
                                              before->getValues<float>()))
        gain = gain != 0 ? gain / old : 0;
  divideByInputGains(exact, gains->getValues<float>(), getLayout(op));
}

Original recoverWeight(const RoundingSite &site, const OpPairs &pairs) {
  Operation *floatOp = pairs.lookup(site.op);
  OpBuilder builder(site.op);
  Location location = site.op->getLoc();
  Value weight = getWeightUse(site.op)->get();
  Tensor stored = *evaluateConstant(weight);
  std::optional<Tensor> exact =
      floatOp ? readLike(getWeightUse(floatOp)->get(), weight) : std::nullopt;
  Operation *scaling = findLastScaling(site.op->getOperand(0));
  bool isBalanced = exact && isBalance(scaling) && !pairs.contains(scaling) &&
                    isConstant(scaling->getOperand(1));
  if (isBalanced) {
    divideByInputGains(*exact,
                       readConstant(scaling->getOperand(1)).getValues<float>(),
                       getLayout(site.op));
    scaling = findLastScaling(scaling->getOperand(0));
  }
  bool hasOtherScale = exact && isRescaled(*exact, stored, site.getGrid());
  if (hasOtherScale) {
    undoSmoothing(*exact, site.op, scaling, pairs);
    if (isRescaled(*exact, stored, site.getGrid()))
      matchChannelGains(*exact, stored, getLayout(site.op));
  }

  Original original;
  original.tally.add(exact ? *exact : stored, site.getGrid());
  original.weight = createConstant(builder, location, exact ? *exact : stored);
  if (!exact)
    return original;
  if (getRole(site.op) == Role::Contraction)
    original.evenShare = estimateEvenShare(*exact, getLayout(site.op));
  original.weightError =
      createDifference(builder, location, std::move(stored), *exact);

  // A bias may have been moved to cancel part of the weight's error. If the
  // layer was rescaled too, the two changes cannot be told apart.
  Value bias = getBias(site.op);
  std::optional<Tensor> storedBias = readLike(bias, bias);
  std::optional<Tensor> exactBias = readLike(getBias(floatOp), bias);
  if (storedBias && !getBias(floatOp))
    exactBias = Tensor(ElementType::F32, storedBias->getShape());
  if (!hasOtherScale && !isBalanced && storedBias && exactBias &&
      storedBias != exactBias) {
    original.bias = createConstant(builder, location, *exactBias);
    original.biasError =
        createDifference(builder, location, std::move(*storedBias), *exactBias);
  }
  return original;
}

std::optional<Range> findImpliedClamp(const RoundingSite &site,
                                      Operation *floatProducer) {
  if (site.op->hasAttr(attr::sharing))
    return std::nullopt;
  if (floatProducer && floatProducer->hasOneUse())
    if (auto bounds = getClampBounds(*floatProducer->user_begin()))
      return bounds;
  // With no name to go by, a range that starts at 0 is taken for a ReLU.
  CodeGrid grid = site.getGrid();
  if (!floatProducer && grid.params.front().zeroPoint == grid.codes.min &&
      grid.params.front().scale != 1)
    return Range{0, INFINITY};
  return std::nullopt;
}

} // namespace

std::vector<Original> recoverOriginals(ArrayRef<RoundingSite> sites,
                                       func::FuncOp floatFunction) {
  std::vector<Original> originals;
  if (sites.empty())
    return originals;
  auto pairs =
      pairOps(sites.front().op->getParentOfType<func::FuncOp>().front(),
              floatFunction.front());
  for (const RoundingSite &site : sites) {
    if (site.isWeight()) {
      originals.push_back(recoverWeight(site, pairs));
      continue;
    }
    Operation *producer = site.op->getOperand(0).getDefiningOp();
    originals.emplace_back().impliedClamp =
        findImpliedClamp(site, producer ? pairs.lookup(producer) : nullptr);
  }
  return originals;
}

} // namespace qopt
