#ifndef QOPT_TRANSFORMS_PASSES_TD
#define QOPT_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class Qopt_Pass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let dependentDialects = ["::qopt::QoptDialect"];
}

def PreparePass : Qopt_Pass<"qopt-prepare"> {
  let summary = "Bring a float model to the form that quantizes best";
  let description = [{
    Inlines calls and constant globals. Converts TOSA, Linalg, `scf` and each op
    that has a `buildEquivalent` to the qopt dialect; any other op stays. Then folds constants, folds batch norm, biases and zero padding
    into convolutions, and moves transposes until they cancel, which leaves the
    graph channels-last. Softmax, layer norm, RMS norm and means that are spelled
    as several ops become one. An op with no source name gets one.

    Specs and flags that are written on ops are carried along, and no rewrite
    removes a site that has one.
  }];
  let dependentDialects = [
    "::qopt::QoptDialect", "::mlir::math::MathDialect", "::mlir::scf::SCFDialect"
  ];
}

def AnnotatePass : Qopt_Pass<"qopt-annotate"> {
  let summary = "Decide which values are quantized, and how";
  let description = [{
    Puts a spec on each site that needs an observer, and a reason on each op
    that stays in float. A value inside a fusion pattern gets no spec. Specs
    that are already written are kept. The module's `qopt.refine` lists the
    refinements that calibration is to run.
  }];
  let options = [
    Option<"recipe", "recipe", "std::string", "", "The recipe file">,
    Option<"method", "method", "std::string", "",
           "How activations find their range, unless a rule says otherwise">,
    Option<"dynamic", "dynamic", "bool", "false",
           "Find the scales of all activations at run time, which needs no data">,
    Option<"effort", "effort", "std::string", "",
           "`normal`, or `high` to add the refinements that are slow">,
    Option<"reduceRange", "reduce-range", "bool", "false",
           "Keep weights to 7 bits, for runtimes whose sums saturate on AVX2">,
    Option<"integerOnly", "integer-only", "bool", "false",
           "Choose scales with which a device without floats can run every op">
  ];
}

def InsertObserversPass : Qopt_Pass<"qopt-insert-observers"> {
  let summary = "Turn specs into observers";
  let description = [{
    Groups the sites that share, creates a `qopt.observer` for each group and a
    `qopt.observe` for each value that it must see, and removes the specs.
  }];
}

def CalibratePass : Qopt_Pass<"qopt-calibrate"> {
  let summary = "Give each observer its range";
  let description = [{
    Compiles the observed graph for this machine, streams the data through it,
    and chooses each range from the statistics. The result depends neither on
    the order of the samples nor on the number of threads, unless an observer
    keeps a moving average.

    It then runs the passes that the module's `qopt.refine` lists. They read
    their statistics from `qopt.seen` attributes, which are removed afterwards.
  }];
  let options = [
    Option<"data", "data", "std::string", "",
           "A .npy file, a .npz file, or a folder of them or of photos">,
    Option<"preset", "preset", "std::string", "",
           "For photos: `imagenet` sets the next four">,
    Option<"resize", "resize", "unsigned", "0",
           "The shorter side that photos are scaled to">,
    Option<"crop", "crop", "unsigned", "0",
           "The side of the square that is cut from their middle">,
    ListOption<"mean", "mean", "float", "Subtracted from pixels in [0, 1]">,
    ListOption<"deviation", "std", "float", "What they are then divided by">,
    ListOption<"statistics", "statistics", "std::string",
               "Saved statistics to merge with those of the data">,
    Option<"saveStatistics", "save-statistics", "std::string", "",
           "Where to save the merged statistics">,
    Option<"threads", "threads", "unsigned", "0",
           "The number of threads, or 0 for one on each core">,
    Option<"refine", "refine", "bool", "true",
           "If false, leave the refinements' statistics in the IR and stop">,
    Option<"entry", "entry", "std::string", "",
           "The function that the data is for">
  ];
}

def UnroundScoresPass : Qopt_Pass<"qopt-unround-scores"> {
  let summary = "Leave what follows the last layers in float";
  let description = [{
    Removes the observers between a last layer and the model's outputs, if the
    layer gives scores, if arithmetic follows it, or if its channels differ
    widely in size. Rounding there saves no time, and turns close classes into
    ties.
  }];
}

def ChooseRangesPass : Qopt_Pass<"qopt-choose-ranges"> {
  let summary = "Choose each activation's range method from its histogram";
  let description = [{
    An observer whose method is `mse` keeps its range only if clipping pays by a
    margin. The others become `minmax`.
  }];
}

def ScaleChannelsPass : Qopt_Pass<"qopt-scale-channels"> {
  let summary = "Give the inputs of depthwise layers a scale for each channel";
  let description = [{
    Widens each narrow channel towards its observer's range. The weight scales
    of the layers before and after take up the gains, so the kernels still see
    one scale for the tensor.
  }];
}

