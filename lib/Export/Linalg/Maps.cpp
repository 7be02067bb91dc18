// Ops that work on each element apart.

#include "Compile/Emit/Builder/EpilogueEmitter.h"
#include "Export/Linalg/LinalgBuilder.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace qopt::lowering {

Value lower(LinalgBuilder &b, MapOp op, MapOp::Adaptor operands) {
  ValueRange inputs = operands.getTailOperands();
  Sizes sizes = b.broadcastSizes(llvm::map_to_vector(
      inputs, [&](Value input) { return b.getSizes(input); }));
  return b.map(
      sizes, makeSignless(getElementType(op.getResult())), inputs,
      [&](const Values &x) { return codegen::emitEpilogue(b, op, x); });
}

/// Only a quantize to i32 is left, since an epilogue cannot hold one.
Value lower(LinalgBuilder &b, QuantizeOp op, QuantizeOp::Adaptor operands) {
  Quantization type = Quantization::of(op.getResult());
  SmallVector<float> factors;
  SmallVector<double> zeroPoints;
  for (QParams params : type.params) {
    factors.push_back(op.getDivide() ? params.scale : 1 / params.scale);
    zeroPoints.push_back(params.zeroPoint);
  }
  // An f64 holds every i32 exactly.
  FloatType f64 = b.getF64Type();
  auto bound = [&](double code) {
    return b.emit<arith::ConstantOp>(b.getF64FloatAttr(code));
  };
  Value input = operands.getInput();
  Type element = makeSignless(getElementType(op.getResult()));
  return b.map(
      b.getSizes(input), element,
      {input,
       b.channelConstant<float>(input, type.axis, factors, b.getF32Type()),
       b.channelConstant<double>(input, type.axis, zeroPoints, f64)},
      [&](const Values &x) {
        Value scaled = op.getDivide() ? b.emit<arith::DivFOp>(x[0], x[1])
                                      : b.emit<arith::MulFOp>(x[0], x[1]);
        Value code = b.emit<arith::AddFOp>(
            b.emit<arith::ExtFOp>(f64, b.emit<math::RoundEvenOp>(scaled)),
            x[2]);
        code = b.emit<arith::MaxNumFOp>(code, bound(type.codes.min));
        code = b.emit<arith::MinNumFOp>(code, bound(type.codes.max));
        return b.emit<arith::FPToSIOp>(element, code);
      });
}

Value lower(LinalgBuilder &, BitcastOp, BitcastOp::Adaptor operands) {
  return operands.getInput();
}

} // namespace qopt::lowering
