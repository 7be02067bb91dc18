// The ways that the process can end outside any command.

#ifndef QOPT_TOOLS_EXITS_H
#define QOPT_TOOLS_EXITS_H

namespace qopt::driver {

/// Makes Ctrl-C, and a failed allocation, end with a message.
void explainSuddenExits();

/// Returns whether all results reached standard output, having said why not.
bool flushResults();

} // namespace qopt::driver

#endif // QOPT_TOOLS_EXITS_H
