// What the two kernels of Winograd's algorithm have in common; see
// WinogradPlan.h.

#ifndef QOPT_COMPILE_EMIT_KERNELS_WINOGRAD_H
#define QOPT_COMPILE_EMIT_KERNELS_WINOGRAD_H

#include "Compile/Emit/Builder/EpilogueEmitter.h"
#include "Compile/Forms/WinogradPlan.h"

namespace qopt::codegen {

/// Where a patch's output starts. The last patch along an axis moves back to
/// fit, and the last tile is filled up with the last patch.
struct Corner {
  Index image, y, x;
};
Corner locatePatch(Emitter &emitter, const WinogradPlan &plan,
                   const Index &patch);

/// Integer vectors with the operators that the transforms need.
class Wrapping {
public:
  Wrapping(Emitter &emitter, Value value) : emitter(&emitter), value(value) {}
  operator Value() const { return value; }

  Wrapping operator+(Wrapping other) const {
    return {*emitter, emitter->emit<mlir::arith::AddIOp>(value, other)};
  }
  Wrapping operator-(Wrapping other) const {
    return {*emitter, emitter->emit<mlir::arith::SubIOp>(value, other)};
  }
  Wrapping operator*(int64_t factor) const {
    return {*emitter,
            emitter->emit<mlir::arith::MulIOp>(
                value, emitter->splatInteger(value.getType(), factor))};
  }

private:
  Emitter *emitter;
  Value value;
};

/// One row or column of a patch.
using Line = llvm::SmallVector<Wrapping, WinogradPlan::inputSide>;

Value generateInputTransform(KernelLibrary &library, ConvOp op,
                             const WinogradPlan &plan);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_WINOGRAD_H