def EqualizePass : Qopt_Pass<"qopt-equalize"> {
  let summary = "Even out channels between one layer and the next";
  let description = [{
    Multiplies a channel in the layers that give it, and divides the weights
    that read it, where that suits both the activation and those weights. Gains
    pass through ReLU, ReLU6, pooling and residual adds. Only values that a
    depthwise layer gives or reads are changed.
  }];
}

def SmoothPass : Qopt_Pass<"qopt-smooth"> {
  let summary = "Move a transformer's outlier channels into its weights";
  let description = [{
    As `--qopt-equalize`, for the inputs of linear layers with dynamic scales.
    The gains are folded into a layer norm's scale and shift if nothing else
    reads them, and otherwise become a product just before the observer.
  }];
}

def BalanceChannelsPass : Qopt_Pass<"qopt-balance-channels"> {
  let summary = "Give uneven channels a scale and an offset of their own";
  let description = [{
    Where the channels of a layer's input differ widely in size or in offset,
    maps each of them onto the same range before it is rounded, and folds the
    inverse into the weights and the bias that read it.
  }];
}

def FitWeightRangesPass : Qopt_Pass<"qopt-fit-weight-ranges"> {
  let summary = "Give weights the ranges with the least squared error";
  let description = [{
    Narrows each range of a layer's weight, if the finer steps gain more than
    clipping the largest weights loses.
  }];
}

def RoundWeightsPass : Qopt_Pass<"qopt-round-weights"> {
  let summary = "Round weights for the least error in each layer's output";
  let description = [{
    Moves each weight onto its grid, one input after another, and lets the rest
    make up for the error according to the inputs' second moments.
  }];
}

def CorrectBiasPass : Qopt_Pass<"qopt-correct-bias"> {
  let summary = "Cancel the mean error of rounding the weights";
  let description = [{
    Subtracts from each bias the weights' rounding errors times the means of the
    channels that they read. A layer without a bias gets one.
  }];
}

def InsertFakeQuantPass : Qopt_Pass<"qopt-insert-fake-quant"> {
  let summary = "Make observations round their values";
  let description = [{
    Each `qopt.observe` becomes a `qopt.fake_quant`. Two kinds stay as they are:
    one whose input its own observer has rounded already, and one with a derived
    spec. The op is `learnable` for a calibrated activation that keeps no moving
    average, and for a weight whose range came from a histogram. When the result
    is run, each op rounds to the range that its observer holds.
  }];
  let options = [
    Option<"learnable", "learnable", "bool", "false",
           "Give gradients to the scales that calibration would find">
  ];
}

def ExpandFakeQuantPass : Qopt_Pass<"qopt-expand-fake-quant"> {
  let summary = "Make the observers' buffers inputs and outputs of the model";
  let description = [{
    Spells out each `qopt.fake_quant` in ops that have no state. For an observer
    `@obs0`, the model gets the inputs `obs0.observer_enabled`,
    `obs0.fake_quant_enabled`, `obs0.min`, `obs0.max`, `obs0.scale` and
    `obs0.zero_point`, and returns the new values of the last four.
  }];
}

def DifferentiatePass : Qopt_Pass<"qopt-differentiate"> {
  let summary = "Add the backward graph to a model";
  let description = [{
    For each chosen output `y` the model gets an input `grad_y`, and for each
    chosen input `x` an output `grad_x`: the sum of each `grad_y` times the
    derivative of `y` by `x`. The ops in between must be prepared, not fused,
    and of static shape; any other is an error that names it.
  }];
  let options = [
    ListOption<"inputs", "inputs", "unsigned",
               "The numbers of the inputs; by default all that hold floats">,
    ListOption<"outputs", "outputs", "unsigned",
               "The numbers of the outputs; by default all that hold floats">
  ];
}

def ConvertPass : Qopt_Pass<"qopt-convert"> {
  let summary = "Replace observers with quantize and dequantize ops";
  let description = [{
    Each `qopt.observe` and `qopt.fake_quant` becomes a `qopt.quantize` and a
    `qopt.dequantize`, and an observed constant is stored as codes. An observer
    that has no range is an error. The result names no CPU, and is what users
    store.
  }];
}

def FusePass : Qopt_Pass<"qopt-fuse"> {
  let summary = "Rewrite a Q/DQ graph into fused integer ops";
  let description = [{
    Each match of a fusion pattern, with the dequantize ops before it and the
    quantize after it, becomes one op with an epilogue. Ops that only move elements
    run on codes. The module is prepared first, so it may be TOSA or Linalg too.
    The target is recorded in the module, and a module that was
    fused for another target is refused.
  }];
  let options = [
    Option<"target", "target", "std::string", "",
           "The target; by default the recorded one, or else this machine's">
  ];
}

