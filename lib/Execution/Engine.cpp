#include "Execution/Engine.h"

#include "Analysis/Batching.h"
#include "Dialect/Shapes.h"
#include "Execution/Progress.h"
#include "Reference/Interpreter.h"
#include "Transforms/Fuse/Fuse.h"
#include "Transforms/SymbolicShapes.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace qopt {

/// Bounds the memory of a model that sees ever new shapes.
static constexpr size_t maxPrograms = 128;

Engine::Engine(const EngineOptions &options)
    : isReference(options.reference),
      pool(options.reference ? 1
           : options.threads ? static_cast<int>(options.threads)
                             : runtime::countAvailableCpus()) {}

std::unique_ptr<Engine> Engine::create(ModuleOp original,
                                       const EngineOptions &options) {
  std::unique_ptr<Engine> engine(new Engine(options));
  ModuleOp module = *(engine->module = original.clone());
  if (failed(findEntry(module)) || failed(fuse(module, options.target)) ||
      failed(verify(module)))
    return nullptr;
  engine->function = *findEntry(module);
  FailureOr<Signature> signature = qopt::getSignature(engine->function);
  if (failed(signature) || failed(codegen::checkSupported(engine->function)))
    return nullptr;
  engine->signature = std::move(*signature);
  engine->target =
      options.substitute ? options.substitute : getRecordedTarget(module);
  if (options.reference)
    return engine;
  if (llvm::Error error = checkRunsHere(*engine->target)) {
    emitError(UnknownLoc::get(module.getContext()),
              llvm::toString(std::move(error)));
    return nullptr;
  }
  if (options.target.empty() && engine->target == &getTargets().front())
    emitRemark(UnknownLoc::get(module.getContext()),
               "using the portable target 'generic', which is much slower than "
               "a tuned one");
  return engine;
}

std::unique_ptr<SampleReader>
Engine::openSamples(StringRef path, const PhotoOptions &photos) const {
  auto samples = SampleReader::open(
      path, signature.inputs,
      {.splitSymbolicBatch = hasIndependentRows(function), .photos = photos});
  if (samples && !(*samples)->getNote().empty())
    emitRemark(UnknownLoc::get(function->getContext()), (*samples)->getNote());
  if (samples)
    return std::move(*samples);
  emitError(UnknownLoc::get(function->getContext()),
            llvm::toString(samples.takeError()));
  return nullptr;
}

LogicalResult Engine::checkInputs(ArrayRef<Tensor> inputs) const {
  if (inputs.size() != signature.inputs.size())
    return emitError(function->getLoc(), "found ")
           << inputs.size() << " inputs, expected " << signature.inputs.size();
  for (auto [input, port] : llvm::zip(inputs, signature.inputs))
    if (input.getType() != port.type ||
        !llvm::equal(input.getShape(), port.shape, mayEqual))
      return emitError(function->getLoc(), "the input '")
             << port.name << "' is " << getName(input.getType()) << " "
             << formatShape(input.getShape()) << ", expected "
             << getName(port.type) << " " << formatShape(port.shape);
  return success();
}

LogicalResult Engine::run(ArrayRef<Tensor> inputs, std::vector<Tensor> &outputs,
                          const RunHooks &hooks) {
  if (failed(checkInputs(inputs)))
    return failure();
  std::vector<Shape> shapes;
  for (const Tensor &input : inputs)
    shapes.emplace_back(input.getShape());

  auto program = programs.find(shapes);
  if (program == programs.end()) {
    OwningOpRef<ModuleOp> copy = module->clone();
    func::FuncOp specialized = *findEntry(*copy);
    if (failed(specializeShapes(specialized, shapes)))
      return failure();
    if (isReference) {
      FailureOr<std::vector<Tensor>> results = interpret(specialized, inputs);
      if (succeeded(results))
        outputs = std::move(*results);
      return results;
    }
    std::unique_ptr<Program> compiled =
        Program::compile(std::move(copy), specialized, *target, weights);
    if (!compiled)
      return failure();
    if (programs.size() == maxPrograms)
      programs.clear();
    arena.resize(
        std::max(arena.size(), compiled->getArenaBytes() / sizeof(CacheLine)));
    program = programs.emplace(std::move(shapes), std::move(compiled)).first;
  }
  return program->second->run(
      inputs, outputs, reinterpret_cast<char *>(arena.data()), pool, hooks);
}

LogicalResult
Engine::runAll(SampleReader &samples, StringRef activity,
               function_ref<llvm::Error(ArrayRef<Tensor>)> consume,
               const RunHooks &hooks) {
  MLIRContext *context = function.getContext();
  auto check = [&](llvm::Error error) -> LogicalResult {
    return error ? emitError(UnknownLoc::get(context),
                             llvm::toString(std::move(error)))
                 : success();
  };
  std::vector<Tensor> inputs, outputs;
  LogicalResult result = success();
  auto runNext = [&] {
    result = success(succeeded(check(samples.next().moveInto(inputs))) &&
                     succeeded(run(inputs, outputs, hooks)) &&
                     succeeded(check(consume(outputs))));
  };
  int64_t count = samples.getRunCount();
  for (int64_t number = 0; number < count && succeeded(result); ++number)
    context->executeAction<ProgressAction>(runNext, {}, activity, number,
                                           count);
  return result;
}

} // namespace qopt
