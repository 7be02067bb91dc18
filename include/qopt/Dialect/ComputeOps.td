// Ops that compute new values.

#ifndef QOPT_DIALECT_COMPUTEOPS_TD
#define QOPT_DIALECT_COMPUTEOPS_TD

include "qopt/Dialect/OpBase.td"

def Qopt_ConstantOp : Qopt_Op<"constant", [Pure, ConstantLike]> {
  let summary = "A constant tensor or scalar";
  let description = [{
    Codes are written as signless integers, with their type after `as`.

    ```mlir
    %w = qopt.constant dense<[-3, 7]> : tensor<2xi8> as tensor<2x!quant.uniform<i8:f32, 0.5>>
    ```

    - (C1) The value has the result's type, with integers in place of codes.
    - (C2) A tensor is `dense`, or a `dense_resource` of the right size.
  }];
  let arguments = (ins TypedAttrInterface:$value);
  let results = (outs Qopt_TensorOrScalar:$result);
  let builders = [OpBuilder<(ins "::mlir::TypedAttr":$value), [{
    build($_builder, $_state, value.getType(), value);
  }]>];
  let assemblyFormat = [{
    attr-dict $value `` custom<ConstantType>(ref($value), type($result))
  }];
  let hasFolder = 1;
  let hasVerifier = 1;
}

def Qopt_ElementwiseOp : Qopt_GraphOp<"elementwise", [Qopt_Quantizable<[
    "getDataOperands", "getFixedRange", "evaluateElement"]>]> {
  let rules = Qopt_MapsAllAxes;
  let summary = "Apply a function to each element";
  let description = [{
    Tensors broadcast as in NumPy. Inside an epilogue the operands are scalars.

    ```mlir
    %y = qopt.elementwise add %x, %b : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
    ```

    | Functions | Operands | Result |
    | --- | --- | --- |
    | `add sub mul div min max` | two numbers of one type | that type |
    | `neg abs relu` | a number | that type |
    | `clamp` | a number, its lower and its upper bound | that type |
    | `pow` | two floats | float |
    | `fma batch_norm` | floats `x`, `a`, `b` | `x * a + b`, rounded once |
    | `sqrt exp log erf tanh sigmoid sin cos floor ceil round` | a float | float |
    | `equal less less_equal` | two values of one type | bool |
    | `and or not` | bools | bool |
    | `bit_and bit_or bit_xor` | two integers of one type | that type |
    | `shift_left shift_right` | an integer, and a count that is taken modulo its width | that type; a signed one keeps its sign on the way right |
    | `select` | a bool, and two values of one type | that type |
    | `cast` | a number or a bool | a number or a bool |
    | `encode` | a float, in steps | the 8-bit or 16-bit code `clamp(rne(x) + zero_point)` |
    | `decode` | a code | `float(code - zero_point)` |

    - (C1) The operands are as many as the function takes.
    - (C2) The element types are those of the table.
    - (C3) The shapes broadcast, and tensors do not mix with scalars.
  }];
  let arguments = (ins Qopt_Function:$function,
                       Variadic<Qopt_TensorOrScalar>:$inputs);
  let results = (outs Qopt_TensorOrScalar:$result);
  let assemblyFormat = [{
    $function $inputs attr-dict `:` functional-type($inputs, $result)
  }];
  let hasVerifier = 1;
}

def Qopt_MapOp : Qopt_TailOp<"map"> {
  let rules = Qopt_MapsAllAxes;
  let summary = "Several elementwise ops, fused";
  let description = [{
    An epilogue with no accumulator. The result has the shape that the operands
    broadcast to.

    - (C1) There is an epilogue, and the shapes broadcast.
  }];
  let arguments = (ins Variadic<Qopt_Tensor>:$tail_operands);
  let assemblyFormat = tailFormat;
}

