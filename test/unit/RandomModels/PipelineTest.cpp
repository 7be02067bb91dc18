// Takes random models, recipes and shapes through the whole pipeline. Compiled
// code must give the interpreter's bytes, and each stage must keep the meaning.

#include "Compile/Jit/Engine.h"
#include "Compile/Legalize/Legalize.h"
#include "RandomModels/RandomModelTest.h"
#include "qopt/Export.h"
#include "qopt/Pipelines/ModelFile.h"
#include "qopt/Transforms/Passes.h"

#include <cmath>

using namespace mlir;

namespace qopt {
namespace {

/// A few roundings of a float, and a few times the scale of 8-bit codes.
constexpr float floatPrecision = 0x1p-20F;
constexpr float codePrecision = 0x1p-6F;

class PipelineTest : public RandomModelTest {
protected:
  // Every fourth model has a course that depends on data.
  PipelineTest()
      : RandomModelTest(GetParam() % 4 == 3 ? Course::DependsOnData
                                            : Course::Straight) {}

  /// Inputs that calibration never saw: far out of range, or not finite.
  std::vector<Tensor> drawWildInputs() {
    std::vector<Tensor> wild = model.drawInputs(dice);
    for (float &value : wild.front().getValues<float>())
      value *=
          dice.oneIn(50) ? dice.pick({0.0F, 1e-40F, 1e30F, INFINITY, NAN}) : 3;
    return wild;
  }

  void expectSameMeaning(ModuleOp before, ModuleOp after, float precision) {
    EXPECT_TRUE(haveSameMeaning(before, after, inputs, precision));
    if (model.isSymbolic() && succeeded(evaluate(before, resized)))
      EXPECT_TRUE(haveSameMeaning(before, after, resized, precision));
  }

  void checkExport(ModuleOp module, float precision) {
    std::string path = getPath("exported.onnx");
    ASSERT_TRUE(succeeded(exportOnnx(module, path)));
    OwningOpRef<ModuleOp> imported = readModel(path, &context);
    ASSERT_TRUE(imported);
    expectSameMeaning(module, *imported, precision);
  }

  std::vector<Tensor> resized = model.drawResizedInputs(dice);
};

TEST_P(PipelineTest, FloatModelsSurviveTheWaysOut) {
  ModuleOp original = *model.module;
  checkExport(original, floatPrecision);
  if (model.course != Course::Straight)
    return;
  OwningOpRef<ModuleOp> lowered = original.clone();
  ASSERT_TRUE(run(*lowered, createLowerToLinalgPass(), createPreparePass()));
  // The bit tricks inside an `exp`, say, have no way back.
  if (succeeded(codegen::checkSupported(*findEntry(*lowered))))
    expectSameMeaning(original, *lowered, floatPrecision);
}

TEST_P(PipelineTest, KeepsMeaningAndBytes) {
  ModuleOp original = *model.module;
  OwningOpRef<ModuleOp> module = writeAndRead(original, "float");
  ASSERT_TRUE(module && run(*module, createPreparePass()));
  expectSameMeaning(original, *module, floatPrecision);

  calibrate(*module);
  if (HasFailure() || IsSkipped())
    return;
  // The other refinements change nothing but how values will be rounded.
  if (!refinements.has(Refinement::RoundWeights) &&
      !refinements.has(Refinement::CorrectBias))
    expectSameMeaning(original, *module, floatPrecision);

  ASSERT_TRUE(run(*module, createConvertPass()));
  OwningOpRef<ModuleOp> stored = writeAndRead(*module, "quantized");
  ASSERT_TRUE(stored);
  ASSERT_TRUE(haveSameMeaning(*module, *stored, inputs, 0));
  if (recipe.isFaithful) {
    ASSERT_TRUE(haveSameMeaning(original, *stored, inputs, codePrecision));
    checkExport(*stored, codePrecision);
  }
  ASSERT_TRUE(run(*module, createFusePass()));
  expectSameMeaning(*stored, *module, floatPrecision);
  if (model.course == Course::Straight)
    ASSERT_TRUE(run(*module, createLowerToLinalgPass()));

  std::unique_ptr<Runner> interpreter =
      Engine::create(*stored, {.reference = true});
  std::unique_ptr<Runner> compiled = compile(*stored);
  ASSERT_TRUE(interpreter && compiled);
  errors.clear();
  expectSameBytes(*interpreter, *compiled, inputs, "calibrated.npz");
  expectSameBytes(*interpreter, *compiled, drawWildInputs(), "wild.npz");
  ASSERT_EQ(errors, "");
  if (model.isSymbolic())
    expectSameBytes(*interpreter, *compiled, resized, "resized.npz");
}

INSTANTIATE_TEST_SUITE_P(Seeds, PipelineTest, getSeeds(240),
                         testing::PrintToStringParamName());

} // namespace
} // namespace qopt
