// qopt as another compiler uses it: through calls, with no command line.

#include "Compile/Pipeline/FusedModel.h"
#include "IR/Dialect/Entry.h"
#include "qopt/Analysis/FusionPatterns.h"
#include "qopt/Pipelines.h"

#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringSet.h"

#include <gtest/gtest.h>

using namespace mlir;

namespace qopt {
namespace {

class LibraryTest : public testing::Test {
protected:
  LibraryTest() {
    DialectRegistry registry;
    registerDialects(registry);
    context.appendDialectRegistry(registry);
  }

  OwningOpRef<ModuleOp> parseModel() {
    return parseSourceString<ModuleOp>(R"mlir(
      !rows = tensor<40x64xf32>
      func.func @main(%x: !rows) -> !rows {
        %w = qopt.constant dense<0.5> : tensor<64x64xf32>
        %y = qopt.matmul %x, %w : (!rows, tensor<64x64xf32>) -> !rows
        %s = qopt.elementwise sin %y : (!rows) -> !rows
        return %s : !rows
      })mlir",
                                       &context);
  }

  /// Quantizes with made-up ranges, and fuses.
  LogicalResult quantizeAndFuse(ModuleOp module, StringRef target) {
    PassManager observe(&context);
    observe.addPass(createAnnotatePass());
    observe.addPass(createInsertObserversPass());
    if (failed(observe.run(module)))
      return failure();
    for (auto observer : module.getOps<ObserverOp>()) {
      observer.setMin(-2.0F);
      observer.setMax(2.0F);
    }
    PassManager fuse(&context);
    fuse.addPass(createConvertPass());
    fuse.addPass(createFusePass({.target = target.str()}));
    return fuse.run(module);
  }

  static bool hasSinInEpilogue(ModuleOp module) {
    return module
        .walk([](ElementwiseOp op) {
          return op.getFunction() == Function::Sin &&
                         isa<MatMulOp>(op->getParentOp())
                     ? WalkResult::interrupt()
                     : WalkResult::advance();
        })
        .wasInterrupted();
  }

  MLIRContext context;
};

TEST_F(LibraryTest, OneCallAddsAFusionPattern) {
  OwningOpRef<ModuleOp> plain = parseModel();
  OwningOpRef<ModuleOp> extended = parseModel();
  ASSERT_TRUE(succeeded(
      addFusionPattern(*extended, "linear-sin", {"matmul", "bias?", "sin"})));
  ASSERT_TRUE(succeeded(quantizeAndFuse(*plain, "generic")));
  ASSERT_TRUE(succeeded(quantizeAndFuse(*extended, "generic")));
  EXPECT_FALSE(hasSinInEpilogue(*plain));
  EXPECT_TRUE(hasSinInEpilogue(*extended));
}

TEST_F(LibraryTest, AMalformedPatternIsADiagnostic) {
  std::string message;
  ScopedDiagnosticHandler handler(
      &context, [&](Diagnostic &diagnostic) { message = diagnostic.str(); });
  EXPECT_TRUE(failed(addFusionPattern(*parseModel(), "odd", {"matmul?"})));
  EXPECT_EQ(message, "the first step of the pattern 'odd' cannot be optional");
}

TEST_F(LibraryTest, AnyMachineCompilesForEachTarget) {
  llvm::StringSet<> objects;
  for (const Target &target : getTargets()) {
    OwningOpRef<ModuleOp> module = parseModel();
    ASSERT_TRUE(succeeded(quantizeAndFuse(*module, target.name)));
    ModuleOp kernels = runBackEnd(*module, {});
    ASSERT_TRUE(kernels);
    auto files = codegen::compileToObjects(kernels, target);
    ASSERT_TRUE(succeeded(files));
    objects.insert(files->front()->getBuffer());
  }
  EXPECT_EQ(objects.size(), getTargets().size());
}

// Under some visibility flags a trait gets another ID here than inside MLIR's
// shared library, and these silently turn false.
TEST_F(LibraryTest, TraitsOfUpstreamOpsAreVisible) {
  OwningOpRef<ModuleOp> module = parseModel();
  func::FuncOp function = *findEntry(*module);
  EXPECT_TRUE(
      function.getOperation()->hasTrait<OpTrait::IsIsolatedFromAbove>());
  EXPECT_TRUE(function.front().back().hasTrait<OpTrait::IsTerminator>());
}

} // namespace
} // namespace qopt
