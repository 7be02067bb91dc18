// The runs that a quantized model is checked on.

#ifndef QOPT_REPAIR_CHECKSET_H
#define QOPT_REPAIR_CHECKSET_H

#include "Base/Distributed/Communicator.h"
#include "Inspect/Compare/Score.h"

#include <map>

namespace qopt {

/// Watches calibration, and keeps as many runs as a fixed amount of memory
/// holds. It keeps those whose inputs have the lowest hashes, so the choice
/// depends on neither the order of the runs nor the rank that saw them.
class CheckSet {
public:
  void add(llvm::ArrayRef<Tensor> inputs, llvm::ArrayRef<Tensor> outputs);

  /// Takes in what the other ranks saw.
  llvm::Error merge(Communicator &ranks);

  /// The numbers of the inputs that held one value throughout, or the same
  /// tensor in each of several runs while another input changed.
  llvm::SmallVector<unsigned> findConstantInputs() const;

  /// In the order of their hashes, so each prefix is a fair choice too.
  std::vector<Sample> takeSamples();

private:
  /// The lowest and the highest hash that was seen.
  struct Span {
    void add(Span other);
    bool isOne() const { return lowest == highest; }

    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;
  };
  struct InputHashes {
    Span tensors;
    /// Spans the one value of each uniform tensor. Any other tensor widens it.
    Span elements;
    int64_t values = 0;
  };

  void keep(uint64_t hash, Sample &&sample);

  std::map<uint64_t, Sample> kept;
  size_t bytes = 0;
  /// The lowest hash that was given up for lack of room.
  uint64_t limit = UINT64_MAX;
  std::vector<InputHashes> hashes;
};

} // namespace qopt

#endif // QOPT_REPAIR_CHECKSET_H
