// Resumes a small training run from a checkpoint.

#include "Train/Trainer/Checkpoint.h"
#include "Harness.h"

void qopt::fuzz::readInput(llvm::StringRef input) {
  Tensor step(ElementType::I64, {});
  Tensor weights(ElementType::F32, {2, 3});
  Tensor flag(ElementType::Bool, 1);
  Tensor residuals;
  Checkpoint checkpoint{.settings = {{"seed", 7}},
                        .arrays = {{"step", &step},
                                   {"weights", &weights},
                                   {"flag", &flag},
                                   {"residuals", &residuals}}};
  if (errorToBool(checkpoint.read(MemoryFile(packArchive(input)).getPath())))
    return;
  require(step.size() == 1 && weights.size() == 6 && flag.size() == 1,
          "the state keeps its shapes");
  require(flag.getValues<uint8_t>()[0] <= 1, "a bool is 0 or 1");
}
