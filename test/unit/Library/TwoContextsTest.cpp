// Two compilers in one process, for different targets at once. `.ci/release`
// runs this under ThreadSanitizer, against the public headers alone.

#include "qopt/Execution.h"
#include "qopt/Pipelines.h"
#include "qopt/Pipelines/ModelFile.h"
#include "qopt/Standalone.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Signals.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

#include <gtest/gtest.h>

#include <barrier>
#include <thread>

using namespace mlir;

namespace qopt {
namespace {

struct Job {
  /// Need not run here.
  StringRef libraryTarget;
  StringRef runTarget;
};

struct Products {
  std::string model;
  std::string library;
  std::vector<Tensor> outputs;
};

std::vector<Tensor> makeImage(int64_t number) {
  Tensor image(ElementType::F32, {1, 28, 28, 1});
  for (auto [i, pixel] : llvm::enumerate(image.getValues<float>()))
    pixel = static_cast<float>((i * 31 + number * 17) % 256) / 255;
  return {image};
}

std::string compileToBytes(ModuleOp module, StringRef target) {
  SmallString<128> folder;
  if (llvm::sys::fs::createUniqueDirectory("qopt-test", folder))
    return {};
  std::string path = (folder + "/libmodel.so").str();
  EXPECT_TRUE(succeeded(compileLibrary(module, path, target)));
  auto file = llvm::MemoryBuffer::getFile(path);
  EXPECT_FALSE(llvm::sys::fs::remove_directories(folder));
  return file ? (*file)->getBuffer().str() : "";
}

/// Calls `meet` before each stage, so that two jobs are in the same one.
void perform(Job job, function_ref<void()> meet, Products &products) {
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry);
  OwningOpRef<ModuleOp> module =
      readModel(QOPT_TEST_DIR "/../examples/fashion/model.mlir", &context);
  ASSERT_TRUE(module);

  meet();
  PassManager passes(&context);
  buildQuantizePipeline(
      passes, {.calibrate = {.threads = 2}, .samples = {{4, makeImage}}});
  ASSERT_TRUE(succeeded(passes.run(*module)));
  llvm::raw_string_ostream(products.model) << *module;

  meet();
  products.library = compileToBytes(*module, job.libraryTarget);

  meet();
  FailureOr<Executable> executable = Executable::create(
      *module, {.target = job.runTarget.str(), .threads = 2});
  ASSERT_TRUE(succeeded(executable));
  ASSERT_TRUE(succeeded(executable->run(makeImage(9), products.outputs)));
}

TEST(TwoContextsTest, GiveWhatEachGivesAlone) {
  bool isArm = llvm::Triple(llvm::sys::getProcessTriple()).isAArch64();
  Job jobs[] = {{isArm ? "arm-i8mm" : "x86-avx512-vnni", "generic"},
                {isArm ? "arm-dotprod" : "x86-avx2", "host"}};

  // LLVM makes the locks of its signal handlers on first use, and publishes
  // them with atomics that ThreadSanitizer cannot see in an uninstrumented
  // library.
  llvm::sys::RemoveFileOnSignal("");
  llvm::sys::DontRemoveFileOnSignal("");

  // Together first, so that they also race for whatever is set up only once.
  Products together[2];
  std::barrier barrier(2);
  auto work = [&](int number) {
    perform(jobs[number], [&] { barrier.arrive_and_wait(); }, together[number]);
    barrier.arrive_and_drop();
  };
  std::thread other(work, 1);
  work(0);
  other.join();

  for (auto [job, found] : llvm::zip(jobs, together)) {
    Products alone;
    perform(job, [] {}, alone);
    EXPECT_TRUE(found.model == alone.model);
    EXPECT_TRUE(found.library == alone.library) << job.libraryTarget.str();
    EXPECT_TRUE(found.outputs == alone.outputs) << job.runTarget.str();
  }
  EXPECT_FALSE(together[0].library == together[1].library);
  ASSERT_EQ(together[0].outputs.size(), 1U);
  EXPECT_TRUE(together[0].outputs == together[1].outputs);
}

} // namespace
} // namespace qopt
