#ifndef QOPT_DIALECT_OPBASE_TD
#define QOPT_DIALECT_OPBASE_TD

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "qopt/Dialect/Attributes.td"
include "qopt/Dialect/Interfaces.td"
include "qopt/Interfaces/Quantizable.td"

def Qopt_Code : Type<CPred<"::qopt::isCodeType($_self)">,
                     "uniformly quantized u8, i8, u16, i16 or i32 for f32">;
def Qopt_Element : AnyTypeOf<[F32, I1, I8, UI8, I16, UI16, I32, I64, Qopt_Code]>;

def Qopt_Tensor : RankedTensorOf<[Qopt_Element]>;
def Qopt_FloatTensor : RankedTensorOf<[F32]>;
def Qopt_CodeTensor : RankedTensorOf<[Qopt_Code]>;
def Qopt_FloatOrCodeTensor : RankedTensorOf<[F32, Qopt_Code]>;
def Qopt_TensorOrScalar : AnyTypeOf<[Qopt_Tensor, Qopt_Element]>;

class Qopt_Op<string mnemonic, list<Trait> traits = []>
    : Op<Qopt_Dialect, mnemonic, traits>;

// An op that says what its sizes are and how its axes map, in C++ or by
// setting `rules`.
class Qopt_ShapedOp<string mnemonic, list<Trait> traits = []>
    : Qopt_Op<mnemonic, traits # [Qopt_GraphOpInterface,
        DeclareOpInterfaceMethods<Qopt_SizeOpInterface>,
        DeclareOpInterfaceMethods<Qopt_AxisMapOpInterface>,
        DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface,
                                  ["reifyResultShapes"]>]> {
  code rules = "";
  let extraClassDefinition = rules # [{
    ::mlir::LogicalResult $cppClass::reifyResultShapes(
        ::mlir::OpBuilder &builder, ::mlir::ReifiedRankedShapedTypeDims &shapes) {
      return reifySizes(*this, builder, shapes);
    }
  }];
}

class Qopt_GraphOp<string mnemonic, list<Trait> traits = []>
    : Qopt_ShapedOp<mnemonic, traits # [Pure]>;

defvar Qopt_KeepsShape = [{
  ::mlir::LogicalResult $cppClass::inferSizes(
      SizeRule &rule, ::llvm::SmallVectorImpl<Extent> &shape) {
    shape = rule.getExtents(getInput());
    return ::mlir::success();
  }
}];

defvar Qopt_MapsAllAxes = [{
  ::std::optional<int64_t> $cppClass::mapAxis(unsigned operand, int64_t axis) {
    return alignAxis(*this, operand, axis);
  }
}];

defvar Qopt_MapsNoAxis = [{
  ::std::optional<int64_t> $cppClass::mapAxis(unsigned, int64_t) { return {}; }
}];

defvar Qopt_Pointwise = !strconcat(Qopt_KeepsShape, Qopt_MapsAllAxes);

class Qopt_Quantizable<list<string> overrides = []>
    : DeclareOpInterfaceMethods<QuantizableOpInterface, overrides>;

class Qopt_TailOp<string mnemonic, list<Trait> traits = []>
    : Qopt_GraphOp<mnemonic, traits # [IsolatedFromAbove,
                                       Qopt_TailOpInterface]> {
  let results = (outs Qopt_Tensor:$result);
  let regions = (region MaxSizedRegion<1>:$tail);
  let extraClassDeclaration = "::mlir::Type getAccumulatorType();";

  string tailFormat = [{
    attr-dict (`tail` `(` $tail_operands `)` $tail^)?
    `:` functional-type(operands, results)
  }];
}

#endif // QOPT_DIALECT_OPBASE_TD
