// Output files that appear whole or not at all.

#ifndef QOPT_SUPPORT_OUTPUTFILE_H
#define QOPT_SUPPORT_OUTPUTFILE_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/raw_ostream.h"

namespace qopt {

/// Fails if `path` could not be written, so that long work is not started.
llvm::Error checkWritable(llvm::StringRef path);

/// Runs `write` on a temporary file and renames that to `path`. On any failure
/// an existing file is left as it was. "-" is standard output.
llvm::Error
writeFile(llvm::StringRef path,
          llvm::function_ref<llvm::Error(llvm::raw_ostream &)> write);

} // namespace qopt

#endif // QOPT_SUPPORT_OUTPUTFILE_H
