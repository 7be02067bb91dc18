// Runs a compiled library, through its C API.

#ifndef QOPT_COMPILE_LIBRARY_LOADEDLIBRARY_H
#define QOPT_COMPILE_LIBRARY_LOADEDLIBRARY_H

#include "Compile/Jit/Runner.h"
#include "qopt/Library.h"

namespace qopt {

/// Whether `path` is a file of machine code, whatever its name.
bool isLibraryFile(llvm::StringRef path);

class LoadedLibrary : public Runner {
public:
  /// `threads` is 0 for one on each core. Null after an error.
  static std::unique_ptr<LoadedLibrary>
  open(llvm::StringRef path, unsigned threads, mlir::MLIRContext *context);
  ~LoadedLibrary() override;

  int getThreadCount() const override { return model->threads; }
  std::optional<double> getReadySeconds() const override {
    return readySeconds;
  }
  /// A library that cannot be reset ends its description before the count.
  bool hasStates() const override { return api.reset && model->state_count; }
  void resetStates() override;
  /// For pinning symbolic dimensions.
  llvm::MutableArrayRef<Port> getInputs() { return signature.inputs; }

private:
  using Runner::Runner;
  llvm::Error load(const std::string &path, unsigned threads);
  llvm::Error toError(qopt_status status) const;
  mlir::LogicalResult execute(llvm::ArrayRef<Tensor> inputs,
                              std::vector<Tensor> &outputs,
                              const RunHooks &hooks) override;
  bool hasIndependentRows() const override { return model->independent_rows; }

  void *handle = nullptr;
  struct {
    decltype(&qopt_api_version) getVersion;
    decltype(&qopt_describe) describe;
    decltype(&qopt_create) create;
    decltype(&qopt_set_shapes) setShapes;
    decltype(&qopt_run) run;
    /// Libraries of the first release lack these two.
    decltype(&qopt_output) locateOutput;
    decltype(&qopt_reset) reset;
    decltype(&qopt_message) getMessage;
    decltype(&qopt_destroy) destroy;
  } api = {};
  qopt_context *instance = nullptr;
  const qopt_model *model = nullptr;
  double readySeconds = 0;
  /// For each output, whether its shape depends on data.
  llvm::SmallVector<bool> areLate;
};

} // namespace qopt

#endif // QOPT_COMPILE_LIBRARY_LOADEDLIBRARY_H
