// A covering knapsack, solved greedily: take the move with the best gain for
// its cost, and before each one see what finishing in a single move would cost.
// Without that look, one dear raise that suffices loses to many cheap ones.

#include "Repair/Selection.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

namespace qopt {

/// Taking all the raises that cure one source.
struct Selector::Move {
  const NoiseSource *source = nullptr;
  double gain = 0;
  double cost = 0;
};

Selector::Selector(std::vector<NoiseSource> allSources,
                   std::vector<double> raiseCosts)
    : sources(std::move(allSources)), costs(std::move(raiseCosts)),
      helped(costs.size()) {
  for (auto [number, source] : llvm::enumerate(sources))
    for (size_t raise : source.cure) {
      largest.insert(raise);
      helped[raise].push_back(number);
    }
}

double Selector::predictNoise(const RaiseSet &raises) const {
  double noise = 0;
  for (const NoiseSource &source : sources)
    if (source.cure.empty() || !llvm::all_of(source.cure, [&](size_t raise) {
          return raises.contains(raise);
        }))
      noise += source.noise;
  return noise;
}

double Selector::getCost(const RaiseSet &raises) const {
  double cost = 0;
  for (size_t raise : raises)
    cost += costs[raise];
  return cost;
}

Selector::Move Selector::weigh(const NoiseSource &source,
                               std::vector<char> &isTaken) const {
  Move move{&source};
  llvm::SmallVector<size_t, 4> added;
  for (size_t raise : source.cure) {
    if (std::exchange(isTaken[raise], true))
      continue;
    added.push_back(raise);
    move.cost += costs[raise];
    for (size_t other : helped[raise])
      if (llvm::all_of(sources[other].cure,
                       [&](size_t each) { return isTaken[each]; }))
        move.gain += sources[other].noise;
  }
  for (size_t raise : added)
    isTaken[raise] = false;
  return move;
}

RaiseSet Selector::prune(RaiseSet raises, double allowedNoise) const {
  std::vector<size_t> dearestFirst(raises.begin(), raises.end());
  llvm::sort(dearestFirst, [&](size_t lhs, size_t rhs) {
    return std::pair(costs[lhs], lhs) > std::pair(costs[rhs], rhs);
  });
  for (size_t raise : dearestFirst) {
    raises.erase(raise);
    if (predictNoise(raises) > allowedNoise)
      raises.insert(raise);
  }
  return raises;
}

RaiseSet Selector::select(double allowedNoise) const {
  if (predictNoise(largest) >= allowedNoise)
    return largest;
  RaiseSet raises, best = largest;
  double spent = 0, bestCost = getCost(best);
  std::vector<char> isTaken(costs.size());
  double excess = predictNoise(raises) - allowedNoise;
  if (excess <= 0)
    return raises;
  while (spent < bestCost) {
    Move next{.cost = 1}, last{.cost = INFINITY};
    for (const NoiseSource &source : sources) {
      Move move = weigh(source, isTaken);
      if (move.gain >= excess)
        last = move.cost < last.cost ? move : last;
      else if (move.gain * next.cost > next.gain * move.cost)
        next = move;
    }
    if (last.source) {
      RaiseSet finished = raises;
      finished.insert(last.source->cure.begin(), last.source->cure.end());
      finished = prune(std::move(finished), allowedNoise);
      if (double cost = getCost(finished); cost < bestCost)
        std::tie(best, bestCost) = std::pair(std::move(finished), cost);
    }
    if (!next.source)
      break;
    for (size_t raise : next.source->cure) {
      raises.insert(raise);
      isTaken[raise] = true;
    }
    spent += next.cost;
    excess -= next.gain;
  }
  return best;
}

} // namespace qopt
