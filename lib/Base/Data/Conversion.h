// From the element types of files to those of a model's inputs.

#ifndef QOPT_BASE_DATA_CONVERSION_H
#define QOPT_BASE_DATA_CONVERSION_H

#include "Base/Data/NpyHeader.h"

namespace qopt {

/// Fails between floats and the other types, where the meaning is in doubt.
llvm::Error checkConvertible(StoredType from, const Port &input);

/// Converts each element of `source`. Fails on a value that `to` cannot hold.
llvm::Error convert(StoredType from, llvm::ArrayRef<char> source,
                    ElementType to, char *target);

} // namespace qopt

#endif // QOPT_BASE_DATA_CONVERSION_H
