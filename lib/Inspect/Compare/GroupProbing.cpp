#include "Inspect/Compare/GroupProbing.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MathExtras.h"

#include <map>

using llvm::ArrayRef;

namespace qopt {

/// Cuts `order` where the kind changes, into at most `maxGroups`.
static std::vector<ArrayRef<size_t>> cutByKind(ArrayRef<Suspect> suspects,
                                               ArrayRef<size_t> order,
                                               size_t maxGroups) {
  std::vector<size_t> starts;
  for (auto [place, number] : llvm::enumerate(order))
    if (place == 0 || suspects[number].kind != suspects[order[place - 1]].kind)
      starts.push_back(place);
  size_t stride = llvm::divideCeil(starts.size(), maxGroups);
  std::vector<ArrayRef<size_t>> groups;
  for (size_t kind = 0; kind < starts.size(); kind += stride)
    groups.push_back(order
                         .take_front(kind + stride < starts.size()
                                         ? starts[kind + stride]
                                         : order.size())
                         .drop_front(starts[kind]));
  return groups;
}

std::optional<std::vector<double>>
probeInGroups(ArrayRef<Suspect> suspects, size_t maxProbes, GroupProbe probe) {
  auto order = llvm::to_vector(llvm::seq(suspects.size()));
  llvm::sort(order, [&](size_t lhs, size_t rhs) {
    return std::tuple(suspects[lhs].kind, -suspects[lhs].localNoise, lhs) <
           std::tuple(suspects[rhs].kind, -suspects[rhs].localNoise, rhs);
  });

  std::vector<double> noises(suspects.size());
  std::multimap<double, ArrayRef<size_t>> divisible;
  std::vector<ArrayRef<size_t>> next =
      cutByKind(suspects, order, maxProbes / 2);
  for (size_t probes = next.size(); probes <= maxProbes; probes += 2) {
    for (ArrayRef<size_t> group : next) {
      std::optional<double> noise = probe(group);
      if (!noise)
        return std::nullopt;
      double local = 0;
      for (size_t number : group)
        local += suspects[number].localNoise;
      for (size_t number : group)
        noises[number] =
            local > 0 ? *noise * suspects[number].localNoise / local : 0;
      if (group.size() > 1)
        divisible.emplace(*noise, group);
    }
    if (divisible.empty())
      break;
    ArrayRef<size_t> worst =
        divisible.extract(std::prev(divisible.end())).mapped();
    next = {worst.take_front(worst.size() / 2),
            worst.drop_front(worst.size() / 2)};
  }
  return noises;
}

} // namespace qopt
