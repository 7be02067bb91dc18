#include "qopt/Reports.h"

#include "IR/Rewrite/Streaming.h"
#include "Inspect/Compare/Compare.h"
#include "Quantize/Calibrate/Calibrate.h"

using namespace mlir;

namespace qopt {

template <typename Findings>
static Report print(const Findings &findings) {
  Report printed;
  llvm::raw_string_ostream text(printed.text), json(printed.json);
  printAsTable(findings, text);
  printAsJson(findings, json);
  return printed;
}

FailureOr<Report> explainModel(ModuleOp module) {
  FailureOr<Explanation> explanation = explain(module);
  return failed(explanation) ? FailureOr<Report>() : print(*explanation);
}

FailureOr<Report> compareModels(ModuleOp floatModel, ModuleOp quantized,
                                const CompareOptions &options) {
  FailureOr<StatePorts> states = findStates(floatModel, options.carry);
  if (failed(states))
    return failure();
  bool hasPage = !options.pageTitle.empty();
  FailureOr<Comparison> comparison =
      compare(floatModel, quantized,
              {options.samples.data, getPhotoOptions(options.samples),
               options.labels, options.engine, *states},
              hasPage ? Detail::Page : Detail::Summary);
  if (failed(comparison))
    return failure();
  Report printed = print(*comparison);
  llvm::raw_string_ostream page(printed.html);
  if (hasPage)
    printAsPage(*comparison, options.pageTitle, page);
  return printed;
}

} // namespace qopt
