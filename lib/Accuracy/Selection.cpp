// A covering knapsack, solved greedily: take the move with the best gain for
// its cost, and before each one see what finishing in a single move would cost.
// Without that look, one dear layer that suffices loses to many cheap ones.

#include "Accuracy/Selection.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

namespace qopt {

/// Putting all owners of one source in float.
struct Selector::Move {
  const NoiseSource *source = nullptr;
  double gain = 0;
  double cost = 0;
};

Selector::Selector(std::vector<NoiseSource> allSources,
                   std::vector<double> layerCosts,
                   std::optional<size_t> reserved)
    : sources(std::move(allSources)), costs(std::move(layerCosts)),
      owned(costs.size()) {
  for (auto [number, source] : llvm::enumerate(sources)) {
    if (reserved && llvm::is_contained(source.owners, *reserved))
      source.owners = {*reserved};
    else
      largest.insert(source.owners.begin(), source.owners.end());
    for (size_t layer : source.owners)
      owned[layer].push_back(number);
  }
}

double Selector::predictNoise(const LayerSet &floats) const {
  double noise = 0;
  for (const NoiseSource &source : sources)
    if (!llvm::all_of(source.owners,
                      [&](size_t layer) { return floats.contains(layer); }))
      noise += source.noise;
  return noise;
}

double Selector::getCost(const LayerSet &floats) const {
  double cost = 0;
  for (size_t layer : floats)
    cost += costs[layer];
  return cost;
}

Selector::Move Selector::weigh(const NoiseSource &source,
                               std::vector<char> &isFloat) const {
  Move move{&source};
  llvm::SmallVector<size_t, 4> added;
  for (size_t layer : source.owners) {
    if (std::exchange(isFloat[layer], true))
      continue;
    added.push_back(layer);
    move.cost += costs[layer];
    for (size_t other : owned[layer])
      if (llvm::all_of(sources[other].owners,
                       [&](size_t owner) { return isFloat[owner]; }))
        move.gain += sources[other].noise;
  }
  for (size_t layer : added)
    isFloat[layer] = false;
  return move;
}

LayerSet Selector::prune(LayerSet floats, double allowedNoise) const {
  std::vector<size_t> dearestFirst(floats.begin(), floats.end());
  llvm::sort(dearestFirst, [&](size_t lhs, size_t rhs) {
    return std::pair(costs[lhs], lhs) > std::pair(costs[rhs], rhs);
  });
  for (size_t layer : dearestFirst) {
    floats.erase(layer);
    if (predictNoise(floats) > allowedNoise)
      floats.insert(layer);
  }
  return floats;
}

LayerSet Selector::select(double allowedNoise) const {
  if (predictNoise(largest) >= allowedNoise)
    return largest;
  LayerSet floats, best = largest;
  double spent = 0, bestCost = getCost(best);
  std::vector<char> isFloat(costs.size());
  double excess = predictNoise(floats) - allowedNoise;
  if (excess <= 0)
    return floats;
  while (spent < bestCost) {
    Move next{.cost = 1}, last{.cost = INFINITY};
    for (const NoiseSource &source : sources) {
      if (source.owners.empty() || !largest.contains(source.owners.front()))
        continue;
      Move move = weigh(source, isFloat);
      if (move.gain >= excess)
        last = move.cost < last.cost ? move : last;
      else if (move.gain * next.cost > next.gain * move.cost)
        next = move;
    }
    if (last.source) {
      LayerSet finished = floats;
      finished.insert(last.source->owners.begin(), last.source->owners.end());
      finished = prune(std::move(finished), allowedNoise);
      if (double cost = getCost(finished); cost < bestCost)
        std::tie(best, bestCost) = std::pair(std::move(finished), cost);
    }
    if (!next.source)
      break;
    for (size_t layer : next.source->owners) {
      floats.insert(layer);
      isFloat[layer] = true;
    }
    spent += next.cost;
    excess -= next.gain;
  }
  return best;
}

} // namespace qopt
