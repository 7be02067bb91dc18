// What the readers of every format have in common.

#ifndef QOPT_BASE_SUPPORT_INPUTFILE_H
#define QOPT_BASE_SUPPORT_INPUTFILE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace qopt {

/// Fills `buffer` with the bytes of an open file that start at `offset`.
llvm::Error readSlice(int file, uint64_t offset,
                      llvm::MutableArrayRef<char> buffer);

/// How many bytes from the start of a file `checkFetched` needs.
inline constexpr size_t telltaleBytes = 32;

/// Fails if the file that begins with `start` is a Git LFS pointer.
llvm::Error checkFetched(llvm::StringRef start);

/// A file's text without its byte-order mark, unless it is not UTF-8 text.
llvm::Expected<llvm::StringRef> checkText(llvm::StringRef contents);

/// Reads a file through `checkText`. Errors do not name the file.
llvm::Expected<std::string> readText(llvm::StringRef path);

/// Fails if MLIR or JSON text nests too deeply for its parser.
llvm::Error checkBrackets(llvm::StringRef text);

/// Fails unless `found` is from 1 to `newest`. `subject` starts the message.
llvm::Error checkVersion(llvm::StringRef subject, int64_t found,
                         int64_t newest);

} // namespace qopt

#endif // QOPT_BASE_SUPPORT_INPUTFILE_H
