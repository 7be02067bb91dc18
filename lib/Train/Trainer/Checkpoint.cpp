#include "Train/Trainer/Checkpoint.h"

#include "Base/Data/ArrayReader.h"
#include "Base/Data/ZipWriter.h"
#include "Base/Support/Error.h"
#include "Base/Support/InputFile.h"
#include "Base/Support/Limits.h"
#include "Base/Support/OutputFile.h"

#include <cmath>

using llvm::Error;
using llvm::StringRef;

namespace qopt {

static constexpr llvm::StringLiteral versionName = "qopt_checkpoint_version";

static Tensor makeNumber(uint64_t value) {
  Tensor number(ElementType::I64, {});
  number.getValues<uint64_t>()[0] = value;
  return number;
}

static Error add(ZipWriter &archive, StringRef name, const Tensor &tensor) {
  return archive.add(
      (name + ".npy").str(), [&](llvm::function_ref<void(StringRef)> write) {
        write(formatNpyHeader(tensor.getType(), tensor.getShape()));
        write({tensor.getBytes().data(), tensor.getBytes().size()});
        return Error::success();
      });
}

Error Checkpoint::write(StringRef path) const {
  return writeFile(path, [&](llvm::raw_ostream &stream) -> Error {
    ZipWriter archive(stream);
    if (Error error = add(archive, versionName, makeNumber(version)))
      return error;
    for (const Setting &setting : settings)
      if (Error error = add(archive, setting.name, makeNumber(setting.value)))
        return error;
    for (const Array &array : arrays)
      if (Error error = add(archive, array.name, *array.tensor))
        return error;
    archive.finish();
    return Error::success();
  });
}

static Error load(llvm::ArrayRef<StoredArray> stored, StringRef name,
                  Tensor &tensor) {
  const StoredArray *array = llvm::find_if(
      stored, [&](const StoredArray &each) { return each.name == name; });
  if (array == stored.end())
    return makeError("it has no array '{0}'", name);
  llvm::Expected<ArrayReader> reader = ArrayReader::open(*array);
  if (!reader)
    return reader.takeError();
  const NpyHeader &header = reader->getHeader();
  bool isSameType = header.type == StoredType::get(tensor.getType());
  if (isSameType && tensor.size() == 0 && header.countBytes() <= maxLoadedBytes)
    tensor = Tensor(tensor.getType(), header.shape);
  if (!isSameType || llvm::ArrayRef(header.shape) != tensor.getShape())
    return makeError("its array '{0}' is {1} {2}, expected {3} {4}", name,
                     header.type.getName(), formatShape(header.shape),
                     getName(tensor.getType()), formatShape(tensor.getShape()));
  if (Error error = reader->read(tensor))
    return error;
  // Training stops before it would save one.
  if (tensor.getType() == ElementType::F32 &&
      llvm::any_of(tensor.getValues<float>(),
                   [](float value) { return std::isnan(value); }))
    return makeError("its array '{0}' holds NaN", name);
  return Error::success();
}

static Error loadAll(const Checkpoint &checkpoint,
                     llvm::ArrayRef<StoredArray> stored) {
  Tensor number = makeNumber(0);
  if (Error error = load(stored, versionName, number))
    return error;
  if (Error error = checkVersion("it", number.getValues<int64_t>()[0],
                                 Checkpoint::newestVersion))
    return error;
  for (const Checkpoint::Setting &setting : checkpoint.settings) {
    if (Error error = load(stored, setting.name, number))
      return error;
    if (number != makeNumber(setting.value))
      return makeError("its '{0}' differs from this run's{1}; to start anew, "
                       "remove it or name another checkpoint",
                       setting.name,
                       setting.name == "model"
                           ? ", in its weights or in how they are quantized "
                             "(--recipe, --method, --effort)"
                           : "");
  }
  for (const Checkpoint::Array &array : checkpoint.arrays)
    if (Error error = load(stored, array.name, *array.tensor))
      return error;
  return Error::success();
}

std::optional<int64_t> Checkpoint::peekVersion(StringRef path) {
  std::optional stored = llvm::expectedToOptional(listArrays(path));
  Tensor number = makeNumber(0);
  if (!stored || llvm::errorToBool(load(*stored, versionName, number)))
    return std::nullopt;
  return number.getValues<int64_t>()[0];
}

Error Checkpoint::read(StringRef path) const {
  llvm::Expected<std::vector<StoredArray>> stored = listArrays(path);
  if (!stored)
    return stored.takeError();
  if (Error error = loadAll(*this, *stored))
    return makeError("cannot resume from the checkpoint '{0}': {1}", path,
                     llvm::toString(std::move(error)));
  return Error::success();
}

} // namespace qopt
