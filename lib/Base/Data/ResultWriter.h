// Collects a model's outputs, run by run, into a .npz or a .npy.

#ifndef QOPT_BASE_DATA_RESULTWRITER_H
#define QOPT_BASE_DATA_RESULTWRITER_H

#include "qopt/Support/Tensor.h"

#include "llvm/Support/Error.h"

#include <memory>

namespace qopt {

/// Results wait on disk, and `path` is not touched before `finish`. After an
/// error the writer can only be destroyed.
class ResultWriter {
public:
  /// Writes a .npy if `path` ends so, which needs exactly one name. Empty and
  /// repeated names are made unique.
  static llvm::Expected<std::unique_ptr<ResultWriter>>
  create(llvm::StringRef path, llvm::ArrayRef<std::string> names);
  ~ResultWriter();

  /// Has the floats of one output written as float16. It comes before any run.
  void narrowToFloat16(size_t output);

  /// Adds one run, with one tensor for each name.
  llvm::Error append(llvm::ArrayRef<Tensor> outputs);

  /// With `keepShapes`, writes the only run as it is. Otherwise runs are
  /// concatenated on axis 0, and scalars become a vector.
  llvm::Error finish(bool keepShapes);

private:
  struct Result;

  explicit ResultWriter(llvm::StringRef path);
  llvm::Error cannotWrite(llvm::Error cause) const;

  std::string path;
  std::vector<Result> results;
  int64_t runCount = 0;
};

} // namespace qopt

#endif // QOPT_BASE_DATA_RESULTWRITER_H
