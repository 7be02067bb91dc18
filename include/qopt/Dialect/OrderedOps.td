// Ops that visit elements in an order, and the op that makes a size of data.

#ifndef QOPT_DIALECT_ORDEREDOPS_TD
#define QOPT_DIALECT_ORDEREDOPS_TD

include "qopt/Dialect/OpBase.td"

def Qopt_NumberTensor : RankedTensorOf<[F32, I8, UI8, I16, UI16, I32, I64]>;

// An op that never runs on codes.
class Qopt_OrderedOp<string mnemonic, list<Trait> traits = []>
    : Qopt_GraphOp<mnemonic, traits # [Qopt_Quantizable<>]> {
  let rules = [{
    ::llvm::StringRef $cppClass::getQuantKind() {
      return (*this)->getName().stripDialect();
    }
    Role $cppClass::getQuantRole() { return Role::Float; }
  }];
  string types = " attr-dict `:` functional-type(operands, results)";
}

def Qopt_CumulativeOp : Qopt_OrderedOp<"cumulative",
    [AllElementTypesMatch<["input", "result"]>]> {
  let summary = "Running sums or products along an axis";
  let description = [{
    It starts from 0 or 1, and takes in the elements from the first on.

    ```mlir
    %y = qopt.cumulative add %x axis 1 : (tensor<2x?xi64>) -> tensor<2x?xi64>
    ```

    - (C1) The axis exists, and the function is `add` or `mul`.
  }];
  let arguments = (ins Qopt_Function:$function, Qopt_NumberTensor:$input,
                       I64Attr:$axis);
  let results = (outs Qopt_NumberTensor:$result);
  let assemblyFormat = "$function $input `axis` $axis" # types;
}

def Qopt_ScatterOp : Qopt_OrderedOp<"scatter",
    [AllElementTypesMatch<["input", "updates", "result"]>]> {
  let summary = "Replace rows of a matrix, or combine others with them";
  let description = [{
    Each row of `updates` goes in turn to the row that its index names, so a
    later one replaces an earlier one. With `by`, the two are combined instead.
    A negative index counts from the end, and one out of range is an error at
    run time.

    ```mlir
    %y = qopt.scatter %x, %at, %rows by add
        : (tensor<8x4xf32>, tensor<2xi64>, tensor<2x4xf32>) -> tensor<8x4xf32>
    ```

    - (C1) `input` and `updates` are matrices of one width, and `indices` has an entry for each update.
    - (C2) The function is `add`, `mul`, `min` or `max`.
  }];
  let arguments = (ins Qopt_NumberTensor:$input, RankedTensorOf<[I64]>:$indices,
                       Qopt_NumberTensor:$updates,
                       OptionalAttr<Qopt_Function>:$function);
  let results = (outs Qopt_NumberTensor:$result);
  let assemblyFormat =
      "$input `,` $indices `,` $updates (`by` $function^)?" # types;
}

def Qopt_TopKOp : Qopt_OrderedOp<"top_k"> {
  let summary = "The indices of the largest elements along the last axis";
  let description = [{
    The list holds how many are wanted. The largest comes first, and of equal
    elements the first. NaN is larger than any number.

    ```mlir
    %best = qopt.top_k %x [5] : (tensor<2x1000xf32>) -> tensor<2x5xi64>
    ```

    - (C1) The input has an axis, and the list has one entry, from 0 to the size of that axis.
  }];
  let arguments = (ins Qopt_NumberTensor:$input, Variadic<Index>:$sizes,
                       DenseI64ArrayAttr:$static_sizes);
  let results = (outs RankedTensorOf<[I64]>:$result);
  let assemblyFormat =
      "$input custom<DynamicIndexList>($sizes, $static_sizes)" # types;
}

def Qopt_SuppressOp : Qopt_OrderedOp<"suppress"> {
  let summary = "Non-maximum suppression of boxes that are in order of score";
  let description = [{
    Each row is a list of boxes. A box is kept if it is `eligible`, fewer than
    `limit` are kept before it, and its intersection over union with each of
    those is at most `threshold`. The result marks the boxes that are kept.

    The middle axis of `boxes` holds the lowest two coordinates, and then the
    highest two.

    - (C1) `boxes` is `rows x 4 x n`, and `eligible` is `rows x n`.
  }];
  let arguments = (ins Qopt_FloatTensor:$boxes, RankedTensorOf<[I1]>:$eligible,
                       0DTensorOf<[F32]>:$threshold, 0DTensorOf<[I64]>:$limit);
  let results = (outs RankedTensorOf<[I1]>:$result);
  let assemblyFormat = "operands" # types;
}

def Qopt_ReadSizeOp : Qopt_Op<"read_size", [Pure]> {
  let summary = "Make a size of an integer that the model computes";
  let description = [{
    Sizes that follow from it are known only once a run has come this far. The
    integer is clamped to 2^40 in magnitude.

    ```mlir
    %n = qopt.read_size %count : tensor<i64>
    %positions = qopt.iota [0, %n] : tensor<?xi64>
    ```
  }];
  let arguments = (ins 0DTensorOf<[I64]>:$input);
  let results = (outs Index:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
  let hasFolder = 1;
}

#endif // QOPT_DIALECT_ORDEREDOPS_TD
