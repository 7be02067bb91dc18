// The state of a training run on disk, as a .npz file.

#ifndef QOPT_TRAIN_TRAINER_CHECKPOINT_H
#define QOPT_TRAIN_TRAINER_CHECKPOINT_H

#include "qopt/Support/Tensor.h"

#include "llvm/Support/Error.h"

#include <optional>

namespace qopt {

/// Refers to the state, which it does not own.
struct Checkpoint {
  /// Version 1 has the same arrays, for a model that was quantized with the
  /// first release's defaults.
  static constexpr int64_t newestVersion = 2;

  /// None if `path` is no checkpoint.
  static std::optional<int64_t> peekVersion(llvm::StringRef path);

  /// Something that must not change between a run and its resumption.
  struct Setting {
    llvm::StringRef name;
    uint64_t value;
  };
  struct Array {
    std::string name;
    Tensor *tensor;
  };

  /// The file appears whole or not at all.
  llvm::Error write(llvm::StringRef path) const;

  /// Fills the arrays, whose shapes must match unless they are empty. Fails if
  /// a setting differs.
  llvm::Error read(llvm::StringRef path) const;

  int64_t version = newestVersion;
  std::vector<Setting> settings;
  std::vector<Array> arrays;
};

} // namespace qopt

#endif // QOPT_TRAIN_TRAINER_CHECKPOINT_H
