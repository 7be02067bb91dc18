// Reads a .npz file for models with one input and with two.

#include "Harness.h"

void qopt::fuzz::readInput(llvm::StringRef input) {
  Port image{"image", ElementType::F32, {anySize, 3, anySize}};
  Port ids{"ids", ElementType::I64, {anySize, anySize}};
  MemoryFile file(packArchive(input));
  readSamples(file.getPath(), image, /*ranks=*/1);
  readSamples(file.getPath(), {image, ids}, /*ranks=*/1);
  readSamples(file.getPath(), {image, ids}, /*ranks=*/2);
}
