#include "Inspect/Compare/Layers.h"

#include "IR/Analysis/PatternMatcher.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Graphs.h"

#include "llvm/ADT/SetVector.h"

#include <map>

using namespace mlir;

namespace qopt {

OpOperand *getWeightUse(Operation *op) {
  std::optional<WeightOperand> weight;
  if (auto quantizable = dyn_cast<QuantizableOpInterface>(op))
    weight = quantizable.getWeightOperand();
  return weight ? &op->getOpOperand(weight->number) : nullptr;
}

namespace {

/// The constant codes that `op` has as its weight, or null.
Value getWeightCodes(Operation *op) {
  OpOperand *use = getWeightUse(op);
  auto dequantize = use ? use->get().getDefiningOp<DequantizeOp>() : nullptr;
  return dequantize && isConstant(dequantize.getInput()) ? dequantize.getInput()
                                                         : Value();
}

/// Whether `op` finds or applies a scale at run time.
bool isScaling(Operation *op) {
  return op && op->hasAttr(attr::sharing) && getRole(op);
}

bool isMove(Operation *op) {
  return op && getRole(op) == Role::Movement && !isScaling(op) &&
         !getWeightCodes(op);
}

/// The same values as `value`, before they were moved or scaled.
Value getOrigin(Value value) {
  while (isMove(value.getDefiningOp()) || isScaling(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

int64_t getDepth(Operation *op) {
  constexpr int64_t usualLength = 128;
  int64_t depth = cast<QuantizableOpInterface>(op).getReductionDepth();
  return depth == anySize ? usualLength : depth;
}

class LayerFinder {
public:
  explicit LayerFinder(func::FuncOp function)
      : block(function.front()), constants(function) {}

  LayerGraph find(const PatternTable &table) {
    auto isEligible = [](Operation *op) { return !isScaling(op); };
    for (Block *each : collectGraphs(block))
      for (Match &match : findMatches(*each, table, constants, isEligible))
        for (Operation *op : match.ops)
          kernels[op] = match.ops;
    SmallVector<Operation *> ops = collectOps(block);
    for (Operation &op : llvm::make_pointee_range(ops)) {
      positions.try_emplace(&op, positions.size());
      if (op.getNumResults() != 1 || constants.contains(op.getResult(0)))
        continue;
      if (auto quantize = dyn_cast<QuantizeOp>(op))
        visitQuantize(quantize);
      else
        visitOp(&op);
    }
    for (auto [number, site] : llvm::enumerate(graph.sites))
      if (!site.isWeight())
        assign(number);
    llvm::erase_if(graph.sites, [](const RoundingSite &site) {
      return !site.producer && site.readers.empty();
    });
    sortLayers();
    return std::move(graph);
  }

private:
  /// The roundings that a value comes from with no arithmetic in between.
  struct Provenance {
    llvm::SmallSetVector<size_t, 2> sites;
    /// The type of codes that hold all its elements exactly, or null.
    Type codes;
  };

  SmallVector<Operation *> getKernel(Operation *op) const {
    return kernels.lookup_or(op, SmallVector{op});
  }

  size_t getLayer(Operation *op) {
    SmallVector<Operation *> ops = getKernel(op);
    Operation *anchor = ops.front();
    auto [entry, isNew] = numbers.try_emplace(
        {getSourceName(anchor), getKind(anchor)}, graph.layers.size());
    if (isNew) {
      graph.layers.push_back({getSourceName(anchor).str(),
                              getKind(anchor).str(),
                              {},
                              getRole(anchor) == Role::Contraction,
                              getDepth(anchor)});
      graph.results.push_back(ops.back()->getResult(0));
    }
    Layer &layer = graph.layers[entry->second];
    for (Operation *member : ops)
      if (!llvm::is_contained(layer.opNames, getSourceName(member)))
        layer.opNames.push_back(getSourceName(member).str());
    return entry->second;
  }

  RoundingSite &addSite(Operation *op, Value codes) {
    GroupExplanation group = explainCodes(codes);
    if (group.name.empty())
      group.name = "imported" + std::to_string(graph.sites.size());
    readers.emplace_back();
    return graph.sites.emplace_back(RoundingSite{op, std::move(group)});
  }

  void visitQuantize(QuantizeOp op) {
    Provenance rounded = provenances.lookup(op.getInput());
    if (rounded.codes != getElementType(op.getResult())) {
      rounded = {.codes = getElementType(op.getResult())};
      rounded.sites.insert(graph.sites.size());
      addSite(op, op).group.isDynamic =
          isScaling(op.getInput().getDefiningOp());
    }
    const GroupExplanation &group = graph.sites[rounded.sites.front()].group;
    graph.members[group.name].push_back(
        {describe(group.isDynamic ? getOrigin(op.getInput()) : op.getInput()),
         explainCodes(op).why});
    provenances[op] = std::move(rounded);
  }

  void visitOp(Operation *op) {
    if (Value codes = getWeightCodes(op)) {
      size_t layer = getLayer(op);
      RoundingSite &site = addSite(op, codes);
      site.readers = {site.layer = layer};
      graph.members[site.group.name].push_back(
          {"the weight of " + describe(op), site.group.why});
    }

    Provenance passed;
    SmallVector<Type> types;
    for (Value operand : op->getOperands()) {
      if (!isFloatTensor(operand) && !holdsCodes(operand))
        continue;
      Provenance given = provenances.lookup(operand);
      passed.sites.insert_range(given.sites);
      types.push_back(given.codes);
    }
    if (passed.sites.empty())
      return;
    bool keepsCodes =
        isa<DequantizeOp>(op) || isMove(op) || getKind(op) == "relu";
    if (keepsCodes && llvm::all_equal(types))
      passed.codes = types.front();
    if (keepsCodes || isScaling(op))
      provenances[op->getResult(0)] = std::move(passed);
    else if (getRole(op))
      for (size_t site : passed.sites)
        readers[site].insert(op);
  }

  /// The op that computed what `site` rounds, if it is an integer op.
  Operation *findIntegerProducer(const RoundingSite &site) const {
    Operation *producer = getOrigin(site.op->getOperand(0)).getDefiningOp();
    if (site.group.isDynamic || !producer || !getRole(producer))
      return nullptr;
    Operation *anchor = getKernel(producer).front();
    if (anchor->hasAttr(attr::floatReason))
      return nullptr;
    bool readsCodes = llvm::any_of(anchor->getOperands(), [&](Value operand) {
      return provenances.contains(operand);
    });
    return readsCodes || getWeightCodes(anchor) ? producer : nullptr;
  }

  /// A layer answers for rounding its result, and for rounding an input that no
  /// integer layer gave it. Contractions insist on codes; other readers take
  /// floats when they are given them.
  void assign(size_t number) {
    RoundingSite &site = graph.sites[number];
    ArrayRef<Operation *> siteReaders = readers[number].getArrayRef();
    if (Operation *producer = findIntegerProducer(site))
      site.producer = getLayer(producer);
    llvm::SmallSetVector<size_t, 2> layers;
    for (Operation *reader : siteReaders) {
      if (getRole(reader) != Role::Contraction ||
          reader->hasAttr(attr::floatReason))
        continue;
      layers.insert(getLayer(reader));
      site.isFactor = true;
      site.isSecondFactor |=
          provenances.lookup(reader->getOperand(1)).sites.contains(number);
      site.hasRows |= isa<MatMulOp>(reader);
    }
    if (layers.empty() && !site.producer)
      for (Operation *reader : siteReaders)
        layers.insert(getLayer(reader));
    Operation *source = getOrigin(site.op->getOperand(0)).getDefiningOp();
    if (layers.empty() && !site.producer && source && getRole(source))
      site.producer = getLayer(source);
    site.readers.assign(layers.begin(), layers.end());
    site.layer = site.producer.value_or(layers.empty() ? 0 : layers.front());
  }

  /// Puts the layers in the order of their results, and moves each result past
  /// its rounding.
  void sortLayers() {
    auto order = llvm::to_vector(llvm::seq<size_t>(graph.layers.size()));
    llvm::sort(order, [&](size_t lhs, size_t rhs) {
      return positions.at(graph.results[lhs].getDefiningOp()) <
             positions.at(graph.results[rhs].getDefiningOp());
    });
    std::vector<Layer> layers = std::exchange(graph.layers, {});
    std::vector<Value> results = std::exchange(graph.results, {});
    std::vector<size_t> places(order.size());
    for (size_t old : order) {
      places[old] = graph.layers.size();
      graph.layers.push_back(std::move(layers[old]));
      graph.results.push_back(skipRounding(results[old]));
    }
    for (RoundingSite &site : graph.sites) {
      site.layer = places[site.layer];
      if (site.producer)
        site.producer = places[*site.producer];
      for (size_t &reader : site.readers)
        reader = places[reader];
    }
  }

  static Value skipRounding(Value value) {
    for (Operation *user : value.getUsers())
      if (isa<QuantizeOp>(user))
        for (Operation *next : user->getUsers())
          if (isa<DequantizeOp>(next))
            return next->getResult(0);
    return value;
  }

  Block &block;
  ConstantValues constants;
  LayerGraph graph;
  DenseMap<Operation *, size_t> positions;
  DenseMap<Operation *, SmallVector<Operation *>> kernels;
  std::map<std::pair<StringRef, StringRef>, size_t> numbers;
  DenseMap<Value, Provenance> provenances;
  /// For each site.
  std::vector<llvm::SmallSetVector<Operation *, 2>> readers;
};

} // namespace

FailureOr<LayerGraph> findLayers(func::FuncOp function) {
  FailureOr<PatternTable> table =
      getPatternTable(function->getParentOfType<ModuleOp>());
  if (failed(table))
    return failure();
  return LayerFinder(function).find(*table);
}

} // namespace qopt
