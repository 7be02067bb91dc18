#include "Base/Data/Spool.h"

#include "Base/Support/InputFile.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <cstdlib>
#include <fcntl.h>

namespace fs = llvm::sys::fs;

namespace qopt {

Spool::Spool(int file, std::string folder)
    : file(file), folder(std::move(folder)),
      stream(std::make_unique<llvm::raw_fd_ostream>(file, /*shouldClose=*/true,
                                                    /*unbuffered=*/true)) {}

llvm::Expected<Spool> Spool::create(llvm::StringRef destination) {
  // Devices and pipes are on no disk.
  llvm::SmallString<128> model;
  if (destination == "-" ||
      (fs::exists(destination) && !fs::is_regular_file(destination))) {
    llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, model);
  } else {
    if (fs::real_path(destination, model))
      model = destination;
    llvm::sys::path::remove_filename(model);
  }
  std::string folder(model.empty() ? "." : model.str());
  llvm::sys::path::append(model, ".qopt-XXXXXX");

  std::string name(model);
  int file = mkostemp(name.data(), O_CLOEXEC);
  if (file < 0)
    return llvm::createFileError(folder, llvm::errnoAsErrorCode());
  Spool spool(file, folder);
  if (std::error_code code = fs::remove(name))
    return llvm::errorCodeToError(code);
  return spool;
}

llvm::Error Spool::append(llvm::StringRef bytes) {
  *stream << bytes;
  std::error_code code = stream->error();
  stream->clear_error();
  return code ? llvm::createFileError(folder, code) : llvm::Error::success();
}

llvm::Error Spool::read(uint64_t offset,
                        llvm::MutableArrayRef<char> buffer) const {
  return readSlice(file, offset, buffer);
}

llvm::Error
Spool::replay(llvm::function_ref<void(llvm::StringRef)> consume) const {
  std::vector<char> buffer(1 << 16);
  for (uint64_t offset = 0;;) {
    llvm::Expected<size_t> count =
        fs::readNativeFileSlice(file, buffer, offset);
    if (!count || *count == 0)
      return count.takeError();
    consume({buffer.data(), *count});
    offset += *count;
  }
}

} // namespace qopt
