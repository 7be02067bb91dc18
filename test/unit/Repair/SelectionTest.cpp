#include "Repair/Selection.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

using namespace qopt;

namespace {

TEST(Selection, PrefersTheCheaperOfTwoThatSuffice) {
  Selector selector({{10, {0}}, {9, {1}}}, {5, 1});
  EXPECT_EQ(selector.select(19), RaiseSet());
  EXPECT_EQ(selector.select(11), RaiseSet({1}));
  EXPECT_EQ(selector.select(9), RaiseSet({0}));
}

TEST(Selection, DropsCheapRaisesThatADearOneMakesNeedless) {
  Selector selector({{1, {0}}, {1, {1}}, {100, {2}}}, {0.001, 0.001, 50});
  EXPECT_EQ(selector.select(3), RaiseSet({2}));
}

TEST(Selection, ASharedRoundingNeedsAllItsRaises) {
  Selector selector({{100, {0, 1}}, {1, {1}}, {1, {2}}}, {1, 1, 1});
  EXPECT_EQ(selector.predictNoise({1}), 101);
  EXPECT_EQ(selector.select(50), RaiseSet({0, 1}));
}

TEST(Selection, TakesEveryRaiseWhenWhatHasNoCureIsTooMuch) {
  Selector selector({{100, {}}, {5, {2}}, {3, {1}}}, {1, 1, 1});
  EXPECT_EQ(selector.select(104), RaiseSet({2}));
  EXPECT_EQ(selector.select(99), RaiseSet({1, 2}));
}

double findLeastCost(const Selector &selector, size_t layers, double allowed) {
  double least = INFINITY;
  for (size_t mask = 0; mask < size_t{1} << layers; ++mask) {
    RaiseSet raises;
    for (size_t layer = 0; layer < layers; ++layer)
      if (mask >> layer & 1)
        raises.insert(layer);
    if (selector.predictNoise(raises) <= allowed)
      least = std::min(least, selector.getCost(raises));
  }
  return least;
}

TEST(Selection, ComesNearTheOptimumOnChains) {
  constexpr size_t layers = 9, chains = 200;
  double total = 0;
  for (size_t seed = 0; seed < chains; ++seed) {
    std::mt19937 random(seed);
    auto draw = [&] { return std::exp(random() % 1000 / 250.0); };
    std::vector<NoiseSource> sources;
    std::vector<double> costs;
    for (size_t layer = 0; layer < layers; ++layer) {
      costs.push_back(draw());
      sources.push_back({draw(), {layer}});
      if (layer > 0)
        sources.push_back({draw(), {layer - 1, layer}});
    }
    Selector selector(sources, costs);
    double allowed = selector.predictNoise({}) * (1 + seed % 9) / 10;
    RaiseSet chosen = selector.select(allowed);
    EXPECT_LE(selector.predictNoise(chosen), allowed) << "seed " << seed;
    double ratio =
        selector.getCost(chosen) / findLeastCost(selector, layers, allowed);
    EXPECT_LT(ratio, 2) << "seed " << seed;
    total += ratio;
  }
  EXPECT_LT(total / chains, 1.02);
}

} // namespace
