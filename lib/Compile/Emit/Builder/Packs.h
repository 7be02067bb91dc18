// Encoding with x86's saturating packs, which clamp and narrow in one step.

#ifndef QOPT_COMPILE_EMIT_BUILDER_PACKS_H
#define QOPT_COMPILE_EMIT_BUILDER_PACKS_H

#include "Compile/Emit/Builder/Real.h"
#include "IR/Dialect/Types.h"

namespace qopt::codegen {

bool canEncodeWithPacks(const Emitter &emitter, Value steps);
/// `fitsInteger` says that no element of `steps` is beyond the range of an i32.
Value encodeWithPacks(Real steps, const Quantization &output, bool fitsInteger);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_BUILDER_PACKS_H
