#include "Base/Support/OutputFile.h"

#include "Base/Support/Error.h"

#include "llvm/Support/Path.h"

#include <filesystem>
#include <set>

namespace fs = llvm::sys::fs;

namespace qopt {

static llvm::Error cannotWrite(llvm::StringRef path, llvm::Error cause) {
  if (!cause)
    return cause;
  return makeError("cannot write '{0}': {1}", path,
                   llvm::toString(std::move(cause)));
}

/// Renaming over a device or a pipe would replace it.
static bool isStream(llvm::StringRef path) {
  fs::file_status status;
  return path == "-" || (!fs::status(path, status) && fs::is_other(status));
}

/// Follows a symbolic link, so that the link survives the rename.
static std::string resolve(llvm::StringRef path) {
  llvm::SmallString<128> real;
  return fs::real_path(path, real) ? path.str() : real.str().str();
}

static llvm::Expected<fs::TempFile> createTemporary(llvm::StringRef path) {
  if (fs::is_directory(path))
    return makeError("it is a folder");
  // LLVM replaces each '%' at random, so the file must not stand in a folder
  // that has one in its name. It is renamed from the nearest one above.
  std::string real = resolve(path);
  llvm::StringRef folder = llvm::sys::path::parent_path(real);
  while (folder.contains('%'))
    folder = llvm::sys::path::parent_path(folder);
  llvm::SmallString<128> model = folder;
  llvm::sys::path::append(model, ".qopt-%%%%%%%%.tmp");
  llvm::Expected<fs::TempFile> temporary = fs::TempFile::create(model);
  // Best effort: not every file system has permissions.
  if (llvm::ErrorOr<fs::perms> earlier = fs::getPermissions(path);
      earlier && temporary)
    std::ignore = fs::setPermissions(temporary->FD, *earlier);
  return temporary;
}

static llvm::Error
writeAndFlush(llvm::raw_fd_ostream &stream,
              llvm::function_ref<llvm::Error(llvm::raw_ostream &)> write) {
  llvm::Error error = write(stream);
  stream.flush();
  std::error_code streamError = stream.error();
  stream.clear_error();
  if (error)
    return error;
  return llvm::errorCodeToError(streamError);
}

llvm::Error checkWritable(llvm::StringRef path) {
  if (isStream(path))
    return llvm::Error::success();
  llvm::Expected<fs::TempFile> temporary = createTemporary(path);
  return cannotWrite(path,
                     temporary ? temporary->discard() : temporary.takeError());
}

llvm::Error
writeFile(llvm::StringRef path,
          llvm::function_ref<llvm::Error(llvm::raw_ostream &)> write) {
  if (isStream(path)) {
    std::error_code code;
    llvm::raw_fd_ostream stream(path, code);
    return cannotWrite(path, code ? llvm::errorCodeToError(code)
                                  : writeAndFlush(stream, write));
  }

  llvm::Expected<fs::TempFile> temporary = createTemporary(path);
  if (!temporary)
    return cannotWrite(path, temporary.takeError());
  llvm::raw_fd_ostream stream(temporary->FD, /*shouldClose=*/false);
  if (llvm::Error error = writeAndFlush(stream, write))
    return cannotWrite(
        path, llvm::joinErrors(std::move(error), temporary->discard()));
  return cannotWrite(path, temporary->keep(resolve(path)));
}

llvm::Error checkDistinct(llvm::ArrayRef<llvm::StringRef> paths) {
  std::set<std::filesystem::path> files;
  for (llvm::StringRef path : paths) {
    if (path.empty() || (path != "-" && isStream(path)))
      continue;
    std::error_code code;
    std::filesystem::path file = std::filesystem::weakly_canonical(
        std::filesystem::absolute(path.str(), code), code);
    if (!code && !files.insert(file).second)
      return makeError("two outputs cannot both go to '{0}'", path);
  }
  return llvm::Error::success();
}

PendingFile::~PendingFile() {
  if (temporary)
    llvm::consumeError(temporary->discard());
}

llvm::Error PendingFile::redirect(std::string &path) {
  if (path.empty() || isStream(path))
    return llvm::Error::success();
  if (llvm::Error error = createTemporary(path).moveInto(temporary))
    return cannotWrite(path, std::move(error));
  destination = std::exchange(path, temporary->TmpName);
  return llvm::Error::success();
}

llvm::Error PendingFile::commit() {
  if (!temporary)
    return llvm::Error::success();
  llvm::Error error = temporary->keep(resolve(destination));
  temporary.reset();
  return cannotWrite(destination, std::move(error));
}

} // namespace qopt
