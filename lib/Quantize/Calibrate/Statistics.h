// The statistics of a model's observed values, and the file that stores them.

#ifndef QOPT_QUANTIZE_CALIBRATE_STATISTICS_H
#define QOPT_QUANTIZE_CALIBRATE_STATISTICS_H

#include "Base/Data/PhotoOptions.h"
#include "Base/Distributed/Communicator.h"
#include "IR/Dialect/State.h"
#include "Quantize/Calibrate/Profiles.h"
#include "qopt/Calibration.h"
#include "qopt/Numerics/Statistics.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringSet.h"

#include <map>

namespace qopt {

struct ValueStatistics {
  /// For people; the key identifies the value.
  std::string description;
  Statistics statistics;
  Profile profile;
};

/// By key, in order, so that a file's bytes depend only on its contents.
using StatisticsTable = std::map<std::string, ValueStatistics>;

/// One `qopt.observe`.
struct Observation {
  ObserveOp op;
  ObserverOp observer;
  /// A hash of all that computes the value, weights included, and of the axis.
  /// It is the same under any recipe, and differs for another model.
  std::string key;
  /// Whether the value is known without data.
  bool isConstant = false;
};

/// In program order.
/// `onlyReachable` leaves out the functions that the entry never calls.
std::vector<Observation> findObservations(mlir::ModuleOp module,
                                          bool onlyReachable = true);

/// The size of the last axis, or 0 if its channels get no statistics.
int64_t countChannels(Observation observation);

/// The layers whose input has channels, each with that input's key.
std::vector<std::pair<WeightedLayer, std::string>>
findObservedLayers(mlir::ModuleOp module,
                   llvm::ArrayRef<Observation> observations);

/// Is shown the inputs and the outputs of each run of the float model.
using RunWatcher = std::function<void(llvm::ArrayRef<Tensor> inputs,
                                      llvm::ArrayRef<Tensor> outputs)>;

/// An op that nothing can run, and the keys of the values that depend on it.
struct Blockage {
  std::string op;
  llvm::StringSet<> keys;
};

struct CollectOptions {
  /// Data is a path or `samples`. With neither, only constants are observed.
  bool hasData() const { return !data.empty() || samples; }

  llvm::StringRef data;
  unsigned threads = 0;
  /// Collects what any method could need, not just what the specs do.
  bool everything = false;
  PhotoOptions photos;
  Refinements refinements;
  const Samples *samples = nullptr;
  RunWatcher watchRun;
  StatePorts states;
  /// Is told of an op that cannot be run.
  std::optional<Blockage> *blockage = nullptr;
};

/// Runs this rank's share of the data through the compiled model, and gives the
/// statistics of all of it.
mlir::FailureOr<StatisticsTable>
collectStatistics(mlir::ModuleOp module,
                  llvm::ArrayRef<Observation> observations,
                  const CollectOptions &options, Communicator &ranks);

inline constexpr int64_t statisticsVersion = 2;

llvm::Expected<StatisticsTable> readStatistics(llvm::StringRef path);
llvm::Error writeStatistics(llvm::StringRef path, const StatisticsTable &table);

/// In branches and loops, takes out the observations that saw nothing, gives
/// the layers that read them dynamic scales, and warns. Says whether there were
/// any.
bool replaceUnseenRanges(mlir::ModuleOp module,
                         llvm::ArrayRef<Observation> observations,
                         const StatisticsTable &table,
                         const std::optional<Blockage> &blockage);

/// Takes out of integers each join, such as a concat, whose one scale would
/// erase one of its inputs. Returns whether there was any.
bool separateUnevenJoins(mlir::ModuleOp module,
                         llvm::ArrayRef<Observation> observations,
                         const StatisticsTable &table);

/// Writes into the IR what the chosen refinements read.
mlir::LogicalResult attachStatistics(mlir::ModuleOp module,
                                     llvm::ArrayRef<Observation> observations,
                                     StatisticsTable table, Refinements chosen);

} // namespace qopt

#endif // QOPT_QUANTIZE_CALIBRATE_STATISTICS_H
