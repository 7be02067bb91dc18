#include "Console.h"

#include "Base/Support/Error.h"
#include "Base/Support/OutputFile.h"
#include "Compile/Jit/Engine.h"
#include "Compile/Jit/Progress.h"
#include "Compile/Library/LoadedLibrary.h"
#include "IR/Dialect/Diagnostics.h"
#include "IR/Rewrite/RunPasses.h"
#include "IR/Rewrite/Streaming.h"
#include "Import/Linalg/Stablehlo.h"
#include "Pipelines/ModelPart.h"
#include "Pipelines/PinShape.h"
#include "qopt/Pipelines.h"

#include "mlir/IR/AsmState.h"
#include "mlir/InitAllDialects.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;

namespace qopt::driver {

/// LLVM's parser keeps its flags in globals too.
static bool hasMlirFlags = false;

bool takeMlirFlags(std::vector<char *> &words) {
  std::vector<const char *> flags = {words.front()};
  for (auto word = words.begin();
       word != words.end() && StringRef(*word) != "--"; ++word)
    if (StringRef(*word).starts_with("--mlir-"))
      flags.push_back(std::exchange(*word, nullptr));
  if (std::erase(words, nullptr) == 0)
    return true;
  hasMlirFlags = true;
  registerPasses();
  registerAsmPrinterCLOptions();
  registerPassManagerCLOptions();
  registerDefaultTimingManagerCLOptions();
  return llvm::cl::ParseCommandLineOptions(flags.size(), flags.data(), "",
                                           &llvm::errs());
}

/// A program that reads our standard error can ask for what a terminal gets.
static bool showsProgress() {
  return llvm::errs().is_displayed() ||
         llvm::sys::Process::GetEnv("QOPT_PROGRESS");
}

Console::Console() : context(MLIRContext::Threading::DISABLED) {
  DialectRegistry registry;
  registerAllDialects(registry);
  registerDialects(registry);
  registerStablehloSyntax(registry);
  context.appendDialectRegistry(registry);
  context.allowUnregisteredDialects();
  context.loadDialect<QoptDialect>();
  // An op may hold megabytes of weights.
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
    print(diagnostic);
    for (Diagnostic &note : diagnostic.getNotes())
      print(note);
  });
  if (hasMlirFlags)
    applyDefaultTimingManagerCLOptions(timing);
  time = timing.getRootScope();
  if (!hasMlirFlags && !showsProgress())
    return;
  context.registerActionHandler([this](function_ref<void()> perform,
                                       const tracing::Action &action) {
    if (action.getTag() == PipelineAction::tag && hasMlirFlags) {
      PassManager &passes = static_cast<const PipelineAction &>(action).passes;
      passes.enableVerifier();
      passes.enableTiming(time);
      if (failed(applyPassManagerCLOptions(passes)))
        return;
    }
    if (action.getTag() != ProgressAction::tag || !showsProgress())
      return perform();
    const auto &progress = static_cast<const ProgressAction &>(action);
    showProgress(progress.activity, progress.done, progress.total);
    perform();
    if (progress.done + 1 == progress.total)
      clearProgress();
  });
}

void Console::print(Diagnostic &diagnostic) {
  std::string message = diagnostic.str();
  std::string place;
  Location location = diagnostic.getLocation();
  auto file = location->findInstanceOf<FileLineColLoc>();
  auto name = location->findInstanceOf<NameLoc>();
  if (file && file.getLine() > 0)
    place = llvm::formatv("{0}:{1}:{2}", file.getFilename().getValue(),
                          file.getLine(), file.getColumn());
  if (name && !StringRef(message).contains(name.getName()))
    message += (" (at '" + name.getName().getValue() + "')").str();
  if (!printed.insert(place + message).second)
    return;

  clearProgress();
  DiagnosticSeverity severity = diagnostic.getSeverity();
  (severity == DiagnosticSeverity::Error
       ? llvm::WithColor::error(llvm::errs(), place)
   : severity == DiagnosticSeverity::Warning
       ? llvm::WithColor::warning(llvm::errs(), place)
       : llvm::WithColor::note(llvm::errs(), place))
      << message << '\n';
}

