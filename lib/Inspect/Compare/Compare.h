// A quantized model beside its float model.

#ifndef QOPT_INSPECT_COMPARE_COMPARE_H
#define QOPT_INSPECT_COMPARE_COMPARE_H

#include "Inspect/Compare/Attribution.h"
#include "Inspect/Compare/Divergence.h"
#include "Inspect/Compare/Measure.h"

namespace qopt {

struct Comparison {
  llvm::SmallVector<Port, 2> outputs;
  Score score;
  /// By the number of each output that holds logits.
  std::map<size_t, Divergence> divergences;
  /// The numbers of the outputs that are states, which are not listed.
  llvm::DenseSet<size_t> carried;
  Attribution attribution;

  /// Only the page shows the rest.
  Explanation explanation;
  std::vector<KernelTime> kernels;
  double floatMilliseconds = 0;
  std::string target;
  int threads = 0;
};

enum class Detail { Summary, Page };

mlir::FailureOr<Comparison> compare(mlir::ModuleOp floatModel,
                                    mlir::ModuleOp quantized,
                                    const EvaluationOptions &options,
                                    Detail detail);

void printAsTable(const Comparison &comparison, llvm::raw_ostream &stream);
void printAsJson(const Comparison &comparison, llvm::raw_ostream &stream);
/// One HTML file that needs nothing else.
void printAsPage(const Comparison &comparison, llvm::StringRef title,
                 llvm::raw_ostream &stream);

} // namespace qopt

#endif // QOPT_INSPECT_COMPARE_COMPARE_H
