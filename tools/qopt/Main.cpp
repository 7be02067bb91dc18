// The command line. docs/reference/cli.md describes it.

#include "Base/Distributed/GradientReducer.h"
#include "Commands.h"
#include "Exits.h"
#include "OutputNames.h"

#include <CLI/CLI.hpp>

#include <cmath>
#include <filesystem>
#include <malloc.h>
#include <unistd.h>

using namespace qopt::driver;

namespace {

/// Declares one subcommand, from the options that several have in common.
class Command {
public:
  Command(CLI::App &parent, const char *name, const char *summary,
          Arguments &arguments)
      : app(parent.add_subcommand(name, summary)), arguments(arguments) {
    app->add_option(
           "MODEL", arguments.model,
           "An .onnx, .mlir or .mlirbc file; to run or bench, also a .so")
        ->required();
    app->add_option("--shape", arguments.shapes,
                    "Pin an input's symbolic dimensions")
        ->type_name("NAME=1x128")
        ->allow_extra_args(false);
    for (CLI::Option *list : {option("--inputs", arguments.inputs,
                                     "Start the model at these values"),
                              option("--outputs", arguments.outputs,
                                     "End the model at these values")})
      list->type_name("A,B")->delimiter(',')->allow_extra_args(false);
    option("--entry", arguments.entry, "The function of an MLIR module to use")
        ->type_name("NAME");
  }

  Command &output(const char *help) {
    app->add_option("-o,--output", arguments.output, help)
        ->type_name("FILE")
        ->required();
    return *this;
  }

  /// The main output is MLIR unless this is called, before `runs`.
  Command &writes(Format written) {
    format = written;
    return *this;
  }

  Command &data(bool isRequired) {
    CLI::Option *data =
        app->add_option("--data", arguments.data,
                        "A .npy, a .npz, or a folder of them or of photos")
            ->type_name("PATH")
            ->required(isRequired);
    auto forPhotos = [&](const char *name, auto &value, const char *help) {
      return app->add_option(name, value, help)->group("Photos")->needs(data);
    };
    qopt::PhotoOptions &photos = arguments.photos;
    forPhotos("--preset", photos.preset, "Sets the next four")
        ->check(CLI::IsMember({"imagenet"}));
    forPhotos("--resize", photos.resize, "Scale the shorter side to this")
        ->check(CLI::Range(1, 16384));
    forPhotos("--crop", photos.crop,
              "Cut a square of this side from the middle")
        ->check(CLI::Range(1, 16384));
    for (CLI::Option *list :
         {forPhotos("--mean", photos.mean,
                    "Subtract this from pixels in [0, 1]"),
          forPhotos("--std", photos.deviation, "Then divide them by this")})
      list->type_name("R,G,B")->delimiter(',')->allow_extra_args(false);
    return *this;
  }

  Command &labels() {
    app->add_option("--labels", arguments.labels,
                    "The class of each sample, as .npy or .npz")
        ->type_name("FILE");
    return *this;
  }

  /// Comes after `data`.
  Command &budget() {
    CLI::Validator isFinite = CLI::Range(-1e6, 1e6).description("");
    CLI::Option *sqnr =
        option("--min-sqnr", arguments.minSqnr,
               "Raise precision until each output's SQNR is this, or fail")
            ->type_name("DB")
            ->check(isFinite)
            ->needs("--data");
    option("--max-drop", arguments.maxDrop,
           "Or until accuracy is within this of the float model's")
        ->type_name("POINTS")
        ->check(CLI::Range(0.0, 100.0).description(""))
        ->needs("--data")
        ->excludes(sqnr);
    option("--save-recipe", arguments.saveRecipe,
           "Keep the repair's choices; a budget puts them beside the model")
        ->type_name("FILE");
    labels();
    app->get_option("--labels")->needs("--max-drop");
    return *this;
  }

  Command &carry() {
    option("--carry", arguments.carry,
           "Feed an output to an input of the next run; each may hold a *")
        ->type_name("OUTPUT=INPUT")
        ->allow_extra_args(false);
    return *this;
  }

  Command &last() {
    option("--last", arguments.last,
           "Compute only an output's last position along an axis")
        ->type_name("OUTPUT:AXIS")
        ->allow_extra_args(false);
    return *this;
  }

  Command &weights() {
    option(
        "--weights", arguments.weights,
        "Store matrices in blocks, as for a language model; data is optional")
        ->check(CLI::IsMember({"int8", "int4"}));
    return carry();
  }

  Command &secondModel() {
    app->get_option("MODEL")->description("The float model");
    option("QUANTIZED", arguments.quantized, "Its Q/DQ form, as MLIR or ONNX")
        ->required();
    return *this;
  }

  Command &threads() {
    app->add_option("--threads", arguments.threads,
                    "The default is one on each core")
        ->check(CLI::Range(1, 1024));
    return *this;
  }

  Command &target() {
    app->add_option("--target", arguments.target,
                    "The default is that of a fused model, or else host")
        ->type_name("NAME:{" + listTargets() + "}");
    return threads();
  }

  Command &calibration(bool needsData = false) {
    app->add_option("--recipe", arguments.recipe,
                    "A YAML file that says how to quantize")
        ->type_name("FILE");
    app->add_option("--method", arguments.method,
                    "How activations find their range")
        ->check(CLI::IsMember(
            {"minmax", "moving_average", "percentile", "mse", "entropy"}));
    app->add_option("--effort", arguments.effort,
                    "high rounds weights with more care, and takes longer")
        ->check(CLI::IsMember({"normal", "high"}));
    app->add_option("--statistics", arguments.statistics,
                    "Saved statistics, in place of data or with it")
        ->type_name("FILE")
        ->allow_extra_args(false);
    return flag("--dynamic", arguments.dynamic,
                "Find all scales at run time, which needs no data")
        .flag("--reduce-range", arguments.reducesRange,
              "Use 7-bit weights, for runtimes whose sums saturate")
        .flag("--integer-only", arguments.isIntegerOnly,
              "Choose scales and ops for a device without floats")
        .flag("--no-repair", arguments.onlyMeasures,
              "Measure the result and warn, but change nothing")
        .data(needsData)
        .threads();
  }

  Command &flag(const char *name, bool &value, const char *help) {
    app->add_flag(name, value, help);
    return *this;
  }

  template <typename T>
  CLI::Option *option(const char *name, T &value, const char *help) {
    return app->add_option(name, value, help);
  }

  /// Under mpirun, every rank runs it and not just rank 0. Call it before
  /// `runs`.
  Command &sharedByRanks() {
    isShared = true;
    return *this;
  }

  Command &runs(bool (*function)(const Arguments &), int &status) {
    app->callback([*this, function, &status] {
      if (isShared || !leavesToRoot("'" + app->get_name() + "'"))
        status = checkOutputNames(arguments, format) && function(arguments)
                     ? Success
                     : Failure;
    });
    return *this;
  }

private:
  CLI::App *app;
  Arguments &arguments;
  Format format = Format::Mlir;
  bool isShared = false;
};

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
