#include "Inspect/Compare/Compare.h"
#include "Base/Support/OutputFile.h"
#include "Commands.h"
#include "Console.h"
#include "IR/Rewrite/Streaming.h"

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
  FailureOr<StatePorts> states = quantized
                                     ? findStates(*floatModel, arguments.carry)
                                     : FailureOr<StatePorts>();
  if (failed(states))
    return false;

  EvaluationOptions evaluation{arguments.data,
                               arguments.photos,
                               arguments.labels,
                               {arguments.target, arguments.threads},
                               *states};
  bool hasPage = !arguments.output.empty();
  FailureOr<Comparison> comparison =
      compare(*floatModel, *quantized, evaluation,
              hasPage ? Detail::Page : Detail::Summary);
  if (failed(comparison))
    return false;
  auto writePage = [&](raw_ostream &stream) {
    using llvm::sys::path::filename;
    printAsPage(
        *comparison,
        (filename(second.model) + " against " + filename(arguments.model))
            .str(),
        stream);
    return llvm::Error::success();
  };
  if (hasPage && !console.check(writeFile(arguments.output, writePage)))
    return false;
  raw_ostream &stream = arguments.output == "-" ? llvm::errs() : llvm::outs();
  if (arguments.json)
    printAsJson(*comparison, stream);
  else
    printAsTable(*comparison, stream);
  return true;
}

} // namespace qopt::driver
