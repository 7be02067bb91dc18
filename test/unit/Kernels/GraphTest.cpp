#include "Kernels/GraphTest.h"

#include "qopt/Pipelines.h"

#include <cstdlib>

using namespace mlir;

namespace qopt {

std::vector<TargetCase> getTargetCases() {
  std::vector<TargetCase> cases;
  for (const Target &target : getTargets()) {
    cases.push_back({target, false});
    if (!llvm::errorToBool(checkRunsHere(target)))
      continue;
    const Target &host = llvm::cantFail(findTarget("host"));
    cases.push_back(
        {{target.name, host.architecture, host.features, target.lanes,
          target.registers, target.dot, "", "", "", target.hasSignedInputs},
         true});
  }
  return cases;
}

std::string nameTargetCase(const testing::TestParamInfo<TargetCase> &info) {
  std::string name = info.param.target.name.str();
  std::ranges::replace(name, '-', '_');
  return info.param.isEmulated ? name + "_emulated" : name;
}

/// QOPT_TEST_SEED draws other graphs.
static uint64_t getSeed() {
  const char *text = std::getenv("QOPT_TEST_SEED");
  return text ? std::strtoull(text, nullptr, 10) : 1;
}

GraphTest::GraphTest()
    : context(MLIRContext::Threading::DISABLED), builder(&context),
      graph(builder, builder.getUnknownLoc()), random(getSeed()) {
  DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.loadDialect<QoptDialect, func::FuncDialect>();
  module = ModuleOp::create(builder.getUnknownLoc());
  builder.setInsertionPointToEnd(module->getBody());
  function = func::FuncOp::create(builder, builder.getUnknownLoc(), "main",
                                  builder.getFunctionType({}, {}));
  builder.setInsertionPointToEnd(function.addEntryBlock());
}

void GraphTest::SetUp() {
  if (llvm::Error error = checkRunsHere(GetParam().target))
    GTEST_SKIP() << llvm::toString(std::move(error));
}

int64_t GraphTest::draw(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(random() % (high - low + 1));
}

Tensor GraphTest::drawTensor(ElementType type, ArrayRef<int64_t> shape) {
  Tensor tensor(type, shape);
  if (type == ElementType::F32)
    for (float &value : tensor.getValues<float>())
      value = static_cast<float>(draw(-1'000'000, 1'000'000)) / 500'000;
  else
    for (char &byte : tensor.getBytes())
      byte = static_cast<char>(draw(0, type == ElementType::Bool ? 1 : 255));
  return tensor;
}

Type GraphTest::drawCodeType(float scale) {
  CodeType type = pick({CodeType::U8, CodeType::U8, CodeType::I8});
  CodeRange codes = getFullRange(type);
  auto anywhere = static_cast<int32_t>(draw(codes.min, codes.max));
  return Quantization{
      type, codes, {{scale, pick({codes.min, codes.max, 0, anywhere})}}}
      .getElementType(&context);
}

Value GraphTest::addInput(Tensor contents, Type elementType) {
  Value input = function.front().addArgument(
      RankedTensorType::get(contents.getShape(),
                            getMlirType(&context, contents.getType())),
      builder.getUnknownLoc());
  inputs.push_back(std::move(contents));
  return elementType ? graph.bitcast(input, elementType) : input;
}

Value GraphTest::addInput(ElementType type, ArrayRef<int64_t> shape) {
  return addInput(drawTensor(type, shape));
}

Value GraphTest::addCodes(Type codeType, ArrayRef<int64_t> shape) {
  return addInput(drawTensor(*getStorage(codeType), shape), codeType);
}

void GraphTest::addOutput(Value value, const std::string &what) {
  ASSERT_TRUE(value) << what;
  outputs.push_back(value);
  descriptions.push_back(what);
}

void GraphTest::expectCompiledEqualsInterpreted() {
  SCOPED_TRACE("seed " + std::to_string(getSeed()));
  func::ReturnOp::create(builder, builder.getUnknownLoc(), outputs);
  function.setType(builder.getFunctionType(function.front().getArgumentTypes(),
                                           ValueRange(outputs).getTypes()));
  auto run = [&](const EngineOptions &options, std::vector<Tensor> &results) {
    std::unique_ptr<Engine> engine = Engine::create(*module, options);
    return engine && succeeded(engine->run(inputs, results));
  };
  std::vector<Tensor> expected, found;
  ASSERT_TRUE(run({.reference = true}, expected));
  ASSERT_TRUE(run({.threads = 3, .substitute = &GetParam().target}, found));
  ASSERT_EQ(found.size(), descriptions.size());
  for (auto [want, got, what] : llvm::zip(expected, found, descriptions))
    EXPECT_TRUE(want == got)
        << what << ": first difference at element "
        << (std::ranges::mismatch(want.getBytes(), got.getBytes()).in1 -
            want.getBytes().begin()) /
               getByteWidth(want.getType());
}

} // namespace qopt
