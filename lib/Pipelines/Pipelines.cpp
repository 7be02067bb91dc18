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
                              const AnnotatePassOptions &annotate,
                              std::unique_ptr<Pass> calibrate) {
  passes.addPass(createPreparePass());
  passes.addPass(createAnnotatePass(annotate));
  passes.addPass(createInsertObserversPass());
  passes.addPass(std::move(calibrate));
  passes.addPass(createConvertPass());
}

void buildQuantizePipeline(OpPassManager &passes,
                           const AnnotatePassOptions &annotate,
                           const CalibratePassOptions &calibrate) {
  addQuantizePasses(passes, annotate, createCalibratePass(calibrate));
}

void buildQuantizePipeline(OpPassManager &passes,
                           const AnnotatePassOptions &annotate,
                           const CalibratePassOptions &calibrate,
                           Communicator &ranks) {
  addQuantizePasses(passes, annotate, createCalibratePass(calibrate, ranks));
}

namespace {

struct QuantizeOptions : PassPipelineOptions<QuantizeOptions> {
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
  PassPipelineRegistration<QuantizeOptions>(
      "qopt-quantize", "Turn a float model into a Q/DQ model",
      [](OpPassManager &passes, const QuantizeOptions &options) {
        buildQuantizePipeline(
            passes, {.recipe = options.recipe, .method = options.method},
            {.data = options.data});
      });
}

} // namespace qopt
