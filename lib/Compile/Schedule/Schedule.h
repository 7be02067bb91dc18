// Decides which ops share a kernel.

#ifndef QOPT_COMPILE_SCHEDULE_SCHEDULE_H
#define QOPT_COMPILE_SCHEDULE_SCHEDULE_H

#include "Compile/Forms/Unit.h"

namespace qopt::codegen {

/// Does the work of `--qopt-schedule`.
void schedule(Unit &unit);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_SCHEDULE_SCHEDULE_H
