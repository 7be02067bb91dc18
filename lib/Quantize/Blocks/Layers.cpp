#include "Quantize/Blocks/Layers.h"

#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Constants.h"

using namespace mlir;

namespace qopt {
namespace {

/// A layer with so many outputs that ends the model scores a vocabulary.
constexpr int64_t minVocabulary = 8192;
/// A table with less than this share of the weights is not worth 4 bits.
constexpr double smallShare = 0.02;

bool haveSameValues(const MatrixView &lhs, const MatrixView &rhs) {
  if (lhs.rows != rhs.rows || lhs.depth != rhs.depth)
    return false;
  if (lhs.values.data() == rhs.values.data())
    return lhs.isTransposed == rhs.isTransposed;
  // The IR holds equal constants once, so only a transposed copy is left.
  if (lhs.isTransposed == rhs.isTransposed)
    return false;
  for (int64_t row : llvm::seq(lhs.rows))
    for (int64_t column : llvm::seq(lhs.depth))
      if (lhs(row, column) != rhs(row, column))
        return false;
  return true;
}

bool reachesOutput(Value value, int steps = 4) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    return user->hasTrait<OpTrait::IsTerminator>() ||
           (steps > 0 && !isa<MatMulOp, ConvOp>(user) &&
            user->getNumResults() == 1 &&
            isa<TensorType>(user->getResultTypes()[0]) &&
            reachesOutput(user->getResult(0), steps - 1));
  });
}

class LayerFinder {
public:
  explicit LayerFinder(const Recipe &recipe) : recipe(recipe) {}

  BlockLayers find(ModuleOp module) {
    module.walk([&](MatMulOp op) {
      if (!op.getTail().empty() ||
          op.getInput().getDefiningOp<DequantizeOp>() ||
          getShape(op.getInput()).back() == anySize)
        return;
      if (Candidate *found = add(op, op.getWeight(), /*isTransposed=*/true))
        found->weight.matmuls.push_back(op);
    });
    module.walk([&](GatherOp op) {
      if (op.getAxis() != 0 ||
          recipe.applyRules(op.getOperation()).rowwise > Rowwise::No)
        return;
      if (Candidate *found = add(op, op.getInput(), /*isTransposed=*/false))
        found->weight.gathers.push_back(op);
    });

    DenseMap<std::pair<Value, int64_t>, size_t> groupOf;
    for (auto &[weight, settings, isBitsOwn] : candidates) {
      weight.bits = isBitsOwn || !needsMoreBits(weight) ? *settings.bits : 8;
      int64_t blockSize = std::min<int64_t>(
          settings.blockSize.value_or(getDefaultBlockSize(weight.bits)),
          llvm::PowerOf2Ceil(weight.values.depth));
      Value input =
          weight.matmuls.empty() ? Value() : weight.matmuls.front().getInput();
      auto [entry, isNew] =
          groupOf.try_emplace({input, blockSize}, layers.groups.size());
      if (isNew || !input)
        layers.groups.push_back({input, blockSize, {weight}});
      else
        layers.groups[entry->second].weights.push_back(weight);
    }
    return std::move(layers);
  }

private:
  struct Candidate {
    BlockWeight weight;
    SpecSettings settings;
    /// Whether a rule says how many bits it has.
    bool isBitsOwn = false;
  };

  /// Null if the op is to keep its weights as they are.
  Candidate *add(Operation *op, Value weights, bool isTransposed) {
    OpSettings rules = recipe.applyRules(op);
    SpecSettings settings = recipe.weights;
    settings.override(rules.weights);
    settings.bits = settings.bits.value_or(8);
    if (!settings.isBlockwise || rules.quantize == false ||
        rules.precision == Rung::Float || op->hasAttr(attr::operands) ||
        op->hasAttr(attr::result) || op->hasAttr(attr::floatReason) ||
        !isFloatTensor(weights) || getRank(weights) != 2 ||
        !isFiniteConstant(weights))
      return nullptr;
    ArrayRef<int64_t> shape = getShape(weights);
    MatrixView values{viewFloats(weights, layers.expanded.emplace_back()),
                      shape[isTransposed], shape[!isTransposed], isTransposed};
    if (values.depth < minBlockSize || values.rows == 0)
      return nullptr;
    for (Candidate &other : candidates)
      if (other.settings.blockSize == settings.blockSize &&
          (other.settings.bits == settings.bits ||
           !(other.isBitsOwn && rules.weights.bits)) &&
          haveSameValues(other.weight.values, values)) {
        if (rules.weights.bits) {
          other.settings.bits = settings.bits;
          other.isBitsOwn = true;
        }
        return &other;
      }
    allWeights += values.values.size();
    return &candidates.emplace_back(
        Candidate{{values}, settings, rules.weights.bits.has_value()});
  }

  /// The errors of a head go straight into the scores, and those of a small
  /// table, such as one of positions, cost little to avoid.
  bool needsMoreBits(const BlockWeight &weight) const {
    if (weight.matmuls.empty())
      return weight.values.values.size() < smallShare * allWeights;
    return weight.values.rows >= minVocabulary && candidates.size() > 1 &&
           reachesOutput(weight.matmuls.front()->getResult(0));
  }

  const Recipe &recipe;
  std::deque<Candidate> candidates;
  double allWeights = 0;
  BlockLayers layers;
};

} // namespace

BlockLayers findBlockLayers(ModuleOp module, const Recipe &recipe) {
  return LayerFinder(recipe).find(module);
}

} // namespace qopt