void Console::showProgress(StringRef activity, int64_t done, int64_t total) {
  auto now = std::chrono::steady_clock::now();
  if (isProgressShown && now - lastProgress < std::chrono::milliseconds(100))
    return;
  lastProgress = now;
  showStatus(llvm::formatv("{0}: {1} of {2}", activity, done, total).str());
}

void Console::showStatus(StringRef line) {
  isProgressShown = true;
  llvm::errs() << '\r' << line << "\033[K";
}

void Console::clearProgress() {
  if (std::exchange(isProgressShown, false))
    llvm::errs() << "\r\033[K";
}

bool Console::check(llvm::Error error) {
  return succeeded(report(&context, std::move(error)));
}

OwningOpRef<ModuleOp> Console::load(const Arguments &arguments) {
  if (!check(checkDistinct({arguments.output, arguments.saveStatistics,
                            arguments.saveRecipe,
                            arguments.training.checkpoint})) ||
      (!arguments.output.empty() && !check(checkWritable(arguments.output))))
    return nullptr;
  if (isLibraryFile(arguments.model)) {
    check(makeError("'{0}' is a compiled library, which only run and bench "
                    "take; give the model that it was compiled from",
                    arguments.model));
    return nullptr;
  }
  return readModelPart(arguments.model, &context,
                       {arguments.inputs, arguments.outputs, arguments.entry},
                       arguments.shapes);
}

OwningOpRef<ModuleOp> Console::loadToRun(const Arguments &arguments) {
  OwningOpRef<ModuleOp> module = load(arguments);
  if (!module ||
      llvm::any_of(arguments.last,
                   [&](StringRef choice) {
                     return failed(keepLastPosition(*module, choice));
                   }) ||
      failed(carryStates(*module, arguments.carry)))
    return nullptr;
  return module;
}

static llvm::Error applyToLibrary(const Arguments &arguments,
                                  LoadedLibrary &library) {
  if (arguments.reference || arguments.profile)
    return makeError("--{0} needs the model, and '{1}' is a compiled library",
                     arguments.reference ? "reference" : "profile",
                     arguments.model);
  if (!arguments.inputs.empty() || !arguments.outputs.empty() ||
      !arguments.entry.empty())
    return makeError("'{0}' is a compiled library, which cannot be cut",
                     arguments.model);
  if (!arguments.carry.empty() || !arguments.last.empty())
    return makeError("'{0}' is a compiled library, whose ports are settled; "
                     "give --carry and --last to 'qopt compile'",
                     arguments.model);
  StringRef chosen = library.getTarget().name;
  if (!llvm::is_contained<StringRef>({"", "host", chosen}, arguments.target))
    return makeError("a library chooses its own target, and '{0}' chose '{1}', "
                     "not '{2}'",
                     arguments.model, chosen, arguments.target);
  for (const std::string &shape : arguments.shapes)
    if (llvm::Error error = pinShape(library.getInputs(), shape))
      return error;
  return arguments.output.empty() ? llvm::Error::success()
                                  : checkWritable(arguments.output);
}

std::unique_ptr<Runner> Console::open(const Arguments &arguments) {
  if (isLibraryFile(arguments.model)) {
    std::unique_ptr<LoadedLibrary> library =
        LoadedLibrary::open(arguments.model, arguments.threads, &context);
    if (!library || !check(applyToLibrary(arguments, *library)))
      return nullptr;
    return library;
  }
  OwningOpRef<ModuleOp> module = loadToRun(arguments);
  if (!module)
    return nullptr;
  return Engine::create(
      *module, {arguments.target, arguments.threads, arguments.reference});
}

} // namespace qopt::driver
