// Where static 8-bit scales would lose too much: around normalizations, softmax
// and functions that magnify errors.

#ifndef QOPT_IR_ANALYSIS_PRECISION_H
#define QOPT_IR_ANALYSIS_PRECISION_H

#include "IR/Analysis/Dataflow.h"
#include "qopt/Support/Tensor.h"

namespace qopt {

/// An op that must read floats.
struct FloatReader {
  /// In rising order of how good a reason each is.
  enum class Need {
    /// The op rounds its inputs in a way of its own, or not at all.
    OwnRounding,
    DynamicScales,
    /// A logarithm, a root, a division, a power or an exponential.
    Magnifies,
    Softmax,
    Normalizes,
  };

  /// "it leads to ...", for the ops on the way.
  std::string explain() const;

  /// Whether the need outweighs a rule that says how to round the value.
  bool insists() const {
    return need != Need::OwnRounding && need != Need::Magnifies;
  }

  mlir::Operation *op = nullptr;
  Need need = Need::OwnRounding;
  /// Whether the need holds for what is summed or averaged on the way too.
  bool crossesAverages = false;
};

struct PrecisionNeeds {
  /// The values that lead to such an op through elementwise and movement ops
  /// alone; and to one that magnifies errors, through sums and means too.
  llvm::DenseMap<mlir::Value, FloatReader> floatReaders;
  /// The factors of contractions whose scales are found at run time, with why.
  llvm::DenseMap<mlir::OpOperand *, std::string> dynamicUses;
};

/// What the analysis cannot see in the graph.
struct PrecisionChoices {
  /// Why a factor's scales are to be found at run time, or an empty reason if
  /// they must not be. Nothing leaves it to the graph.
  llvm::function_ref<std::optional<std::string>(mlir::OpOperand &)> dynamic;
  /// Whether no other op may round this op's inputs for it.
  llvm::function_ref<bool(mlir::Operation *)> roundsForItself;
  /// Whether the op fuses with others, as the exponential in an activation
  /// does.
  llvm::function_ref<bool(mlir::Operation *)> isFused;
};

PrecisionNeeds findPrecisionNeeds(mlir::Block &block,
                                  const ConstantValues &constants,
                                  const PrecisionChoices &choices);

/// The ops that lead to a float which is rounded to a size, as the length of a
/// synthesized sound is. A count of elements that pass a test is not such a
/// size.
llvm::DenseSet<mlir::Operation *> findSizeSources(mlir::Block &block);

/// The axes of a contraction's factor along which a dynamic scale must not
/// vary, so that it can be applied after the sum. Empty for a filter.
Shape getScaleAxes(mlir::OpOperand &factor);

} // namespace qopt

#endif // QOPT_IR_ANALYSIS_PRECISION_H
