#include "Numerics/HistogramKey.h"
#include "qopt/Numerics/Statistics.h"

#include <algorithm>
#include <array>

namespace qopt {
namespace {

constexpr uint32_t pageSize = 256;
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
  pageEnds.resize(pageCount);
  const uint32_t *ends = pageEnds.data();
  std::array<uint32_t, 1024> nonZero;
  while (!values.empty()) {
    auto chunk = values.first(std::min(values.size(), nonZero.size()));
    values = values.subspan(chunk.size());

    // After a ReLU zeros come at random, so a branch on them would mispredict
    // and one counter for them would serialize the loop. Squeeze them out.
    size_t kept = 0;
#pragma GCC unroll 4
    for (float value : chunk) {
      auto bits = std::bit_cast<uint32_t>(value);
      nonZero[kept] = bits;
      kept += (bits << 1) != 0;
    }
    zeroCount += chunk.size() - kept;

    for (uint32_t bits : std::span(nonZero).first(kept)) {
      uint32_t key = bits >> keyShift;
      if (size_t end = ends[key / pageSize]) [[likely]]
        ++counts[end - pageSize + key % pageSize];
      else
        addBin({key, 1});
    }
  }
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
