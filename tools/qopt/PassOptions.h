// The options of the passes, from those of the command line.

#ifndef QOPT_TOOLS_PASSOPTIONS_H
#define QOPT_TOOLS_PASSOPTIONS_H

#include "Commands.h"
#include "qopt/Transforms/Passes.h"

namespace qopt::driver {

AnnotatePassOptions getAnnotateOptions(const Arguments &arguments);
CalibratePassOptions getCalibrateOptions(const Arguments &arguments);

} // namespace qopt::driver

#endif // QOPT_TOOLS_PASSOPTIONS_H
