// Ops that map each row of floats, along the last axis, to a row as long.

#ifndef QOPT_DIALECT_ROWOPS_TD
#define QOPT_DIALECT_ROWOPS_TD

include "qopt/Dialect/OpBase.td"

class Qopt_RowOp<string mnemonic>
    : Qopt_GraphOp<mnemonic, [SameOperandsAndResultType, Qopt_Quantizable<>,
        DeclareOpInterfaceMethods<Qopt_DecomposableOpInterface>]> {
  let results = (outs Qopt_FloatTensor:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
  let rules = [{
    ::mlir::LogicalResult $cppClass::inferSizes(
        SizeRule &rule, ::llvm::SmallVectorImpl<Extent> &shape) {
      shape = rule.getExtents(getInput());
      if (shape.empty())
        return emitOpError("(C1) needs an input of rank 1 or more");
      return ::mlir::success();
    }
    ::std::optional<int64_t> $cppClass::mapAxis(unsigned, int64_t axis) {
      return keepAxisIf(axis + 1 < getType().getRank(), axis);
    }
    ::llvm::StringRef $cppClass::getQuantKind() {
      return (*this)->getName().stripDialect();
    }
    Role $cppClass::getQuantRole() { return Role::Precise; }
  }];
}

def Qopt_SoftmaxOp : Qopt_RowOp<"softmax"> {
  let summary = "Softmax along the last axis";
  let description = [{
    - (C1) The input has an axis.
  }];
  let arguments = (ins Qopt_FloatTensor:$input);
}

def Qopt_HardmaxOp : Qopt_RowOp<"hardmax"> {
  let summary = "Mark the first largest element along the last axis";
  let description = [{
    That element becomes 1, and the others 0. A row with a NaN becomes all zeros.

    - (C1) The input has an axis.
  }];
  let arguments = (ins Qopt_FloatTensor:$input);
}

def Qopt_LayerNormOp : Qopt_RowOp<"layer_norm"> {
  let summary = "Bring the last axis to mean 0 and variance 1";
  let description = [{
    `(x - mean) / sqrt(variance + epsilon)`. A learned scale and shift follow
    as elementwise ops.

    - (C1) The input has an axis.
  }];
  let arguments = (ins Qopt_FloatTensor:$input, F32Attr:$epsilon);
}

def Qopt_RmsNormOp : Qopt_RowOp<"rms_norm"> {
  let summary = "Bring the last axis to a root mean square of 1";
  let description = [{
    `x * (1 / sqrt(mean(x * x) + epsilon))`. With `divide` it is `x / sqrt(...)`,
    which may differ in the last bit. A learned scale follows as an elementwise op.

    - (C1) The input has an axis.
  }];
  let arguments = (ins Qopt_FloatTensor:$input, F32Attr:$epsilon,
                       UnitAttr:$divide);
}

def Qopt_RoundRowsOp : Qopt_RowOp<"round_rows"> {
  let summary = "Round each row to 8 bits, with a scale of its own";
  let description = [{
    The result is the floats that the codes stand for. A cache that is carried
    as state keeps the codes.

    - (C1) The input has an axis.
  }];
  let arguments = (ins Qopt_FloatTensor:$input);
}

#endif // QOPT_DIALECT_ROWOPS_TD
