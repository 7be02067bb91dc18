// Differentiates and trains random models.

#include "qopt/Training.h"
#include "Compile/Jit/Engine.h"
#include "IR/Dialect/Entry.h"
#include "IR/Dialect/Types.h"
#include "IR/Rewrite/SymbolicShapes.h"
#include "RandomModels/RandomModelTest.h"
#include "Train/Trainer/Batch.h"
#include "qopt/Transforms/Passes.h"

#include "llvm/Support/SaveAndRestore.h"

#include <cmath>

using namespace mlir;

namespace qopt {
namespace {

bool holdsFloats(const Tensor &tensor) {
  return tensor.getType() == ElementType::F32;
}

class TrainingTest : public RandomModelTest {
protected:
  OwningOpRef<ModuleOp> makeStatic() {
    OwningOpRef<ModuleOp> module = model.module->clone();
    auto shapes = llvm::map_to_vector(
        model.inputs, [](const RandomInput &input) { return input.shape; });
    EXPECT_TRUE(succeeded(specializeShapes(*findEntry(*module), shapes)));
    return module;
  }

  /// The float outputs times `seeds`, summed; and the size of those terms.
  std::pair<double, double> weighOutputs(ArrayRef<Tensor> seeds) {
    double sum = 0, size = 0;
    std::vector<Tensor> outputs = *evaluate(*model.module, inputs);
    for (const Tensor &output : llvm::make_filter_range(outputs, holdsFloats))
      for (auto [y, seed] :
           llvm::zip_equal(output.getValues<float>(),
                           seeds.consume_front().getValues<float>())) {
        sum += double{y} * seed;
        size += std::abs(double{y} * seed);
      }
    return {sum, size};
  }

  /// Whether `gradient` lies between the slopes to the left and to the right of
  /// `x`, which differ at a kink or a jump, for some size of nudge.
  bool isSlope(float gradient, float &x, float spread, ArrayRef<Tensor> seeds) {
    auto [middle, size] = weighOutputs(seeds);
    auto getSlope = [&, middle = middle](float nudge) {
      llvm::SaveAndRestore moved(x, x + nudge);
      return (weighOutputs(seeds).first - middle) / nudge;
    };
    return llvm::any_of(
        std::array{0x1p-4F, 0x1p-8F, 0x1p-12F}, [&, size = size](float share) {
          float nudge = share * spread;
          auto [low, high] = std::minmax({getSlope(-nudge), getSlope(nudge)});
          double slack = 0.02 * std::abs(gradient) + 0x1p-22 * size / nudge;
          return low - slack <= gradient && gradient <= high + slack;
        });
  }
};

TEST_P(TrainingTest, GradientsAreSlopes) {
  OwningOpRef<ModuleOp> module = makeStatic();
  ASSERT_TRUE(run(*module, createPreparePass(), createDifferentiatePass()));
  std::vector<Tensor> arguments = inputs;
  for (Value seed :
       findEntry(*module)->getArguments().drop_front(inputs.size()))
    arguments.push_back(dice.drawTensor(ElementType::F32, getShape(seed)));
  FailureOr<std::vector<Tensor>> results = evaluate(*module, arguments);
  ASSERT_TRUE(succeeded(results));

  auto gradients =
      ArrayRef(*results).take_back(llvm::count_if(inputs, holdsFloats));
  for (auto [number, input] : llvm::enumerate(inputs)) {
    if (!holdsFloats(input))
      continue;
    ArrayRef<float> gradient = gradients.consume_front().getValues<float>();
    for (int64_t at : {dice.draw(0, input.size() - 1), input.size() - 1})
      EXPECT_TRUE(isSlope(gradient[at], input.getValues<float>()[at],
                          model.inputs[number].spread,
                          ArrayRef(arguments).drop_front(inputs.size())))
          << gradient[at] << ", at element " << at << " of input " << number;
  }

  std::unique_ptr<Runner> interpreter =
      Engine::create(*module, {.reference = true});
  std::unique_ptr<Runner> compiled = compile(*module);
  ASSERT_TRUE(interpreter && compiled);
  expectSameBytes(*interpreter, *compiled, arguments, "arguments.npz");
  EXPECT_EQ(errors, "");
}

Tensor concatenate(const Tensor &first, const Tensor &second) {
  Shape shape = first.getShape().empty() ? Shape{1} : Shape(first.getShape());
  shape[0] *= 2;
  Tensor both(first.getType(), shape);
  llvm::copy(second.getBytes(),
             llvm::copy(first.getBytes(), both.getBytes().begin()));
  return both;
}

TEST_P(TrainingTest, SamplesOfABatchDoNotMeet) {
  OwningOpRef<ModuleOp> module = makeStatic();
  std::vector<Tensor> others = model.drawInputs(dice), batch;
  std::vector<Tensor> first = *evaluate(*module, inputs);
  std::vector<Tensor> second = *evaluate(*module, others);
  for (auto [input, other] : llvm::zip(inputs, others))
    batch.push_back(concatenate(input, other));
  ASSERT_TRUE(succeeded(batchFunction(*findEntry(*module), inputs.size(), 2)));
  FailureOr<std::vector<Tensor>> both = evaluate(*module, batch);
  ASSERT_TRUE(succeeded(both));
  // An output that is constant gets no batch.
  for (auto [found, one, other] : llvm::zip_equal(*both, first, second))
    EXPECT_TRUE(found == concatenate(one, other) ||
                (found == one && one == other));
}

TEST_P(TrainingTest, EndsInAModelThatRuns) {
  OwningOpRef<ModuleOp> module = writeAndRead(*model.module, "float");
  ASSERT_TRUE(module && run(*module, createPreparePass()));
  calibrate(*module);
  if (HasFailure() || IsSkipped())
    return;
  ASSERT_TRUE(
      run(*module, createInsertFakeQuantPass({.learnable = dice.oneIn(2)})));
  LogicalResult trained =
      train(*module, {.data = getPath("data"), .steps = 2, .threads = 1});
  if (StringRef(errors).contains("no float weights to train"))
    GTEST_SKIP() << errors;
  ASSERT_TRUE(succeeded(trained) && run(*module, createConvertPass()));
  EXPECT_TRUE(succeeded(evaluate(*module, inputs)));
}

INSTANTIATE_TEST_SUITE_P(Seeds, TrainingTest, getSeeds(20),
                         testing::PrintToStringParamName());

} // namespace
} // namespace qopt
