#include "RandomModels/RandomModelTest.h"

#include "Base/Data/ResultWriter.h"
#include "Compile/Jit/Engine.h"
#include "Compile/Library/Compile.h"
#include "Compile/Library/LoadedLibrary.h"
#include "qopt/Pipelines.h"
#include "qopt/Pipelines/ModelFile.h"

#include "llvm/Support/FileSystem.h"

#include <fstream>

using namespace mlir;

namespace qopt {

RandomModelTest::RandomModelTest(Course course)
    : model(dice, context, course), inputs(model.drawInputs(dice)) {
  llvm::raw_string_ostream stream(story);
  model.module->print(stream, OpPrintingFlags().elideLargeElementsAttrs(8));
  llvm::EnablePrettyStackTrace();
  DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.getDiagEngine().registerHandler([this](Diagnostic &diagnostic) {
    if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
      errors += diagnostic.str() + "\n";
  });
  EXPECT_FALSE(llvm::sys::fs::createUniqueDirectory("qopt-test", folder));
}

RandomModelTest::~RandomModelTest() {
  if (HasFailure())
    RandomModelTest::print(llvm::errs());
  else
    std::ignore = llvm::sys::fs::remove_directories(folder);
}

void RandomModelTest::print(raw_ostream &stream) const {
  stream << "QOPT_TEST_SEED=" << GetParam()
         << " QOPT_TEST_MODELS=1, with its files in " << folder << "\n"
         << errors << story;
}

std::string RandomModelTest::getPath(const Twine &name) const {
  return (folder + "/" + name).str();
}

void RandomModelTest::writeSample(const Twine &name,
                                  ArrayRef<Tensor> arguments) {
  std::vector<std::string> names;
  for (size_t number : llvm::seq(arguments.size()))
    names.push_back("arr_" + std::to_string(number));
  auto writer = llvm::cantFail(ResultWriter::create(getPath(name), names));
  llvm::cantFail(writer->append(arguments));
  llvm::cantFail(writer->finish(/*keepShapes=*/true));
}

OwningOpRef<ModuleOp> RandomModelTest::writeAndRead(ModuleOp module,
                                                    const Twine &name) {
  std::string path = getPath(name + dice.pick({".mlir", ".mlir", ".mlirbc"}));
  return succeeded(writeModel(module, path)) ? readModel(path, &context)
                                             : nullptr;
}

void RandomModelTest::calibrate(ModuleOp module) {
  recipe = drawRecipe(dice, module);
  story += recipe.text;
  std::ofstream(getPath("recipe.yaml")) << recipe.text;
  ASSERT_FALSE(llvm::sys::fs::create_directory(getPath("data")));
  writeSample("data/0.npz", inputs);
  writeSample("data/1.npz", model.drawInputs(dice));

  errors.clear();
  bool isObserved =
      run(module, createAnnotatePass({.recipe = getPath("recipe.yaml")}),
          createInsertObserversPass());
  // The recipe asks for channels along an axis that is symbolic, or missing.
  if (StringRef(errors).contains("with no static axis") &&
      StringRef(recipe.text).contains("granularity: channel"))
    GTEST_SKIP() << errors;
  ASSERT_TRUE(isObserved);
  refinements = *Refinements::read(module);
  ASSERT_TRUE(run(
      module, createCalibratePass({.data = getPath("data"), .threads = 1})));
}

std::unique_ptr<Runner> RandomModelTest::compile(ModuleOp module) {
  auto threads = static_cast<unsigned>(dice.pick({1, 1, 1, 2, 3}));
  Target target = dice.oneIn(3) ? dice.pick(getTargets())
                                : llvm::cantFail(findTarget("host"));
  std::string name = target.name.str();
  story += "Compiled for " + name + "\n";
  if (!runsHere(target))
    return Engine::create(module, {.threads = threads},
                          {.substitute = &emulated.emplace(emulate(target)),
                           .guardsBuffers = true});
  // Only a library has kernels for symbolic shapes.
  if (!model.isSymbolic() && !dice.oneIn(10))
    return Engine::create(module, {.target = name, .threads = threads},
                          {.guardsBuffers = true});
  std::string path = getPath("libmodel.so");
  if (failed(compileLibrary(module, path,
                            {.targets = name, .guardsBuffers = true})))
    return nullptr;
  return LoadedLibrary::open(path, threads, &context);
}

void RandomModelTest::expectSameBytes(Runner &interpreter, Runner &compiled,
                                      ArrayRef<Tensor> arguments,
                                      StringRef name) {
  std::vector<Tensor> expected, found;
  bool isAccepted = succeeded(interpreter.run(arguments, expected));
  if (succeeded(compiled.run(arguments, found)) == isAccepted &&
      (!isAccepted || expected == found))
    return;
  ADD_FAILURE() << "compiled code differs on " << name.str();
  writeSample(name, arguments);
}

} // namespace qopt
