// Decides which array feeds which of a model's inputs.

#ifndef QOPT_BASE_DATA_INPUTMATCHING_H
#define QOPT_BASE_DATA_INPUTMATCHING_H

#include "Base/Data/ArrayFile.h"
#include "qopt/Support/Tensor.h"

namespace qopt {

/// One array for each input: by name, else by position if all are unnamed,
/// else the lone array for the lone input.
llvm::Expected<std::vector<StoredArray>>
matchInputs(llvm::ArrayRef<StoredArray> arrays, llvm::ArrayRef<Port> inputs);

} // namespace qopt

#endif // QOPT_BASE_DATA_INPUTMATCHING_H
