// A folder of JPEG and PNG files, as one array that is decoded while it is
// read.

#ifndef QOPT_BASE_DATA_PHOTOS_PHOTOFOLDER_H
#define QOPT_BASE_DATA_PHOTOS_PHOTOFOLDER_H

#include "Base/Data/ArrayFile.h"
#include "Base/Data/PhotoOptions.h"
#include "qopt/Support/Tensor.h"

namespace qopt {

struct PhotoFolder {
  /// The runs, stacked on a new axis.
  StoredArray array;
  /// Empty unless each photo is in a class subfolder.
  std::vector<int64_t> labels;
  /// What was found and what was skipped, for the user.
  std::string note;
};

/// Nothing if there is no photo in `folder` or below it.
llvm::Expected<std::optional<PhotoFolder>>
openPhotoFolder(llvm::StringRef folder, llvm::ArrayRef<Port> inputs,
                const PhotoOptions &options);

} // namespace qopt

#endif // QOPT_BASE_DATA_PHOTOS_PHOTOFOLDER_H
