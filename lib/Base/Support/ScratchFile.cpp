#include "Base/Support/ScratchFile.h"

#include "Base/Support/Error.h"
#include "Base/Support/OutputFile.h"

#include "llvm/Support/Path.h"

namespace qopt {

llvm::Error
ScratchFile::write(llvm::function_ref<void(llvm::raw_ostream &)> contents) {
  if (!remover) {
    if (std::error_code code =
            llvm::sys::fs::createTemporaryFile("qopt", "tmp", path)) {
      llvm::SmallString<128> folder;
      llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, folder);
      return makeError("cannot make a temporary file in '{0}': {1}", folder,
                       code.message());
    }
    remover.emplace(path);
  }
  return writeFile(path, [&](llvm::raw_ostream &stream) {
    contents(stream);
    return llvm::Error::success();
  });
}

llvm::Error ScratchFile::write(llvm::StringRef contents) {
  return write([&](llvm::raw_ostream &stream) { stream << contents; });
}

} // namespace qopt
