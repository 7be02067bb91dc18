// One rank's copy of all that training changes, and the step that changes it.

#ifndef QOPT_TRAIN_TRAINER_REPLICA_H
#define QOPT_TRAIN_TRAINER_REPLICA_H

#include "Base/Distributed/GradientReducer.h"
#include "Compile/Jit/Engine.h"
#include "Train/Trainer/Checkpoint.h"
#include "Train/Trainer/Dataset.h"
#include "Train/Trainer/ObserverState.h"
#include "Train/Trainer/Optimizer.h"

namespace qopt {

/// All ranks make the same calls, and hold the same bytes after each.
class Replica {
public:
  /// `model` is fake-quantized, and `options` has a batch size. Null after an
  /// error.
  static std::unique_ptr<Replica> create(mlir::func::FuncOp model,
                                         const Dataset &data,
                                         const TrainOptions &options,
                                         Communicator &ranks);

  ObserverState &getObservers() { return *observers; }
  size_t countTrained() const { return gradients.size(); }
  /// The steps done.
  int64_t getStep() const { return steps.getValues<int64_t>()[0]; }
  uint64_t getBytesSent() const { return reducer->getBytesSent(); }

  /// Trains on this rank's share of the batch. Returns the loss of all of it.
  mlir::FailureOr<float> step(const Dataset::Batch &batch, float learningRate);

  bool isFinite() const;

  /// Only rank 0 touches the file. Loading does nothing if there is none.
  llvm::Error save(llvm::StringRef path);
  llvm::Error load(llvm::StringRef path);

  /// Puts the weights and the ranges into the model.
  void writeToModel();

  mlir::InFlightDiagnostic emitError() const;
  /// Reports `error`, if it is one.
  mlir::LogicalResult check(llvm::Error error) const;

private:
  Replica(mlir::func::FuncOp model, const Dataset &data,
          const TrainOptions &options, Communicator &ranks);

  mlir::LogicalResult initialize();
  void describeCheckpoint();
  Engine *getEngine(const Dataset::Group &group, int64_t share);
  llvm::Error readShare(const Dataset::Batch &batch, const Engine &engine,
                        int64_t share);
  mlir::LogicalResult run(Engine &engine);

  mlir::func::FuncOp model;
  const Dataset &data;
  const TrainOptions &options;
  Communicator &ranks;

  llvm::SmallVector<mlir::Value> parameters;
  /// The compiled step's arguments and results, as `buildStep` describes them.
  std::vector<Tensor> arguments;
  std::vector<Tensor> results;
  /// Among `arguments`: the parameters, then the observers' buffers.
  llvm::MutableArrayRef<Tensor> state;
  /// The numbers, in `state`, of the tensors that get gradients.
  llvm::SmallVector<unsigned> trained;
  /// What the learning rate is multiplied by for each of them.
  llvm::SmallVector<float> gains;
  std::vector<float> gradients;

  std::optional<ObserverState> observers;
  std::optional<Optimizer> optimizer;
  std::optional<GradientReducer> reducer;
  std::map<const Dataset::Group *, std::unique_ptr<Engine>> engines;

  Tensor steps{ElementType::I64, {}};
  /// The gradient codec's state, only while a checkpoint is written or read.
  Tensor residuals;
  Checkpoint checkpoint;
};

} // namespace qopt

#endif // QOPT_TRAIN_TRAINER_REPLICA_H
