// The samples of a training run, in an order that its seed fixes.

#ifndef QOPT_TRAIN_TRAINER_DATASET_H
#define QOPT_TRAIN_TRAINER_DATASET_H

#include "Base/Data/SampleReader.h"
#include "Base/Data/Spool.h"

namespace qopt {

/// Samples wait in a file on disk, since archives cannot be read at random.
class Dataset {
public:
  /// Samples whose inputs have the same shapes, which a batch needs.
  struct Group {
    std::vector<Shape> shapes;
    std::vector<int64_t> samples;
  };

  struct Batch {
    const Group *group = nullptr;
    std::vector<int64_t> samples;
  };

  /// `labels` has equally many for each sample, or none. The file is made on
  /// the disk that holds `neighbour`.
  static llvm::Expected<Dataset> load(SampleReader &reader,
                                      std::vector<int64_t> labels,
                                      llvm::StringRef neighbour);

  llvm::ArrayRef<Group> getGroups() const { return groups; }
  llvm::ArrayRef<int64_t> getLabels() const { return labels; }
  int64_t getLabelsPerSample() const { return labels.size() / offsets.size(); }
  /// A hash of the samples and the labels.
  uint64_t getHash() const { return hash; }

  /// One pass over all samples, in batches of at most `size`. All passes have
  /// equally many batches.
  std::vector<Batch> shuffle(int64_t size, uint64_t seed, int64_t pass) const;

  /// Puts the samples one after another into a tensor for each input, and one
  /// for any labels.
  llvm::Error read(llvm::ArrayRef<int64_t> samples,
                   llvm::MutableArrayRef<Tensor> tensors) const;

private:
  explicit Dataset(Spool spool) : spool(std::move(spool)) {}

  Spool spool;
  std::vector<uint64_t> offsets;
  std::vector<Group> groups;
  std::vector<int64_t> labels;
  uint64_t hash = 0;
};

/// Folds `bytes` into `hash`. Checkpoints hold the result, so it must not
/// change.
uint64_t extendHash(uint64_t hash, llvm::ArrayRef<char> bytes);

} // namespace qopt

#endif // QOPT_TRAIN_TRAINER_DATASET_H
