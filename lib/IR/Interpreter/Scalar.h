// Single elements, and the elementwise functions and epilogues that map them.

#ifndef QOPT_IR_INTERPRETER_SCALAR_H
#define QOPT_IR_INTERPRETER_SCALAR_H

#include "IR/Interpreter/Evaluate.h"

namespace qopt::reference {

/// A float is `real`; an integer, a code or a bool is `integer`.
struct Scalar {
  float real = 0;
  int64_t integer = 0;
};

Scalar load(const Tensor &tensor, int64_t offset);
/// Stores any NaN as the canonical one.
void store(Tensor &tensor, int64_t offset, Scalar value);

/// The lowest and the highest value of an integer type.
std::pair<int64_t, int64_t> getLimits(ElementType type);

/// Truncates and saturates, with 0 for NaN.
int64_t convertToInteger(double value, ElementType type);

/// The element that the op pads with.
Scalar getFiller(PadOp op);

void applySoftmax(llvm::MutableArrayRef<Scalar> row);

/// One elementwise function, with its types resolved.
struct ScalarFunction {
  ScalarFunction(Function function, ElementType type)
      : function(function), operandType(type), resultType(type) {}
  explicit ScalarFunction(ElementwiseOp op);

  Scalar operator()(llvm::ArrayRef<Scalar> operands) const;

  Function function;
  ElementType operandType;
  ElementType resultType;
  int32_t zeroPoint = 0;
  CodeRange codes;
};

/// Fills an op's result in row-major order, passing each accumulator through
/// the op's epilogue if it has one.
class EpilogueWriter {
public:
  EpilogueWriter(TailOpInterface op, const Frame &frame);

  void write(Scalar accumulator);
  Tensor finish() { return std::move(result); }

private:
  struct Instruction {
    ScalarFunction function;
    llvm::SmallVector<size_t, 3> operands;
    size_t result;
  };

  Tensor result;
  int64_t written = 0;
  Cursor cursor;
  llvm::SmallVector<const Tensor *> operands;
  /// The accumulator, then the epilogue operands, then the ops' results.
  llvm::SmallVector<Scalar> registers;
  llvm::SmallVector<Instruction, 0> instructions;
  size_t yielded = 0;
};

} // namespace qopt::reference

#endif // QOPT_IR_INTERPRETER_SCALAR_H