def LowerToLinalgPass : Qopt_Pass<"qopt-lower-to-linalg"> {
  let summary = "Lower a model to upstream dialects";
  let description = [{
    Fuses a float or Q/DQ module, unless it is fused already, and replaces every
    qopt op with Linalg on tensors. Convolutions and matmuls of codes become
    integer ops. No quantized type remains, and every integer is signless.
  }];
  let dependentDialects = [
    "::qopt::QoptDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect"
  ];
}

def LowerToTosaPass : Qopt_Pass<"qopt-lower-to-tosa"> {
  let summary = "Lower a Q/DQ model to integer TOSA 1.0";
  let description = [{
    Takes a model as `--integer-only` quantizes it, and names each op that has
    no form without floats. Inputs and outputs become codes, with their
    `qopt.scale` and `qopt.zero_point`.
  }];
  let options = [
    Option<"floatIo", "float-io", "bool", "false",
           "Keep float inputs and outputs, with casts at the ends">
  ];
  let dependentDialects = ["::qopt::QoptDialect", "::mlir::tosa::TosaDialect"];
}

def LowerToQuantPass : Qopt_Pass<"qopt-lower-to-quant"> {
  let summary = "Write a Q/DQ model's conversions as upstream's casts";
  let description = [{
    Replaces `qopt.quantize` and `qopt.dequantize` with `quant.qcast` and
    `quant.dcast`, and a constant of codes with `quant.scast` of integers. A
    model that was quantized in place then has nothing of qopt's left.
  }];
}

//===----------------------------------------------------------------------===//
// The back end, in order. The form of its IR may change between releases.
//===----------------------------------------------------------------------===//

def LegalizePass : Qopt_Pass<"qopt-legalize"> {
  let summary = "Leave only ops that have a kernel";
  let description = [{
    Folds what is constant in a fused module, and spells ops such as softmax in
    simpler ones. Elementwise ops merge into maps, or into the epilogue of the
    convolution or matmul before them.
  }];
}

def SchedulePass : Qopt_Pass<"qopt-schedule"> {
  let summary = "Decide which ops share a kernel";
  let description = [{
    Reductions along the last axis and the maps around them get one
    `qopt.chain`, and will run a row at a time. A long search for a dynamic scale
    gets a `qopt.kernel` that shares it among threads. `--remarks-filter=qopt`
    reports each chain.
  }];
}

def SelectKernelsPass : Qopt_Pass<"qopt-select-kernels"> {
  let summary = "Choose the form and the tile of each kernel";
  let description = [{
    Each convolution, matmul, pool and reduction over columns gets a
    `qopt.kernel`, by a model of its cost on the module's target. One that is
    written already is checked and kept. `--remarks-filter=qopt` reports each choice.
  }];
}

def PackWeightsPass : Qopt_Pass<"qopt-pack-weights"> {
  let summary = "Lay weights out for their kernels";
  let description = [{
    Each op with constant weights gets them as `qopt.packed`, in the order in
    which its form and its tile read them.
  }];
}

defvar Qopt_KernelDialects = [
  "::qopt::QoptDialect", "::mlir::cf::ControlFlowDialect",
  "::mlir::LLVM::LLVMDialect", "::mlir::math::MathDialect",
  "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"
];

def EmitKernelsPass : Qopt_Pass<"qopt-emit-kernels"> {
  let summary = "Write a vector kernel for each op";
  let description = [{
    Replaces each op, or chain of ops, with a `qopt.launch` of a function in the
    module `@kernels`. Equal functions stand once. Symbolic sizes become `arith`
    ops on the inputs' sizes, and what those must satisfy becomes `cf.assert` ops.
  }];
  let dependentDialects = Qopt_KernelDialects;
}

def PlanBuffersPass : Qopt_Pass<"qopt-plan-buffers"> {
  let summary = "Find where each launch writes, and for how long";
  let description = [{
    A launch gets the `output` that it writes, or else its result's `last_use`.
    The runtime turns those into addresses once it knows the inputs' shapes.
  }];
}

def LowerKernelsPass : Qopt_Pass<"qopt-lower-to-llvm"> {
  let summary = "Lower the kernels to the LLVM dialect";
  let description = [{
    Converts the functions of `@kernels`. The launches stay, as the plan that the
    runtime executes.
  }];
  let dependentDialects = Qopt_KernelDialects;
}

def GenerateKernelsPass : Qopt_Pass<"qopt-generate-kernels"> {
  let summary = "Generate the vector kernels of a fused module";
  let description = [{
    Runs the passes from `--qopt-legalize` to `--qopt-emit-kernels`. The pipeline
    `--qopt-compile` runs `--qopt-fuse` and all of the back end, as `qopt run` and
    `qopt compile` do, and takes the same `target`.
  }];
  let dependentDialects = Qopt_KernelDialects;
}

#endif // QOPT_TRANSFORMS_PASSES_TD
