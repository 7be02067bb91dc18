#include "Base/Support/InputFile.h"

#include "Base/Support/Error.h"
#include "Base/Support/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

using llvm::StringRef;

namespace qopt {

llvm::Error readSlice(int file, uint64_t offset,
                      llvm::MutableArrayRef<char> buffer) {
  while (!buffer.empty()) {
    llvm::Expected<size_t> count =
        llvm::sys::fs::readNativeFileSlice(file, buffer, offset);
    if (!count)
      return count.takeError();
    if (*count == 0)
      return makeError("the file shrank while it was read");
    buffer = buffer.drop_front(*count);
    offset += *count;
  }
  return llvm::Error::success();
}

llvm::Error checkFetched(StringRef start) {
  if (start.starts_with("version https://git-lfs"))
    return makeError("it is a Git LFS pointer; fetch it with 'git lfs pull'");
  return llvm::Error::success();
}

llvm::Expected<StringRef> checkText(StringRef contents) {
  if (llvm::Error error = checkFetched(contents))
    return error;
  if (llvm::hasUTF16ByteOrderMark({contents.data(), contents.size()}))
    return makeError("it is UTF-16; save it as UTF-8");
  contents.consume_front("\xEF\xBB\xBF");
  return contents;
}

llvm::Expected<std::string> readText(StringRef path) {
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    return llvm::errorCodeToError(file.getError());
  llvm::Expected<StringRef> text = checkText((*file)->getBuffer());
  if (!text)
    return text.takeError();
  return text->str();
}

/// Where the string that opens at `start` closes, or the end of the text.
static size_t findClosingQuote(StringRef text, size_t start) {
  for (size_t at = start; (at = text.find('"', at + 1)) != StringRef::npos;)
    if ((at - text.find_last_not_of('\\', at)) % 2 == 1)
      return at;
  return text.size();
}

llvm::Error checkBrackets(StringRef text) {
  int64_t brackets = 0;
  // An affine expression recurses on each of a row of minus signs.
  int64_t signs = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    char next = text[at];
    StringRef pair = text.substr(at, 2);
    if (!llvm::isSpace(next))
      signs = next == '-' ? signs + 1 : 0;
    if (next == '"')
      at = findClosingQuote(text, at);
    else if (pair == "//")
      at = std::min(text.find_first_of("\r\n", at), text.size());
    else if (pair == "->" || pair == "<=" || pair == ">=")
      ++at;
    else if (StringRef("([{<").contains(next))
      ++brackets;
    else if (StringRef(")]}>").contains(next) && brackets > 0)
      --brackets;
    if (brackets + signs > maxNesting)
      return nestsTooDeeply();
  }
  return llvm::Error::success();
}

llvm::Error checkVersion(StringRef subject, int64_t found, int64_t newest) {
  if (found < 1)
    return makeError("{0} has version {1}, but versions count from 1", subject,
                     found);
  if (found > newest)
    return makeError("{0} has version {1}, and this qopt reads up to version "
                     "{2}; upgrade qopt",
                     subject, found, newest);
  return llvm::Error::success();
}

} // namespace qopt
