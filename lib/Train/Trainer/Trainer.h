// Training for a caller that has joined the ranks itself.

#ifndef QOPT_TRAIN_TRAINER_TRAINER_H
#define QOPT_TRAIN_TRAINER_TRAINER_H

#include "Base/Data/SampleReader.h"
#include "Base/Distributed/Communicator.h"
#include "qopt/Training.h"

namespace qopt {

struct TrainEnvironment {
  Communicator &ranks;
  /// How to read the data, if it is photos.
  PhotoOptions photos;
  /// A path on the disk that is to hold a copy of the samples, or "-" for the
  /// temporary folder.
  llvm::StringRef neighbour = "-";
};

mlir::LogicalResult train(mlir::ModuleOp module, const TrainOptions &options,
                          const TrainEnvironment &environment);

} // namespace qopt

#endif // QOPT_TRAIN_TRAINER_TRAINER_H
