#ifndef QOPT_DIALECT_BASE_TD
#define QOPT_DIALECT_BASE_TD

include "mlir/IR/OpBase.td"

def Qopt_Dialect : Dialect {
  let name = "qopt";
  let cppNamespace = "::qopt";
  let summary = "Neural network graphs, in float and in integers";
  let description = [{
    Every model is brought to this dialect, so that the passes are written once. It
    holds the observer and conversion ops, a few graph ops in channels-last layout,
    and their fused integer forms. Quantized tensors have upstream's `!quant.uniform`
    element types. An op's errors name the numbered constraint that is broken.

    These attributes may stand on ops of any dialect:

    | Attribute | On | Meaning |
    | --- | --- | --- |
    | `qopt.name` | op, argument, result | Source name. It outlives printing, which a `NameLoc` does not. |
    | `qopt.axes` | argument | The names of its symbolic dimensions. Those of one name must get one size. |
    | `qopt.half` | argument, result | `f16` or `bf16`: callers hold this tensor of `f32` in that type, so it is rounded to it. |
    | `qopt.weight` | argument | Whether it is quantized as a weight. Without this, its uses decide. |
    | `qopt.operands` | op | One spec for each operand, or `unit` for none. |
    | `qopt.result` | op | The spec of the result. |
    | `qopt.allow_implicit_sharing` | op | If `false`, its edges get observers of their own. |
    | `qopt.float` | op | The op stays in float, for this reason. |
    | `qopt.requested` | op | With `qopt.float`: the user asked for it. |
    | `qopt.dynamic` | op | The op finds its scales at run time, for this reason. |
    | `qopt.reason` | op | Why a recipe or a repair changed its precision. |
    | `qopt.balance` | op | The channels of its input are to be evened out, even for a small gain. |
    | `qopt.pinned` | op | The user wrote its specs, so the refinements leave its observers alone. |
    | `qopt.rowwise` | gather | Its table is to be stored row-wise, in 8 or 4 bits. |
    | `qopt.seen` | op | What calibration saw there, until the refinements have run. |
    | `qopt.sharing` | what an observation became | The sharing group, and what put the value there. |
    | `qopt.chain` | op | Ops with the same number become one kernel. |
    | `qopt.kernel` | op | The form and the tile that the back end chose. |
    | `qopt.packed` | op | Its constant weights, in the order in which its kernel reads them. |
    | `qopt.last_use` | branch or loop | The last instruction that reads one of its results. |
    | `qopt.appends` | launch | It adds to a state in place along this axis, and leaves the rest of its result as it is. |
    | `qopt.state` | function | Its last inputs and outputs are state. Each entry gives the first size of each axis: an input and its axis, or -1 and a number. |
    | `qopt.scale`, `qopt.zero_point` | argument, result | In integer TOSA: what the port's codes stand for. |
    | `qopt.entry` | module | The function that is the model. The others are left as they are. |
    | `qopt.integer_only` | module | Its scales were chosen for a device without floats. |
    | `qopt.patterns` | module | The fusion patterns that the user added. |
    | `qopt.skip_patterns` | module | Those that only keep observers out, for another back end to fuse. |
    | `qopt.refine` | module | The refinements that are still to run. |
    | `qopt.defaults` | module | 1 asks for the choices of the first release, with which its checkpoints were made. |
    | `qopt.target` | module | The target that the module was fused for. |
    | `qopt.version` | module | The version of this dialect that wrote it. |
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::quant::QuantDialect",
                           "::mlir::tensor::TensorDialect"];
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let useDefaultAttributePrinterParser = 1;
  let extraClassDeclaration = [{
    /// The newest `qopt.version` that this library reads, and the one it writes.
    static constexpr int64_t version = 1;

  private:
    void registerAttributes();
  }];
}

#endif // QOPT_DIALECT_BASE_TD
