// The table of targets. The kernel generator knows a CPU only through its row.

#ifndef QOPT_BASE_TARGET_TARGET_H
#define QOPT_BASE_TARGET_TARGET_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"
#include "llvm/TargetParser/Triple.h"

namespace qopt {

/// How products of codes are added to each 32-bit lane.
enum class DotKind {
  /// Two at a time, after both factors were widened to 16 bits.
  Widening,
  /// Four of u8 x i8: in pairs in 16 bits, saturating, then the pairs in 32.
  /// Exact only for an input that was split so that no pair can saturate.
  SaturatingPairs,
  /// Four of bytes, in one exact instruction.
  Native,
};

struct Target {
  llvm::StringLiteral name;
  /// Unknown for a target that suits any CPU.
  llvm::Triple::ArchType architecture;
  /// LLVM's names for what the CPU must have, joined by commas.
  llvm::StringLiteral features;
  /// The number of 32-bit lanes in a vector register.
  int64_t lanes;
  int64_t registers;
  DotKind dot;
  /// The intrinsic that does the dot product, or its part on pairs of bytes.
  llvm::StringLiteral dotIntrinsic;
  /// The intrinsic that multiplies 16-bit lanes and adds pairs into 32, if any.
  llvm::StringLiteral pairIntrinsic;
  /// A `pairIntrinsic` that also adds to a sum, if there is one.
  llvm::StringLiteral pairDotIntrinsic = "";
  /// Multiplies two rows of eight bytes by two columns of eight, if any does.
  llvm::StringLiteral matrixIntrinsic = "";
  /// Whether the dot product of bytes takes signed inputs, not unsigned ones.
  bool hasSignedInputs = false;
  /// Whether floats become codes fastest through x86's saturating packs.
  bool hasPacks = false;
  /// Whether LLVM spills an unrolled tile unless its sums are pinned.
  bool pinsSums = false;
};

/// From the slowest to the fastest.
llvm::ArrayRef<Target> getTargets();

/// `host` is the fastest target that runs here.
llvm::Expected<const Target &> findTarget(llvm::StringRef name);

/// Fails, naming what is missing, unless this machine runs the target's code.
llvm::Error checkRunsHere(const Target &target);

} // namespace qopt

#endif // QOPT_BASE_TARGET_TARGET_H
