#include "Commands.h"
#include "Support/Error.h"
#include "Support/OutputFile.h"
#include "qopt/Pipelines.h"

#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;

namespace qopt::driver {

ExitStatus runPasses(int argc, char **argv) {
  DialectRegistry registry;
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registerDialects(registry);
  registerAllPasses();
  registerPasses();
  std::string overview = registerCLIOptions(
      "qopt: MLIR's passes, and those that quantize\n", registry);
  llvm::cl::opt<std::string> input(llvm::cl::Positional,
                                   llvm::cl::desc("<input file>"),
                                   llvm::cl::init("-"));
  llvm::cl::opt<std::string> output("o", llvm::cl::desc("Output filename"),
                                    llvm::cl::value_desc("filename"),
                                    llvm::cl::init("-"));
  if (!llvm::cl::ParseCommandLineOptions(argc, argv, overview, &llvm::errs()))
    return BadUsage;
  if (output == "-")
    return succeeded(MlirOptMain(argc, argv, input, output, registry))
               ? Success
               : Failure;

  // MlirOptMain would destroy an existing output even when it fails.
  std::string problem;
  std::unique_ptr<llvm::MemoryBuffer> file = openInputFile(input, &problem);
  llvm::Error error =
      !file
          ? makeError("{0}", problem)
          : writeFile(output, [&](raw_ostream &stream) -> llvm::Error {
              if (failed(MlirOptMain(stream, std::move(file), registry,
                                     MlirOptMainConfig::createFromCLOptions())))
                return makeError("the passes failed");
              return llvm::Error::success();
            });
  if (!error)
    return Success;
  llvm::WithColor::error() << llvm::toString(std::move(error)) << '\n';
  return Failure;
}

} // namespace qopt::driver
