// Ops that read block-wise weights. The weights are an attribute, so that ops
// which share them store them once, and no rewrite unpacks them.

#ifndef QOPT_DIALECT_BLOCKOPS_TD
#define QOPT_DIALECT_BLOCKOPS_TD

include "qopt/Dialect/OpBase.td"

def Qopt_BlockMatMulOp : Qopt_TailOp<"block_matmul",
    [Qopt_Quantizable<["getReductionDepth"]>]> {
  let summary = "Multiply rows of floats by block-wise weights";
  let description = [{
    Multiplies `[..., K]` by the transpose of `[N, K]` weights. Each block of
    the input is rounded to 8 bits with a scale of its own, and the products of
    a block are summed as integers. With `in_float` nothing is rounded, and the
    result is that of `qopt.matmul` on the weights' values.

    ```mlir
    %y = qopt.block_matmul #blocks(%x) : (tensor<?x64xf32>) -> tensor<?x8xf32>
    ```

    - (C1) The input's last axis is as long as a row of the weights.
    - (C2) Weights with gains exclude `in_float`.
  }];
  let arguments = (ins Qopt_FloatTensor:$input,
                       Variadic<Qopt_Tensor>:$tail_operands,
                       Qopt_BlocksAttr:$weights, UnitAttr:$in_float);
  let assemblyFormat =
      "(`in_float` $in_float^)? qualified($weights) `(` $input `)`" # tailFormat;
}

def Qopt_BlockGatherOp : Qopt_GraphOp<"block_gather", [Qopt_Quantizable<>]> {
  let summary = "Look rows up in a block-wise table";
  let description = [{
    Indices are as for `qopt.gather`. The rows come out as floats.

    ```mlir
    %rows = qopt.block_gather #blocks[%ids] : (tensor<?xi64>) -> tensor<?x64xf32>
    ```
  }];
  let arguments = (ins RankedTensorOf<[I32, I64]>:$indices,
                       Qopt_BlocksAttr:$weights);
  let results = (outs Qopt_FloatTensor:$result);
  let assemblyFormat = [{
    qualified($weights) `[` $indices `]` attr-dict
    `:` functional-type(operands, results)
  }];
}

#endif // QOPT_DIALECT_BLOCKOPS_TD
