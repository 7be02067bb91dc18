#include "Base/Data/ArrayReader.h"

#include "Base/Data/Conversion.h"
#include "Base/Support/Error.h"
#include "Base/Support/Limits.h"

namespace qopt {

static constexpr int64_t chunkElements = 1 << 14;

llvm::Expected<ArrayReader> ArrayReader::open(const StoredArray &array) {
  ArrayReader reader;
  if (llvm::Error error = array.open().moveInto(reader.stream))
    return error;
  auto read = [&](llvm::MutableArrayRef<char> buffer) {
    return reader.stream->read(buffer);
  };
  if (llvm::Error error = readNpyHeader(read).moveInto(reader.header))
    return error;

  const NpyHeader &header = reader.header;
  uint64_t found = reader.stream->getRemaining();
  uint64_t expected = header.countBytes();
  if (found != expected)
    return makeError(
        "{0}: found {1} bytes of data, expected {2} for {3} {4}",
        found < expected ? "it is cut short" : "something follows the array",
        found, expected, formatShape(header.shape), header.type.getName());
  if (header.isFortranOrder && expected > maxLoadedBytes)
    return makeError("an array in Fortran order is limited to {0} GiB; save "
                     "np.ascontiguousarray(x)",
                     maxLoadedGiB);
  return reader;
}

llvm::Error ArrayReader::readRowMajor(llvm::MutableArrayRef<char> buffer) {
  if (!header.isFortranOrder)
    return stream->read(buffer);
  if (wholeArray.empty()) {
    wholeArray.resize(header.countBytes());
    nextIndex.resize(header.shape.size());
    if (llvm::Error error = stream->read(wholeArray))
      return error;
  }

  size_t width = header.type.byteWidth;
  for (size_t offset = 0; offset < buffer.size(); offset += width) {
    int64_t position = 0;
    bool carry = true;
    for (size_t axis = nextIndex.size(); axis-- > 0;) {
      position = position * header.shape[axis] + nextIndex[axis];
      carry = carry && ++nextIndex[axis] == header.shape[axis];
      if (carry)
        nextIndex[axis] = 0;
    }
    std::copy_n(&wholeArray[position * width], width, &buffer[offset]);
  }
  return llvm::Error::success();
}

llvm::Error ArrayReader::read(Tensor &tensor) {
  size_t width = getByteWidth(tensor.getType());
  std::vector<char> chunk;
  for (int64_t done = 0; done < tensor.size(); done += chunkElements) {
    chunk.resize(std::min(chunkElements, tensor.size() - done) *
                 header.type.byteWidth);
    if (llvm::Error error = readRowMajor(chunk))
      return error;
    if (llvm::Error error = convert(header.type, chunk, tensor.getType(),
                                    &tensor.getBytes()[done * width]))
      return error;
  }
  return llvm::Error::success();
}

llvm::Error ArrayReader::skip(int64_t elements) {
  uint64_t bytes = elements * header.type.byteWidth;
  if (!header.isFortranOrder)
    return stream->skip(bytes);
  std::vector<char> ignored(bytes);
  return readRowMajor(ignored);
}

} // namespace qopt
