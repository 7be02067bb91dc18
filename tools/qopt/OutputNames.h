// Refuses an output whose name promises another format than it would hold.

#ifndef QOPT_TOOLS_OUTPUTNAMES_H
#define QOPT_TOOLS_OUTPUTNAMES_H

#include <string>

namespace qopt::driver {

struct Arguments;

enum class Format {
  Mlir,
  Onnx,
  Library,
  Arrays,
  Archive,
  Json,
  Yaml,
  Html,
  LlvmIr,
  Assembly
};

/// Whether `path` may hold `format`, having reported why not. An extension that
/// stands for no format may hold any.
bool checkOutputName(const std::string &path, Format format);

/// The same for each output of a subcommand, whose main one is of `format`.
bool checkOutputNames(const Arguments &arguments, Format format);

} // namespace qopt::driver

#endif // QOPT_TOOLS_OUTPUTNAMES_H
