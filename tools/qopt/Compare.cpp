#include "Base/Support/OutputFile.h"
#include "Commands.h"
#include "Console.h"
#include "Quantize.h"
#include "qopt/Reports.h"

#include "llvm/Support/Path.h"

using namespace mlir;

namespace qopt::driver {

bool compareModels(const Arguments &arguments) {
  Console console;
  // Loading checks that the output can be written.
  Arguments second = arguments;
  second.model = arguments.quantized;
  OwningOpRef<ModuleOp> floatModel = console.load(arguments);
  OwningOpRef<ModuleOp> quantized = floatModel ? console.load(second) : nullptr;
  if (!quantized)
    return false;
  using llvm::sys::path::filename;
  bool hasPage = !arguments.output.empty();
  std::string title =
      (filename(second.model) + " against " + filename(arguments.model)).str();
  FailureOr<Report> report =
      qopt::compareModels(*floatModel, *quantized,
                          {getRepairOptions(arguments).calibrate,
                           arguments.labels,
                           {arguments.target, arguments.threads},
                           arguments.carry,
                           hasPage ? title : ""});
  auto writePage = [&](raw_ostream &stream) {
    stream << report->html;
    return llvm::Error::success();
  };
  if (failed(report) ||
      (hasPage && !console.check(writeFile(arguments.output, writePage))))
    return false;
  (arguments.output == "-" ? llvm::errs() : llvm::outs())
      << formatReport(*report, arguments);
  return true;
}

} // namespace qopt::driver
