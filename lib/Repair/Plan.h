// What a repair changes in a model.

#ifndef QOPT_REPAIR_PLAN_H
#define QOPT_REPAIR_PLAN_H

#include "Quantize/Recipe/Rung.h"

#include <map>
#include <string>

namespace qopt {

struct Change {
  /// Two changes that give the same numbers are the same.
  auto operator<=>(const Change &other) const {
    return std::pair(rung, hasFloatResult) <=>
           std::pair(other.rung, other.hasFloatResult);
  }
  bool operator==(const Change &other) const { return (*this <=> other) == 0; }

  Rung rung = Rung::Static;
  bool hasFloatResult = false;
  std::string reason;
};

/// The source name and the kind of a layer's first op.
using LayerKey = std::pair<std::string, std::string>;

using RepairPlan = std::map<LayerKey, Change>;

} // namespace qopt

#endif // QOPT_REPAIR_PLAN_H
