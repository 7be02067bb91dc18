#include "Compile/Jit/Peak.h"

#include "Compile/Emit/Kernels/Dot.h"
#include "Compile/Jit/Jit.h"
#include "IR/Dialect/Constants.h"

#include <chrono>

using namespace mlir;

namespace qopt {

using namespace codegen;

static constexpr int64_t bufferWords = 4096;

double Peak::get(LaunchOp launch) const {
  // A kernel that multiplies takes a factor as its first operand.
  return isFloatTensor(launch.getInputs().front()) ? floats : codes;
}

/// A kernel of one task, which reads and writes only its result.
static LaunchOp generateLoop(KernelLibrary &library, Operation *anchor,
                             std::optional<DotKind> dot) {
  constexpr int64_t kGroups = 64, repeats = 256;
  const Target &target = library.target;
  int64_t rows = 5, vectors = target.registers / 8, lanes = target.lanes;
  ElementType type = dot ? ElementType::I32 : ElementType::F32;
  bool isMatrix = dot && !target.matrixIntrinsic.empty();
  Kernel kernel(library, anchor, {bufferWords}, type);
  Pointer buffer = kernel.getResult();
  kernel.addTasks(1, 0, [&](const Index &) {
    Values zeros(rows * vectors, kernel.load(buffer, lanes));
    Values sums = kernel.loop(
        0, repeats * kGroups, zeros, [&](const Index &trip, Values sums) {
          Pointer words = kernel.materialize(buffer + trip % kGroups * lanes);
          for (auto [number, sum] : llvm::enumerate(sums)) {
            Value input = kernel.loadBroadcast(words + number / vectors, lanes);
            Value factor =
                kernel.load(words + (1 + number % vectors) * lanes, lanes);
            sum = isMatrix ? emitMatrixDot(kernel, target, sum, input, factor)
                           : emitDot(kernel, target, dot, sum, input, factor);
          }
          return sums;
        });
    kernel.store(kernel.concat(sums), buffer);
  });
  int64_t terms = !dot ? 1 : isMatrix ? 8 : dot == DotKind::Widening ? 2 : 4;
  return kernel
      .finish("peak", repeats * kGroups * rows * vectors * lanes * terms)
      .getDefiningOp<LaunchOp>();
}

/// The best of many short runs, which is the one that nothing disturbed.
static double measureRate(runtime::Kernel kernel, LaunchOp launch) {
  using Clock = std::chrono::steady_clock;
  alignas(64) std::array<int32_t, bufferWords> buffer{};
  void *slots[] = {buffer.data()};
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (Clock::time_point end = Clock::now() + std::chrono::milliseconds(25);
       Clock::now() < end;) {
    Clock::time_point start = Clock::now();
    kernel(static_cast<const void *>(slots), 0, 1);
    best = std::min<decltype(best)>(best, Clock::now() - start);
  }
  return launch.getMultiplyAdds() / best.count();
}

FailureOr<Peak> measurePeak(MLIRContext *context, const Target &target) {
  Location nowhere = UnknownLoc::get(context);
  OwningOpRef<ModuleOp> module = ModuleOp::create(nowhere);

  auto function =
      func::FuncOp::create(nowhere, "peak", FunctionType::get(context, {}, {}));
  module->push_back(function);
  function.addEntryBlock();
  SizeAnalysis sizes(function);
  KernelModule generated(*module);
  KernelLibrary library({target, sizes}, generated);
  LaunchOp launches[] = {generateLoop(library, generated.get(), target.dot),
                         generateLoop(library, generated.get(), {})};
  auto symbols = llvm::map_to_vector(launches, [](LaunchOp launch) {
    return launch.getKernel().getLeafReference().str();
  });
  if (failed(lowerToLLVM(generated.get())))
    return failure();
  auto objects = compileToObjects(generated.get(), target);
  if (failed(objects))
    return failure();
  Jit jit;
  auto kernels = jit.load(std::move(*objects), symbols);
  if (!kernels)
    return emitError(nowhere, llvm::toString(kernels.takeError()));
  return Peak{measureRate(kernels->front(), launches[0]),
              measureRate(kernels->back(), launches[1])};
}

} // namespace qopt
