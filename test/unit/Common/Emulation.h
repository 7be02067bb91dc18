// Runs the code of a target on a CPU that lacks its instructions.

#ifndef QOPT_TEST_EMULATION_H
#define QOPT_TEST_EMULATION_H

#include "Base/Target/Target.h"

namespace qopt {

inline bool runsHere(const Target &target) {
  return !llvm::errorToBool(checkRunsHere(target));
}

/// The row with its intrinsics taken out, which runs on this machine with the
/// row's own vector width, tiles and packing.
inline Target emulate(const Target &target) {
  const Target &host = llvm::cantFail(findTarget("host"));
  return {.name = target.name,
          .architecture = host.architecture,
          .features = host.features,
          .lanes = target.lanes,
          .registers = target.registers,
          .dot = target.dot,
          .dotIntrinsic = "",
          .pairIntrinsic = "",
          .hasSignedInputs = target.hasSignedInputs};
}

} // namespace qopt

#endif // QOPT_TEST_EMULATION_H
