// The arrays in a .npy or .npz file, as streams of bytes.

#ifndef QOPT_BASE_DATA_ARRAYFILE_H
#define QOPT_BASE_DATA_ARRAYFILE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace qopt {

/// The bytes of one array in .npy format, read once from start to end.
class ByteStream {
public:
  explicit ByteStream(uint64_t size) : remaining(size) {}
  virtual ~ByteStream() = default;
  ByteStream(const ByteStream &) = delete;
  ByteStream &operator=(const ByteStream &) = delete;

  uint64_t getRemaining() const { return remaining; }

  /// Fills `buffer`. Reading the last byte verifies the checksum, if any.
  llvm::Error read(llvm::MutableArrayRef<char> buffer);

  llvm::Error skip(uint64_t count);

private:
  /// Moves on without reading, if the stream can.
  virtual bool seek(uint64_t /*count*/) { return false; }

  /// Returns 0 only at the end.
  virtual llvm::Expected<size_t>
  readSome(llvm::MutableArrayRef<char> buffer) = 0;

  uint64_t remaining;
};

struct StoredArray {
  /// "arr_0" for a .npy file, as NumPy names the first unnamed array.
  std::string name;
  /// The file and the member, for messages.
  std::string label;
  std::function<llvm::Expected<std::unique_ptr<ByteStream>>()> open;
};

/// Tells the format from the contents. An archive stays open for as long as
/// one of its arrays or streams exists.
llvm::Expected<std::vector<StoredArray>> listArrays(llvm::StringRef path);

/// Puts `label`, which says what was being read, before the message.
llvm::Error cannotRead(llvm::StringRef label, llvm::Error cause);

std::string quote(llvm::StringRef name);

} // namespace qopt

#endif // QOPT_BASE_DATA_ARRAYFILE_H
