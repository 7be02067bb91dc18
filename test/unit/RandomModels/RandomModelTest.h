// A test that runs once for each of many seeds, on that seed's model.
//
// QOPT_TEST_MODELS says how many, and QOPT_TEST_SEED is the first seed. A
// failure or a crash prints the seed and the model, and leaves its files.

#ifndef QOPT_TEST_RANDOMMODELTEST_H
#define QOPT_TEST_RANDOMMODELTEST_H

#include "Common/Emulation.h"
#include "Compile/Jit/Runner.h"
#include "Quantize/Recipe/Refinements.h"
#include "RandomModels/Meaning.h"
#include "RandomModels/RandomModel.h"

#include "mlir/Pass/PassManager.h"
#include "llvm/Support/PrettyStackTrace.h"

namespace qopt {

inline auto getSeeds(uint64_t count) {
  return testing::Range(getTestSeed(),
                        getTestSeed() + getSetting("QOPT_TEST_MODELS", count));
}

class RandomModelTest : public testing::TestWithParam<uint64_t>,
                        llvm::PrettyStackTraceEntry {
protected:
  explicit RandomModelTest(Course course = Course::Straight);
  ~RandomModelTest() override;

  std::string getPath(const llvm::Twine &name) const;

  template <typename... Passes>
  bool run(mlir::ModuleOp module, Passes... passes) {
    mlir::PassManager manager(&context);
    (manager.addPass(std::move(passes)), ...);
    return succeeded(manager.run(module));
  }

  /// Through a file, as text or as bytecode. Null after an error.
  mlir::OwningOpRef<mlir::ModuleOp> writeAndRead(mlir::ModuleOp module,
                                                 const llvm::Twine &name);

  /// Takes a prepared model up to its ranges, by a random recipe, on `inputs`
  /// and one more sample. Skips the test if the recipe does not suit the model.
  void calibrate(mlir::ModuleOp module);

  /// For this machine, or less often for another target. Null after an error.
  std::unique_ptr<Runner> compile(mlir::ModuleOp module);

  /// The two must also refuse the same inputs.
  void expectSameBytes(Runner &interpreter, Runner &compiled,
                       llvm::ArrayRef<Tensor> arguments, llvm::StringRef name);

  Dice dice{GetParam()};
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  RandomModel model;
  std::vector<Tensor> inputs;
  std::string errors;

  // These are set by `calibrate`.
  RandomRecipe recipe;
  Refinements refinements;

private:
  void print(llvm::raw_ostream &stream) const override;
  void writeSample(const llvm::Twine &name, llvm::ArrayRef<Tensor> arguments);

  llvm::SmallString<128> folder;
  std::optional<Target> emulated;
  /// The model, the recipe and the target, as far as they are drawn.
  std::string story;
};

} // namespace qopt

#endif // QOPT_TEST_RANDOMMODELTEST_H
