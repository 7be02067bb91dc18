#include "Compile/Jit/Program.h"

#include "Compile/Forms/AllReduce.h"
#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/External.h"
#include "IR/Dialect/Types.h"

#include <chrono>

using namespace mlir;

namespace qopt {
namespace {

template <typename T>
runtime::Span<T> getSpan(const std::vector<T> &elements) {
  return {elements.data(), std::ssize(elements)};
}

Shape evaluate(const auto &layout, ArrayRef<runtime::Size> sizes) {
  return llvm::map_to_vector(
      sizes, [&](runtime::Size size) { return layout.get(size); });
}

runtime::Plan getView(const codegen::Plan &plan,
                      const std::vector<runtime::Kernel> &kernels) {
  return {.formulas = getSpan(plan.formulas),
          .checks = getSpan(plan.checks),
          .buffers = getSpan(plan.buffers),
          .slots = getSpan(plan.slots),
          .kernelSizes = getSpan(plan.kernelSizes),
          .instructions = getSpan(plan.instructions),
          .controls = getSpan(plan.controls),
          .operands = getSpan(plan.operands),
          .outputs = getSpan(plan.outputs),
          .outputSizes = getSpan(plan.outputSizes),
          .states = getSpan(plan.states),
          .stateAxes = getSpan(plan.stateAxes),
          .inputRanks = getSpan(plan.inputRanks),
          .text = getSpan(plan.text),
          .kernels = getSpan(kernels),
          .firstInstruction = plan.firstInstruction};
}

class HookCaller final : public runtime::Watcher {
public:
  HookCaller(const RunHooks &hooks, const codegen::Plan &plan)
      : hooks(hooks), plan(plan) {}

  void before(int64_t) override { start = Clock::now(); }

  bool after(int64_t instruction, const runtime::Layout &layout,
             char *const *buffers) override {
    std::chrono::duration<double> elapsed = Clock::now() - start;
    const auto &[op, sizes, inputShapes] = plan.sources[instruction];
    if (auto launch = dyn_cast<LaunchOp>(op); launch && hooks.profile)
      hooks.profile(launch, elapsed.count());
    Shape shape = evaluate(layout, sizes);
    MutableArrayRef floats(reinterpret_cast<float *>(buffers[0]),
                           countElements(shape));
    if (auto observe = dyn_cast<ObserveOp>(op); observe && hooks.observe)
      hooks.observe(observe, floats, shape);
    // The launch has just written this memory, and nothing has read it.
    if (auto combiner = op->getAttrOfType<CombinerAttr>(codegen::allReduceAttr);
        combiner && hooks.allReduce)
      hooks.allReduce(combiner.getValue(), floats);
    auto external = dyn_cast<ExternalOp>(op);
    if (!external)
      return true;
    std::vector<Tensor> inputs;
    for (auto [number, input] : llvm::enumerate(external.getInputs()))
      inputs.push_back(copyTensor(*getStorage(input.getType()),
                                  evaluate(layout, inputShapes[number]),
                                  buffers[1 + number]));
    FailureOr<Tensor> result = evaluateExternal(external, inputs, shape);
    if (succeeded(result))
      llvm::copy(result->getBytes(), buffers[0]);
    return succeeded(result);
  }

private:
  using Clock = std::chrono::steady_clock;

  const RunHooks &hooks;
  const codegen::Plan &plan;
  Clock::time_point start;
};

} // namespace

Program::Program(runtime::Workspace &workspace) : executor(view, workspace) {}

std::unique_ptr<Program> Program::compile(OwningOpRef<ModuleOp> module,
                                          const Target &target,
                                          ResidentWeights &weights,
                                          runtime::Workspace &workspace) {
  func::FuncOp function = *findEntry(*module);
  // Calibration is short of memory sooner than of time.
  bool onHugePages = !containsOp<ObserveOp>(function);
  auto place = [&](Value constant) {
    return reinterpret_cast<int64_t>(weights.place(constant, onHugePages));
  };
  FailureOr<CompiledModel> compiled =
      CompiledModel::create(*module, {&target, &weights.getCache()}, place);
  if (failed(compiled))
    return nullptr;

  std::unique_ptr<Program> program(new Program(workspace));
  program->module = std::move(module);
  program->function = function;
  program->hasExternalOps = containsOp<ExternalOp>(function);
  program->plan = std::move(compiled->plan);
  if (llvm::Error error = program->load(std::move(compiled->objects))) {
    emitError(function.getLoc(), "cannot load the generated code: ")
        << llvm::toString(std::move(error));
    return nullptr;
  }
  return program;
}

runtime::Outcome Program::prepare(ArrayRef<Tensor> inputs) {
  return executor.prepare(llvm::map_to_vector(inputs, [](const Tensor &input) {
                            return input.getShape().data();
                          }).data());
}

llvm::Error Program::load(std::vector<codegen::ObjectFile> objects) {
  if (llvm::Error error =
          jit.load(std::move(objects), plan.kernels).moveInto(kernels))
    return error;
  for (const codegen::Plan &body : plan.bodies)
    bodyViews.push_back(getView(body, kernels));
  view = getView(plan, kernels);
  view.bodies = getSpan(bodyViews);
  return llvm::Error::success();
}

LogicalResult Program::check(runtime::Outcome outcome) {
  if (!outcome.failed())
    return success();
  // An evaluator has said why it stopped the run.
  if (outcome.status == QOPT_BAD_ARGUMENT)
    return failure();
  return emitError(outcome.instruction < 0
                       ? function.getLoc()
                       : plan.sources[outcome.instruction].op->getLoc(),
                   outcome.detail ? outcome.detail : "out of memory");
}

LogicalResult Program::run(ArrayRef<Tensor> inputs,
                           std::vector<Tensor> &outputs,
                           const RunHooks &hooks) {
  outputs.resize(view.countGivenOutputs());
  auto forEachOutput =
      [&](function_ref<void(size_t, ElementType, const Shape &)> visit) {
        ArrayRef sizes(plan.outputSizes);
        for (auto [number, type] : llvm::enumerate(
                 function.getResultTypes().take_front(outputs.size()))) {
          int64_t rank = cast<ShapedType>(type).getRank();
          visit(number, *getStorage(type),
                evaluate(executor, sizes.take_front(rank)));
          sizes = sizes.drop_front(rank);
        }
      };
  RunAddresses addresses(inputs);
  forEachOutput([&](size_t number, ElementType type, const Shape &shape) {
    addresses.addOutput(outputs[number], type,
                        plan.outputs[number].isLate ? Shape{0} : shape);
  });
  HookCaller caller(hooks, plan);
  if (failed(check(executor.run(
          addresses.inputs.data(), addresses.outputs.data(),
          hooks.observe || hooks.profile || hooks.allReduce || hasExternalOps
              ? &caller
              : nullptr))))
    return failure();
  forEachOutput([&](size_t number, ElementType type, const Shape &shape) {
    if (plan.outputs[number].isLate)
      outputs[number] = copyTensor(type, shape, addresses.outputs[number]);
  });
  return success();
}

} // namespace qopt
