// Reads back what earlier stages recorded on an op. Users may have edited it.

#ifndef QOPT_COMPILE_FORMS_CHOICE_H
#define QOPT_COMPILE_FORMS_CHOICE_H

#include "Compile/Forms/TiledProblem.h"
#include "Compile/Forms/Unit.h"

namespace qopt::codegen {

/// Whether the op's kernel has a form and a tile to choose.
bool isTiled(mlir::Operation *op);

/// Whether `form` can compute `op`, with the same bytes as any other.
bool isPossible(const Unit &unit, mlir::Operation *op, KernelForm form);

struct Choice {
  KernelForm form;
  TileShape tile;
};

/// The op's `qopt.kernel`. Fails if it has none, or one that it cannot have.
mlir::FailureOr<Choice> getChoice(const Unit &unit, mlir::Operation *op);

/// The type of the op's `qopt.packed`, or null if it has no constant weights.
mlir::RankedTensorType getPackedType(const Unit &unit, mlir::Operation *op,
                                     const Choice &choice);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_FORMS_CHOICE_H
