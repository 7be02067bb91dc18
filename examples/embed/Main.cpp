// usage: tiny square-wave.mlir
// Quantizes the model, prints it before and after fusion, and checks what it
// computes in int8.

#include "Models.h"
#include "Tiny.h"

#include "qopt/Analysis/FusionPatterns.h"
#include "qopt/Evaluators.h"
#include "qopt/Execution.h"
#include "qopt/Pipelines.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"

#include <algorithm>
#include <cmath>
#include <numbers>

using namespace mlir;

namespace {

/// `count` points, evenly spaced from 0 to pi.
qopt::Tensor makePoints(int64_t count) {
  qopt::Tensor points(qopt::ElementType::F32, {count, 1});
  for (auto [number, x] : llvm::enumerate(points.getValues<float>()))
    x = std::numbers::pi * number / (count - 1);
  return points;
}

double squareWave(double x) {
  double sum = 0;
  for (int frequency : {1, 3, 5, 7})
    sum += std::sin(frequency * x) / frequency;
  return sum;
}

/// With this, calibration sees what comes after `tiny.limit`.
std::vector<qopt::Tensor> limit(Operation *, ArrayRef<qopt::Tensor> operands) {
  qopt::Tensor result = operands[0];
  for (float &x : result.getValues<float>())
    x = std::clamp(x, -1.0F, 1.0F);
  return {result};
}

LogicalResult quantize(ModuleOp module) {
  // With this, the angles are never rounded, and the sine needs no kernel.
  if (failed(qopt::addFusionPattern(module, "linear-sin", {"matmul", "sin"})))
    return failure();

  qopt::QuantizeOptions options;
  options.keepsOps = true;
  options.samples = {.count = 4, .get = [](int64_t number) {
                       return std::vector{makePoints(50 + number)};
                     }};
  PassManager passes(module.getContext());
  qopt::buildQuantizePipeline(passes, options);
  return passes.run(module);
}

/// Only to show the result: an `Executable` would fuse the model by itself.
LogicalResult fuse(ModuleOp module) {
  PassManager passes(module.getContext());
  passes.addPass(qopt::createFusePass());
  return passes.run(module);
}

LogicalResult checkResults(ModuleOp module) {
  FailureOr<qopt::Executable> executable = qopt::Executable::create(module);
  qopt::Tensor points = makePoints(1000);
  std::vector<qopt::Tensor> outputs;
  if (failed(executable) || failed(executable->run(points, outputs)))
    return failure();

  double largest = 0;
  for (auto [x, y] : llvm::zip_equal(points.getValues<float>(),
                                     outputs[0].getValues<float>()))
    largest = std::max(largest, std::abs(y - squareWave(x)));
  llvm::outs() << llvm::formatv("largest error: {0:F3}\n", largest);
  // Rounding moves x by up to pi / 510, which the slope of up to 4 makes 0.025.
  // The other roundings add less than that.
  return success(largest < 0.05);
}

LogicalResult run(StringRef path) {
  DialectRegistry registry;
  registry.insert<tiny::TinyDialect>();
  tiny::registerQuantizationModels(registry);
  qopt::registerDialects(registry);
  MLIRContext context(registry);
  qopt::setEvaluator(&context, "tiny.limit", limit);

  OwningOpRef<ModuleOp> module = parseSourceFile<ModuleOp>(path, &context);
  if (!module || failed(quantize(*module)))
    return failure();
  llvm::outs() << "// Quantized\n" << *module << "\n\n";
  if (failed(fuse(*module)))
    return failure();
  llvm::outs() << "// Fused\n" << *module << "\n\n";
  return checkResults(*module);
}

} // namespace

int main(int argc, char **argv) {
  if (argc != 2) {
    llvm::errs() << "usage: tiny square-wave.mlir\n";
    return 2;
  }
  return succeeded(run(argv[1])) ? 0 : 1;
}
