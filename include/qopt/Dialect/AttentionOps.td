// What the compiler makes of a decoder's attention and of its cache. These ops
// are not for storing.

#ifndef QOPT_DIALECT_ATTENTIONOPS_TD
#define QOPT_DIALECT_ATTENTIONOPS_TD

include "qopt/Dialect/OpBase.td"

def Qopt_AttentionOp : Qopt_GraphOp<"attention"> {
  let summary = "Two matmuls and the softmax between them, in float";
  let description = [{
    The queries and the result are `[batch, rows, heads, width]`. The keys and
    the values are `[batch, groups, length, width]`, and neighbouring heads
    share a group. A score is a query's product with a key times `key_scale`,
    then times `score_scale` or divided by it, plus the mask. With `zeroes_nan`,
    a weight that is NaN becomes 0.

    A row leaves out the positions after the last at which its mask is above
    -1e30, unless there is no such position.

    With `paged` the keys and the values lie as `qopt.append` leaves them, and
    with `coded` in 8 bits. This op is not for storing.

    - (C1) The shapes agree, and the heads, groups and widths are static.
    - (C2) The mask broadcasts to `[batch, heads, rows, length]`, and has that length.
    - (C3) The widths are multiples of 4, or with `coded` of 16, up to 256.
  }];
  let arguments = (ins
    4DTensorOf<[F32]>:$queries,
    4DTensorOf<[F32]>:$keys,
    4DTensorOf<[F32]>:$values,
    Optional<Qopt_FloatTensor>:$mask,
    DefaultValuedAttr<F32Attr, "1.0">:$key_scale,
    DefaultValuedAttr<F32Attr, "1.0">:$score_scale,
    UnitAttr:$divide, UnitAttr:$zeroes_nan, UnitAttr:$paged, UnitAttr:$coded);
  let results = (outs Qopt_FloatTensor:$result);
  let assemblyFormat = [{
    $queries `,` $keys `,` $values (`mask` $mask^)? attr-dict
    `:` functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    static constexpr float hiddenBelow = -1e30F;
    static bool isWidth(int64_t width, bool isCoded) {
      return width > 0 && width <= 256 && width % (isCoded ? 16 : 4) == 0;
    }
  }];
}

def Qopt_AppendOp : Qopt_GraphOp<"append", [SameOperandsAndResultElementType]> {
  let rules = Qopt_MapsNoAxis;
  let summary = "A concat that adds to a state in place";
  let description = [{
    The result takes over the memory of `past`. With `paged`, both are a cache
    of `qopt.attention`, which lies in pages of 64 positions. With `coded` as
    well, the rows go through `qopt.round_rows` and are kept as codes. This op
    is not for storing.

    - (C1) As for `qopt.concat`.
    - (C2) The axes before `axis` have size 1, or else it is a paged cache.
  }];
  let arguments = (ins Qopt_Tensor:$past, Qopt_Tensor:$rows, I64Attr:$axis,
                       UnitAttr:$paged, UnitAttr:$coded);
  let results = (outs Qopt_Tensor:$result);
  let assemblyFormat = [{
    $past `,` $rows `axis` $axis attr-dict `:` functional-type(operands, results)
  }];
}

#endif // QOPT_DIALECT_ATTENTIONOPS_TD
