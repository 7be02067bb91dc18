// The observers' buffers, in the tensors that the compiled step reads.

#ifndef QOPT_TRAIN_TRAINER_OBSERVERSTATE_H
#define QOPT_TRAIN_TRAINER_OBSERVERSTATE_H

#include "Base/Distributed/Communicator.h"
#include "IR/Rewrite/FakeQuant.h"
#include "qopt/Training.h"

namespace qopt {

class ObserverState : public Observers {
public:
  /// Fills `tensors`, which has `buffer::Count` for each observer.
  ObserverState(std::vector<SimulatedObserver> observers,
                llvm::MutableArrayRef<Tensor> tensors);

  size_t setObserverEnabled(bool enabled, llvm::StringRef name) override;
  size_t setFakeQuantEnabled(bool enabled, llvm::StringRef name) override;
  std::map<std::string, ObserverBuffers> getBuffers() const override;

  /// The numbers of the observers that a glob names.
  llvm::SmallVector<size_t> find(llvm::StringRef name) const;

  /// The name of one of the tensors, such as "obs0.scale".
  std::string getName(size_t tensor) const;
  /// A tensor that gets a gradient.
  struct Learned {
    size_t tensor;
    /// A change that matters about as much as moving a weight by one code.
    float unit;
  };
  llvm::SmallVector<Learned> findLearned() const;
  /// Over all weights' channels; with no weights, a scale typical of 8 bits.
  float getMedianWeightScale() const;
  /// Describes the grids, apart from their scales.
  std::string describeGrids() const;

  llvm::Error replicateFlags(Communicator &ranks);

  /// Takes the new buffers from the front of a step's `results`, and returns
  /// the rest.
  llvm::ArrayRef<Tensor> update(llvm::ArrayRef<Tensor> results);

  /// Gives each observer op the range from which conversion finds its scale.
  void writeRanges();

private:
  Tensor &get(size_t observer, size_t kind) const {
    return tensors[observer * buffer::Count + kind];
  }
  ObserverBuffers read(size_t observer) const;
  size_t setFlag(buffer::Kind kind, bool value, llvm::StringRef name);

  std::vector<SimulatedObserver> observers;
  llvm::MutableArrayRef<Tensor> tensors;
};

} // namespace qopt

#endif // QOPT_TRAIN_TRAINER_OBSERVERSTATE_H
