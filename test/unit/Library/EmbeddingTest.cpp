// Calibrating from memory, running, and ops of another dialect: above all,
// what happens when the caller gets them wrong.

#include "Base/Data/SampleReader.h"
#include "qopt/Execution.h"
#include "qopt/Pipelines.h"
#include "qopt/Pipelines/ModelFile.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Parser/Parser.h"

#include <gmock/gmock.h>

using namespace mlir;
using testing::HasSubstr;

namespace qopt {
namespace {

/// MLIR's math dialect stands in for another compiler's.
template <typename Op, Value (*Build)(Op, OpBuilder &)>
struct Model : QuantizableOpInterface::ExternalModel<Model<Op, Build>, Op> {
  StringRef getQuantKind(Operation *op) const {
    return op->getName().stripDialect();
  }
  Role getQuantRole(Operation *) const { return Role::Elementwise; }
  Value buildEquivalent(Operation *op, OpBuilder &builder) const {
    return Build(cast<Op>(op), builder);
  }
};

Value buildFloor(math::FloorOp op, OpBuilder &builder) {
  return ElementwiseOp::create(builder, op.getLoc(), op.getType(),
                               Function::Floor, op.getOperand());
}
Value buildNothing(math::CbrtOp, OpBuilder &) { return {}; }
Value buildWrongType(math::TanOp op, OpBuilder &builder) {
  return ConstantOp::create(builder, op.getLoc(), builder.getF32FloatAttr(0));
}
Value buildInvalidOp(math::AtanOp op, OpBuilder &builder) {
  return ElementwiseOp::create(builder, op.getLoc(), op.getType(),
                               Function::Add, op.getOperand());
}

template <typename Op, Value (*Build)(Op, OpBuilder &)>
void attach(MLIRContext &context) {
  Op::template attachInterface<Model<Op, Build>>(context);
}

Tensor makeVector(ArrayRef<float> values) {
  Tensor tensor(ElementType::F32, std::ssize(values));
  llvm::copy(values, tensor.getValues<float>().begin());
  return tensor;
}

class EmbeddingTest : public testing::Test {
protected:
  EmbeddingTest() {
    DialectRegistry registry;
    registerDialects(registry);
    context.appendDialectRegistry(registry);
    context.getDiagEngine().registerHandler(
        [this](Diagnostic &diagnostic) { messages += diagnostic.str(); });
    context.loadDialect<math::MathDialect>();
    attach<math::FloorOp, buildFloor>(context);
    attach<math::CbrtOp, buildNothing>(context);
    attach<math::TanOp, buildWrongType>(context);
    attach<math::AtanOp, buildInvalidOp>(context);
  }

