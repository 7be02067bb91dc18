// Reads a .npy file for inputs of every type, and of several shapes.

#include "Harness.h"

void qopt::fuzz::readInput(llvm::StringRef input) {
  const Port ports[] = {{"x", ElementType::F32, {anySize, anySize, anySize}},
                        {"x", ElementType::F32, {2, 3, 4}},
                        {"x", ElementType::F32, {}},
                        {"x", ElementType::I64, {anySize, anySize}},
                        {"x", ElementType::I32, {1, anySize, 4}},
                        {"x", ElementType::I8, {anySize, 3, 4}},
                        {"x", ElementType::U8, {anySize}},
                        {"x", ElementType::Bool, {anySize, 4}}};
  MemoryFile file(input);
  for (auto [number, port] : llvm::enumerate(ports))
    readSamples(file.getPath(), port, /*ranks=*/1 + (number % 2));
}
