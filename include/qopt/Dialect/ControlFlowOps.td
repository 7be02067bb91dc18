// Branches and loops. Each region is a graph of its own, as a function's body is.

#ifndef QOPT_DIALECT_CONTROLFLOWOPS_TD
#define QOPT_DIALECT_CONTROLFLOWOPS_TD

include "qopt/Dialect/OpBase.td"

def Qopt_TensorOrSize : AnyTypeOf<[Qopt_Tensor, Index]>;

class Qopt_ControlFlowOp<string mnemonic>
    : Qopt_Op<mnemonic, [Qopt_ControlFlowOpInterface, IsolatedFromAbove,
                         RecursiveMemoryEffects]> {
  let results = (outs Variadic<Qopt_Tensor>:$results);
  let hasRegionVerifier = 1;
  string types = " attr-dict `:` functional-type($inputs, $results) ";
}

def Qopt_IfOp : Qopt_ControlFlowOp<"if"> {
  let summary = "Run one of two graphs";
  let description = [{
    The first runs unless `condition` is 0. Only the graph that runs has to fit
    the shapes of the inputs.

    ```mlir
    %y = qopt.if %condition (%x) : (tensor<?xf32>) -> tensor<?xf32> {
    ^bb0(%a: tensor<?xf32>):
      %b = qopt.elementwise relu %a : (tensor<?xf32>) -> tensor<?xf32>
      qopt.return %b : tensor<?xf32>
    } else {
    ^bb0(%a: tensor<?xf32>):
      qopt.return %a : tensor<?xf32>
    }
    ```

    - (C1) Each graph has an argument that fits each input.
    - (C2) There is a result, and each graph returns a tensor that fits each.
  }];
  let arguments = (ins Index:$condition, Variadic<Qopt_TensorOrSize>:$inputs);
  let regions = (region SizedRegion<1>:$then_region, SizedRegion<1>:$else_region);
  let assemblyFormat = "$condition ` ` `(` $inputs `)`" # types #
                       "$then_region `else` $else_region";
}

def Qopt_LoopOp : Qopt_ControlFlowOp<"loop"> {
  let summary = "Run a graph several times";
  let description = [{
    The first `carried` inputs are the state. Each trip returns the next state,
    whose sizes may differ, and the last state is the first results. Of each of
    the `scanned` inputs after those, a trip is given one index of the first
    axis. The other inputs are the same for every trip.

    What a trip returns after the state is collected: the result joins those of
    all trips along the first axis.

    With `while`, the state starts with a flag, and no trip starts once that is
    false.

    ```mlir
    %sum = qopt.loop %n (%zero, %rows) carried 1 scanned 1
        : (tensor<4xf32>, tensor<?x4xf32>) -> tensor<4xf32> {
    ^bb0(%so_far: tensor<4xf32>, %row: tensor<4xf32>):
      %next = qopt.elementwise add %so_far, %row
          : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
      qopt.return %next : tensor<4xf32>
    }
    ```

    - (C1) The graph has an argument that fits each input, or one index of it.
    - (C2) There is a result, and the graph returns a tensor that fits each.
    - (C3) The state that it returns fits its arguments.
    - (C4) The first axis of a scanned input has the size `trips`.
    - (C5) The flag is a `tensor<i1>`.
  }];
  let arguments = (ins Index:$trips, Variadic<Qopt_TensorOrSize>:$inputs,
                       I32Attr:$carried, DefaultValuedAttr<I32Attr, "0">:$scanned,
                       UnitAttr:$has_flag);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    $trips (`while` $has_flag^)? ` ` `(` $inputs `)` `carried` $carried
    (`scanned` $scanned^)?
  }] # types # "$body";
}

def Qopt_ExternalOp : Qopt_GraphOp<"external", [AttrSizedOperandSegments]> {
  let rules = Qopt_MapsNoAxis;
  let summary = "What this process computes in place of a kernel";
  let description = [{
    It stands for one result of an op that qopt does not know, while a model
    runs in the JIT. This op is not for storing.
  }];
  let arguments = (ins Variadic<Qopt_Tensor>:$inputs, Variadic<Index>:$sizes,
                       DenseI64ArrayAttr:$static_sizes, StrAttr:$evaluator);
  let results = (outs Qopt_Tensor:$result);
  let assemblyFormat = [{
    $evaluator `(` $inputs `)` `to` custom<DynamicIndexList>($sizes, $static_sizes)
    attr-dict `:` functional-type($inputs, $result)
  }];
}

def Qopt_ReturnOp : Qopt_Op<"return", [Pure, Terminator,
    ParentOneOf<["IfOp", "LoopOp"]>]> {
  let summary = "The results of a branch, or of one trip of a loop";
  let arguments = (ins Variadic<Qopt_Tensor>:$values);
  let assemblyFormat = "attr-dict $values `:` type($values)";
}

#endif // QOPT_DIALECT_CONTROLFLOWOPS_TD
