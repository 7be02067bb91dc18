#include "qopt/Pipelines.h"

#include "IR/Dialect/Diagnostics.h"
#include "IR/Dialect/Entry.h"
#include "Pipelines/Quantize.h"
#include "Quantize/Calibrate/Calibrate.h"
#include "Repair/Summary.h"

using namespace mlir;

namespace qopt {
namespace {

/// Repair goes back to the float model, so the stages are one pass here.
class QuantizePass : public PassWrapper<QuantizePass, OperationPass<ModuleOp>> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(QuantizePass)

  explicit QuantizePass(QuantizeOptions options)
      : options(std::move(options)) {}

private:
  StringRef getName() const override { return "QuantizePass"; }

  void getDependentDialects(DialectRegistry &registry) const override {
    for (const auto &pass :
         {createPreparePass(), createInsertObserversPass(),
          createCalibratePass(), createConvertPass(), createLowerToTosaPass()})
      pass->getDependentDialects(registry);
  }

  void runOnOperation() override {
    OpPassManager preparation(ModuleOp::getOperationName());
    if (!options.keepsOps)
      preparation.addPass(createPreparePass());
    if (failed(chooseEntry(getOperation(), options.calibrate.entry)) ||
        failed(runPipeline(preparation, getOperation())))
      return signalPassFailure();
    Communicator alone;
    if (options.samples && (options.minSqnr || options.maxDrop)) {
      emitError(getOperation().getLoc(),
                "a budget needs a path to data, not samples");
      return signalPassFailure();
    }
    FailureOr<Outcome> outcome =
        quantizeAndRepair(getOperation(), getRepairOptions(options), alone);
    if (failed(outcome) || (options.onReport && failed(sendReport(*outcome))))
      signalPassFailure();
  }

  LogicalResult sendReport(const Outcome &outcome) {
    QuantizeReport found{.summary = summarize(outcome)};
    if (failed(report(
            &getContext(),
            writeRecipe(outcome, options.annotate).moveInto(found.recipe))))
      return failure();
    Verdict verdict = outcome.verdict.value_or(Verdict());
    for (const OutputVerdict &output : verdict.outputs)
      if (output.sqnr)
        found.outputs.push_back(
            {output.name, *output.sqnr, output.varyingSqnr});
    options.onReport(found);
    return success();
  }

  QuantizeOptions options;
};

} // namespace

RepairOptions getRepairOptions(const QuantizeOptions &options) {
  const CalibratePassOptions &calibration = options.calibrate;
  EvaluationOptions evaluation{calibration.data,
                               getPhotoOptions(calibration),
                               options.labels,
                               {.threads = calibration.threads}};
  std::optional<Budget> budget;
  if (options.minSqnr)
    budget = {Budget::Kind::MinSqnr, *options.minSqnr, evaluation};
  else if (options.maxDrop)
    budget = {Budget::Kind::MaxDrop, *options.maxDrop, evaluation};
  return {.annotate = options.annotate,
          .calibrate = calibration,
          .samples = options.samples ? &*options.samples : nullptr,
          .repairs = options.repair != Repair::None,
          .allowsFloat = options.repair == Repair::Full,
          .budget = budget,
          .weights = options.weights,
          .carry = options.carry};
}

void buildQuantizePipeline(OpPassManager &passes,
                           const QuantizeOptions &options) {
  passes.addPass(std::make_unique<QuantizePass>(options));
}

} // namespace qopt
