#include "Quantize/Refine/Refine.h"

#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Types.h"
#include "qopt/Transforms/Passes.h"

using namespace mlir;

namespace qopt {

void addRefinementPasses(OpPassManager &passes, Refinements chosen) {
  for (bool fitsWeights : {false, true})
    addRefinementPasses(passes, chosen, fitsWeights);
}

void addRefinementPasses(OpPassManager &passes, Refinements chosen,
                         bool fitsWeights) {
  // In the order of Refinement.
  constexpr std::array<std::unique_ptr<Pass> (*)(), refinementNames.size()>
      factories = {createUnroundScoresPass,   createChooseRangesPass,
                   createScaleChannelsPass,   createEqualizePass,
                   createSmoothPass,          createBalanceChannelsPass,
                   createFitWeightRangesPass, createRoundWeightsPass,
                   createCorrectBiasPass};
  for (auto [number, create] : llvm::enumerate(factories))
    if (auto which = static_cast<Refinement>(number);
        chosen.has(which) &&
        (which >= Refinement::FitWeightRanges) == fitsWeights)
      passes.addPass(create());
}

void warnWithoutStatistics(ModuleOp module, const Pass &pass,
                           Refinement which) {
  StringRef field = which == Refinement::ChooseRanges   ? "histogram"
                    : which == Refinement::RoundWeights ? "moments"
                                                        : "mean";
  WalkResult search = module.walk([&](Operation *op) {
    auto fields = op->getAttrOfType<DictionaryAttr>(attr::seen);
    return fields && fields.contains(field) ? WalkResult::interrupt()
                                            : WalkResult::advance();
  });
  if (search.wasInterrupted() || module->hasAttr(attr::seen))
    return;
  emitWarning(module.getLoc(), "--")
      << pass.getArgument() << " has no statistics, and does nothing; run it "
      << "after --qopt-calibrate=\"data=FILE refine=false\", with '"
      << refinementNames[llvm::to_underlying(which)]
      << "' on in the recipe's 'refine'";
}

void allowMissingStatistics(ModuleOp module) {
  module->setAttr(attr::seen, DictionaryAttr::get(module.getContext()));
}

SeenChannels SeenChannels::summarize(ArrayRef<ChannelStatistics> channels) {
  SeenChannels seen{.count = INT64_MAX};
  for (const ChannelStatistics &channel : channels) {
    Range range = channel.count ? channel.extremes : Range();
    seen.min.push_back(range.min);
    seen.max.push_back(range.max);
    seen.mean.push_back(channel.getMean());
    seen.count = std::min<uint64_t>(seen.count, channel.count);
  }
  return seen;
}

std::optional<SeenChannels> SeenChannels::read(ObserveOp op) {
  auto fields = op->getAttrOfType<DictionaryAttr>(attr::seen);
  auto count = fields ? fields.getAs<IntegerAttr>("count") : IntegerAttr();
  if (!count || getRank(op) == 0)
    return std::nullopt;
  SeenChannels seen{.count = count.getValue().getSExtValue()};
  for (auto [name, list] : {std::pair("min", &seen.min),
                            {"max", &seen.max},
                            {"mean", &seen.mean}}) {
    auto values = fields.getAs<DenseF32ArrayAttr>(name);
    if (!values || values.size() != getShape(op).back())
      return std::nullopt;
    *list = values.asArrayRef().vec();
  }
  return seen;
}

void SeenChannels::attachTo(ObserveOp op) const {
  Builder builder(op);
  op->setAttr(attr::seen, builder.getDictionaryAttr(
                              {{"count", builder.getI64IntegerAttr(count)},
                               {"max", builder.getDenseF32ArrayAttr(max)},
                               {"mean", builder.getDenseF32ArrayAttr(mean)},
                               {"min", builder.getDenseF32ArrayAttr(min)}}));
}

std::optional<Statistics> readHistogram(ObserverOp observer) {
  auto fields = observer->getAttrOfType<DictionaryAttr>(attr::seen);
  if (!fields)
    return std::nullopt;
  auto ends = fields.getAs<DenseF32ArrayAttr>("extremes");
  auto bins = fields.getAs<DenseI64ArrayAttr>("histogram");
  if (!ends || ends.size() != 2 || !bins || bins.size() % 2 != 0)
    return std::nullopt;
  Statistics statistics{.extremes = {{ends[0], ends[1]}},
                        .histogram = Histogram()};
  for (int64_t i = 0; i < bins.size(); i += 2)
    statistics.histogram->addBin(
        {static_cast<uint32_t>(bins[i]), static_cast<uint64_t>(bins[i + 1])});
  return statistics;
}

void attachHistogram(ObserverOp observer, const Statistics &statistics) {
  SmallVector<int64_t> bins;
  for (Histogram::Bin bin : statistics.histogram->getBins())
    bins.append({bin.key, static_cast<int64_t>(bin.count)});
  Range range = statistics.extremes.front();
  Builder builder(observer);
  observer->setAttr(
      attr::seen,
      builder.getDictionaryAttr(
          {{"extremes", builder.getDenseF32ArrayAttr({range.min, range.max})},
           {"histogram", builder.getDenseI64ArrayAttr(bins)}}));
}

ObserverTable::ObserverTable(ModuleOp module) : symbols(module) {
  auto hasMark = [](Operation *op) { return op && op->hasAttr(attr::pinned); };
  module.walk([&](ObserveOp op) {
    members[lookUp(op)].push_back(op);
    if (hasMark(op.getInput().getDefiningOp()) ||
        llvm::any_of(op->getUsers(), hasMark))
      pinned.insert(op.getObserverAttr().getAttr());
  });
  for (ObserverOp observer : module.getOps<ObserverOp>())
    if (ArrayAttr names = observer.getSourcesAttr())
      for (auto name : names.getAsRange<FlatSymbolRefAttr>())
        pinned.insert(name.getAttr());
}

ArrayRef<ObserveOp> ObserverTable::getMembers(ObserverOp observer) const {
  auto entry = members.find(observer);
  return entry == members.end() ? ArrayRef<ObserveOp>() : entry->second;
}

} // namespace qopt
