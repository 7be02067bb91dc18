// Encoding with AVX2's saturating packs, which clamp and narrow in one step.

#ifndef QOPT_COMPILE_EMIT_BUILDER_PACKS_H
#define QOPT_COMPILE_EMIT_BUILDER_PACKS_H

#include "Compile/Emit/Builder/Real.h"
#include "IR/Dialect/Types.h"

namespace qopt::codegen {

bool canEncodeWithPacks(const Emitter &emitter, Value steps);
Value encodeWithPacks(Real steps, const Quantization &output);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_BUILDER_PACKS_H
