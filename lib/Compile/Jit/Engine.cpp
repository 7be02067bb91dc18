#include "Compile/Jit/Engine.h"

#include "IR/Analysis/Batching.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Interpreter/Interpreter.h"
#include "IR/Rewrite/SymbolicShapes.h"

using namespace mlir;

namespace qopt {

/// Bounds the memory of a model whose every shape needs a program of its own.
static constexpr size_t maxPrograms = 128;

Engine::Engine(FusedModel fused, const ExecutableOptions &options,
               EngineTesting testing)
    : Runner(fused.function.getContext()), isReference(options.reference),
      model(std::move(fused)),
      carried(getStates(model.function), model.function),
      workspace(options.reference ? 1
                : options.threads ? static_cast<int>(options.threads)
                                  : runtime::countAvailableCpus()) {
  signature = model.signature;
  target = testing.substitute ? testing.substitute : model.target;
  workspace.guardsBuffers = testing.guardsBuffers;
}

std::unique_ptr<Engine> Engine::create(ModuleOp module,
                                       const ExecutableOptions &options,
                                       EngineTesting testing) {
  auto foreignOps = std::make_unique<ForeignOps>();
  FailureOr<FusedModel> model =
      FusedModel::create(module, options.target, [&](func::FuncOp function) {
        return foreignOps->takeFrom(function);
      });
  if (failed(model))
    return nullptr;
  std::unique_ptr<Engine> engine(
      new Engine(std::move(*model), options, testing));
  engine->foreignOps = std::move(foreignOps);
  if (options.reference)
    return engine;
  if (failed(engine->check(checkRunsHere(*engine->target))))
    return nullptr;
  if (options.target.empty() && engine->target == &getTargets().front())
    emitRemark(UnknownLoc::get(module.getContext()), portableTargetRemark);
  return engine;
}

bool Engine::hasIndependentRows() const {
  return carried.empty() && qopt::hasIndependentRows(model.function);
}

Program *Engine::prepareGeneral(ArrayRef<Tensor> inputs) {
  if (!general) {
    ScopedDiagnosticHandler silence(context, [](Diagnostic &) {});
    general =
        Program::compile(model.module->clone(), *target, weights, workspace);
  }
  return *general && !(*general)->prepare(inputs).failed() ? general->get()
                                                           : nullptr;
}

void Engine::resetStates() {
  carried.reset();
  if (general && *general)
    (*general)->resetStates();
}

LogicalResult Engine::execute(ArrayRef<Tensor> inputs,
                              std::vector<Tensor> &outputs,
                              const RunHooks &hooks) {
  return carried.empty() ? runForShapes(inputs, outputs, hooks)
                         : runWithStates(inputs, outputs, hooks);
}

LogicalResult Engine::runWithStates(ArrayRef<Tensor> inputs,
                                    std::vector<Tensor> &outputs,
                                    const RunHooks &hooks) {
  if (isReference) {
    if (failed(runForShapes(carried.complete(inputs), outputs, hooks)) ||
        failed(check(carried.advance(outputs))))
      return failure();
    outputs.resize(signature.outputs.size());
    return success();
  }
  if (!general)
    general =
        Program::compile(model.module->clone(), *target, weights, workspace);
  Program *program = general->get();
  if (!program || failed(program->check(program->prepare(inputs))))
    return failure();
  return program->run(inputs, outputs, hooks);
}

LogicalResult Engine::runForShapes(ArrayRef<Tensor> inputs,
                                   std::vector<Tensor> &outputs,
                                   const RunHooks &hooks) {
  std::vector<Shape> shapes;
  for (const Tensor &input : inputs)
    shapes.emplace_back(input.getShape());

  auto program = programs.find(shapes);
  if (program == programs.end()) {
    // Static shapes give a profile its figures, and an error its numbers.
    if (!isReference && !hooks.profile && !programs.empty())
      if (Program *any = prepareGeneral(inputs))
        return any->run(inputs, outputs, hooks);
    OwningOpRef<ModuleOp> copy = model.module->clone();
    func::FuncOp specialized = *findEntry(*copy);
    specialized->removeAttr(attr::state);
    if (failed(specializeShapes(specialized, shapes)))
      return failure();
    if (isReference) {
      FailureOr<std::vector<Tensor>> results =
          interpret(specialized, inputs, refineAndVerify);
      if (succeeded(results))
        outputs = std::move(*results);
      return results;
    }
    std::unique_ptr<Program> compiled =
        Program::compile(std::move(copy), *target, weights, workspace);
    if (!compiled || failed(compiled->check(compiled->prepare(inputs))))
      return failure();
    if (programs.size() == maxPrograms)
      programs.clear();
    program = programs.emplace(std::move(shapes), std::move(compiled)).first;
  }
  return program->second->run(inputs, outputs, hooks);
}

} // namespace qopt
