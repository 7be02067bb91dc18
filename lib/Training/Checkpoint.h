// The state of a training run on disk, as a .npz file.

#ifndef QOPT_TRAINING_CHECKPOINT_H
#define QOPT_TRAINING_CHECKPOINT_H

#include "qopt/Support/Tensor.h"

#include "llvm/Support/Error.h"

namespace qopt {

/// Refers to the state, which it does not own.
struct Checkpoint {
  static constexpr int64_t version = 1;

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

  std::vector<Setting> settings;
  std::vector<Array> arrays;
};

} // namespace qopt

#endif // QOPT_TRAINING_CHECKPOINT_H
