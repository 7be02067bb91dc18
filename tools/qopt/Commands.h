// The subcommands, apart from how their arguments are parsed. Each returns
// whether it succeeded, having reported why not.

#ifndef QOPT_TOOLS_COMMANDS_H
#define QOPT_TOOLS_COMMANDS_H

#include "Base/Data/PhotoOptions.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace qopt::driver {

enum ExitStatus { Success = 0, Failure = 1, BadUsage = 2 };

/// What is not given has the library's default.
struct TrainingArguments {
  std::optional<int64_t> steps;
  std::optional<int64_t> batchSize;
  uint64_t seed = 0;
  std::string optimizer;
  std::optional<float> learningRate;
  std::optional<float> momentum;
  bool learnsScales = false;
  bool keepsFakeQuant = false;
  std::string checkpoint;
  std::optional<int64_t> checkpointInterval;
  std::optional<std::string> gradientCodec;
};

/// The arguments of all subcommands; each takes some.
struct Arguments {
  std::string model;
  /// The second model of `compare`.
  std::string quantized;
  std::vector<std::string> shapes;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::string entry;
  std::vector<std::string> carry;
  std::vector<std::string> last;
  std::string data;
  PhotoOptions photos;
  std::string labels;
  std::string output;

  std::string recipe;
  std::string method;
  std::string effort;
  std::string weights;
  std::vector<std::string> statistics;
  std::string saveStatistics;
  bool dynamic = false;
  bool reducesRange = false;
  bool isIntegerOnly = false;
  bool onlyMeasures = false;
  bool strict = false;
  TrainingArguments training;

  std::optional<double> minSqnr;
  std::optional<double> maxDrop;
  std::string saveRecipe;

  std::string target;
  std::string emit;
  unsigned threads = 0;
  bool reference = false;

  unsigned runs = 0;
  bool profile = false;
  bool json = false;

  /// Whether any flag but --recipe and --data says how to calibrate.
  bool tunesCalibration() const {
    return !method.empty() || !effort.empty() || dynamic || reducesRange ||
           isIntegerOnly || !statistics.empty() || !weights.empty();
  }
};

bool importModel(const Arguments &arguments);
bool quantizeModel(const Arguments &arguments);
bool trainModel(const Arguments &arguments);
bool explainModel(const Arguments &arguments);
bool compareModels(const Arguments &arguments);
bool exportModel(const Arguments &arguments);
bool compileModel(const Arguments &arguments);
bool runModel(const Arguments &arguments);
bool benchModel(const Arguments &arguments);

/// Whether mpirun started this process as a rank other than 0, in which case it
/// says that it leaves `work` to that rank.
bool leavesToRoot(const std::string &work);

/// Behaves as `mlir-opt` does.
ExitStatus runPasses(int argc, char **argv);

/// Takes MLIR's own flags for watching passes, such as --mlir-timing, out of
/// `words` and applies them. False after an error.
bool takeMlirFlags(std::vector<char *> &words);

/// The values of --target, joined by commas.
std::string listTargets();

/// LLVM's version and this machine's target.
std::string describeBuild();

} // namespace qopt::driver

#endif // QOPT_TOOLS_COMMANDS_H
