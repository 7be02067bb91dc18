#ifndef QOPT_DIALECT_ATTRIBUTES_TD
#define QOPT_DIALECT_ATTRIBUTES_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "qopt/Dialect/Base.td"

//===----------------------------------------------------------------------===//
// Enums. Bytecode stores the numbers, so new cases go at the end.
//===----------------------------------------------------------------------===//

class Qopt_Enum<string name, string summary, list<list<string>> cases>
    : I32EnumAttr<name, summary, !foreach(i, !range(cases),
        I32EnumAttrCase<cases[i][0], i, cases[i][1]>)> {
  let cppNamespace = "::qopt";
}

def Qopt_Function : Qopt_Enum<"Function", "elementwise function", [
  ["Add", "add"], ["Sub", "sub"], ["Mul", "mul"], ["Div", "div"],
  ["Pow", "pow"], ["Min", "min"], ["Max", "max"], ["Fma", "fma"],
  ["BatchNorm", "batch_norm"], ["Neg", "neg"], ["Abs", "abs"],
  ["Sqrt", "sqrt"], ["Exp", "exp"], ["Log", "log"], ["Erf", "erf"],
  ["Tanh", "tanh"], ["Sigmoid", "sigmoid"], ["Sin", "sin"], ["Cos", "cos"],
  ["Floor", "floor"], ["Ceil", "ceil"], ["Round", "round"], ["Relu", "relu"],
  ["Clamp", "clamp"], ["Equal", "equal"], ["Less", "less"],
  ["LessEqual", "less_equal"], ["And", "and"], ["Or", "or"], ["Not", "not"],
  ["Select", "select"], ["Cast", "cast"], ["Encode", "encode"],
  ["Decode", "decode"], ["BitAnd", "bit_and"], ["BitOr", "bit_or"],
  ["BitXor", "bit_xor"], ["ShiftLeft", "shift_left"],
  ["ShiftRight", "shift_right"]]>;

def Qopt_Combiner : Qopt_Enum<"Combiner", "way to combine elements", [
  ["Sum", "sum"], ["Mean", "mean"], ["Max", "max"], ["Min", "min"]]>;

def Qopt_KernelForm : Qopt_Enum<"KernelForm", "form of a kernel", [
  ["Direct", "direct"], ["Winograd", "winograd"], ["Sparse", "sparse"],
  ["Channelwise", "channelwise"], ["Interleaved", "interleaved"],
  ["Magnitude", "magnitude"]]> {
  let genSpecializedAttr = 0;
}

def Qopt_CodeType : Qopt_Enum<"CodeType", "integer type of codes", [
  ["U8", "u8"], ["I8", "i8"], ["I32", "i32"], ["U16", "u16"],
  ["I16", "i16"]]> {
  let genSpecializedAttr = 0;
}

//===----------------------------------------------------------------------===//
// Specs
//===----------------------------------------------------------------------===//

class Qopt_Attr<string name, string keyword> : AttrDef<Qopt_Dialect, name> {
  let mnemonic = keyword;
}

// An enum of the numerics library, which knows nothing of TableGen.
class Qopt_KeywordParameter<string type, string default>
    : DefaultValuedParameter<"::qopt::" # type,
                             "::qopt::" # type # "::" # default> {
  let parser = "parseKeyword($_parser, symbolize" # type # ")";
  let printer = "$_printer << stringify" # type # "($_self)";
}

def Qopt_CodesAttr : Qopt_Attr<"Codes", "codes"> {
  let summary = "An integer type and the part of it that is used";
  let description = [{
    `u8`, `i8`, `u16`, `i16` or `i32`, with an optional range that holds 0: `i8<-127:127>`.
  }];
  let parameters = (ins "CodeType":$type, "int32_t":$min, "int32_t":$max);
  let builders = [AttrBuilder<(ins "CodeType":$type)>];
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    CodeRange getRange() const { return {getMin(), getMax()}; }
  }];
}

def Qopt_SiteAttr : Qopt_Attr<"Site", "site"> {
  let summary = "An op's result, or one use of a value";
  let description = [{
    `result of "name"` or `operand 1 of "name"`, by the op's source name.
    Without `of`, the site is on the op that carries the attribute.
  }];
  let parameters = (ins "::std::optional<int64_t>":$operand,
                        "::mlir::StringAttr":$op);
  let hasCustomAssemblyFormat = 1;
}

