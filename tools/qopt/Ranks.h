// Runs a subcommand whose work the ranks of an MPI job share.

#ifndef QOPT_TOOLS_RANKS_H
#define QOPT_TOOLS_RANKS_H

#include "Base/Distributed/Communicator.h"
#include "Console.h"

namespace qopt::driver {

/// Runs `command` on this rank, and returns whether it succeeded on all. Rank 0
/// speaks for the job: it reports the errors of the others, which print
/// nothing. Those get `arguments` without an output. The default
/// number of threads is filled in.
bool runOnRanks(
    Arguments arguments,
    llvm::function_ref<bool(const Arguments &, Console &, Communicator &)>
        command);

} // namespace qopt::driver

#endif // QOPT_TOOLS_RANKS_H
