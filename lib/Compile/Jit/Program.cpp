#include "Compile/Jit/Program.h"

#include "Compile/Emit/AllReduce.h"
#include "IR/Dialect/Types.h"

#include <chrono>

using namespace mlir;

namespace qopt {
namespace {

template <typename T>
runtime::Span<T> getSpan(const std::vector<T> &elements) {
  return {elements.data(), std::ssize(elements)};
}

class HookCaller final : public runtime::Watcher {
public:
  HookCaller(const RunHooks &hooks, ArrayRef<Operation *> ops)
      : hooks(hooks), ops(ops) {}

  void before(int64_t) override { start = Clock::now(); }

  void after(int64_t instruction, const char *result) override {
    std::chrono::duration<double> elapsed = Clock::now() - start;
    if (auto launch = dyn_cast<LaunchOp>(ops[instruction]);
        launch && hooks.profile)
      hooks.profile(launch, elapsed.count());
    if (auto op = dyn_cast<ObserveOp>(ops[instruction]); op && hooks.observe)
      hooks.observe(op, ArrayRef(reinterpret_cast<const float *>(result),
                                 op.getType().getNumElements()));
    auto combiner =
        ops[instruction]->getAttrOfType<CombinerAttr>(codegen::allReduceAttr);
    // The launch has just written this memory, and nothing has read it.
    if (combiner && hooks.allReduce)
      hooks.allReduce(
          combiner.getValue(),
          MutableArrayRef(
              reinterpret_cast<float *>(const_cast<char *>(result)),
              countElements(getShape(ops[instruction]->getResult(0)))));
  }

private:
  using Clock = std::chrono::steady_clock;

  const RunHooks &hooks;
  ArrayRef<Operation *> ops;
  Clock::time_point start;
};

} // namespace

Program::Program(runtime::Workspace &workspace) : executor(view, workspace) {}

std::unique_ptr<Program> Program::compile(OwningOpRef<ModuleOp> module,
                                          func::FuncOp function,
                                          const Target &target,
                                          ResidentWeights &weights,
                                          runtime::Workspace &workspace) {
  // Calibration is short of memory sooner than of time.
  bool onHugePages = function.getOps<ObserveOp>().empty();
  auto place = [&](Value constant) {
    return reinterpret_cast<int64_t>(weights.place(constant, onHugePages));
  };
  FailureOr<Plan> plan =
      compilePlan(function, {target, weights.getCache(), place});
  if (failed(plan))
    return nullptr;

  std::unique_ptr<Program> program(new Program(workspace));
  program->module = std::move(module);
  program->function = function;
  program->plan = std::move(*plan);
  if (llvm::Error error = program->load()) {
    emitError(function.getLoc(), "cannot load the generated code: ")
        << llvm::toString(std::move(error));
    return nullptr;
  }
  if (failed(program->check(program->executor.prepare(nullptr))))
    return nullptr;
  return program;
}

llvm::Error Program::load() {
  if (llvm::Error error =
          jit.load(std::move(plan.objects), plan.kernels).moveInto(kernels))
    return error;
  view = {.formulas = getSpan(plan.formulas),
          .checks = getSpan(plan.checks),
          .buffers = getSpan(plan.buffers),
          .slots = getSpan(plan.slots),
          .instructions = getSpan(plan.instructions),
          .outputs = getSpan(plan.outputs),
          .outputSizes = getSpan(plan.outputSizes),
          .text = getSpan(plan.text),
          .kernels = getSpan(kernels)};
  return llvm::Error::success();
}

LogicalResult Program::check(runtime::Outcome outcome) {
  if (!outcome.failed())
    return success();
  return emitError(outcome.instruction < 0
                       ? function.getLoc()
                       : plan.ops[outcome.instruction]->getLoc(),
                   outcome.detail ? outcome.detail : "out of memory");
}

LogicalResult Program::run(ArrayRef<Tensor> inputs,
                           std::vector<Tensor> &outputs,
                           const RunHooks &hooks) {
  RunAddresses addresses(inputs);
  outputs.resize(function.getNumResults());
  for (auto [output, type] : llvm::zip(outputs, function.getResultTypes()))
    addresses.addOutput(output, *getStorage(type),
                        cast<ShapedType>(type).getShape());
  HookCaller caller(hooks, plan.ops);
  return check(executor.run(
      addresses.inputs.data(), addresses.outputs.data(),
      hooks.observe || hooks.profile || hooks.allReduce ? &caller : nullptr));
}

} // namespace qopt
