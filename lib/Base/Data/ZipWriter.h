// Writes an uncompressed zip archive to a stream.

#ifndef QOPT_BASE_DATA_ZIPWRITER_H
#define QOPT_BASE_DATA_ZIPWRITER_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/raw_ostream.h"

#include <string>

namespace qopt {

/// libzip needs to seek, and its own temporary file outlives Ctrl-C, so it only
/// reads archives. These are always Zip64, so that large ones take no path that
/// small ones do not test. The bytes depend on the names and contents alone.
class ZipWriter {
public:
  /// Passes a member's bytes to its argument, a piece at a time.
  using Contents = llvm::function_ref<llvm::Error(
      llvm::function_ref<void(llvm::StringRef)>)>;

  explicit ZipWriter(llvm::raw_ostream &stream) : stream(stream) {}

  /// Calls `contents` twice, because the checksum comes before the bytes.
  llvm::Error add(llvm::StringRef name, Contents contents);
  void finish();

private:
  llvm::raw_ostream &stream;
  uint64_t offset = 0;
  uint64_t memberCount = 0;
  std::string directory;
};

} // namespace qopt

#endif // QOPT_BASE_DATA_ZIPWRITER_H
