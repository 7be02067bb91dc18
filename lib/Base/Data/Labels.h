// The true class of each sample.

#ifndef QOPT_BASE_DATA_LABELS_H
#define QOPT_BASE_DATA_LABELS_H

#include "Base/Data/SampleReader.h"

namespace qopt {

/// Reads class numbers, in row-major order, from a .npy or from the array
/// `labels` or the only array of a .npz. With no `path` they are those that
/// class subfolders gave `samples`, and so perhaps none.
llvm::Expected<std::vector<int64_t>> readLabels(llvm::StringRef path,
                                                const SampleReader &samples);

} // namespace qopt

#endif // QOPT_BASE_DATA_LABELS_H
