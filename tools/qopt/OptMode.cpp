#include "Base/Support/Error.h"
#include "Base/Support/InputFile.h"
#include "Base/Support/OutputFile.h"
#include "Commands.h"
#include "Import/Linalg/Stablehlo.h"
#include "OutputNames.h"
#include "Pipelines/ModelLimits.h"
#include "qopt/Pipelines.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;

namespace qopt::driver {

static ExitStatus toStatus(LogicalResult result) {
  return succeeded(result) ? Success : Failure;
}

static ExitStatus report(llvm::Error error) {
  if (!error)
    return Success;
  llvm::WithColor::error() << llvm::toString(std::move(error)) << '\n';
  return Failure;
}

static llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
readInput(StringRef path) {
  if (path == "-" && llvm::sys::Process::StandardInIsUserInput())
    llvm::errs() << "note: reading standard input until Ctrl-D\n";
  auto file = llvm::errorOrToExpected(llvm::MemoryBuffer::getFileOrSTDIN(path));
  if (!file || isBytecode(**file))
    return file;
  llvm::Expected<StringRef> text = checkText((*file)->getBuffer());
  if (!text)
    return text.takeError();
  if (text->size() == (*file)->getBufferSize())
    return file;
  return llvm::MemoryBuffer::getMemBufferCopy(*text,
                                              (*file)->getBufferIdentifier());
}

/// MlirOptMain parses and verifies in one step, so this parses ahead of it, and
/// leaves all other errors to it.
static llvm::Error checkNesting(llvm::MemoryBufferRef file,
                                const DialectRegistry &registry) {
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.allowUnregisteredDialects();
  ScopedDiagnosticHandler silence(&context, [](Diagnostic &) {});
  return parseShallowModule(file, &context).takeError();
}

ExitStatus runPasses(int argc, char **argv) {
  DialectRegistry registry;
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registerDialects(registry);
  registerStablehloSyntax(registry);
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
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return toStatus(MlirOptMain(argc, argv, input, output, registry));
  if (!checkOutputName(output, Format::Mlir))
    return Failure;
  if (StringRef(output).ends_with_insensitive(".mlirbc"))
    config.emitBytecode(true);

  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> file = readInput(input);
  if (llvm::Error error =
          file ? checkNesting(**file, registry) : file.takeError())
    return report(makeError("cannot read '{0}': {1}", input.getValue(),
                            llvm::toString(std::move(error))));
  auto transform = [&](raw_ostream &stream) {
    return MlirOptMain(stream, std::move(*file), registry, config);
  };
  if (output == "-")
    return toStatus(transform(llvm::outs()));
  // Given a file's name, MlirOptMain would destroy it even when it fails.
  return report(writeFile(output, [&](raw_ostream &stream) {
    return failed(transform(stream)) ? makeError("the passes failed")
                                     : llvm::Error::success();
  }));
}

} // namespace qopt::driver