  FailureOr<Executable> compileOne(StringRef op) {
    std::string text = llvm::formatv(R"mlir(
      func.func @main(%x: tensor<?xf32> {{qopt.name = "x"}) -> tensor<?xf32> {{
        %y = {0} %x : tensor<?xf32>
        return %y : tensor<?xf32>
      })mlir",
                                     op);
    return Executable::create(*parseSourceString<ModuleOp>(text, &context));
  }

  /// The demo's model as text, or empty after an error.
  std::string quantizeDemo(const QuantizeOptions &options) {
    OwningOpRef<ModuleOp> module = readModel(demo + "model.mlir", &context);
    PassManager passes(&context);
    buildQuantizePipeline(passes, options);
    std::string text;
    if (succeeded(passes.run(*module)))
      llvm::raw_string_ostream(text) << *module;
    return text;
  }

  std::string demo = QOPT_TEST_DIR "/../examples/fashion/";
  std::string messages;
  MLIRContext context;
};

TEST_F(EmbeddingTest, AnOpRunsAsItsEquivalent) {
  FailureOr<Executable> floor = compileOne("math.floor");
  ASSERT_TRUE(succeeded(floor)) << messages;
  EXPECT_EQ(floor->getInputs()[0].name, "x");
  EXPECT_EQ(floor->getOutputs()[0].shape, Shape{anySize});
  std::vector<Tensor> outputs;
  ASSERT_TRUE(succeeded(floor->run(makeVector({-0.5, 2.5, 7}), outputs)));
  EXPECT_EQ(outputs[0], makeVector({-1, 2, 7}));

  EXPECT_TRUE(failed(floor->run(Tensor(ElementType::I32, 3), outputs)));
  EXPECT_THAT(messages, HasSubstr("'x' is int32 3, expected float32 ?"));
}

TEST_F(EmbeddingTest, AMissingOrWrongEquivalentIsADiagnostic) {
  EXPECT_TRUE(succeeded(compileOne("math.cbrt")));
  EXPECT_THAT(messages, HasSubstr("'math.cbrt' runs in scalar code"));
  EXPECT_TRUE(failed(compileOne("math.tan")));
  EXPECT_THAT(messages, HasSubstr("the equivalent of 'math.tan' gives 'f32'"));
  EXPECT_TRUE(failed(compileOne("math.atan")));
  EXPECT_THAT(messages, HasSubstr("(C1)"));
}

TEST_F(EmbeddingTest, SamplesGiveWhatAFileGives) {
  std::string path = demo + "expected.npz";
  std::unique_ptr<SampleReader> reader = llvm::cantFail(SampleReader::open(
      path, Port{"image", ElementType::F32, {1, 28, 28, 1}}));
  auto next = [&](int64_t) { return llvm::cantFail(reader->next()); };
  std::string found =
      quantizeDemo({.samples = {{reader->getRunCount(), next}}});
  ASSERT_FALSE(found.empty()) << messages;
  EXPECT_TRUE(found == quantizeDemo({.calibrate = {.data = path}}));
}

TEST_F(EmbeddingTest, ThePipelineChecksAndRepairs) {
  // Eight bits cannot hold the small difference of two large inputs.
  auto get = [](int64_t number) {
    Tensor pair(ElementType::F32, {1, 2});
    pair.getValues<float>()[0] = 9 * number;
    pair.getValues<float>()[1] = 9 * number + number % 3 - 1;
    return std::vector{pair};
  };
  auto quantize = [&](Repair repair) {
    OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(R"mlir(
      func.func @main(%x: tensor<1x2xf32>) -> tensor<1x1xf32> {
        %w = qopt.constant dense<[[1.0], [-1.0]]> : tensor<2x1xf32>
        %y = qopt.matmul %x, %w : (tensor<1x2xf32>, tensor<2x1xf32>) -> tensor<1x1xf32>
        return %y : tensor<1x1xf32>
      })mlir",
                                                               &context);
    QuantizeReport report;
    PassManager passes(&context);
    buildQuantizePipeline(
        passes,
        {.samples = {{64, get}},
         .keepsOps = true,
         .repair = repair,
         .onReport = [&](const QuantizeReport &given) { report = given; }});
    EXPECT_TRUE(succeeded(passes.run(*module))) << messages;
    return report;
  };
  QuantizeReport repaired = quantize(Repair::IntegersOnly);
  EXPECT_GT(repaired.outputs.at(0).sqnr, 24);
  EXPECT_THAT(repaired.recipe, HasSubstr("precision: int16"));
  EXPECT_EQ(messages, "");
  EXPECT_LT(quantize(Repair::None).outputs.at(0).sqnr, 10);
  EXPECT_THAT(messages, HasSubstr("has an SQNR of"));
}

TEST_F(EmbeddingTest, BadSamplesAreADiagnostic) {
  auto wrongShape = [](int64_t) { return std::vector{makeVector({1, 2})}; };
  EXPECT_EQ(quantizeDemo({.samples = {{0, wrongShape}}}), "");
  EXPECT_THAT(messages, HasSubstr("there are no samples"));
  EXPECT_EQ(quantizeDemo({.calibrate = {.data = "data.npz"},
                          .samples = {{1, wrongShape}}}),
            "");
  EXPECT_THAT(messages, HasSubstr("not both"));
  EXPECT_EQ(quantizeDemo({.samples = {{1, wrongShape}}}), "");
  EXPECT_THAT(messages, HasSubstr("is float32 2, expected float32 1x28x28x1"));
}

TEST_F(EmbeddingTest, AFailedSampleStopsCalibration) {
  int calls = 0;
  auto fail = [&](int64_t) {
    ++calls;
    return failure();
  };
  EXPECT_EQ(quantizeDemo({.samples = {{5, fail}}}), "");
  EXPECT_EQ(calls, 1);
}

} // namespace
} // namespace qopt
