// What the fuzzers share.

#ifndef QOPT_TEST_FUZZ_HARNESS_H
#define QOPT_TEST_FUZZ_HARNESS_H

#include "qopt/Support/Tensor.h"

#include "llvm/Support/Error.h"

#include <string>

namespace qopt::fuzz {

/// Each fuzzer defines this. A reader may refuse `input`, but must not crash.
void readInput(llvm::StringRef input);

/// Ends the program, which libFuzzer reports, unless `holds`.
void require(bool holds, const char *claim);

/// A file that has a path but lives in memory.
class MemoryFile {
public:
  explicit MemoryFile(llvm::StringRef contents);
  ~MemoryFile();
  MemoryFile(const MemoryFile &) = delete;
  MemoryFile &operator=(const MemoryFile &) = delete;

  std::string getPath() const;

private:
  int descriptor;
};

/// Nearly every change to a zip archive breaks a checksum. So an input may
/// instead list members, each as "\nFILE name\n" and its bytes, and this packs
/// them. Any other input is returned as it is.
std::string packArchive(llvm::StringRef input);

/// Reads the first samples at `path` for a model with `inputs`, as one rank of
/// `ranks` would.
void readSamples(llvm::StringRef path, llvm::ArrayRef<Port> inputs,
                 int64_t ranks);

} // namespace qopt::fuzz

#endif // QOPT_TEST_FUZZ_HARNESS_H
