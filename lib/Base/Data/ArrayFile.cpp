#include "Base/Data/ArrayFile.h"

#include "Base/Data/NpyHeader.h"
#include "Base/Support/Error.h"
#include "Base/Support/InputFile.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"

#include <unistd.h>
#include <zip.h>

namespace fs = llvm::sys::fs;
using llvm::StringRef;

namespace qopt {

llvm::Error cannotRead(StringRef label, llvm::Error cause) {
  return makeError("cannot read {0}: {1}", label,
                   llvm::toString(std::move(cause)));
}

std::string quote(StringRef name) { return "'" + name.str() + "'"; }

static llvm::Error cutShort() { return makeError("it is cut short"); }

static llvm::Error damaged(StringRef cause) {
  return makeError("the archive is damaged or cut short ({0})", cause);
}

llvm::Error ByteStream::read(llvm::MutableArrayRef<char> buffer) {
  if (buffer.size() > remaining)
    return cutShort();
  while (!buffer.empty()) {
    llvm::Expected<size_t> count = readSome(buffer);
    if (!count)
      return count.takeError();
    if (*count == 0)
      return cutShort();
    buffer = buffer.drop_front(*count);
    remaining -= *count;
  }
  if (remaining != 0)
    return llvm::Error::success();
  // libzip compares checksums only when asked for more than there is.
  char extra = 0;
  llvm::Expected<size_t> count = readSome(extra);
  if (count && *count != 0)
    return makeError("it is longer than its recorded size");
  return count.takeError();
}

llvm::Error ByteStream::skip(uint64_t count) {
  if (count <= remaining && seek(count)) {
    remaining -= count;
    return llvm::Error::success();
  }
  std::array<char, 1 << 14> ignored;
  for (uint64_t done = 0; done < count; done += ignored.size())
    if (llvm::Error error =
            read(llvm::MutableArrayRef(ignored).take_front(count - done)))
      return error;
  return llvm::Error::success();
}

namespace {

using Archive = std::shared_ptr<zip_t>;

class FileStream : public ByteStream {
public:
  FileStream(fs::file_t file, uint64_t size) : ByteStream(size), file(file) {}
  ~FileStream() override { std::ignore = fs::closeFile(file); }

private:
  llvm::Expected<size_t> readSome(llvm::MutableArrayRef<char> buffer) override {
    return fs::readNativeFile(file, buffer);
  }

  bool seek(uint64_t count) override {
    return lseek(file, static_cast<off_t>(count), SEEK_CUR) >= 0;
  }

  fs::file_t file;
};

class MemberStream : public ByteStream {
public:
  MemberStream(Archive archive, zip_file_t *member, uint64_t size)
      : ByteStream(size), archive(std::move(archive)), member(member) {}
  ~MemberStream() override { zip_fclose(member); }

private:
  llvm::Expected<size_t> readSome(llvm::MutableArrayRef<char> buffer) override {
    zip_int64_t count = zip_fread(member, buffer.data(), buffer.size());
    if (count < 0)
      return damaged(zip_file_strerror(member));
    return count;
  }

  Archive archive;
  zip_file_t *member;
};

} // namespace

static llvm::Expected<std::unique_ptr<ByteStream>> openFile(StringRef path) {
  fs::file_status status;
  if (std::error_code code = fs::status(path, status))
    return llvm::errorCodeToError(code);
  // Headers are read ahead of the data, which a pipe does not allow.
  if (!fs::is_regular_file(status))
    return makeError("it is not a regular file; save the data to one");
  llvm::Expected<fs::file_t> file = fs::openNativeFileForRead(path);
  if (!file)
    return file.takeError();
  return std::make_unique<FileStream>(*file, status.getSize());
}

static llvm::Expected<std::unique_ptr<ByteStream>>
openMember(const Archive &archive, uint64_t archiveBytes, uint64_t index) {
  zip_stat_t status;
  if (zip_stat_index(archive.get(), index, 0, &status) != 0)
    return damaged(zip_strerror(archive.get()));
  // Otherwise a few bytes could claim a size that is then allocated.
  constexpr uint64_t bestDeflateRatio = 1032;
  bool isStored = status.comp_method == ZIP_CM_STORE;
  if (!isStored && status.comp_method != ZIP_CM_DEFLATE)
    return makeError("it is compressed, but not by deflate; write it with "
                     "np.savez or np.savez_compressed");
  if (status.size / (isStored ? 1 : bestDeflateRatio) > archiveBytes)
    return damaged("a member is larger than the file could hold");
  zip_file_t *member = zip_fopen_index(archive.get(), index, 0);
  if (!member)
    return makeError("{0}", zip_strerror(archive.get()));
  return std::make_unique<MemberStream>(archive, member, status.size);
}

static llvm::Expected<Archive> openArchive(StringRef path) {
  int code = 0;
  if (zip_t *archive = zip_open(path.str().c_str(), ZIP_RDONLY, &code))
    return Archive(archive, zip_discard);
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  llvm::scope_exit release([&] { zip_error_fini(&error); });
  return damaged(zip_error_strerror(&error));
}

static llvm::Expected<std::vector<StoredArray>> listMembers(StringRef path,
                                                            uint64_t bytes) {
  Archive archive;
  if (llvm::Error error = openArchive(path).moveInto(archive))
    return error;
  std::vector<StoredArray> arrays;
  llvm::StringSet<> names;
  int64_t count = zip_get_num_entries(archive.get(), 0);
  for (int64_t index = 0; index < count; ++index) {
    StringRef name = zip_get_name(archive.get(), index, 0);
    if (!name.consume_back(".npy") || name.starts_with("__MACOSX/"))
      continue;
    if (!names.insert(name).second)
      return makeError("it holds two arrays named '{0}'", name);
    arrays.push_back({name.str(), "array " + quote(name) + " of " + quote(path),
                      [=] { return openMember(archive, bytes, index); }});
  }
  if (arrays.empty())
    return makeError("it holds no arrays; write it with np.savez");
  return arrays;
}

static llvm::Expected<std::vector<StoredArray>> listByContents(StringRef path) {
  std::unique_ptr<ByteStream> file;
  if (llvm::Error error = openFile(path).moveInto(file))
    return error;
  uint64_t bytes = file->getRemaining();
  std::vector<char> buffer(std::min<uint64_t>(bytes, telltaleBytes));
  if (llvm::Error error = file->read(buffer))
    return error;

  StringRef start(buffer.data(), buffer.size());
  if (start.empty())
    return makeError("it is empty");
  if (npyMagic.starts_with(start.take_front(npyMagic.size())))
    return std::vector<StoredArray>{
        {"arr_0", quote(path), [path = path.str()] { return openFile(path); }}};
  if (start.starts_with("PK"))
    return listMembers(path, bytes);
  if (llvm::Error error = checkFetched(start))
    return error;
  if (start.starts_with("\x80"))
    return makeError("it is pickled; write it with np.save or np.savez");
  return makeError("it is neither a .npy nor a .npz file");
}

llvm::Expected<std::vector<StoredArray>> listArrays(StringRef path) {
  llvm::Expected<std::vector<StoredArray>> arrays = listByContents(path);
  if (!arrays)
    return cannotRead(quote(path), arrays.takeError());
  return arrays;
}

} // namespace qopt
