// Fake quantization, and the ops that only a training step holds.

#ifndef QOPT_DIALECT_TRAININGOPS_TD
#define QOPT_DIALECT_TRAININGOPS_TD

include "mlir/IR/SymbolInterfaces.td"
include "qopt/Dialect/OpBase.td"

def Qopt_FakeQuantOp : Qopt_ShapedOp<"fake_quant", [SameOperandsAndResultType,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let rules = Qopt_Pointwise;
  let summary = "Observe a tensor, and round it to the observer's grid";
  let description = [{
    If the observer's `observer_enabled` buffer is set, its range, scale and
    zero point are first updated from the input. Then, if `fake_quant_enabled`
    is set, the result is `dequantize(quantize(x))`, and else `x`. Before any
    observation the scale is 1 and the zero point 0.

    The gradient passes where quantizing did not clamp. With `learnable`, the
    scale and the zero point get gradients too, which `scaled_gradient` divides
    by `sqrt(elements * highest code)`. `why` is as for `qopt.observe`.

    ```mlir
    %y = qopt.fake_quant %x, @obs0 : tensor<1x8xf32>
    ```

    - (C1), (C2) As for `qopt.observe`.
  }];
  let arguments = (ins Qopt_FloatTensor:$input, FlatSymbolRefAttr:$observer,
                       UnitAttr:$learnable, UnitAttr:$scaled_gradient,
                       OptionalAttr<StrAttr>:$why);
  let results = (outs Qopt_FloatTensor:$result);
  let assemblyFormat = [{
    (`learnable` $learnable^)? $input `,` $observer attr-dict `:` type($input)
  }];
}

class Qopt_StepOp<string mnemonic, list<Trait> traits = []>
    : Qopt_GraphOp<mnemonic, traits> {
  let results = (outs Qopt_FloatTensor:$result);
  string notStored = "\n    This op belongs to a training step. It is not for storing.\n";
  string types = " attr-dict `:` functional-type(operands, results)";
}

def Qopt_SnapOp : Qopt_StepOp<"snap"> {
  let rules = Qopt_MapsAllAxes;
  let summary = "Round floats to a grid that is known only at run time";
  let description = [{
    The arithmetic of `qopt.fake_quant`, without its state: where `enabled`
    holds, `(clamp(rne(x * (1 / scale)) + zero_point) - zero_point) * scale`,
    with the zero point first rounded to a code. NaN stays NaN. With
    `gradient_factor`, the scale and the zero point get gradients, times that.

    - (C1) The other operands broadcast to the input.
  }] # notStored;
  let arguments = (ins Qopt_FloatTensor:$input, Qopt_FloatTensor:$scale,
                       Qopt_FloatTensor:$zero_point,
                       RankedTensorOf<[I1]>:$enabled, Qopt_CodesAttr:$codes,
                       OptionalAttr<F32Attr>:$gradient_factor);
  let assemblyFormat =
      "$input `to` $codes `by` $scale `,` $zero_point `if` $enabled" # types;
}

def Qopt_AllReduceOp : Qopt_StepOp<"all_reduce", [SameOperandsAndResultType]> {
  let rules = Qopt_MapsNoAxis;
  let summary = "The least or greatest value over all samples of a step";
  let description = [{
    Combines each element with the same one of every other sample, on every
    rank. For a lone sample that is the input. No gradient passes.

    - (C1) The combiner is `min` or `max`.
  }] # notStored;
  let arguments = (ins Qopt_Combiner:$combiner, Qopt_FloatTensor:$input);
  let assemblyFormat = "$combiner $input attr-dict `:` type($input)";
}

def Qopt_ConvWeightGradOp : Qopt_StepOp<"conv_weight_grad"> {
  let rules = Qopt_MapsNoAxis;
  let summary = "The gradient of a convolution's weight";
  let description = [{
    Takes the convolution's input, the gradient of its result, and its
    attributes. Each element is a chain of `fma` from 0, over the result's
    pixels in row-major order. Padding takes no part.

    - (C1) The shapes are static, and those of a convolution.
    - (C2), (C3) As for `qopt.conv`.
  }] # notStored;
  let arguments = (ins
    Qopt_FloatTensor:$input,
    Qopt_FloatTensor:$gradient,
    DenseI64ArrayAttr:$window,
    DenseI64ArrayAttr:$strides,
    DenseI64ArrayAttr:$dilations,
    DenseI64ArrayAttr:$padding,
    DefaultValuedAttr<I64Attr, "1">:$groups,
    OptionalAttr<DenseI64ArrayAttr>:$input_dilations);
  let assemblyFormat = "$input `,` $gradient" # types;
}

def Qopt_PoolGradOp : Qopt_StepOp<"pool_grad"> {
  let rules = Qopt_MapsNoAxis;
  let summary = "The gradient of a pool's input";
  let description = [{
    Takes the pool's input, the gradient of its result, and its attributes.
    Windows add their shares in row-major order. That of a maximum or a minimum
    goes to the first element that attains it.

    - (C1) The shapes are static, and those of a pool.
    - (C2), (C3) As for `qopt.conv`.
  }] # notStored;
  let arguments = (ins
    Qopt_Combiner:$combiner,
    Qopt_FloatTensor:$input,
    Qopt_FloatTensor:$gradient,
    DenseI64ArrayAttr:$window,
    DenseI64ArrayAttr:$strides,
    DenseI64ArrayAttr:$dilations,
    DenseI64ArrayAttr:$padding);
  let assemblyFormat = "$combiner $input `,` $gradient" # types;
}

def Qopt_GatherGradOp : Qopt_StepOp<"gather_grad"> {
  let rules = Qopt_MapsNoAxis;
  let summary = "The gradient of a gather's input";
  let description = [{
    Adds the slices of `gradient`, in order, at their indices along an axis of
    `size`. An index out of range adds nothing.

    - (C1) The shape of `indices` stands in that of `gradient` at `axis`.
  }] # notStored;
  let arguments = (ins Qopt_FloatTensor:$gradient,
                       RankedTensorOf<[I32, I64]>:$indices,
                       ConfinedAttr<I64Attr, [IntNonNegative]>:$axis,
                       ConfinedAttr<I64Attr, [IntNonNegative]>:$size);
  let assemblyFormat = "$gradient `,` $indices `axis` $axis `size` $size" # types;
}

#endif // QOPT_DIALECT_TRAININGOPS_TD
