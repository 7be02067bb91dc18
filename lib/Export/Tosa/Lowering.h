// Gives each value of a Q/DQ graph the integer form that its reader asks for.

#ifndef QOPT_EXPORT_TOSA_LOWERING_H
#define QOPT_EXPORT_TOSA_LOWERING_H

#include "Export/Tosa/FixedPoint.h"
#include "qopt/Dialect/Qopt.h"

#include <map>

namespace qopt::tosa_export {

/// A function of one tensor of codes, by its values where a table needs them.
struct Curve {
  static constexpr int64_t points = 513;

  static Curve of(Value codes, const Coding &coding);

  Value codes;
  Coding coding;
  std::vector<float> values;
  /// If so, rescaling gives the same with no table.
  bool isLinear = true;
};

Value lookUp(TosaBuilder &b, const Curve &curve, const Coding &coding);
/// In as many bits as the table has.
Fixed lookUp(TosaBuilder &b, const Curve &curve, double bound);

/// After an error each method gives a stand-in of the right shape, so that only
/// `hasFailed` need be checked.
class Lowering {
public:
  explicit Lowering(TosaBuilder &b) : b(b) {}

  /// Integers, booleans or codes.
  Value getPlain(Value value);
  /// Floats, in whatever scale they are at hand.
  Fixed getFixed(Value value);
  /// Floats that the model has rounded to 16 bits or fewer.
  Fixed getNarrow(Value value, mlir::Operation *reader);
  Value getCodes(Value value, const Coding &coding);

  void define(Value value, Value plain) { plains[value] = plain; }
  void define(Value value, Fixed fixed) { fixeds[value] = std::move(fixed); }
  /// Finds the curve of the op's result, if it has one. Call it in order.
  void trace(mlir::Operation *op);

  void refuse(mlir::Operation *op, const llvm::Twine &reason);
  bool hasFailed() const { return isBroken; }

  TosaBuilder &b;

private:
  Value computePlain(mlir::Operation *op);
  std::optional<Fixed> computeFixed(mlir::Operation *op);
  Fixed moveFixed(mlir::Operation *op);

  llvm::DenseMap<Value, Value> plains;
  llvm::DenseMap<Value, Fixed> fixeds;
  llvm::DenseMap<Value, Curve> curves;
  std::map<std::tuple<void *, unsigned, double, int64_t, int64_t, int64_t>,
           Value>
      encoded;
  bool isBroken = false;
};

/// The width of TOSA's integers for a tensor that is not float.
unsigned getPlainBits(Value tensor);

/// Whether the op only moves or selects elements.
bool movesElements(mlir::Operation *op);
/// Applies such an op to integers, which stand for floats by `coding`.
Value move(Lowering &lowering, mlir::Operation *op,
           llvm::ArrayRef<Value> inputs, const Coding &coding);

/// Whether integers can apply `function` with no table.
bool hasArithmetic(Function function);
/// An elementwise op that gives integers or booleans. Null if there is no way.
Value mapPlain(Lowering &lowering, ElementwiseOp op);

/// A window over an image of two or three dimensions, which it fits exactly.
struct FittedWindow {
  FittedWindow(TosaBuilder &b, Value input, Window window,
               llvm::ArrayRef<int64_t> result);

  Value image;
  Window window;
  Shape size, stride, dilation, pad;
  /// The result's, in as many dimensions.
  Shape shape;
};

/// The sums of `x` under each window, with one weight of 1 for each channel.
Fixed sumWindows(TosaBuilder &b, const Fixed &x, const Window &window,
                 llvm::ArrayRef<int64_t> result);

/// Each gives nothing if there is no way.
std::optional<Fixed> lower(Lowering &lowering, ElementwiseOp op);
std::optional<Fixed> lower(Lowering &lowering, ConvOp op);
std::optional<Fixed> lower(Lowering &lowering, MatMulOp op);
std::optional<Fixed> lower(Lowering &lowering, PoolOp op);
std::optional<Fixed> lower(Lowering &lowering, ReduceOp op);
std::optional<Fixed> lower(Lowering &lowering, SoftmaxOp op);
std::optional<Fixed> lower(Lowering &lowering, LayerNormOp op);
std::optional<Fixed> lower(Lowering &lowering, RmsNormOp op);

} // namespace qopt::tosa_export

#endif // QOPT_EXPORT_TOSA_LOWERING_H
