// Builds seeded graphs, and checks that compiled code gives the interpreter's
// bytes: on every target, from the JIT and from a library, on 1 to 4 threads,
// with guard pages around every buffer.

#ifndef QOPT_TEST_GRAPHTEST_H
#define QOPT_TEST_GRAPHTEST_H

#include "Common/Dice.h"
#include "Compile/Jit/Engine.h"
#include "IR/Dialect/GraphBuilder.h"

#include <gtest/gtest.h>

namespace qopt {

struct TargetCase {
  enum class Kind {
    /// A row of the table, which runs here or under qemu.
    Real,
    /// What `emulate` makes of a row that runs nowhere here.
    Emulated,
    /// As `Real`, with some of the inputs' dimensions made symbolic.
    Symbolic,
  };
  Target target;
  Kind kind = Kind::Real;
};

std::vector<TargetCase> getTargetCases();
std::string nameTargetCase(const testing::TestParamInfo<TargetCase> &info);

class GraphTest : public testing::TestWithParam<TargetCase>, protected Dice {
protected:
  using Value = mlir::Value;

  GraphTest();
  void SetUp() override;

  /// Zero points are often at an end of the range, or 0. `scale` is for bytes.
  mlir::Type drawCodeType(float scale);

  Value addInput(Tensor contents, mlir::Type elementType = {});
  Value addInput(ElementType type, llvm::ArrayRef<int64_t> shape);
  Value addCodes(mlir::Type codeType, llvm::ArrayRef<int64_t> shape);
  /// `what` is shown if the output differs.
  void addOutput(Value value, const std::string &what);

  /// Runs all outputs added so far in one program.
  void expectCompiledEqualsInterpreted();
  void expectCompiledEqualsInterpreted(mlir::ModuleOp model,
                                       llvm::ArrayRef<Tensor> arguments);

  /// After that, the form that each op gets on `target`.
  llvm::SmallVector<KernelForm> selectForms(llvm::StringRef target);

  mlir::MLIRContext context;
  mlir::OpBuilder builder;
  GraphBuilder graph;
  /// Of the types that `drawCodeType` gives: 8 or 16.
  unsigned codeBits = 8;

private:
  void forgetSizes();

  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  std::vector<Tensor> inputs;
  llvm::SmallVector<Value> outputs;
  std::vector<std::string> descriptions;
};

} // namespace qopt

#endif // QOPT_TEST_GRAPHTEST_H
