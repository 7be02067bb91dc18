#include "Compile/Pipeline/FusedModel.h"

#include "Compile/Fuse/Fuse.h"
#include "Compile/Legalize/Legalize.h"
#include "IR/Dialect/State.h"
#include "IR/Rewrite/RunPasses.h"
#include "qopt/Transforms/Passes.h"

using namespace mlir;

namespace qopt {

FailureOr<FusedModel> FusedModel::create(ModuleOp original, StringRef target,
                                         TakeForeignOps takeForeignOps) {
  OwningOpRef<ModuleOp> module = original.clone();
  PassManager passes(original.getContext());
  passes.addPass(createFusePass({target.str()}));
  if (failed(findEntry(*module)) || failed(runPasses(passes, *module)))
    return failure();
  func::FuncOp function = *findEntry(*module);
  FailureOr<Signature> signature = getSignature(function);
  if (failed(signature) ||
      (takeForeignOps && failed(takeForeignOps(function))) ||
      failed(codegen::checkSupported(function)))
    return failure();
  if (failed(codegen::formAttention(function)))
    return failure();
  size_t states = getStates(function).size();
  signature->inputs.pop_back_n(states);
  signature->inputHalves.pop_back_n(states);
  signature->outputs.pop_back_n(states);
  signature->outputHalves.pop_back_n(states);
  const Target *recorded = getRecordedTarget(*module);
  return FusedModel{std::move(module), function, std::move(*signature),
                    recorded};
}

ModuleOp runBackEnd(ModuleOp module, const codegen::BackEndOptions &options) {
  PassManager passes(module.getContext());
  // Lowering verifies the kernels once, and after each pass would be slow.
  passes.enableVerifier(false);
  codegen::buildBackEnd(passes, options);
  return failed(runPasses(passes, module)) ? ModuleOp()
                                           : codegen::findKernels(module);
}

FailureOr<CompiledModel>
CompiledModel::create(ModuleOp module, const codegen::BackEndOptions &options,
                      function_ref<int64_t(Value)> placeConstant,
                      StringRef prefix) {
  ModuleOp kernels = runBackEnd(module, options);
  if (!kernels)
    return failure();
  auto objects = codegen::compileToObjects(kernels, *options.target, prefix);
  FailureOr<codegen::Plan> plan =
      codegen::Plan::read(*findEntry(module), placeConstant);
  if (failed(objects) || failed(plan))
    return failure();
  for (std::string &kernel : plan->kernels)
    kernel.insert(0, prefix);
  return CompiledModel{std::move(*plan), std::move(*objects)};
}

} // namespace qopt
