#include "Base/Data/SampleReader.h"

#include "Base/Data/ArrayReader.h"
#include "Base/Data/Conversion.h"
#include "Base/Data/InputMatching.h"
#include "Base/Data/Photos/PhotoFolder.h"
#include "Base/Data/RunPlan.h"
#include "Base/Support/Error.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace fs = llvm::sys::fs;
using llvm::StringRef;

namespace qopt {

/// One array on its way to one input.
struct SampleReader::Feed {
  static llvm::Expected<Feed> open(const StoredArray &array, const Port &input,
                                   const SampleOptions &options) {
    llvm::Expected<ArrayReader> reader = ArrayReader::open(array);
    if (!reader)
      return reader.takeError();
    const NpyHeader &header = reader->getHeader();
    llvm::Expected<RunPlan> plan =
        planRuns(header.shape, input, options.splitSymbolicBatch);
    // Raw images often have both faults, so both are reported.
    if (llvm::Error error = llvm::joinErrors(
            plan.takeError(), checkConvertible(header.type, input)))
      return error;
    return Feed{array.label, std::move(*reader), std::move(*plan)};
  }

  std::string label;
  ArrayReader reader;
  RunPlan plan;
};

static bool isNpy(StringRef path) { return path.ends_with_insensitive(".npy"); }

static llvm::Expected<std::vector<std::string>> listFolder(StringRef folder) {
  std::vector<std::string> files;
  std::error_code code;
  for (fs::directory_iterator entry(folder, code), end; !code && entry != end;
       entry.increment(code)) {
    StringRef name = llvm::sys::path::filename(entry->path());
    if ((isNpy(name) || name.ends_with_insensitive(".npz")) &&
        !name.starts_with(".") && !fs::is_directory(entry->path()))
      files.push_back(entry->path());
  }
  if (code)
    return llvm::errorCodeToError(code);
  llvm::sort(files);
  return files;
}

/// The arrays of .npy files, each named after its file.
static llvm::Expected<std::vector<StoredArray>>
nameByFile(llvm::ArrayRef<std::string> files) {
  std::vector<StoredArray> named;
  for (const std::string &file : files) {
    llvm::Expected<std::vector<StoredArray>> arrays = listArrays(file);
    if (!arrays)
      return arrays.takeError();
    if (arrays->size() != 1)
      return cannotRead(quote(file), makeError("it holds several arrays"));
    named.push_back(std::move(arrays->front()));
    named.back().name = llvm::sys::path::stem(file);
  }
  return named;
}

SampleReader::SampleReader(llvm::ArrayRef<Port> inputs, SampleOptions options)
    : inputs(inputs.vec()), options(std::move(options)) {}

SampleReader::~SampleReader() = default;

StringRef SampleReader::getNote() const {
  return photos ? photos->note : StringRef();
}

llvm::ArrayRef<int64_t> SampleReader::getFolderLabels() const {
  return photos ? llvm::ArrayRef(photos->labels) : llvm::ArrayRef<int64_t>();
}

llvm::Error SampleReader::findPhotos(StringRef folder) {
  auto found = openPhotoFolder(folder, inputs, options.photos);
  if (found && *found)
    photos = std::make_unique<PhotoFolder>(std::move(**found));
  return found.takeError();
}

llvm::Error SampleReader::findSources(StringRef path) {
  bool wantsPhotos = options.photos != PhotoOptions();
  std::vector<std::string> files = {path.str()};
  if (fs::is_directory(path)) {
    if (llvm::Error error = listFolder(path).moveInto(files))
      return cannotRead(quote(path), std::move(error));
    if (llvm::none_of(inputs,
                      [](const Port &input) { return input.name == "labels"; }))
      llvm::erase_if(files, [](StringRef file) {
        return llvm::sys::path::stem(file) == "labels";
      });
    if (wantsPhotos || files.empty())
      if (llvm::Error error = findPhotos(path))
        return error;
    if (photos)
      files = {path.str()};
    else if (files.empty())
      return cannotRead(
          quote(path),
          makeError("the folder holds no .npy or .npz files of samples, "
                    "and no JPEG or PNG files"));
    else if (!wantsPhotos && inputs.size() > 1 && llvm::all_of(files, isNpy)) {
      sources.push_back({path.str(), std::move(files)});
      return llvm::Error::success();
    }
  }
  if (wantsPhotos && !photos)
    return cannotRead(quote(path), makeError("it is not a folder of photos, "
                                             "which the photo options need"));
  for (std::string &file : files)
    sources.push_back({std::move(file)});
  return llvm::Error::success();
}

llvm::Expected<std::vector<StoredArray>>
SampleReader::listSource(const Source &source) const {
  if (photos)
    return std::vector{photos->array};
  return source.filesOfInputs.empty() ? listArrays(source.path)
                                      : nameByFile(source.filesOfInputs);
}

llvm::Expected<std::vector<SampleReader::Feed>>
SampleReader::openFeeds(const Source &source) const {
  llvm::Expected<std::vector<StoredArray>> arrays = listSource(source);
  if (!arrays)
    return arrays.takeError();
  llvm::Expected<std::vector<StoredArray>> matched =
      matchInputs(*arrays, inputs);
  if (!matched)
    return cannotRead(quote(source.path), matched.takeError());

  std::vector<Feed> opened;
  for (auto [array, input] : llvm::zip_equal(*matched, inputs)) {
    llvm::Expected<Feed> feed = Feed::open(array, input, options);
    if (!feed)
      return cannotRead(array.label, feed.takeError());
    opened.push_back(std::move(*feed));
    if (opened.back().plan.count != opened.front().plan.count)
      return cannotRead(
          quote(source.path),
          makeError("the inputs disagree on the number of runs: {0} for '{1}', "
                    "but {2} for '{3}'",
                    opened.front().plan.count, inputs.front().name,
                    opened.back().plan.count, input.name));
  }

  // Otherwise a header alone could ask for endless runs.
  auto isEmpty = [](const Feed &feed) {
    return countElements(feed.plan.shape) == 0;
  };
  if (opened.front().plan.count > 1 && llvm::all_of(opened, isEmpty))
    return cannotRead(quote(source.path), makeError("every sample is empty"));
  return opened;
}

llvm::Expected<std::unique_ptr<SampleReader>>
SampleReader::open(StringRef path, llvm::ArrayRef<Port> inputs,
                   SampleOptions options) {
  std::unique_ptr<SampleReader> reader(
      new SampleReader(inputs, std::move(options)));
  if (inputs.empty()) {
    reader->runCount = reader->runsLeftInFeeds = 1;
    return reader;
  }

  if (llvm::Error error = reader->findSources(path))
    return error;
  reader->emptyData = path;
  for (Source &source : reader->sources) {
    llvm::Expected<std::vector<Feed>> feeds = reader->openFeeds(source);
    if (!feeds)
      return feeds.takeError();
    source.runCount = feeds->front().plan.count;
    reader->runCount += source.runCount;
    for (const Feed &feed : *feeds) {
      const Shape &stored = feed.reader.getHeader().shape;
      if (source.runCount > 0 && feed.plan.shape != stored)
        reader->fitsAsStored = false;
      if (stored.empty() || stored.front() > 0)
        reader->emptyData.reset();
    }
  }
  if (reader->runCount == 0)
    return cannotRead(quote(path), makeError("it holds no samples"));
  return reader;
}

llvm::Error SampleReader::checkNotEmpty() const {
  return emptyData
             ? cannotRead(quote(*emptyData), makeError("it holds no samples"))
             : llvm::Error::success();
}

void SampleReader::keepShare(int64_t share, int64_t shares) {
  runCount = (runCount - share + shares - 1) / shares;
  runsToSkip = share;
  runsBetween = shares - 1;
}

llvm::Error SampleReader::advance() {
  while (runsLeftInFeeds == 0) {
    if (nextSource == sources.size())
      return makeError("no samples are left");
    const Source &source = sources[nextSource++];
    feeds.clear();
    if (llvm::Error error = openFeeds(source).moveInto(feeds))
      return error;
    if (feeds.front().plan.count != source.runCount)
      return cannotRead(quote(source.path),
                        makeError("it changed while in use"));
    runsLeftInFeeds = source.runCount;
  }
  --runsLeftInFeeds;
  return llvm::Error::success();
}

llvm::Expected<std::vector<Tensor>> SampleReader::next() {
  for (; runsToSkip > 0; --runsToSkip) {
    if (llvm::Error error = advance())
      return error;
    for (Feed &feed : feeds)
      if (llvm::Error error = feed.reader.skip(countElements(feed.plan.shape)))
        return cannotRead(feed.label, std::move(error));
  }
  runsToSkip = runsBetween;
  if (llvm::Error error = advance())
    return error;
  std::vector<Tensor> tensors;
  for (auto [feed, input] : llvm::zip_equal(feeds, inputs)) {
    tensors.emplace_back(input.type, feed.plan.shape);
    if (llvm::Error error = feed.reader.read(tensors.back()))
      return cannotRead(feed.label, std::move(error));
  }
  return tensors;
}

} // namespace qopt
