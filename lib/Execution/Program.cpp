#include "Execution/Program.h"

#include "Dialect/Annotations.h"
#include "Dialect/Constants.h"

#include "llvm/ExecutionEngine/Orc/LLJIT.h"

#include <chrono>

using namespace mlir;

namespace qopt {

Program::Program() = default;
Program::~Program() = default;

std::unique_ptr<Program> Program::compile(OwningOpRef<ModuleOp> module,
                                          func::FuncOp function,
                                          const Target &target,
                                          codegen::WeightCache &cache) {
  FailureOr<ModuleOp> kernels =
      codegen::generateKernels(function, target, cache);
  if (failed(kernels))
    return nullptr;
  auto object = codegen::compileToObject(*kernels, target);
  kernels->erase();
  if (failed(object))
    return nullptr;

  std::unique_ptr<Program> program(new Program());
  program->module = std::move(module);
  program->function = function;
  program->plan = makePlan(function);
  for (Value constant : program->plan.constants)
    program->constants.push_back(
        viewConstant(constant, program->expandedConstants.emplace_back())
            .data());
  if (failed(program->load(std::move(*object))))
    return nullptr;
  return program;
}

LogicalResult Program::load(std::unique_ptr<llvm::MemoryBuffer> object) {
  auto report = [&](llvm::Error error) {
    return emitError(function.getLoc(), "cannot load the generated code: ")
           << llvm::toString(std::move(error));
  };
  if (llvm::Error error =
          llvm::orc::LLJITBuilder()
              .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
              .create()
              .moveInto(jit))
    return report(std::move(error));
  if (llvm::Error error = jit->addObjectFile(std::move(object)))
    return report(std::move(error));
  for (const Step &step : plan.steps) {
    Call &call = calls.emplace_back();
    auto launch = dyn_cast<LaunchOp>(step.op);
    if (!launch)
      continue;
    auto address =
        jit->lookup(launch.getKernel().getLeafReference().getValue());
    if (!address)
      return report(address.takeError());
    call = {address->toPtr<runtime::ThreadPool::Job>(),
            static_cast<int64_t>(launch.getTasks()), launch.getSerial()};
  }
  return success();
}

LogicalResult Program::run(ArrayRef<Tensor> inputs,
                           std::vector<Tensor> &outputs, char *arena,
                           runtime::ThreadPool &pool, const RunHooks &hooks) {
  outputs.resize(plan.outputs.size());
  for (auto [output, type] : llvm::zip(outputs, function.getResultTypes())) {
    ArrayRef<int64_t> shape = cast<ShapedType>(type).getShape();
    if (output.getShape() != shape || output.getType() != getStorage(type))
      output = Tensor(*getStorage(type), shape);
  }
  auto locate = [&](Buffer buffer) -> const char * {
    switch (buffer.kind) {
    case Buffer::Kind::Arena:
      return arena + buffer.at;
    case Buffer::Kind::Input:
      return inputs[buffer.at].getBytes().data();
    case Buffer::Kind::Output:
      return outputs[buffer.at].getBytes().data();
    case Buffer::Kind::Constant:
      return constants[buffer.at];
    }
    llvm_unreachable("unknown kind of buffer");
  };

  using Clock = std::chrono::steady_clock;
  int32_t status = 0;
  SmallVector<const void *, 16> slots;
  for (auto [step, call] : llvm::zip(plan.steps, calls)) {
    const char *result = locate(step.buffers.front());
    if (!call.kernel) {
      auto observe = cast<ObserveOp>(step.op);
      if (hooks.observe)
        hooks.observe(observe, ArrayRef(reinterpret_cast<const float *>(result),
                                        observe.getType().getNumElements()));
      continue;
    }
    slots = {result, &status};
    for (Buffer operand : llvm::drop_begin(step.buffers))
      slots.push_back(locate(operand));
    const auto *context = static_cast<const void *>(slots.data());
    Clock::time_point start =
        hooks.profile ? Clock::now() : Clock::time_point();
    if (call.isSerial)
      call.kernel(context, 0, call.tasks);
    else
      pool.run(call.kernel, context, call.tasks);
    if (hooks.profile)
      hooks.profile(
          cast<LaunchOp>(step.op),
          std::chrono::duration<double>(Clock::now() - start).count());
    // Only a gather can fail.
    if (status != 0)
      return emitError(step.op->getLoc(), "cannot run gather '")
             << getSourceName(step.op) << "': an index is out of range";
  }

  for (auto [output, buffer] : llvm::zip(outputs, plan.outputs))
    if (MutableArrayRef<char> bytes = output.getBytes();
        locate(buffer) != bytes.data())
      std::copy_n(locate(buffer), bytes.size(), bytes.data());
  return success();
}

} // namespace qopt
