#include "qopt/Pipelines.h"

#include "Calibration/Calibrate.h"
#include "Codegen/Codegen.h"
#include "Linalg/Linalg.h"
#include "Pipelines/Quantize.h"
#include "Tosa/Tosa.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tosa/IR/TosaOps.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_REGISTRATION
#include "qopt/Transforms/Passes.h.inc"

void registerDialects(DialectRegistry &registry) {
  registry
      .insert<QoptDialect, arith::ArithDialect, func::FuncDialect,
              quant::QuantDialect, tensor::TensorDialect, tosa::TosaDialect>();
  registerLinalgDialects(registry);
  registerTosaModels(registry);
  codegen::registerCodegenDialects(registry);
}

static void addQuantizePasses(OpPassManager &passes,
                              const QuantizeOptions &options,
                              std::unique_ptr<Pass> calibrate) {
  if (!options.keepsOps)
    passes.addPass(createPreparePass());
  passes.addPass(createAnnotatePass(options.annotate));
  passes.addPass(createInsertObserversPass());
  passes.addPass(std::move(calibrate));
  passes.addPass(createConvertPass());
}

void buildQuantizePipeline(OpPassManager &passes,
                           const QuantizeOptions &options) {
  addQuantizePasses(
      passes, options,
      options.samples ? createCalibratePass(options.calibrate, *options.samples)
                      : createCalibratePass(options.calibrate));
}

void buildQuantizePipeline(OpPassManager &passes,
                           const QuantizeOptions &options,
                           Communicator &ranks) {
  addQuantizePasses(passes, options,
                    createCalibratePass(options.calibrate, ranks));
}

namespace {

struct QuantizeFlags : PassPipelineOptions<QuantizeFlags> {
  Option<std::string> data{*this, "data",
                           llvm::cl::desc("The calibration data")};
  Option<std::string> recipe{*this, "recipe",
                             llvm::cl::desc("The recipe file")};
  Option<std::string> method{
      *this, "method", llvm::cl::desc("How activations find their range")};
};

} // namespace

void registerPasses() {
  registerQoptPasses();
  PassPipelineRegistration<QuantizeFlags>(
      "qopt-quantize", "Turn a float model into a Q/DQ model",
      [](OpPassManager &passes, const QuantizeFlags &flags) {
        buildQuantizePipeline(passes, {.annotate = {.recipe = flags.recipe,
                                                    .method = flags.method},
                                       .calibrate = {.data = flags.data}});
      });
}

} // namespace qopt
