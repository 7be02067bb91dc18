// The command line. docs/reference/cli.md describes it.

#include "Base/Distributed/GradientReducer.h"
#include "Command.h"
#include "Exits.h"
#include "OutputNames.h"

#include <CLI/CLI.hpp>

#include <cmath>
#include <filesystem>
#include <malloc.h>
#include <unistd.h>

using namespace qopt::driver;

namespace {

bool quantizeWithData(const Arguments &arguments) {
  if (arguments.data.empty() && arguments.statistics.empty() &&
      !arguments.dynamic && arguments.recipe.empty() &&
      arguments.weights.empty())
    throw CLI::RequiredError("--data, --statistics, --weights or --dynamic");
  if (std::isnan(arguments.minSqnr.value_or(arguments.maxDrop.value_or(0))))
    throw CLI::ValidationError("a budget must be a number");
  return quantizeModel(arguments);
}

void addTrainCommand(CLI::App &app, Arguments &arguments, int &status) {
  TrainingArguments &training = arguments.training;
  Command train(
      app, "train",
      "Fine-tune a float model with fake quantization, and write it in int8",
      arguments);
  train.output("The Q/DQ model, as .mlir or .mlirbc")
      .calibration(/*needsData=*/true)
      .labels()
      .flag("--learn-scales", training.learnsScales,
            "Learn every scale by gradient, not just the activations'")
      .flag("--no-convert", training.keepsFakeQuant,
            "Write the fake-quantized model")
      .flag("--json", arguments.json, "Print one JSON object")
      .sharedByRanks()
      .runs(trainModel, status);
  CLI::Range positive(1, 1'000'000'000);
  train
      .option("--steps", training.steps,
              "The default is three passes over the data, at most 2000")
      ->check(CLI::Range(0, 1'000'000'000));
  train
      .option("--batch-size", training.batchSize,
              "Over all ranks; the default makes 32 rows")
      ->check(positive);
  train.option("--seed", training.seed, "Decides the order of the samples");
  train.option("--optimizer", training.optimizer, "The default is adam")
      ->check(CLI::IsMember({"adam", "sgd"}));
  train
      .option("--learning-rate", training.learningRate,
              "That of the first step; it falls linearly")
      ->check(CLI::Range(0.0, 1e38));
  train.option("--momentum", training.momentum, "The default is 0.9")
      ->check(CLI::Range(0.0, 0.9999));
  CLI::Option *checkpoint =
      train
          .option("--checkpoint", training.checkpoint,
                  "Save the run here, and resume it if the file exists")
          ->type_name("FILE");
  train
      .option("--checkpoint-every", training.checkpointInterval,
              "In steps; the default is 100")
      ->check(positive)
      ->needs(checkpoint);
  train
      .option("--gradient-codec", training.gradientCodec,
              "The format of gradients between ranks")
      ->check(CLI::IsMember(qopt::GradientReducer::getCodecNames()));
}

void addCommands(CLI::App &app, Arguments &arguments, int &status) {
  Command(app, "import", "Bring a model to the qopt dialect", arguments)
      .output("The model, as .mlir or .mlirbc")
      .runs(importModel, status);
  Command(app, "quantize", "Calibrate a float model, and write it in int8",
          arguments)
      .output("The Q/DQ model, as .mlir or .mlirbc")
      .calibration()
      .weights()
      .budget()
      .flag("--json", arguments.json, "Print the summary as one JSON object")
      .flag("--strict", arguments.strict,
            "Fail if a convolution or matmul stays in float unasked")
      .sharedByRanks()
      .runs(quantizeWithData, status)
      .option("--save-statistics", arguments.saveStatistics,
              "Keep what calibration saw, for reuse")
      ->type_name("FILE");
  addTrainCommand(app, arguments, status);
  Command(app, "explain", "Say what became of each op, and why", arguments)
      .calibration()
      .weights()
      .flag("--json", arguments.json, "Print JSON")
      .runs(explainModel, status);
  Command(app, "compare",
          "Show how much accuracy was lost, and in which layers", arguments)
      .secondModel()
      .carry()
      .data(true)
      .labels()
      .target()
      .flag("--json", arguments.json, "Print one JSON object")
      .writes(Format::Html)
      .runs(compareModels, status)
      .option("--html", arguments.output, "Write a page with charts too")
      ->type_name("FILE");
  Command(app, "export", "Write a float or Q/DQ model as ONNX", arguments)
      .output("The model, as .onnx")
      .writes(Format::Onnx)
      .runs(exportModel, status);
  Command compile(app, "compile",
                  "Write a model as a shared library and a C header",
                  arguments);
  compile.output("The library, as libNAME.so; NAME.h goes beside it")
      .carry()
      .last()
      .writes(Format::Library)
      .runs(compileModel, status)
      .option("--target", arguments.target,
              "One or more, joined by commas; by default as for run")
      ->type_name("NAMES:{" + listTargets() + "}");
  compile
      .option("--emit", arguments.emit,
              "Write the kernels as text, in place of a library")
      ->check(CLI::IsMember({"llvm", "asm"}));
  Command(app, "run", "Run a model on data", arguments)
      .data(true)
      .output("The outputs, as .npz")
      .target()
      .carry()
      .last()
      .flag("--reference", arguments.reference, "Use the scalar interpreter")
      .writes(Format::Arrays)
      .runs(runModel, status);
  Command(app, "bench", "Time a model", arguments)
      .data(false)
      .target()
      .carry()
      .last()
      .flag("--profile", arguments.profile, "Time each kernel too")
      .flag("--json", arguments.json, "Print one JSON object")
      .runs(benchModel, status)
      .option("--runs", arguments.runs, "The default is a second's worth")
      ->check(CLI::Range(1, 100'000'000));
}

/// A bare word that is no file is more likely a misspelt subcommand.
bool isForSubcommands(const std::string &first) {
  std::error_code ignored;
  return first == "--help" || first == "-h" || first == "--version" ||
         (first.find_first_of("-./") == std::string::npos &&
          !std::filesystem::exists(first, ignored));
}

int run(int argc, char **argv) {
  CLI::App app("qopt quantizes neural networks to int8, and compiles them.",
               "qopt");
  app.set_version_flag(
      "--version", [] { return "qopt " QOPT_VERSION ", " + describeBuild(); });
  app.footer("With no subcommand, qopt FILE.mlir [OPTIONS] behaves as mlir-opt "
             "does, and also\n"
             "has --qopt-prepare, --qopt-annotate, --qopt-insert-observers, "
             "--qopt-calibrate,\n"
             "--qopt-convert and --qopt-fuse. 'qopt - --help' lists all of its "
             "options.\nSubcommands take its --mlir-print-ir-* and "
             "--mlir-timing flags too.");
  app.require_subcommand(1);
  Arguments arguments;
  int status = Success;
  addCommands(app, arguments, status);

  std::string first = argc > 1 ? argv[1] : "";
  bool isSubcommand = !app.get_subcommands([&](CLI::App *command) {
                            return command->check_name(first);
                          })
                           .empty();
  if (argc > 1 ? !isSubcommand && !isForSubcommands(first)
               : !isatty(STDIN_FILENO))
    return leavesToRoot("passes") ? Success : runPasses(argc, argv);
  if (!isSubcommand && !first.starts_with("-")) {
    if (argc > 1)
      std::cerr << "error: '" << first
                << "' is neither a subcommand nor a file\n";
    std::cerr << app.help();
    return BadUsage;
  }
  std::vector<char *> words(argv, argv + argc);
  if (!takeMlirFlags(words))
    return BadUsage;
  try {
    app.parse(static_cast<int>(words.size()), words.data());
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? Success : BadUsage;
  }
  return status;
}

/// Passes copy one weight after another. If each went back to the system when
/// freed, the next would have to fault its pages in anew.
void keepFreedMemory() {
#ifdef __GLIBC__
  constexpr int largestBlock = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, largestBlock);
  mallopt(M_TRIM_THRESHOLD, 2 * largestBlock);
#endif
}

} // namespace

int main(int argc, char **argv) {
  explainSuddenExits();
  keepFreedMemory();
  try {
    int status = run(argc, argv);
    return flushResults() ? status : Failure;
  } catch (const std::exception &error) {
    std::cerr << "error: " << error.what() << '\n';
  }
  return Failure;
}
