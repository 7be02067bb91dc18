#include "qopt/Pipelines.h"

#include "Compile/Lower/Lower.h"
#include "Compile/Pipeline/Passes.h"
#include "Import/Linalg/Linalg.h"
#include "Import/Tosa/Tosa.h"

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
  registerLinalgModels(registry);
  registerTosaModels(registry);
  codegen::registerCodegenDialects(registry);
}

namespace {

struct QuantizeFlags : PassPipelineOptions<QuantizeFlags> {
  Option<std::string> data{*this, "data",
                           llvm::cl::desc("The calibration data")};
  Option<std::string> recipe{*this, "recipe",
                             llvm::cl::desc("The recipe file")};
  Option<std::string> method{
      *this, "method", llvm::cl::desc("How activations find their range")};
  Option<std::string> entry{*this, "entry",
                            llvm::cl::desc("The function to quantize")};
  Option<bool> integerOnly{*this, "integer-only",
                           llvm::cl::desc("As for --qopt-annotate")};
  Option<bool> inPlace{
      *this, "in-place",
      llvm::cl::desc("Keep the model's own ops and functions")};
  Option<bool> repair{*this, "repair",
                      llvm::cl::desc("Whether to repair a poor result"),
                      llvm::cl::init(true)};
};

struct CompileFlags : PassPipelineOptions<CompileFlags> {
  Option<std::string> target{*this, "target",
                             llvm::cl::desc("As for --qopt-fuse")};
};

} // namespace

void registerPasses() {
  registerQoptPasses();
  PassPipelineRegistration<CompileFlags>(
      "qopt-compile",
      "Turn a model into launches of kernels in the LLVM dialect",
      [](OpPassManager &passes, const CompileFlags &flags) {
        passes.addPass(createFusePass({flags.target}));
        codegen::buildBackEnd(passes);
      });
  PassPipelineRegistration<QuantizeFlags>(
      "qopt-quantize", "Turn a float model into a Q/DQ model",
      [](OpPassManager &passes, const QuantizeFlags &flags) {
        buildQuantizePipeline(
            passes, {.annotate = {.recipe = flags.recipe,
                                  .method = flags.method,
                                  .integerOnly = flags.integerOnly},
                     .calibrate = {.data = flags.data, .entry = flags.entry},
                     .keepsOps = flags.inPlace,
                     .repair = flags.repair ? Repair::Full : Repair::None});
      });
}

} // namespace qopt
