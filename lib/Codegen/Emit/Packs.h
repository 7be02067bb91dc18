// Encoding with AVX2's saturating packs, which clamp and narrow in one step.

#ifndef QOPT_CODEGEN_EMIT_PACKS_H
#define QOPT_CODEGEN_EMIT_PACKS_H

#include "Codegen/Emit/Real.h"
#include "Dialect/Types.h"

namespace qopt::codegen {

bool canEncodeWithPacks(const Emitter &emitter, Value steps);
Value encodeWithPacks(Real steps, const Quantization &output);

} // namespace qopt::codegen

#endif // QOPT_CODEGEN_EMIT_PACKS_H
