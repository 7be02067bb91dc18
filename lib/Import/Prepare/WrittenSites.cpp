#include "Import/Prepare/WrittenSites.h"

#include "IR/Dialect/Annotations.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;

namespace qopt {

static SmallVector<SiteAttr> getReferences(Attribute spec) {
  if (auto shared = dyn_cast_or_null<SharedSpecAttr>(spec))
    return {shared.getSite()};
  if (auto derived = dyn_cast_or_null<DerivedSpecAttr>(spec))
    return llvm::to_vector(derived.getSources());
  return {};
}

static Shape getAxes(Attribute spec) {
  if (auto dynamic = dyn_cast_or_null<DynamicSpecAttr>(spec))
    return Shape(dynamic.getAxes());
  std::optional<int64_t> axis = spec ? getSpecAxis(spec) : std::nullopt;
  return axis ? Shape{*axis} : Shape();
}

static Attribute getSpec(Operation *op, std::optional<int64_t> operand) {
  return operand ? getOperandSpec(op, *operand) : getResultSpec(op);
}

/// Whether `op` has such a site, and it could have a spec.
static bool isSite(Operation *op, std::optional<int64_t> operand) {
  if (!operand)
    return op->getNumResults() == 1 && isFloatTensor(op->getResult(0));
  return *operand >= 0 && *operand < op->getNumOperands() &&
         isFloatTensor(op->getOperand(*operand));
}

static llvm::StringMap<SmallVector<Operation *, 1>>
groupByName(ModuleOp module) {
  llvm::StringMap<SmallVector<Operation *, 1>> groups;
  module.walk([&](Operation *op) { groups[getSourceName(op)].push_back(op); });
  return groups;
}

//===----------------------------------------------------------------------===//
// Marking
//===----------------------------------------------------------------------===//

size_t WrittenSites::findOrAdd(Place place) {
  auto [entry, isNew] =
      numbers.try_emplace({place.op, place.operand.value_or(-1)}, sites.size());
  if (isNew)
    sites.push_back({getSpec(place.op, place.operand), place});
  owners.insert(place.op);
  return entry->second;
}

/// A reference that leads to no one site stays as it is written. It may name an
/// op that gets its name later, and else sharing analysis reports it.
void WrittenSites::resolveReferences(ModuleOp module) {
  auto opsByName = groupByName(module);
  for (size_t number : llvm::seq(sites.size())) {
    Operation *owner = sites[number].source.op;
    for (SiteAttr reference : getReferences(sites[number].spec)) {
      std::optional<int64_t> operand = reference.getOperand();
      SmallVector<Operation *, 1> found = {owner};
      if (reference.getOp())
        found = opsByName.lookup(reference.getOp());
      llvm::erase_if(found, [&](Operation *op) {
        return !isSite(op, operand) ||
               op->getParentOfType<func::FuncOp>() !=
                   owner->getParentOfType<func::FuncOp>();
      });
      if (found.size() > 1)
        llvm::erase_if(found,
                       [&](Operation *op) { return !getSpec(op, operand); });
      std::optional<size_t> target;
      if (found.size() == 1)
        target = findOrAdd({found[0], operand});
      sites[number].targets.push_back(target);
    }
  }
}

void WrittenSites::followSharedSpecs() {
  for (Site &site : sites)
    site.axes = getAxes(site.spec);
  for (Site &site : sites) {
    llvm::SmallSetVector<Site *, 4> chain;
    Site *last = &site;
    while (chain.insert(last) && isa_and_nonnull<SharedSpecAttr>(last->spec) &&
           last->targets[0])
      last = &sites[*last->targets[0]];
    if (last == &site)
      continue;
    site.sharedSpec = last->spec;
    // A group has one spec, so its axis must have one number at every site.
    site.axes = last->axes;
    site.keepsAxes = last->keepsAxes = true;
  }
}

void WrittenSites::mark(ModuleOp module) {
  module.walk([&](Operation *op) {
    for (unsigned operand : llvm::seq(op->getNumOperands()))
      if (getOperandSpec(op, operand))
        findOrAdd({op, operand});
    if (getResultSpec(op))
      findOrAdd({op, std::nullopt});
  });
  resolveReferences(module);
  followSharedSpecs();

  OpBuilder builder(module);
  for (auto [number, site] : llvm::enumerate(sites)) {
    auto [op, operand] = site.source;
    SiteMarker marker{static_cast<int64_t>(number), !operand, site.axes,
                      site.keepsAxes};
    if (operand) {
      builder.setInsertionPoint(op);
      op->setOperand(*operand, marker.build(builder, builder.getUnknownLoc(),
                                            op->getOperand(*operand)));
    } else {
      marker.markResult(op);
    }
    // An empty list still keeps annotation from choosing the operands' specs.
    if (op->hasAttr(attr::operands))
      op->setAttr(attr::operands, builder.getArrayAttr({}));
    op->removeAttr(attr::result);
  }
}

//===----------------------------------------------------------------------===//
// Restoring
//===----------------------------------------------------------------------===//

void WrittenSites::recordPlaces(ObserveOp op, const SiteMarker &marker) {
  Site &site = sites[marker.site];
  site.axes = marker.axes;
  if (marker.isResult)
    return site.places.push_back({op.getInput().getDefiningOp(), std::nullopt});
  for (OpOperand &use : op->getUses())
    if (!isa<tensor::DimOp>(use.getOwner()) && !SiteMarker::of(use.getOwner()))
      site.places.push_back({use.getOwner(), use.getOperandNumber()});
}

/// The ops that one source op became all have its name, and annotation may give
/// specs to any of them. So a site that is referred to gets the name to itself.
void WrittenSites::nameTargets(ModuleOp module) {
  llvm::SetVector<Operation *> targets;
  for (const Site &site : sites)
    for (std::optional<size_t> target : site.targets)
      if (target && !sites[*target].places.empty())
        targets.insert(sites[*target].places[0].op);
  auto opsByName = groupByName(module);
  auto rename = [&](Operation *op, StringRef stem) {
    std::string name;
    for (int count = 0; name.empty() || opsByName.contains(name); ++count)
      name =
          (stem + (stem.empty() ? "" : "/") + getKind(op) + "_" + Twine(count))
              .str();
    opsByName[name] = {op};
    op->setLoc(
        NameLoc::get(StringAttr::get(op->getContext(), name), op->getLoc()));
  };
  for (Operation *target : targets) {
    if (getSourceName(target).empty())
      rename(target, "");
    StringRef name = getSourceName(target);
    for (Operation *op : std::exchange(opsByName[name], {target}))
      if (op != target && isa<QuantizableOpInterface>(op))
        rename(op, name);
    target->setAttr(attr::name, StringAttr::get(target->getContext(), name));
  }
}

Attribute WrittenSites::rebuildSpec(const Site &site, Operation *holder) const {
  MLIRContext *context = holder->getContext();
  SmallVector<SiteAttr> references = getReferences(site.spec);
  for (auto [reference, target] : llvm::zip(references, site.targets)) {
    if (!target || sites[*target].places.empty())
      continue;
    auto [op, operand] = sites[*target].places[0];
    reference =
        SiteAttr::get(context, operand,
                      op == holder ? StringAttr()
                                   : op->getAttrOfType<StringAttr>(attr::name));
  }
  std::optional<int64_t> axis;
  if (!site.axes.empty())
    axis = site.axes[0];
  if (auto plain = dyn_cast<PlainSpecAttr>(site.spec))
    return PlainSpecAttr::get(context, plain.getCodes(), plain.getScheme(),
                              axis, plain.getMethod(), plain.getPercentile());
  if (auto dynamic = dyn_cast<DynamicSpecAttr>(site.spec))
    return DynamicSpecAttr::get(context, dynamic.getCodes(), site.axes);
  if (auto derived = dyn_cast<DerivedSpecAttr>(site.spec))
    return DerivedSpecAttr::get(context, derived.getCodes(), references, axis);
  if (isa<SharedSpecAttr>(site.spec))
    return SharedSpecAttr::get(context, references[0]);
  return site.spec;
}

/// Annotation passes a result's spec on to a change of layout, unless it is a
/// reference. The transposes that preparation adds must not round again.
static void passOn(Operation *op, Attribute spec) {
  if (!isa_and_nonnull<PlainSpecAttr, FixedSpecAttr>(spec) ||
      getSpecAxis(spec) || !allowsImplicitSharing(op))
    return;
  for (Operation *user : op->getUsers())
    if (isa<TransposeOp, ReshapeOp>(user) && !user->hasAttr(attr::operands) &&
        !user->hasAttr(attr::floatReason) && allowsImplicitSharing(user))
      setOperandSpec(user, 0, spec);
}

void WrittenSites::restore(ModuleOp module) {
  module.walk([&](ObserveOp op) {
    std::optional<SiteMarker> marker = SiteMarker::of(op);
    if (!marker)
      return;
    if (marker->site != SiteMarker::noSite)
      recordPlaces(op, *marker);
    op.replaceAllUsesWith(op.getInput());
    op.erase();
  });
  nameTargets(module);
  for (const Site &site : sites) {
    if (!site.spec)
      continue;
    for (auto [op, operand] : site.places) {
      if (operand)
        setOperandSpec(op, *operand, rebuildSpec(site, op));
      else
        setResultSpec(op, rebuildSpec(site, op));
    }
  }
  for (const Site &site : sites)
    if (!site.source.operand && !site.places.empty())
      passOn(site.places[0].op, site.sharedSpec);
}

} // namespace qopt
