// Ops that observe values, and that convert between floats and codes.

#ifndef QOPT_DIALECT_QUANTIZATIONOPS_TD
#define QOPT_DIALECT_QUANTIZATIONOPS_TD

include "mlir/IR/SymbolInterfaces.td"
include "qopt/Dialect/OpBase.td"

def Qopt_ObserverOp : Qopt_Op<"observer", [Symbol,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "The state of one sharing group";
  let description = [{
    Calibration fills in the range, with one entry for each channel. An
    observer with a derived spec names the observers of its sources instead.

    ```mlir
    qopt.observer @obs0 #qopt.spec<u8, method = mse> range [-1.5] to [4.0]
    ```

    - (C1) `min` and `max` are equally long, finite and in order.
    - (C2) There are sources exactly if the spec is derived.
    - (C3) Each source is an observer.
  }];
  let arguments = (ins
    SymbolNameAttr:$sym_name,
    AnyAttrOf<[Qopt_PlainSpecAttr, Qopt_FixedSpecAttr, Qopt_DynamicSpecAttr,
               Qopt_DerivedSpecAttr]>:$spec,
    OptionalAttr<FlatSymbolRefArrayAttr>:$sources,
    OptionalAttr<DenseF32ArrayAttr>:$min,
    OptionalAttr<DenseF32ArrayAttr>:$max);
  let assemblyFormat = [{
    $sym_name $spec (`from` $sources^)? attr-dict 
    (`range` custom<ExactFloats>($min)^ `to` custom<ExactFloats>($max))?
  }];
  let hasVerifier = 1;
}

def Qopt_ObserveOp : Qopt_ShapedOp<"observe", [SameOperandsAndResultType,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let rules = Qopt_Pointwise;
  let summary = "Show a tensor to an observer, and return it unchanged";
  let description = [{
    `why` says what put the value in the observer's group.

    ```mlir
    %y = qopt.observe %x, @obs0 : tensor<1x8xf32>
    ```

    - (C1) The symbol is a `qopt.observer`.
    - (C2) The axes in its spec exist, and one with a scale for each index is static.
  }];
  let arguments = (ins Qopt_FloatTensor:$input, FlatSymbolRefAttr:$observer,
                       OptionalAttr<StrAttr>:$why);
  let results = (outs Qopt_FloatTensor:$result);
  let assemblyFormat = "$input `,` $observer attr-dict `:` type($input)";
}

def Qopt_QuantizeOp : Qopt_GraphOp<"quantize"> {
  let rules = Qopt_Pointwise;
  let summary = "Round floats to codes";
  let description = [{
    `clamp(rne(x * (1 / scale)) + zero_point)`, and the lowest code for NaN.
    With `divide` it is `x / scale` that is rounded, as in ONNX. Unlike
    `quant.qcast`, this op never cancels against the dequantize after it.

    ```mlir
    %q = qopt.quantize %x : tensor<8xf32> to tensor<8x!quant.uniform<u8:f32, 0.5:3>>
    ```

    - (C1) A type with a scale for each channel has as many as its axis.
  }];
  let arguments = (ins Qopt_FloatTensor:$input, UnitAttr:$divide);
  let results = (outs Qopt_CodeTensor:$result);
  let assemblyFormat = [{
    (`divide` $divide^)? $input attr-dict `:` type($input) `to` type($result)
  }];
  let hasVerifier = 1;
}

def Qopt_DequantizeOp : Qopt_GraphOp<"dequantize"> {
  let rules = Qopt_Pointwise;
  let summary = "The floats that codes stand for";
  let description = [{
    `float(code - zero_point) * scale`.

    - (C1) A type with a scale for each channel has as many as its axis.
  }];
  let arguments = (ins Qopt_CodeTensor:$input);
  let results = (outs Qopt_FloatTensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `to` type($result)";
  let hasVerifier = 1;
}

def Qopt_BitcastOp : Qopt_GraphOp<"bitcast"> {
  let rules = Qopt_Pointwise;
  let summary = "Read integers as codes, or codes as integers";
  let description = [{
    The bytes stay as they are.

    - (C1) Both element types are integers or codes of one width.
  }];
  let arguments = (ins Qopt_Tensor:$input);
  let results = (outs Qopt_Tensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `to` type($result)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

#endif // QOPT_DIALECT_QUANTIZATIONOPS_TD
