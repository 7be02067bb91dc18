#include "Kernels/GraphTest.h"

#include "Common/Emulation.h"
#include "Compile/Library/Compile.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Codes.h"
#include "qopt/Pipelines.h"
#include "qopt/Pipelines/ModelFile.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Program.h"
#include "llvm/TargetParser/Host.h"

#include <fstream>

using namespace mlir;

namespace qopt {

using enum TargetCase::Kind;

/// The command that runs a library for `target`; empty if there is none.
static std::vector<std::string> findRunner(const Target &target) {
  llvm::Triple host(llvm::sys::getProcessTriple());
  std::string runner = QOPT_LIBRARY_RUNNERS "/run-library-";
  if (runsHere(target))
    return {runner + host.getArchName().str()};
  // qemu has none of x86's dot products.
  runner += "aarch64";
  auto qemu = llvm::sys::findProgramByName("qemu-aarch64");
  if (target.architecture != llvm::Triple::aarch64 || !qemu ||
      !llvm::sys::fs::exists(runner))
    return {};
  return {
      *qemu, "-L", "/usr/aarch64-linux-gnu", "-cpu", "max,pauth=off,sve=off",
      runner};
}

std::vector<TargetCase> getTargetCases() {
  std::vector<TargetCase> cases;
  SmallVector<DotKind> symbolic;
  for (const Target &target : llvm::reverse(getTargets())) {
    if (runsHere(target) && !llvm::is_contained(symbolic, target.dot)) {
      symbolic.push_back(target.dot);
      cases.push_back({target, Symbolic});
    }
    cases.push_back({target, Real});
    if (findRunner(target).empty())
      cases.push_back({emulate(target), Emulated});
  }
  return cases;
}

std::string nameTargetCase(const testing::TestParamInfo<TargetCase> &info) {
  std::string name = info.param.target.name.str();
  std::ranges::replace(name, '-', '_');
  return name + (info.param.kind == Emulated   ? "_emulated"
                 : info.param.kind == Symbolic ? "_symbolic"
                                               : "");
}

/// The shapes of `tensors`, as run-library reads and writes them.
static std::string packShapes(ArrayRef<Tensor> tensors) {
  std::string bytes;
  for (const Tensor &tensor : tensors)
    bytes.append(reinterpret_cast<const char *>(tensor.getShape().begin()),
                 reinterpret_cast<const char *>(tensor.getShape().end()));
  return bytes;
}

/// `outputs` come with the types and shapes that are expected.
static void runAsLibrary(ModuleOp model, const Target &target,
                         ArrayRef<Tensor> inputs,
                         MutableArrayRef<Tensor> outputs) {
  SmallString<128> folder;
  ASSERT_FALSE(llvm::sys::fs::createUniqueDirectory("qopt-test", folder));
  llvm::scope_exit cleanUp(
      [&] { std::ignore = llvm::sys::fs::remove_directories(folder); });
  std::string library = (folder + "/libtest.so").str();
  std::string in = (folder + "/in").str(), out = (folder + "/out").str();
  ASSERT_TRUE(succeeded(compileLibrary(
      model, library, {.targets = target.name.str(), .guardsBuffers = true})));

  std::ofstream file(in);
  file << packShapes(inputs);
  for (const Tensor &input : inputs)
    file.write(input.getBytes().data(), input.getBytes().size());
  file.close();
  std::vector<std::string> runner = findRunner(target);
  SmallVector<StringRef> command(runner.begin(), runner.end());
  command.append({library, in, out});
  std::string problem;
  std::optional<StringRef> hidesOutput[] = {{}, "", {}};
  ASSERT_EQ(llvm::sys::ExecuteAndWait(command[0], command, {}, hidesOutput, 0,
                                      0, &problem),
            0)
      << problem;

  std::ifstream results(out);
  std::string shapes(packShapes(outputs).size(), '\0');
  results.read(shapes.data(), shapes.size());
  ASSERT_EQ(shapes, packShapes(outputs));
  for (Tensor &output : outputs)
    ASSERT_TRUE(
        results.read(output.getBytes().data(), output.getBytes().size()));
}

GraphTest::GraphTest()
    : Dice(getTestSeed()), context(MLIRContext::Threading::DISABLED),
      builder(&context), graph(builder, builder.getUnknownLoc()) {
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
  if (findRunner(GetParam().target).empty())
    GTEST_SKIP() << llvm::toString(checkRunsHere(GetParam().target));
}

Type GraphTest::drawCodeType(float scale) {
  CodeType type = *findCodeType(codeBits, pick({false, false, true}));
  CodeRange codes = getFullRange(type);
  auto anywhere = static_cast<int32_t>(draw(codes.min, codes.max));
  return Quantization{type,
                      codes,
                      {{codeBits == 8 ? scale : scale / 256,
                        pick({codes.min, codes.max, 0, anywhere})}}}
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

/// Whether the verifier needs the shape of `value`, or of what follows from it.
static bool needsStaticShape(Value value) {
  return llvm::any_of(value.getUses(),
                      [](OpOperand &use) {
                        Operation *user = use.getOwner();
                        if (isa<BitcastOp, DequantizeOp, QuantizeOp>(user))
                          return needsStaticShape(user->getResult(0));
                        return isa<ConvOp>(user) && use.getOperandNumber() == 1;
                      }) ||
         isa<quant::UniformQuantizedPerAxisType>(getElementType(value));
}

void GraphTest::forgetSizes() {
  for (Value input : function.getArguments()) {
    Shape shape(getShape(input));
    int64_t leading = draw(0, std::ssize(shape));
    bool isScattered = draw(0, 2) == 0;
    for (auto [axis, size] : llvm::enumerate(shape))
      if (isScattered ? draw(0, 1) : std::cmp_less(axis, leading))
        size = anySize;
    if (!needsStaticShape(input))
      input.setType(getTensorType(input).clone(shape));
  }
  for (auto op : function.getOps<GraphOpInterface>())
    if (Value result = op->getResult(0); !needsStaticShape(result))
      result.setType(getTensorType(result).clone(*op.inferShape()));
}

SmallVector<KernelForm> GraphTest::selectForms(StringRef target) {
  OwningOpRef<ModuleOp> copy = module->clone();
  PassManager passes(&context);
  passes.addPass(createFusePass({target.str()}));
  passes.addPass(createLegalizePass());
  passes.addPass(createSelectKernelsPass());
  EXPECT_TRUE(succeeded(passes.run(*copy)));
  SmallVector<KernelForm> forms;
  copy->walk([&](Operation *op) {
    if (auto kernel = op->getAttrOfType<KernelAttr>(attr::kernel))
      forms.push_back(kernel.getForm());
  });
  return forms;
}

void GraphTest::expectCompiledEqualsInterpreted() {
  if (GetParam().kind == Symbolic)
    forgetSizes();
  func::ReturnOp::create(builder, builder.getUnknownLoc(), outputs);
  function.setType(builder.getFunctionType(function.front().getArgumentTypes(),
                                           ValueRange(outputs).getTypes()));
  expectCompiledEqualsInterpreted(*module, inputs);
}

void GraphTest::expectCompiledEqualsInterpreted(ModuleOp model,
                                                ArrayRef<Tensor> arguments) {
  SCOPED_TRACE("seed " + std::to_string(getTestSeed()));
  auto run = [&](const ExecutableOptions &options, EngineTesting testing,
                 std::vector<Tensor> &results) {
    std::unique_ptr<Engine> engine = Engine::create(model, options, testing);
    return engine && succeeded(engine->run(arguments, results));
  };
  std::vector<Tensor> expected, found;
  ASSERT_TRUE(run({.reference = true}, {}, expected));
  descriptions.resize(expected.size());
  auto compare = [&](const char *how) {
    for (auto [want, got, what] :
         llvm::zip_equal(expected, found, descriptions))
      EXPECT_TRUE(want == got)
          << what << ", " << how << ": first difference at element "
          << (std::ranges::mismatch(want.getBytes(), got.getBytes()).in1 -
              want.getBytes().begin()) /
                 getByteWidth(want.getType());
  };

  // The JIT loads the code that a library links, so one real target suffices.
  auto [target, kind] = GetParam();
  if (kind == Emulated ||
      (kind == Real &&
       target.name == llvm::cantFail(findTarget("host")).name)) {
    ASSERT_TRUE(run({.threads = static_cast<unsigned>(draw(1, 4))},
                    {.substitute = &target, .guardsBuffers = true}, found));
    compare("from the JIT");
  }
  if (kind == Emulated)
    return;
  found = expected;
  ASSERT_NO_FATAL_FAILURE(runAsLibrary(model, target, arguments, found));
  compare("from a library");
}

namespace {

class DemoTest : public GraphTest {};

TEST_P(DemoTest, Quantized) {
  std::string folder = QOPT_TEST_DIR "/../examples/fashion/";
  OwningOpRef<ModuleOp> model = readModel(folder + "model.mlir", &context);
  ASSERT_TRUE(model);
  PassManager passes(&context);
  buildQuantizePipeline(passes,
                        {.annotate = {.method = "minmax"},
                         .calibrate = {.data = folder + "expected.npz"}});
  ASSERT_TRUE(succeeded(passes.run(*model)));
  expectCompiledEqualsInterpreted(*model,
                                  drawTensor(ElementType::F32, {1, 28, 28, 1}));
}

INSTANTIATE_TEST_SUITE_P(Targets, DemoTest, testing::ValuesIn(getTargetCases()),
                         nameTargetCase);

} // namespace
} // namespace qopt
