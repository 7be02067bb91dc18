// Bytes set aside on disk, in a file that has no name.

#ifndef QOPT_BASE_DATA_SPOOL_H
#define QOPT_BASE_DATA_SPOOL_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/raw_ostream.h"

#include <memory>

namespace qopt {

/// Nothing is left behind, however the process ends.
class Spool {
public:
  /// Uses the disk that `destination` is on, since the temporary folder is
  /// often in memory.
  static llvm::Expected<Spool> create(llvm::StringRef destination);

  llvm::Error append(llvm::StringRef bytes);

  /// Fills `buffer` with the bytes that start at `offset`.
  llvm::Error read(uint64_t offset, llvm::MutableArrayRef<char> buffer) const;

  /// Passes all that was appended to `consume`, a piece at a time.
  llvm::Error replay(llvm::function_ref<void(llvm::StringRef)> consume) const;

private:
  Spool(int file, std::string folder);

  int file;
  /// For messages.
  std::string folder;
  /// Owns `file`.
  std::unique_ptr<llvm::raw_fd_ostream> stream;
};

} // namespace qopt

#endif // QOPT_BASE_DATA_SPOOL_H
