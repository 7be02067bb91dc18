#include "IR/Dialect/AxisNames.h"

#include "IR/Dialect/Annotations.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace qopt {

SmallVector<EqualAxes, 0> findEqualAxes(func::FuncOp function) {
  auto describeAxis = [&](InputAxis place) {
    return "axis " + std::to_string(place.axis) + " of " +
           describe(function.getArgument(place.input));
  };
  SmallVector<EqualAxes, 0> pairs;
  llvm::StringMap<InputAxis> firstAxes;
  for (unsigned input : llvm::seq(function.getNumArguments())) {
    auto names =
        function.getArgAttrOfType<ArrayAttr>(input, axisNamesAttribute);
    auto type =
        dyn_cast<RankedTensorType>(function.getArgument(input).getType());
    if (!names || !type)
      continue;
    for (unsigned axis :
         llvm::seq(std::min<unsigned>(names.size(), type.getRank()))) {
      auto name = dyn_cast<StringAttr>(names[axis]);
      if (!name || name.empty())
        continue;
      InputAxis place{input, axis};
      auto [first, isFirst] = firstAxes.try_emplace(name, place);
      if (!isFirst)
        pairs.push_back(
            {first->second, place,
             llvm::formatv("{0} and {1} are both named '{2}', so they must "
                           "have one size",
                           describeAxis(first->second), describeAxis(place),
                           name.getValue())});
    }
  }
  return pairs;
}

} // namespace qopt
