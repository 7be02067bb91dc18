// Streams a model's inputs from a .npy, a .npz, or a folder of them or of
// photos.

#ifndef QOPT_BASE_DATA_SAMPLEREADER_H
#define QOPT_BASE_DATA_SAMPLEREADER_H

#include "Base/Data/PhotoOptions.h"
#include "qopt/Support/Tensor.h"

#include "llvm/Support/Error.h"

#include <memory>

namespace qopt {

struct PhotoFolder;
struct StoredArray;

struct SampleOptions {
  /// Cuts an array that fits an input with a symbolic axis 0 into runs of one
  /// row. Only for models that treat rows independently.
  bool splitSymbolicBatch = false;
  PhotoOptions photos;
};

/// docs/guides/inputs.md says how arrays are matched to inputs and divided into
/// runs.
class SampleReader {
public:
  /// Validates every header. A model without inputs has one run, and `path` is
  /// then not read.
  static llvm::Expected<std::unique_ptr<SampleReader>>
  open(llvm::StringRef path, llvm::ArrayRef<Port> inputs,
       SampleOptions options = {});
  ~SampleReader();

  int64_t getRunCount() const { return runCount; }

  /// Whether there is one run, from arrays that fit the inputs as they are.
  bool isSingleRun() const { return runCount == 1 && fitsAsStored; }

  /// Fails if every array is a batch of 0. That can be run, but teaches
  /// nothing.
  llvm::Error checkNotEmpty() const;

  /// What the user should hear about the data, or nothing.
  llvm::StringRef getNote() const;

  /// The class of each photo, if subfolders give them.
  llvm::ArrayRef<int64_t> getFolderLabels() const;

  /// Leaves only runs `share`, `share + shares` and so on, which may be none.
  /// Call it before `next`.
  void keepShare(int64_t share, int64_t shares);

  /// One tensor for each input. Call it `getRunCount()` times, or until it
  /// fails.
  llvm::Expected<std::vector<Tensor>> next();

private:
  /// A file, or a folder with a file for each input, that feeds all inputs.
  struct Source {
    std::string path;
    std::vector<std::string> filesOfInputs;
    int64_t runCount = 0;
  };
  struct Feed;

  SampleReader(llvm::ArrayRef<Port> inputs, SampleOptions options);
  llvm::Error findPhotos(llvm::StringRef folder);
  llvm::Error findSources(llvm::StringRef path);
  llvm::Expected<std::vector<StoredArray>>
  listSource(const Source &source) const;
  llvm::Expected<std::vector<Feed>> openFeeds(const Source &source) const;
  /// Makes `feeds` stand at the next run, and counts it as taken.
  llvm::Error advance();

  std::vector<Port> inputs;
  SampleOptions options;
  std::vector<Source> sources;
  /// If set, it is the only source.
  std::unique_ptr<PhotoFolder> photos;
  int64_t runCount = 0;
  bool fitsAsStored = true;
  /// The path of the data, until a sample is found in it.
  std::optional<std::string> emptyData;

  /// Only the current source is open.
  std::vector<Feed> feeds;
  int64_t runsLeftInFeeds = 0;
  size_t nextSource = 0;
  int64_t runsToSkip = 0;
  int64_t runsBetween = 0;
};

} // namespace qopt

#endif // QOPT_BASE_DATA_SAMPLEREADER_H
