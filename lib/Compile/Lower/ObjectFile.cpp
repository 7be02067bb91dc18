#include "Base/Support/Error.h"
#include "Compile/Lower/Lower.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/ThreadPool.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;

namespace qopt::codegen {

static std::unique_ptr<llvm::TargetMachine> createMachine(const Target &target,
                                                          std::string &error) {
  static const bool initialized = [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargets();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllAsmParsers();
    llvm::InitializeAllAsmPrinters();
    return true;
  }();
  (void)initialized;

  llvm::Triple triple(llvm::sys::getProcessTriple());
  if (target.architecture != llvm::Triple::UnknownArch)
    triple.setArch(target.architecture);
  const llvm::Target *backend =
      llvm::TargetRegistry::lookupTarget(triple, error);
  if (!backend)
    return nullptr;
  SmallVector<std::string> features;
  for (StringRef feature : llvm::split(target.features, ','))
    if (!feature.empty())
      features.push_back(("+" + feature).str());
  // Only a tuning flag: without it LLVM splits vpdpwssd in two.
  if (triple.isX86())
    features.emplace_back("+fast-dpwssd");
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(backend->createTargetMachine(
      triple, "", llvm::join(features, ","), options, llvm::Reloc::PIC_,
      std::nullopt, llvm::CodeGenOptLevel::Default));
}

/// What `addPassesToEmitFile` adds, which has no way to leave out a pass.
static LogicalResult addCodegenPasses(llvm::TargetMachine &machine,
                                      llvm::legacy::PassManager &passes,
                                      llvm::raw_pwrite_stream &stream,
                                      llvm::CodeGenFileType type) {
  llvm::TargetPassConfig *config = machine.createPassConfig(passes);
  auto *information = new llvm::MachineModuleInfoWrapperPass(&machine);
  config->setDisableVerify(true);
  // On x86 this pass only regroups additions, which makes a tile spill its
  // sums.
  if (machine.getTargetTriple().isX86())
    config->disablePass(&llvm::MachineCombinerID);
  passes.add(config);
  passes.add(information);
  if (config->addISelPasses())
    return failure();
  config->addMachinePasses();
  config->setInitialized();
  if (machine.addAsmPrinter(passes, stream, nullptr, type,
                            information->getMMI().getContext()))
    return failure();
  passes.add(llvm::createFreeMachineFunctionPass());
  return success();
}

/// With no `type`, gives the IR as text.
static llvm::Expected<ObjectFile>
emitFile(llvm::Module &module, const Target &target,
         std::optional<llvm::CodeGenFileType> type) {
  std::string error;
  std::unique_ptr<llvm::TargetMachine> machine = createMachine(target, error);
  if (!machine)
    return makeError("cannot generate code for '{0}': {1}", target.name, error);
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());

  SmallVector<char, 0> object;
  llvm::raw_svector_ostream stream(object);
  llvm::legacy::PassManager passes;
  if (!type)
    module.print(stream, nullptr);
  else if (failed(addCodegenPasses(*machine, passes, stream, *type)))
    return makeError("LLVM cannot write an object file for '{0}'", target.name);
  passes.run(module);
  return std::make_unique<llvm::SmallVectorMemoryBuffer>(
      std::move(object), /*RequiresNullTerminator=*/false);
}

llvm::Expected<ObjectFile> emitObject(llvm::Module &module,
                                      const Target &target) {
  return emitFile(module, target, llvm::CodeGenFileType::ObjectFile);
}

/// Moves kernels to a module of their own. The cut depends only on the kernels,
/// so every machine writes the same files.
static OwningOpRef<ModuleOp> takePart(ModuleOp kernels) {
  // Enough to pay for setting LLVM up.
  constexpr int64_t minOps = 8000;
  OwningOpRef<ModuleOp> part = ModuleOp::create(kernels.getLoc());
  for (int64_t ops = 0; ops < minOps && !kernels.getBody()->empty();) {
    Operation &kernel = kernels.getBody()->front();
    kernel.walk([&](Operation *) { ++ops; });
    kernel.moveBefore(part->getBody(), part->getBody()->end());
  }
  return part;
}

namespace {

/// Kernels on their way through LLVM, which needs a context for each thread.
struct Part {
  LogicalResult translate(ModuleOp kernels, StringRef prefix) {
    module = translateModuleToLLVMIR(kernels, *context);
    if (!module)
      return failure();
    for (llvm::Function &function : module->getFunctionDefs()) {
      function.setName((prefix + function.getName()).str());
      function.setVisibility(llvm::GlobalValue::HiddenVisibility);
      function.setDoesNotThrow();
    }
    return success();
  }

  /// The kernels are already in their final form: LLVM's optimizer would take
  /// longer than all the rest, and makes none of them faster.
  void compile(const Target &target) {
    error = llvm::toString(emitObject(*module, target).moveInto(object));
    module.reset();
    context.reset();
  }

  std::unique_ptr<llvm::LLVMContext> context =
      std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> module;
  ObjectFile object;
  std::string error;
};

} // namespace

LogicalResult writeListing(ModuleOp kernels, const Target &target,
                           Listing listing, raw_ostream &stream) {
  Part all;
  if (failed(all.translate(kernels, "")))
    return failure();
  llvm::Expected<ObjectFile> text =
      emitFile(*all.module, target,
               listing == Listing::Assembly
                   ? std::optional(llvm::CodeGenFileType::AssemblyFile)
                   : std::nullopt);
  if (!text)
    return emitError(kernels.getLoc(), llvm::toString(text.takeError()));
  stream << (*text)->getBuffer();
  return success();
}

FailureOr<std::vector<ObjectFile>>
compileToObjects(ModuleOp kernels, const Target &target, StringRef prefix) {
  // The caller's MLIR context need not be safe for threads, so this thread
  // translates each part while others compile the earlier ones.
  std::deque<Part> parts;
  llvm::DefaultThreadPool pool;
  // Even with no kernels, since the JIT needs LLVM's backends set up.
  while (parts.empty() || !kernels.getBody()->empty()) {
    Part &part = parts.emplace_back();
    if (failed(part.translate(*takePart(kernels), prefix)))
      return failure();
    if (kernels.getBody()->empty())
      part.compile(target);
    else
      pool.async([&part, &target] { part.compile(target); });
  }
  pool.wait();
  std::vector<ObjectFile> objects;
  for (Part &part : parts) {
    if (!part.object)
      return emitError(kernels.getLoc(), part.error);
    objects.push_back(std::move(part.object));
  }
  return objects;
}

} // namespace qopt::codegen
