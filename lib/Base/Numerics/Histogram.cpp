#include "Base/Numerics/BinCounter.h"
#include "Base/Numerics/HistogramKey.h"
#include "qopt/Numerics/Statistics.h"

#include <algorithm>

namespace qopt {
namespace {

constexpr uint32_t pageSize = keysPerPowerOfTwo;
constexpr uint32_t pageCount = Histogram::zeroKey / pageSize;

/// NaN and the infinities have an exponent of all ones.
bool isFinitePage(uint32_t page) { return (page & 0xFF) != 0xFF; }

} // namespace

uint64_t *Histogram::getPage(uint32_t page) {
  pageEnds.resize(pageCount);
  if (pageEnds[page] == 0) {
    // Growing by a few pages wastes less memory than doubling would.
    if (counts.size() == counts.capacity())
      counts.reserve(counts.size() + size_t{4} * pageSize);
    counts.resize(counts.size() + pageSize);
    pageEnds[page] = counts.size();
  }
  return &counts[pageEnds[page] - pageSize];
}

void Histogram::add(std::span<const float> values) {
  BinCounter counter;
  counter.add(values);
  for (Bin bin : counter.getBins())
    addBin(bin);
}

bool Histogram::addBin(Bin bin) {
  if (bin.key == zeroKey) {
    zeroCount += bin.count;
    return true;
  }
  uint32_t page = bin.key / pageSize;
  if (page >= pageCount || !isFinitePage(page))
    return false;
  getPage(page)[bin.key % pageSize] += bin.count;
  return true;
}

void Histogram::merge(const Histogram &other) {
  for (Bin bin : other.getBins())
    addBin(bin);
}

std::vector<Histogram::Bin> Histogram::getBins() const {
  std::vector<Bin> bins;
  auto appendSign = [&](uint32_t firstPage) {
    if (pageEnds.empty())
      return;
    for (uint32_t page = firstPage; page < firstPage + pageCount / 2; ++page) {
      if (pageEnds[page] == 0)
        continue;
      for (uint32_t i = 0; i < pageSize; ++i)
        if (uint64_t count = counts[pageEnds[page] - pageSize + i])
          bins.push_back({page * pageSize + i, count});
    }
  };
  appendSign(keySignBit / pageSize);
  std::ranges::reverse(bins);
  if (zeroCount != 0)
    bins.push_back({zeroKey, zeroCount});
  appendSign(0);
  return bins;
}

bool Histogram::operator==(const Histogram &other) const {
  // Pages lie in the order of first use, which must not count.
  return getBins() == other.getBins();
}

} // namespace qopt
