// The options that several subcommands have in common.

#ifndef QOPT_TOOLS_QOPT_COMMAND_H
#define QOPT_TOOLS_QOPT_COMMAND_H

#include "Commands.h"
#include "OutputNames.h"

#include <CLI/CLI.hpp>

namespace qopt::driver {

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

} // namespace qopt::driver

#endif // QOPT_TOOLS_QOPT_COMMAND_H
