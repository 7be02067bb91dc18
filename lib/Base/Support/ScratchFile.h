// A named file in the temporary folder, for code that takes only paths.

#ifndef QOPT_BASE_SUPPORT_SCRATCHFILE_H
#define QOPT_BASE_SUPPORT_SCRATCHFILE_H

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/ToolOutputFile.h"

namespace qopt {

/// The file is removed with this object, or on Ctrl-C.
class ScratchFile {
public:
  /// Makes the file if there is none yet, and replaces its contents.
  llvm::Error write(llvm::function_ref<void(llvm::raw_ostream &)> contents);
  llvm::Error write(llvm::StringRef contents);

  /// Empty until the first `write`.
  std::string getPath() const { return path.str().str(); }

private:
  llvm::SmallString<128> path;
  std::optional<llvm::CleanupInstaller> remover;
};

} // namespace qopt

#endif // QOPT_BASE_SUPPORT_SCRATCHFILE_H
