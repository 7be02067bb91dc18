// Quantizing as the command line asks, for the subcommands that do it.

#ifndef QOPT_TOOLS_QUANTIZE_H
#define QOPT_TOOLS_QUANTIZE_H

#include "Commands.h"
#include "Repair/Repair.h"
#include "qopt/Reports.h"

namespace qopt::driver {

RepairOptions getRepairOptions(const Arguments &arguments);

/// As the arguments ask for it. JSON has the text too.
std::string formatReport(const Report &report, const Arguments &arguments);

/// Prepares the float model first.
mlir::FailureOr<Outcome> quantize(mlir::ModuleOp module,
                                  const RepairOptions &options,
                                  Communicator &ranks);

} // namespace qopt::driver

#endif // QOPT_TOOLS_QUANTIZE_H
