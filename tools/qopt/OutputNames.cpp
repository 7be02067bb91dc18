#include "OutputNames.h"

#include "Commands.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/WithColor.h"

using llvm::StringRef;

namespace qopt::driver {
namespace {

struct Naming {
  StringRef contents;
  StringRef advice;
  /// Those that fit, joined by spaces.
  StringRef extensions;
};

/// In the order of `Format`.
constexpr Naming namings[] = {
    {"MLIR", "write .mlir or .mlirbc", ".mlir .mlirbc .bc .txt"},
    {"ONNX", "write .onnx", ".onnx .pb"},
    {"a library", "a library needs a name such as libNAME.so", ".so"},
    {"NumPy arrays", "write .npz or .npy", ".npz .npy .zip"},
    {"a NumPy archive", "write .npz", ".npz .zip"},
    {"JSON", "write .json", ".json .yaml .yml .txt"},
    {"YAML", "write .yaml", ".yaml .yml .txt"},
    {"HTML", "write .html", ".html .htm"},
    {"LLVM IR", "write .ll", ".ll .txt"},
    {"assembly", "write .s", ".s .asm .txt"}};

/// Formats that a user may hope for, and that qopt never writes.
constexpr StringRef foreignExtensions =
    ".tosa .linalg .stablehlo .tflite .litert .ort .onnxtxt .pbtxt .pt .pt2 "
    ".pth .pte .safetensors .gguf .h5 .hdf5 .keras .mlmodel .mlpackage .engine "
    ".trt .vmfb .xml .pkl .mat .csv .tsv .parquet .toml .md .pdf .png .jpg "
    ".jpeg .svg .o .a .dll .dylib .wasm .c .cpp .h .py .gz .tar";

bool lists(StringRef extensions, StringRef extension) {
  return llvm::is_contained(llvm::split(extensions, ' '), extension);
}

} // namespace

bool checkOutputName(const std::string &path, Format format) {
  std::string extension = llvm::sys::path::extension(path).lower();
  auto fits = [&](const Naming &naming) {
    return lists(naming.extensions, extension);
  };
  const Naming &naming = namings[static_cast<size_t>(format)];
  if (fits(naming) ||
      (llvm::none_of(namings, fits) && !lists(foreignExtensions, extension)))
    return true;
  bool wantsExport = format == Format::Mlir && extension == ".onnx";
  llvm::WithColor::error() << "cannot write " << naming.contents << " to '"
                           << path << "', as " << extension
                           << " stands for another format; " << naming.advice
                           << (wantsExport ? ", and then use 'qopt export'\n"
                                           : "\n");
  return false;
}

bool checkOutputNames(const Arguments &arguments, Format format) {
  const std::string &checkpoint = arguments.training.checkpoint;
  if (!arguments.emit.empty())
    format = arguments.emit == "asm" ? Format::Assembly : Format::LlvmIr;
  // A run that has begun resumes under any name.
  return checkOutputName(arguments.output, format) &&
         checkOutputName(arguments.saveStatistics, Format::Json) &&
         checkOutputName(arguments.saveRecipe, Format::Yaml) &&
         (llvm::sys::fs::exists(checkpoint) ||
          checkOutputName(checkpoint, Format::Archive));
}

} // namespace qopt::driver
