// How sizes pass into and out of branches and loops. A size of a result that no
// formula gives is an unknown, which the run reads as it would from data.

#include "IR/Analysis/SizeAnalysis.h"
#include "IR/Dialect/Graphs.h"

using namespace mlir;

namespace qopt {

/// The shape of what the op's graphs are first given for an input. A size
/// stands as a shape of rank 1.
static Extents getGivenShape(SizeAnalysis &outer, ControlFlowOpInterface op,
                             size_t input) {
  Value value = op.getInputs()[input];
  if (value.getType().isIndex())
    return {outer.getExtent(value)};
  return Extents(ArrayRef<Extent>(outer.getExtents(value))
                     .drop_front(isScanned(op, input)));
}

void SizeAnalysis::equateInputs(ControlFlowOpInterface owner,
                                SizeAnalysis &outer) {
  std::map<runtime::Size, Extent> firsts;
  for (auto [number, argument] : llvm::enumerate(graph.getArguments())) {
    Extents given = getGivenShape(outer, owner, number);
    bool isSize = argument.getType().isIndex();
    for (auto [axis, size] : llvm::enumerate(given)) {
      if (size.isStatic() ||
          (number < owner.getCarried() &&
           outer.getExtents(owner->getResult(number))[axis] != size))
        continue;
      Extent &own = isSize ? integers[argument] = table.getUnknown(argument)
                           : shapes[argument][axis];
      if (!own.isStatic())
        own =
            firsts.try_emplace(outer.table.getNumber(size), own).first->second;
    }
  }
}

namespace {

/// Writes the sizes of a graph's first trip as formulas of the graph around it.
class Substitution {
public:
  Substitution(SizeAnalysis &inner, SizeAnalysis &outer)
      : inner(inner), outer(outer), owner(getOwner(inner.getGraph())) {}

  /// Nothing if the size depends on data.
  std::optional<Extent> get(const Extent &size) {
    return get(inner.table.getNumber(size));
  }

private:
  std::optional<Extent> get(runtime::Size size) {
    if (auto found = known.find(size); found != known.end())
      return found->second;
    std::optional<Extent> computed = compute(inner.table[size]);
    return known[size] = computed;
  }

  std::optional<Extent> compute(runtime::Formula formula) {
    using enum runtime::Formula::Kind;
    if (formula.kind == Number)
      return formula.lhs;
    if (formula.kind == Input) {
      if (formula.lhs >= std::ssize(owner.getInputs()))
        return std::nullopt;
      return getGivenShape(outer, owner, formula.lhs)[formula.rhs];
    }
    std::optional<Extent> first = get(static_cast<runtime::Size>(formula.lhs));
    std::optional<Extent> second = get(static_cast<runtime::Size>(formula.rhs));
    if (!first || !second)
      return std::nullopt;
    const Extent &lhs = *first, &rhs = *second;
    switch (formula.kind) {
    case Add:
      return lhs + rhs;
    case Multiply:
      return lhs * rhs;
    case Divide:
      return lhs / rhs;
    case Min:
      return lhs.min(rhs);
    case Max:
      return lhs.max(rhs);
    case Equal:
      return lhs.equals(rhs);
    default:
      return lhs.isLess(rhs);
    }
  }

  SizeAnalysis &inner;
  SizeAnalysis &outer;
  ControlFlowOpInterface owner;
  std::map<runtime::Size, std::optional<Extent>> known;
};

using PartialShape = SmallVector<std::optional<Extent>, 4>;

} // namespace

/// The shapes that the first trip of `graph` returns.
static FailureOr<SmallVector<PartialShape, 0>>
findReturnedShapes(Block &graph, SizeAnalysis &outer) {
  SizeAnalysis inner(graph);
  if (failed(inner.run()))
    return failure();
  Substitution substitution(inner, outer);
  return llvm::map_to_vector<0>(graph.back().getOperands(), [&](Value value) {
    return llvm::map_to_vector<4>(
        inner.getExtents(value),
        [&](const Extent &size) { return substitution.get(size); });
  });
}

/// Turns the shapes that a loop's first trip returns into those of its results.
static void repeatShapes(LoopOp loop, MutableArrayRef<PartialShape> shapes,
                         SizeAnalysis &sizes) {
  Extent trips = sizes.getExtent(loop.getTrips());
  for (Value input :
       loop.getInputs().slice(loop.getCarried(), loop.getScanned())) {
    Extent length = sizes.getExtents(input).front();
    sizes.requireOf(loop, length.equals(trips),
                    "a sequence does not have an element for each trip");
    trips = length;
  }
  if (loop.getScanned() == 0)
    trips = trips.max(0);

  // If the first trip keeps the state's shapes, then all trips are alike.
  bool areAlike =
      llvm::all_of(llvm::seq(loop.getCarried()), [&](size_t number) {
        return llvm::equal(shapes[number],
                           sizes.getExtents(loop.getInputs()[number]));
      });
  for (auto [number, shape] : llvm::enumerate(shapes))
    if (!areAlike)
      llvm::fill(shape, std::nullopt);
    else if (number >= loop.getCarried() && shape[0])
      shape[0] =
          loop.getHasFlag() ? std::nullopt : std::optional(*shape[0] * trips);
}

LogicalResult SizeAnalysis::visitControlFlow(ControlFlowOpInterface op) {
  SmallVector<PartialShape, 0> common;
  for (Block &inner : getGraphs(op)) {
    auto returned = findReturnedShapes(inner, *this);
    if (failed(returned))
      return failure();
    if (common.empty())
      common = *returned;
    for (auto [shape, other] : llvm::zip_equal(common, *returned))
      for (auto [size, otherSize] : llvm::zip_equal(shape, other))
        if (size != otherSize)
          size.reset();
  }
  if (auto loop = dyn_cast<LoopOp>(*op))
    repeatShapes(loop, common, *this);

  for (auto [result, found] : llvm::zip_equal(op->getResults(), common)) {
    Extents shape = SizeRule::getExtents(result);
    for (auto [extent, size] : llvm::zip_equal(shape, found))
      if (size && !extent.isStatic() && size->getConstant().value_or(0) >= 0) {
        extent = *size;
        requireOf(op, Extent(0).isAtMost(extent),
                  "a result would have a negative size");
      }
    shapes[result] = std::move(shape);
  }
  return success();
}

LogicalResult
SizeAnalysis::forEachGraph(Block &graph,
                           function_ref<LogicalResult(SizeAnalysis &)> use,
                           SizeAnalysis *outer) {
  SizeAnalysis sizes(graph, outer);
  if (failed(sizes.run()))
    return failure();
  for (auto op : graph.getOps<ControlFlowOpInterface>())
    for (Block &inner : getGraphs(op))
      if (failed(forEachGraph(inner, use, &sizes)))
        return failure();
  return use(sizes);
}

} // namespace qopt
