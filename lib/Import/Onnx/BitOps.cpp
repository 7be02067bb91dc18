// Operators on the bits of integers.

#include "Import/Onnx/Operators.h"

using namespace mlir;

namespace qopt::onnx_import {

static Value importBitwiseNot(Node &node) {
  return node.apply(Function::BitXor, {node.input(0), -1});
}

/// Multiplies or divides by a power of two.
static Value importBitShift(Node &node) {
  Value x = node.input(0);
  Type type = getElementType(x);
  if (!type.isInteger() || type.isInteger(1))
    return node.fail("the input must hold integers");
  int64_t bits = type.getIntOrFloatBitWidth();
  Value amount = node.toIndices(node.input(1));
  Value fits = node.both(node.less(-1, amount), node.less(amount, bits));
  Shape powers =
      llvm::map_to_vector(llvm::seq(bits), [](int64_t place) -> int64_t {
        return uint64_t{1} << place;
      });
  Value power = node.gather(node.convert(node.integers(powers), type),
                            node.select(fits, amount, 0), 0);
  if (node.getChoice("direction", {"LEFT", "RIGHT"}) == "LEFT")
    return node.select(fits, node.mul(x, power), 0);
  // With its bits flipped, a negative number rounds down as the others do.
  Value signs =
      node.elementwise(Function::Neg, node.convert(node.less(x, 0), type));
  Value quotient = node.div(node.apply(Function::BitXor, {x, signs}), power);
  return node.apply(Function::BitXor, {node.select(fits, quotient, 0), signs});
}

ArrayRef<Operator> getBitOperators() {
  static constexpr Operator operators[] = {
      {"BitShift", 11, {2}, importBitShift},
      {"BitwiseAnd", 18, {2}, importFunction<Function::BitAnd>},
      {"BitwiseNot", 18, {1}, importBitwiseNot},
      {"BitwiseOr", 18, {2}, importFunction<Function::BitOr>},
      {"BitwiseXor", 18, {2}, importFunction<Function::BitXor>}};
  return operators;
}

} // namespace qopt::onnx_import
