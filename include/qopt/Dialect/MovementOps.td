// Ops that only move elements. A list of sizes mixes numbers with `index`
// values, which are arithmetic on the symbolic dimensions of the inputs.

#ifndef QOPT_DIALECT_MOVEMENTOPS_TD
#define QOPT_DIALECT_MOVEMENTOPS_TD

include "qopt/Dialect/OpBase.td"

class Qopt_MovementOp<string mnemonic, list<string> overrides = []>
    : Qopt_GraphOp<mnemonic, [Qopt_Quantizable<overrides>,
                              AllElementTypesMatch<["input", "result"]>]> {
  let results = (outs Qopt_Tensor:$result);
  string types = " attr-dict `:` type($input) `to` type($result)";
}

class Qopt_ResizingOp<string mnemonic> : Qopt_MovementOp<mnemonic> {
  let arguments = (ins Qopt_Tensor:$input, Variadic<Index>:$sizes,
                       DenseI64ArrayAttr:$static_sizes);
  let assemblyFormat =
      "$input `to` custom<DynamicIndexList>($sizes, $static_sizes)" # types;
  let hasFolder = 1;
}

def Qopt_ReshapeOp : Qopt_ResizingOp<"reshape"> {
  let rules = Qopt_MapsNoAxis;
  let summary = "Give the same elements another shape";
  let description = [{
    ```mlir
    %y = qopt.reshape %x to [-1, 8] : tensor<?x2x4xf32> to tensor<?x8xf32>
    ```

    - (C1) No size is negative, but for one -1 that takes what remains.
    - (C2) The number of elements stays the same.
    - (C3) Beside a size of 0, a -1 has a static size in the result's type.
  }];
}

def Qopt_BroadcastOp : Qopt_ResizingOp<"broadcast"> {
  let rules = Qopt_MapsAllAxes;
  let summary = "Repeat a tensor along new axes and axes of size 1";
  let description = [{
    - (C1) The input broadcasts to the sizes, as in NumPy.
  }];
}

def Qopt_TransposeOp : Qopt_MovementOp<"transpose"> {
  let summary = "Reorder axes";
  let description = [{
    Axis `i` of the result is axis `permutation[i]` of the input.

    - (C1) `permutation` names each axis once.
  }];
  let arguments = (ins Qopt_Tensor:$input, DenseI64ArrayAttr:$permutation);
  let assemblyFormat = "$input $permutation" # types;
  let hasFolder = 1;
}

def Qopt_PadOp : Qopt_MovementOp<"pad"> {
  let summary = "Surround a tensor with a value";
  let description = [{
    `padding` lists the amounts before each axis, then those after. Integers
    are padded with `value` converted, and codes with `value` quantized.

    - (C1) There are two amounts for each axis, none negative.
  }];
  let arguments = (ins Qopt_Tensor:$input, DenseI64ArrayAttr:$padding,
                       DefaultValuedAttr<F64Attr, "0.0">:$value);
  let assemblyFormat = "$input $padding" # types;
  let hasFolder = 1;
}

def Qopt_SliceOp : Qopt_MovementOp<"slice"> {
  let summary = "Take evenly spaced indices along one axis";
  let description = [{
    The list holds the first index and the number taken. `step` may be negative.

    ```mlir
    %y = qopt.slice %x axis 1 [2, %n] : tensor<1x512xi64> to tensor<1x?xi64>
    ```

    - (C1) The axis exists, and the list has two entries.
    - (C2) Every index taken is inside the input.
  }];
  let arguments = (ins Qopt_Tensor:$input, I64Attr:$axis,
                       Variadic<Index>:$sizes, DenseI64ArrayAttr:$static_sizes,
                       DefaultValuedAttr<SI64Attr, "1">:$step);
  let assemblyFormat = "$input `axis` $axis "
      "custom<DynamicIndexList>($sizes, $static_sizes)" # types;
}

def Qopt_GatherOp : Qopt_MovementOp<"gather", ["getWeightOperand"]> {
  let summary = "Look indices up along one axis";
  let description = [{
    The shape of `indices` takes the place of the axis. A negative index counts
    from the end, and one out of range is an error at run time.

    - (C1) The axis exists.
  }];
  let arguments = (ins Qopt_Tensor:$input, RankedTensorOf<[I32, I64]>:$indices,
                       I64Attr:$axis);
  let assemblyFormat = [{
    $input `,` $indices `axis` $axis attr-dict
    `:` functional-type(operands, results)
  }];
}

def Qopt_ConcatOp : Qopt_GraphOp<"concat", [SameOperandsAndResultElementType,
    Qopt_Quantizable<["getDataOperands"]>]> {
  let summary = "Join tensors along one axis";
  let description = [{
    - (C1) The axis exists, and the inputs agree on every other.
  }];
  let arguments = (ins Variadic<Qopt_Tensor>:$inputs, I64Attr:$axis);
  let results = (outs Qopt_Tensor:$result);
  let assemblyFormat = [{
    $inputs `axis` $axis attr-dict `:` functional-type(operands, results)
  }];
  let hasFolder = 1;
}

def Qopt_IotaOp : Qopt_GraphOp<"iota"> {
  let rules = Qopt_MapsNoAxis;
  let summary = "Consecutive integers";
  let description = [{
    The list holds the first integer and how many there are. With a count of 1,
    this turns a symbolic dimension into data.

    ```mlir
    %positions = qopt.iota [0, %length] : tensor<?xi64>
    ```

    - (C1) The list has two entries, and the count is not negative.
  }];
  let arguments = (ins Variadic<Index>:$sizes, DenseI64ArrayAttr:$static_sizes);
  let results = (outs RankedTensorOf<[I64]>:$result);
  let assemblyFormat = [{
    custom<DynamicIndexList>($sizes, $static_sizes) attr-dict `:` type($result)
  }];
}

#endif // QOPT_DIALECT_MOVEMENTOPS_TD
