// Output files that appear whole or not at all.

#ifndef QOPT_BASE_SUPPORT_OUTPUTFILE_H
#define QOPT_BASE_SUPPORT_OUTPUTFILE_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/raw_ostream.h"

namespace qopt {

/// Fails if `path` could not be written, so that long work is not started.
llvm::Error checkWritable(llvm::StringRef path);

/// Runs `write` on a temporary file and renames that to `path`. On any failure
/// an existing file is left as it was. "-" is standard output.
llvm::Error
writeFile(llvm::StringRef path,
          llvm::function_ref<llvm::Error(llvm::raw_ostream &)> write);

/// Fails if two of these outputs are one file. An empty path is no output.
llvm::Error checkDistinct(llvm::ArrayRef<llvm::StringRef> paths);

/// A second output, which must not replace an earlier file until the first has
/// been written too.
class PendingFile {
public:
  PendingFile() = default;
  PendingFile(const PendingFile &) = delete;
  PendingFile &operator=(const PendingFile &) = delete;
  ~PendingFile();

  /// Changes `path` to the one to write to until `commit`. Leaves it if it is
  /// empty, or a device or a pipe.
  llvm::Error redirect(std::string &path);
  llvm::Error commit();

private:
  std::string destination;
  std::optional<llvm::sys::fs::TempFile> temporary;
};

} // namespace qopt

#endif // QOPT_BASE_SUPPORT_OUTPUTFILE_H
