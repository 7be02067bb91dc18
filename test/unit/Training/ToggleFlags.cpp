// Trains MODEL on DATA through the public interface, and toggles flags on some
// ranks only. Each rank logs its buffers after every step, to rankN.txt.

#include "qopt/Pipelines.h"
#include "qopt/Training.h"

#include "mlir/Parser/Parser.h"

#include <fstream>

using namespace qopt;

static void log(const TrainProgress &progress, const Observers &observers) {
  std::ofstream file("rank" + std::to_string(progress.rank) + ".txt",
                     std::ios::app);
  for (const auto &[name, buffers] : observers.getBuffers()) {
    file << progress.step << ' ' << name << ' ' << buffers.observerEnabled
         << ' ' << buffers.fakeQuantEnabled << std::hexfloat;
    for (auto [range, params] : llvm::zip(buffers.ranges, buffers.params))
      file << ' ' << range.min << ' ' << range.max << ' ' << params.scale << ' '
           << params.zeroPoint;
    file << '\n';
  }
}

static void toggle(const TrainProgress &progress, Observers &observers) {
  if (progress.rank == 1 && progress.step == 1)
    observers.setFakeQuantEnabled(false);
  if (progress.rank != 0)
    return;
  if (progress.step == 2)
    observers.setObserverEnabled(false);
  if (progress.step == 3)
    observers.setFakeQuantEnabled(false);
  if (progress.step == 4)
    observers.setObserverEnabled(true, "obs0");
}

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  mlir::DialectRegistry registry;
  registerDialects(registry);
  mlir::MLIRContext context(registry, mlir::MLIRContext::Threading::DISABLED);
  auto module = mlir::parseSourceFile<mlir::ModuleOp>(argv[1], &context);
  TrainOptions options{.data = argv[2], .steps = 5, .batchSize = 4};
  options.onProgress = [](const TrainProgress &progress, Observers &observers) {
    log(progress, observers);
    toggle(progress, observers);
  };
  return module && mlir::succeeded(train(*module, options)) ? 0 : 1;
}
