#include "Support/InputFile.h"

#include "Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

using llvm::StringRef;

namespace qopt {

llvm::Error checkFetched(StringRef start) {
  if (start.starts_with("version https://git-lfs"))
    return makeError("it is a Git LFS pointer; fetch it with 'git lfs pull'");
  return llvm::Error::success();
}

/// Where the string that opens at `start` closes, or the end of the text.
static size_t findClosingQuote(StringRef text, size_t start) {
  for (size_t at = start; (at = text.find('"', at + 1)) != StringRef::npos;)
    if ((at - text.find_last_not_of('\\', at)) % 2 == 1)
      return at;
  return text.size();
}

static bool isTooDeep(StringRef text) {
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
    else
      brackets +=
          StringRef("([{<").contains(next) - StringRef(")]}>").contains(next);
    if (brackets + signs > maxNesting)
      return true;
  }
  return false;
}

llvm::Expected<StringRef> checkText(StringRef text) {
  if (llvm::Error error = checkFetched(text))
    return error;
  if (llvm::hasUTF16ByteOrderMark({text.data(), text.size()}))
    return makeError("it is UTF-16; save it as UTF-8");
  text.consume_front("\xEF\xBB\xBF");
  if (isTooDeep(text))
    return makeError("it nests deeper than the limit of {0} levels",
                     maxNesting);
  return text;
}

} // namespace qopt
