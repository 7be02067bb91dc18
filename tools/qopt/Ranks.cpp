#include "Ranks.h"

#include "Base/Support/Error.h"

using namespace mlir;

namespace qopt::driver {

bool leavesToRoot(const std::string &work) {
  int rank = Placement::find().rank;
  if (rank != 0)
    llvm::errs() << llvm::formatv(
                        "note: rank {0} is idle, since only rank 0 runs {1}\n",
                        rank, work)
                        .str();
  return rank != 0;
}

bool runOnRanks(
    Arguments arguments,
    function_ref<bool(const Arguments &, Console &, Communicator &)> command) {
  Console console;
  std::unique_ptr<Communicator> ranks;
  if (!console.check(Communicator::join().moveInto(ranks)))
    return false;
  if (arguments.threads == 0)
    arguments.threads = ranks->getDefaultThreads();
  if (ranks->isRoot()) {
    if (command(arguments, console, *ranks))
      return console.check(ranks->agree(llvm::Error::success()));
    llvm::consumeError(ranks->agree(makeError("it failed")));
    return false;
  }

  arguments.output.clear();
  std::string problem;
  bool succeeded = false;
  {
    ScopedDiagnosticHandler keepFirstError(
        console.getContext(), [&](Diagnostic &diagnostic) {
          if (problem.empty() &&
              diagnostic.getSeverity() == DiagnosticSeverity::Error)
            problem = diagnostic.str();
        });
    console.getContext()->registerActionHandler(nullptr);
    succeeded = command(arguments, console, *ranks);
  }
  llvm::Error verdict = ranks->agree(succeeded ? llvm::Error::success()
                                               : makeError("{0}", problem));
  if (ranks->isCutOff())
    return console.check(makeError("rank {0}: {1}", ranks->getRank(),
                                   llvm::toString(std::move(verdict))));
  return !llvm::errorToBool(std::move(verdict));
}

} // namespace qopt::driver
