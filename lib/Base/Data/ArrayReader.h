// Reads the elements of one stored array, in row-major order.

#ifndef QOPT_BASE_DATA_ARRAYREADER_H
#define QOPT_BASE_DATA_ARRAYREADER_H

#include "Base/Data/ArrayFile.h"
#include "Base/Data/NpyHeader.h"

namespace qopt {

/// Reads one array. Errors do not name the array, so the caller must.
class ArrayReader {
public:
  /// Reads the header, and checks it against the number of bytes that follow.
  static llvm::Expected<ArrayReader> open(const StoredArray &array);

  const NpyHeader &getHeader() const { return header; }

  /// Fills `tensor` with the next elements, converted to its type.
  llvm::Error read(Tensor &tensor);

  llvm::Error skip(int64_t elements);

private:
  ArrayReader() = default;
  llvm::Error readRowMajor(llvm::MutableArrayRef<char> buffer);

  std::unique_ptr<ByteStream> stream;
  NpyHeader header;

  /// A Fortran-order array spreads each sample over the whole file.
  std::vector<char> wholeArray;
  Shape nextIndex;
};

} // namespace qopt

#endif // QOPT_BASE_DATA_ARRAYREADER_H
