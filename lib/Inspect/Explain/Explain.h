// What became of each op of a model, and why.

#ifndef QOPT_INSPECT_EXPLAIN_EXPLAIN_H
#define QOPT_INSPECT_EXPLAIN_EXPLAIN_H

#include "IR/Dialect/Types.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/JSON.h"

namespace qopt {

/// How one value is quantized.
struct GroupExplanation {
  /// Empty if the model came with its scales.
  std::string name;
  std::string why;
  Quantization quantization;
  /// Whether the real scales are found at run time.
  bool isDynamic = false;
};

GroupExplanation explainCodes(mlir::Value codes);

struct OpExplanation {
  std::string name;
  /// `input` for an input of the model.
  std::string kind;
  std::optional<Role> role;
  /// False for an input, and for an op on indices or booleans.
  bool computesReals = false;
  bool isInteger = false;
  std::string floatReason;
  /// Why the op finds scales at run time, if it does.
  std::string dynamicReason;
  /// What a repair or a rule changed and why, if it says.
  std::string ruleReason;
  /// Whether the user asked for float.
  bool isRequested = false;
  /// The other source names in the op's kernel.
  llvm::SmallVector<std::string, 0> fusedWith;
  /// A symbolic dimension counts as 1.
  int64_t multiplyAdds = 0;
  std::optional<GroupExplanation> result;
  /// By operand number.
  llvm::SmallVector<std::pair<unsigned, GroupExplanation>, 0> operands;
};

struct Explanation {
  std::vector<OpExplanation> ops;
  /// False if the model is observed but not calibrated.
  bool hasScales = true;
};

/// Fuses a copy of a Q/DQ or observed model, and reports what really happened.
mlir::FailureOr<Explanation> explain(mlir::ModuleOp module);

/// The bytes in the model's constants and their scales.
int64_t countWeightBytes(mlir::ModuleOp module);

void printAsTable(const Explanation &explanation, llvm::raw_ostream &stream);
void printAsJson(const Explanation &explanation, llvm::raw_ostream &stream);
/// The share of the multiply-adds that each precision has.
llvm::json::Object shareMultiplyAdds(const Explanation &explanation);
void printSummary(const Explanation &explanation, int64_t bytesBefore,
                  int64_t bytesAfter, llvm::raw_ostream &stream);

} // namespace qopt

#endif // QOPT_INSPECT_EXPLAIN_EXPLAIN_H
