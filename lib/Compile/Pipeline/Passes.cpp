#include "Compile/Pipeline/Passes.h"

#include "Compile/Emit/Emit.h"
#include "Compile/Fuse/Fuse.h"
#include "Compile/Legalize/Legalize.h"
#include "Compile/Lower/Lower.h"
#include "Compile/Plan/Plan.h"
#include "Compile/Schedule/Schedule.h"
#include "Compile/Select/Select.h"
#include "IR/Dialect/Entry.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_EMITKERNELSPASS
#define GEN_PASS_DEF_GENERATEKERNELSPASS
#define GEN_PASS_DEF_LEGALIZEPASS
#define GEN_PASS_DEF_LOWERKERNELSPASS
#define GEN_PASS_DEF_PACKWEIGHTSPASS
#define GEN_PASS_DEF_PLANBUFFERSPASS
#define GEN_PASS_DEF_SCHEDULEPASS
#define GEN_PASS_DEF_SELECTKERNELSPASS
#include "qopt/Transforms/Passes.h.inc"

using namespace codegen;

namespace {

struct LegalizePass : impl::LegalizePassBase<LegalizePass> {
  void runOnOperation() override {
    FailureOr<func::FuncOp> entry = getRecordedTarget(getOperation())
                                        ? findEntry(getOperation())
                                        : FailureOr<func::FuncOp>();
    if (failed(entry) || failed(legalize(*entry)))
      signalPassFailure();
  }
};

/// A pass over each graph of a legalized function, for a target.
template <typename Base>
struct UnitPass : Base {
  explicit UnitPass(const BackEndOptions &options = {}) : options(options) {}

  virtual LogicalResult runOnUnit(Unit &unit) = 0;

  LogicalResult runOnModule(ModuleOp module) {
    const Target *target =
        options.target ? options.target : getRecordedTarget(module);
    FailureOr<func::FuncOp> entry =
        target ? findEntry(module) : FailureOr<func::FuncOp>();
    if (failed(entry) || failed(checkLegalized(*entry)))
      return failure();
    return SizeAnalysis::forEachGraph(entry->front(), [&](SizeAnalysis &sizes) {
      Unit unit{*target, sizes};
      return runOnUnit(unit);
    });
  }

  void runOnOperation() override {
    if (failed(runOnModule(this->getOperation())))
      this->signalPassFailure();
  }

  BackEndOptions options;
};

struct SchedulePass : UnitPass<impl::SchedulePassBase<SchedulePass>> {
  using UnitPass::UnitPass;
  LogicalResult runOnUnit(Unit &unit) override {
    schedule(unit);
    return success();
  }
};

struct SelectKernelsPass
    : UnitPass<impl::SelectKernelsPassBase<SelectKernelsPass>> {
  using UnitPass::UnitPass;
  LogicalResult runOnUnit(Unit &unit) override { return selectKernels(unit); }
};

struct PackWeightsPass : UnitPass<impl::PackWeightsPassBase<PackWeightsPass>> {
  using UnitPass::UnitPass;
  LogicalResult runOnUnit(Unit &unit) override {
    return packWeights(unit, options.cache ? *options.cache : own);
  }
  void runOnOperation() override {
    UnitPass::runOnOperation();
    own.clear();
  }

  WeightCache own;
};

struct EmitKernelsPass : UnitPass<impl::EmitKernelsPassBase<EmitKernelsPass>> {
  using UnitPass::UnitPass;
  LogicalResult runOnUnit(Unit &unit) override {
    if (!kernels)
      kernels.emplace(getOperation());
    return emitKernels(unit, *kernels);
  }
  void runOnOperation() override {
    UnitPass::runOnOperation();
    kernels.reset();
  }

  std::optional<KernelModule> kernels;
};

struct PlanBuffersPass : impl::PlanBuffersPassBase<PlanBuffersPass> {
  void runOnOperation() override {
    FailureOr<func::FuncOp> entry = findKernels(getOperation())
                                        ? findEntry(getOperation())
                                        : FailureOr<func::FuncOp>();
    if (failed(entry) || entry->isExternal() || failed(planBuffers(*entry)))
      signalPassFailure();
  }
};

struct LowerKernelsPass : impl::LowerKernelsPassBase<LowerKernelsPass> {
  void runOnOperation() override {
    ModuleOp kernels = findKernels(getOperation());
    if (!kernels || failed(lowerToLLVM(kernels)))
      signalPassFailure();
  }
};

void addKernelPasses(OpPassManager &passes, const BackEndOptions &options) {
  passes.addPass(createLegalizePass());
  passes.addPass(std::make_unique<SchedulePass>(options));
  passes.addPass(std::make_unique<SelectKernelsPass>(options));
  passes.addPass(std::make_unique<PackWeightsPass>(options));
  passes.addPass(std::make_unique<EmitKernelsPass>(options));
}

struct GenerateKernelsPass
    : impl::GenerateKernelsPassBase<GenerateKernelsPass> {
  void runOnOperation() override {
    OpPassManager passes(ModuleOp::getOperationName());
    addKernelPasses(passes, {});
    if (failed(runPipeline(passes, getOperation())))
      signalPassFailure();
  }
};

} // namespace

void codegen::buildBackEnd(OpPassManager &passes,
                           const BackEndOptions &options) {
  addKernelPasses(passes, options);
  passes.addPass(createPlanBuffersPass());
  passes.addPass(createLowerKernelsPass());
}

} // namespace qopt