def Qopt_PlainSpecAttr : Qopt_Attr<"PlainSpec", "spec"> {
  let summary = "Quantize with a scale that an observer finds";
  let description = [{
    `scheme` is `affine` (the default) or `symmetric`. With `axis`, each index
    along it has its own scale. `method` is `minmax` (the default),
    `moving_average`, `percentile`, `mse` or `entropy`; the last three are per
    tensor only.

    ```mlir
    #qopt.spec<u8, method = mse>
    #qopt.spec<i8<-127:127>, scheme = symmetric, axis = 0>
    ```
  }];
  let parameters = (ins
    Qopt_CodesAttr:$codes,
    Qopt_KeywordParameter<"Scheme", "Affine">:$scheme,
    OptionalParameter<"::std::optional<int64_t>">:$axis,
    Qopt_KeywordParameter<"Method", "MinMax">:$method,
    OptionalParameter<"::mlir::FloatAttr">:$percentile);
  let assemblyFormat = [{
    `<` `` $codes (`,` struct($scheme, $axis, $method, $percentile)^)? `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    RangeOptions getRangeOptions() const;
  }];
}

def Qopt_FixedSpecAttr : Qopt_Attr<"FixedSpec", "fixed"> {
  let summary = "Quantize with a given scale";
  let description = [{
    ```mlir
    #qopt.fixed<u8, scale = 0.00390625, zero_point = 0>
    ```
  }];
  let parameters = (ins Qopt_CodesAttr:$codes, "::mlir::FloatAttr":$scale,
                        "int32_t":$zero_point);
  let assemblyFormat = "`<` `` $codes `,` struct($scale, $zero_point) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    QParams getQParams() const;
  }];
}

def Qopt_DynamicSpecAttr : Qopt_Attr<"DynamicSpec", "dynamic"> {
  let summary = "Quantize with scales that are found at run time";
  let description = [{
    Each slice along `axes` gets a symmetric scale from its own largest
    magnitude, so it needs no data and does not depend on the other slices. For
    the rows of a matrix:

    ```mlir
    #qopt.dynamic<u8, axes = [1]>
    ```
  }];
  let parameters = (ins Qopt_CodesAttr:$codes,
                        ArrayRefParameter<"int64_t">:$axes);
  let assemblyFormat = "`<` `` $codes `,` `axes` `=` ` ` `[` $axes `]` `>`";
  let genVerifyDecl = 1;
}

def Qopt_SharedSpecAttr : Qopt_Attr<"SharedSpec", "shared"> {
  let summary = "Quantize with the observer of another site";
  let description = [{
    ```mlir
    #qopt.shared<operand 0>
    #qopt.shared<result of "stem/conv">
    ```
  }];
  let parameters = (ins Qopt_SiteAttr:$site);
  let assemblyFormat = "`<` `` $site `>`";
}

def Qopt_DerivedSpecAttr : Qopt_Attr<"DerivedSpec", "derived"> {
  let summary = "Quantize with the product of other sites' scales";
  let description = [{
    The zero point is 0. `axis` is needed when a source has a scale for each
    channel. This is how a bias takes the scales of the input and the weight:

    ```mlir
    #qopt.derived<i32, from = [operand 0, operand 1], axis = 0>
    ```
  }];
  let parameters = (ins Qopt_CodesAttr:$codes,
                        ArrayRefParameter<"SiteAttr">:$sources,
                        OptionalParameter<"::std::optional<int64_t>">:$axis);
  let assemblyFormat = [{
    `<` `` $codes `,` `from` `=` ` ` `[` $sources `]`
    (`,` `axis` `=` $axis^)? `>`
  }];
}

//===----------------------------------------------------------------------===//
// Weights
//===----------------------------------------------------------------------===//

def Qopt_BlocksAttr : Qopt_Attr<"Blocks", "blocks"> {
  let summary = "A matrix with a scale for each block of each row";
  let description = [{
    The type has upstream's sub-channel elements: `u4` or `u8`, for `bf16` or
    `f32`, in blocks of one row and of 16, 32, 64, 128 or 256 columns. `codes`
    holds each row's bytes, with the first of two 4-bit codes in the low half.

    With `gains`, the codes are in another basis. A row of the matrix is then
    the row that they stand for, with a Hadamard transform applied to each
    block, times the gain of each column.

    ```mlir
    #qopt.blocks<dense<0x98> : tensor<1x16xi8> as
        tensor<1x32x!quant.uniform<u4:bf16:{0:1, 1:16}, {{0.5:8, 0.25:7}}>>>
    ```
  }];
  let parameters = (ins "::mlir::DenseElementsAttr":$codes,
                        "::mlir::RankedTensorType":$matrix,
                        OptionalParameter<"::mlir::DenseElementsAttr">:$gains);
  let assemblyFormat = "`<` $codes `as` $matrix (`,` `gains` `=` $gains^)? `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    ::mlir::quant::UniformQuantizedSubChannelType getQuantizedType() const;
    int64_t getRows() const { return getMatrix().getDimSize(0); }
    int64_t getDepth() const { return getMatrix().getDimSize(1); }
    int64_t getBits() const;
    int64_t getBlockSize() const;
  }];
}

//===----------------------------------------------------------------------===//
// Choices of the back end
//===----------------------------------------------------------------------===//

def Qopt_KernelAttr : Qopt_Attr<"Kernel", "kernel"> {
  let summary = "The form of an op's kernel, and its tile";
  let description = [{
    A tile is the part of the result that stays in registers: `rows` pixels,
    patches or rows of a matrix, by `columns` channels. This shows what the back
    end chose. It is not for storing.

    ```mlir
    #qopt.kernel<direct, rows = 6, columns = 64>
    ```
  }];
  let parameters = (ins EnumParameter<Qopt_KernelForm>:$form,
                        DefaultValuedParameter<"int64_t", "1">:$rows,
                        DefaultValuedParameter<"int64_t", "1">:$columns);
  let assemblyFormat = "`<` `` $form (`,` struct($rows, $columns)^)? `>`";
}

#endif // QOPT_DIALECT_ATTRIBUTES_TD
