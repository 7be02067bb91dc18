#include "Base/Data/Labels.h"

#include "Base/Data/ArrayReader.h"
#include "Base/Support/Error.h"
#include "Base/Support/Limits.h"

namespace qopt {

static llvm::Expected<std::vector<int64_t>>
readClasses(const StoredArray &array) {
  llvm::Expected<ArrayReader> reader = ArrayReader::open(array);
  if (!reader)
    return reader.takeError();
  const NpyHeader &header = reader->getHeader();
  if (header.type.kind == StoredType::Float)
    return makeError("found {0}, but labels are class numbers; convert them "
                     "with x.astype('int64'), or x.argmax(-1) if one-hot",
                     header.type.getName());
  int64_t count = countElements(header.shape);
  if (count == 0)
    return makeError("it holds no labels");
  if (count * int64_t{sizeof(int64_t)} > maxLoadedBytes)
    return makeError("labels are limited to {0} GiB", maxLoadedGiB);
  Tensor labels(ElementType::I64, count);
  if (llvm::Error error = reader->read(labels))
    return error;
  llvm::ArrayRef<int64_t> values = labels.getValues<int64_t>();
  if (int64_t lowest = *llvm::min_element(values); lowest < 0)
    return makeError("found the label {0}, but classes count from 0", lowest);
  return values.vec();
}

llvm::Expected<std::vector<int64_t>> readLabels(llvm::StringRef path,
                                                const SampleReader &samples) {
  if (path.empty())
    return samples.getFolderLabels().vec();
  llvm::Expected<std::vector<StoredArray>> arrays = listArrays(path);
  if (!arrays)
    return arrays.takeError();
  auto array = llvm::find_if(*arrays, [&](const StoredArray &each) {
    return each.name == "labels" || arrays->size() == 1;
  });
  if (array == arrays->end())
    return cannotRead(quote(path),
                      makeError("none of its arrays is named 'labels'"));
  llvm::Expected<std::vector<int64_t>> labels = readClasses(*array);
  if (!labels)
    return cannotRead(array->label, labels.takeError());
  return labels;
}

} // namespace qopt
