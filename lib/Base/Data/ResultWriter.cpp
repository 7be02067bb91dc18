#include "Base/Data/ResultWriter.h"

#include "Base/Data/NpyHeader.h"
#include "Base/Data/Spool.h"
#include "Base/Data/ZipWriter.h"
#include "Base/Support/Error.h"
#include "Base/Support/OutputFile.h"
#include "Runtime/Half.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using llvm::StringRef;

namespace qopt {

/// One output, over all runs so far.
struct ResultWriter::Result {
  llvm::Error append(const Tensor &tensor, bool isFirst) {
    llvm::ArrayRef<int64_t> shape = tensor.getShape();
    if (isFirst) {
      type = tensor.getType();
      firstShape = Shape(shape);
    }
    if (tensor.getType() != type)
      return makeError("output '{0}' is {1} in one run and {2} in another",
                       name, getName(type), getName(tensor.getType()));
    if (shape.size() != firstShape.size() ||
        (!shape.empty() &&
         shape.drop_front() != llvm::ArrayRef(firstShape).drop_front()))
      return makeError("output '{0}' has shape {1} in one run and {2} in "
                       "another, which cannot be concatenated on axis 0; pad "
                       "the samples to one shape, or run each file on its own",
                       name, formatShape(firstShape), formatShape(shape));
    rows += shape.empty() ? 1 : shape.front();
    if (!isFloat16)
      return spool.append(llvm::toStringRef(tensor.getBytes()));
    Tensor halves(ElementType::U16, shape);
    runtime::narrow(runtime::Half::Float16, tensor.getBytes().data(),
                    tensor.size(), halves.getBytes().data());
    return spool.append(llvm::toStringRef(halves.getBytes()));
  }

  llvm::Error emit(bool keepShape,
                   llvm::function_ref<void(StringRef)> consume) const {
    Shape shape = firstShape;
    if (!keepShape) {
      shape.resize(std::max<size_t>(shape.size(), 1));
      shape.front() = rows;
    }
    consume(formatNpyHeader(isFloat16 ? StoredType{StoredType::Float, 2}
                                      : StoredType::get(type),
                            shape));
    return spool.replay(consume);
  }

  std::string name;
  Spool spool;
  ElementType type = ElementType::F32;
  Shape firstShape;
  int64_t rows = 0;
  bool isFloat16 = false;
};

static bool wantsNpy(StringRef path) {
  return path.ends_with_insensitive(".npy");
}

/// The first use of a name keeps it, and no new name takes one that was given.
static std::vector<std::string> makeUnique(llvm::ArrayRef<std::string> names) {
  llvm::StringSet<> seen, taken;
  taken.insert_range(names);
  std::vector<std::string> unique = names.vec();
  for (auto [index, name] : llvm::enumerate(unique)) {
    if (!name.empty() && seen.insert(name).second)
      continue;
    std::string stem = name.empty() ? "arr_" + std::to_string(index) : name;
    name = stem;
    for (int suffix = 1; !taken.insert(name).second; ++suffix)
      name = stem + "_" + std::to_string(suffix);
  }
  return unique;
}

ResultWriter::ResultWriter(StringRef path) : path(path) {}

ResultWriter::~ResultWriter() = default;

llvm::Error ResultWriter::cannotWrite(llvm::Error cause) const {
  return makeError("cannot write '{0}': {1}", path,
                   llvm::toString(std::move(cause)));
}

llvm::Expected<std::unique_ptr<ResultWriter>>
ResultWriter::create(StringRef path, llvm::ArrayRef<std::string> names) {
  std::unique_ptr<ResultWriter> writer(new ResultWriter(path));
  if (wantsNpy(path) && names.size() != 1)
    return writer->cannotWrite(makeError(
        "a .npy holds one array, but the model has {0} outputs; write a .npz",
        names.size()));
  if (llvm::Error error = checkWritable(path))
    return error;
  for (std::string &name : makeUnique(names)) {
    llvm::Expected<Spool> spool = Spool::create(path);
    if (!spool)
      return writer->cannotWrite(spool.takeError());
    writer->results.push_back({std::move(name), std::move(*spool)});
  }
  return writer;
}

void ResultWriter::narrowToFloat16(size_t output) {
  results[output].isFloat16 = true;
}

llvm::Error ResultWriter::append(llvm::ArrayRef<Tensor> outputs) {
  for (auto [result, tensor] : llvm::zip_equal(results, outputs))
    if (llvm::Error error = result.append(tensor, runCount == 0))
      return cannotWrite(std::move(error));
  ++runCount;
  return llvm::Error::success();
}

llvm::Error ResultWriter::finish(bool keepShapes) {
  if (runCount == 0)
    return cannotWrite(makeError("there are no results"));
  if (keepShapes && runCount > 1)
    return cannotWrite(makeError("only a single run can keep its shapes"));
  return writeFile(path, [&](llvm::raw_ostream &stream) -> llvm::Error {
    if (wantsNpy(path))
      return results.front().emit(keepShapes,
                                  [&](StringRef piece) { stream << piece; });
    ZipWriter archive(stream);
    for (const Result &result : results) {
      auto contents = [&](llvm::function_ref<void(StringRef)> consume) {
        return result.emit(keepShapes, consume);
      };
      if (llvm::Error error = archive.add(result.name + ".npy", contents))
        return error;
    }
    archive.finish();
    return llvm::Error::success();
  });
}

} // namespace qopt
