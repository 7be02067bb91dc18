#include "Base/Data/InputMatching.h"

#include "Base/Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace qopt {

/// The arrays called `names`, if each is there and none is asked for twice.
static std::optional<std::vector<StoredArray>>
pick(llvm::ArrayRef<StoredArray> arrays, llvm::ArrayRef<std::string> names) {
  llvm::StringMap<const StoredArray *> unused;
  for (const StoredArray &array : arrays)
    unused[array.name] = &array;
  std::vector<StoredArray> picked;
  for (const std::string &name : names) {
    const StoredArray *array = std::exchange(unused[name], nullptr);
    if (!array)
      return std::nullopt;
    picked.push_back(*array);
  }
  return picked;
}

template <typename Named>
static std::string listNames(llvm::ArrayRef<Named> items) {
  // A file may hold one array for each of thousands of samples.
  constexpr size_t most = 20;
  auto format = [](const Named &item) { return quote(item.name); };
  std::string list =
      llvm::join(llvm::map_range(items.take_front(most), format), ", ");
  if (items.size() > most)
    list += llvm::formatv(" and {0} more", items.size() - most);
  return list;
}

llvm::Expected<std::vector<StoredArray>>
matchInputs(llvm::ArrayRef<StoredArray> arrays, llvm::ArrayRef<Port> inputs) {
  if (arrays.size() == 1 && inputs.size() == 1)
    return arrays.vec();

  std::vector<std::string> names, positions;
  for (auto [index, input] : llvm::enumerate(inputs)) {
    names.push_back(input.name);
    positions.push_back("arr_" + std::to_string(index));
  }
  auto picked = pick(arrays, names);
  if (!picked && arrays.size() == inputs.size())
    picked = pick(arrays, positions);
  if (picked)
    return std::move(*picked);
  return makeError("found arrays {0}, but the model expects {1}; name an array "
                   "after each input, or save exactly {2} unnamed, in order",
                   listNames(arrays), listNames(inputs), inputs.size());
}

} // namespace qopt