def Qopt_YieldOp : Qopt_Op<"yield", [Pure, Terminator]> {
  let summary = "The result of an epilogue";
  let arguments = (ins Qopt_Element:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

defvar Qopt_Contraction = [AttrSizedOperandSegments, Qopt_Quantizable<[
    "getDataOperands", "getWeightOperand", "getReductionDepth"]>];

def Qopt_ConvOp : Qopt_TailOp<"conv", Qopt_Contraction> {
  let summary = "Convolution over any number of dimensions, channels last";
  let description = [{
    The input is `[batch, spatial..., channels]` and the weight `[outputs,
    window..., channels / groups]`. `padding` lists the zeros before each
    spatial axis, then those after; a negative number crops. `input_dilations`
    spreads the input out with zeros, which makes a transposed convolution.

    On codes, the accumulator is the exact i32 sum of `(x - zx) * (w - zw)`, and
    the epilogue scales it. With 16-bit codes it is that sum rounded to an f32.

    ```mlir
    %y = qopt.conv %x, %w, %b {strides = array<i64: 2, 2>,
        dilations = array<i64: 1, 1>, padding = array<i64: 1, 1, 1, 1>}
        : (tensor<1x8x8x3xf32>, tensor<16x3x3x3xf32>, tensor<16xf32>)
        -> tensor<1x4x4x16xf32>
    ```

    - (C1) Input and weight have one rank, at least 3.
    - (C2) The window attributes match the spatial rank, and steps are positive.
    - (C3) The window fits the padded input.
    - (C4) The weight is static, and channels divide into the groups.
    - (C5) A bias has one value for each output, and excludes an epilogue.
    - (C6) Both factors are floats; or both are codes, and there is an epilogue. The
      input has 8 or 16 bits and one scale, and the weight has 8 bits.
    - (C7) The accumulator cannot overflow.
  }];
  let arguments = (ins
    Qopt_FloatOrCodeTensor:$input,
    Qopt_FloatOrCodeTensor:$weight,
    Optional<Qopt_FloatTensor>:$bias,
    Variadic<Qopt_Tensor>:$tail_operands,
    DenseI64ArrayAttr:$strides,
    DenseI64ArrayAttr:$dilations,
    DenseI64ArrayAttr:$padding,
    DefaultValuedAttr<I64Attr, "1">:$groups,
    OptionalAttr<DenseI64ArrayAttr>:$input_dilations);
  let assemblyFormat = "$input `,` $weight (`,` $bias^)?" # tailFormat;
  let hasVerifier = 1;
}

def Qopt_MatMulOp : Qopt_TailOp<"matmul", Qopt_Contraction> {
  let summary = "Matrix product, with leading axes broadcast";
  let description = [{
    Multiplies `[..., M, K]` by `[..., K, N]`. The second factor is called the
    weight, constant or not. Codes and epilogues are as for `qopt.conv`.

    - (C1) Both factors have rank 2 or more, and agree on `K`.
    - (C2) The leading axes broadcast.
    - (C5), (C6), (C7) As for `qopt.conv`, but the weight may have 16 bits.
  }];
  let arguments = (ins
    Qopt_FloatOrCodeTensor:$input,
    Qopt_FloatOrCodeTensor:$weight,
    Optional<Qopt_FloatTensor>:$bias,
    Variadic<Qopt_Tensor>:$tail_operands);
  let assemblyFormat = "$input `,` $weight (`,` $bias^)?" # tailFormat;
  let hasVerifier = 1;
}

def Qopt_PoolOp : Qopt_TailOp<"pool", [Qopt_Quantizable<>]> {
  let summary = "Combine the elements under a sliding window, channels last";
  let description = [{
    Padding takes no part: a mean divides by the number of real elements. The
    sum or mean of codes is a float, in steps, that the epilogue scales.

    - (C1) The input has rank 3 or more.
    - (C2), (C3) As for `qopt.conv`.
    - (C4) The elements are numbers, or codes of 8 or 16 bits with one scale. A
      mean is not of integers, and a sum or mean of codes has an epilogue.
  }];
  let arguments = (ins
    Qopt_Combiner:$combiner,
    Qopt_Tensor:$input,
    Variadic<Qopt_Tensor>:$tail_operands,
    DenseI64ArrayAttr:$window,
    DenseI64ArrayAttr:$strides,
    DenseI64ArrayAttr:$dilations,
    DenseI64ArrayAttr:$padding);
  let assemblyFormat = "$combiner $input" # tailFormat;
  let hasVerifier = 1;
}

def Qopt_ReduceOp : Qopt_TailOp<"reduce", [Qopt_Quantizable<>]> {
  let summary = "Combine the elements along adjacent axes";
  let description = [{
    The axes stay, with size 1. Codes and epilogues are as for `qopt.pool`.

    ```mlir
    %y = qopt.reduce mean %x over [1, 2] : (tensor<1x7x7x8xf32>) -> tensor<1x1x1x8xf32>
    ```

    - (C1) The axes exist, and each follows the one before.
    - (C4) As for `qopt.pool`.
  }];
  let arguments = (ins
    Qopt_Combiner:$combiner,
    Qopt_Tensor:$input,
    Variadic<Qopt_Tensor>:$tail_operands,
    DenseI64ArrayAttr:$axes);
  let assemblyFormat = "$combiner $input `over` $axes" # tailFormat;
  let hasVerifier = 1;
}

#endif // QOPT_DIALECT_COMPUTEOPS_TD
