// The compiler's own dialect, which knows nothing of qopt.

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tiny_Dialect : Dialect {
  let name = "tiny";
  let cppNamespace = "::tiny";
  let summary = "Networks of linear layers and sines";
}

class Tiny_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tiny_Dialect, mnemonic, !listconcat([Pure], traits)>;

class Floats<int rank> : TensorRankOf<[F32], [rank]>;

def ConstantOp
    : Tiny_Op<"constant", [ConstantLike, AllTypesMatch<["value", "result"]>]> {
  let summary = "A tensor of floats";
  let arguments = (ins ElementsAttr:$value);
  let results = (outs F32Tensor:$result);
  let assemblyFormat = "attr-dict $value";
  let hasFolder = 1;
}

def LinearOp : Tiny_Op<"linear"> {
  let summary = "Multiply rows by a weight of outputs x inputs, and add a bias";
  let arguments = (ins Floats<2>:$input, Floats<2>:$weight, Floats<1>:$bias);
  let results = (outs Floats<2>:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

def SinOp : Tiny_Op<"sin", [AllTypesMatch<["input", "result"]>]> {
  let summary = "The sine of each element";
  let arguments = (ins F32Tensor:$input);
  let results = (outs F32Tensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

def LimitOp : Tiny_Op<"limit", [AllTypesMatch<["input", "result"]>]> {
  let summary = "Clips to [-1, 1]; qopt has no model of it";
  let arguments = (ins F32Tensor:$input);
  let results = (outs F32Tensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}
