// The op that the back end leaves.

#ifndef QOPT_DIALECT_LAUNCHOP_TD
#define QOPT_DIALECT_LAUNCHOP_TD

include "qopt/Dialect/OpBase.td"

def Qopt_LaunchOp : Qopt_Op<"launch", [Pure, AttrSizedOperandSegments]> {
  let summary = "Run a generated kernel";
  let description = [{
    The kernel takes a pointer to the addresses of its buffers (the result, an
    i32 that it sets on failure, any side results, then the operands) and a
    range of tasks. Tasks may run at once on several threads, unless the op is
    `serial`.

    With symbolic shapes, an operand adds to the number of tasks, and the op is
    also serial if `serial_if` is not 0. The kernel finds its `sizes` before the
    addresses, from the last to the first. `shape` gives the results' symbolic
    sizes.

    After `--qopt-plan-buffers`, the result is written straight to the `output`
    of that number, or else lies in the arena until the instruction `last_use`.
    Side results always lie there.

    This op shows what the code generator made. It is not for storing.

    - (C1) `shape` has a value for each symbolic size of the results.
  }];
  let arguments = (ins SymbolRefAttr:$kernel, Variadic<Qopt_Tensor>:$inputs,
                       I64Attr:$tasks, UnitAttr:$serial,
                       DefaultValuedAttr<I64Attr, "0">:$multiply_adds,
                       Optional<Index>:$more_tasks, Optional<Index>:$serial_if,
                       Variadic<Index>:$sizes, Variadic<Index>:$shape,
                       OptionalAttr<I64Attr>:$output,
                       OptionalAttr<I64Attr>:$last_use);
  let results = (outs Qopt_Tensor:$result, Variadic<Qopt_Tensor>:$side_results);
  let builders = [OpBuilder<(ins "::mlir::TypeRange":$results,
      "::mlir::SymbolRefAttr":$kernel, "::mlir::ValueRange":$inputs,
      "uint64_t":$tasks, CArg<"bool", "false">:$serial,
      CArg<"uint64_t", "0">:$multiply_adds), [{
    build($_builder, $_state, results, kernel, inputs, tasks, serial,
          multiply_adds, {}, {}, {}, {}, {}, {});
  }]>];
  let assemblyFormat = [{
    $kernel `(` $inputs `)` `tasks` $tasks (`+` $more_tasks^)?
    oilist(`serial` $serial | `serial_if` $serial_if | `sizes` `[` $sizes `]`
           | `shape` `[` $shape `]`)
    attr-dict `:` functional-type($inputs, results)
  }];
  let hasVerifier = 1;
}

#endif // QOPT_DIALECT_LAUNCHOP_TD
