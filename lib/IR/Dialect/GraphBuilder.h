// Builds qopt ops, inferring their result types.

#ifndef QOPT_IR_DIALECT_GRAPHBUILDER_H
#define QOPT_IR_DIALECT_GRAPHBUILDER_H

#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Shapes.h"

#include "mlir/IR/PatternMatch.h"

namespace qopt {

/// A method whose op would not verify reports that at the location and returns
/// null. Given a null operand it returns null too, so that a caller may build a
/// whole expression and check once.
class GraphBuilder {
public:
  using Value = mlir::Value;
  using Size = mlir::OpFoldResult;

  GraphBuilder(mlir::OpBuilder &builder, mlir::Location location)
      : builder(builder), location(location) {}

  mlir::OpBuilder &getBuilder() const { return builder; }
  mlir::Location getLocation() const { return location; }

  Value constant(const Tensor &contents, mlir::Type elementType = {});
  /// A constant of rank 0; its type is f32 unless given.
  Value scalar(double value, mlir::Type elementType = {});

  /// `resultElement` is needed for `cast` and `encode` only.
  Value elementwise(Function function, llvm::ArrayRef<Value> operands,
                    mlir::Type resultElement = {});

  /// `bias` may be absent. The window's sizes are those of `weight`.
  Value conv(Value input, Value weight, std::optional<Value> bias,
             const Window &window, int64_t groups = 1);
  Value matmul(Value input, Value weight, std::optional<Value> bias = {});
  Value pool(Combiner combiner, Value input, const Window &window);
  /// Over any axes, which stay with size 1.
  Value reduce(Combiner combiner, Value input, llvm::ArrayRef<int64_t> axes);
  /// An op that works along the last axis, applied along `axis`.
  template <typename RowOp>
  Value onRows(Value input, int64_t axis) {
    int64_t last = input ? getRank(input) - 1 : axis;
    Value rows = moveAxis(input, axis, last);
    return moveAxis(create<RowOp>(builder.getF32Type(), rows), last, axis);
  }
  Value softmax(Value input, int64_t axis) {
    return onRows<SoftmaxOp>(input, axis);
  }
  Value layerNorm(Value input, float epsilon);
  Value rmsNorm(Value input, float epsilon, bool divides);
  Value roundRows(Value input);
  /// Pads the input's rows with zeros to the length of the weights'.
  Value blockMatmul(Value input, BlocksAttr weights, bool isInFloat = false);
  /// Keeps the first `width` elements of each row.
  Value blockGather(Value indices, BlocksAttr table, int64_t width);
  /// `attributes` are those of `qopt.attention`.
  Value attention(llvm::ArrayRef<Value> operands,
                  llvm::ArrayRef<mlir::NamedAttribute> attributes);

  Value reshape(Value input, llvm::ArrayRef<Size> sizes);
  Value reshape(Value input, llvm::ArrayRef<int64_t> sizes);
  Value broadcast(Value input, llvm::ArrayRef<Size> sizes);
  Value transpose(Value input, llvm::ArrayRef<int64_t> permutation);
  /// Transposes so that axis `from` becomes axis `to`.
  Value moveAxis(Value input, int64_t from, int64_t to);
  Value pad(Value input, llvm::ArrayRef<int64_t> padding, double value = 0);
  Value slice(Value input, int64_t axis, Size first, Size count,
              int64_t step = 1);
  Value gather(Value input, Value indices, int64_t axis);
  Value concat(llvm::ArrayRef<Value> inputs, int64_t axis);
  Value iota(Size first, Size count);

  Value cumulative(Function function, Value input, int64_t axis);
  Value scatter(Value input, Value indices, Value updates,
                std::optional<Function> function = {});
  Value topK(Value input, Size count);
  Value suppress(Value boxes, Value eligible, Value threshold, Value limit);

  Value quantize(Value input, mlir::Type codeType, bool divide = false);
  Value dequantize(Value input);
  Value bitcast(Value input, mlir::Type elementType);

  Value snap(Value input, Value scale, Value zeroPoint, Value enabled,
             CodesAttr codes, mlir::FloatAttr gradientFactor = {});
  Value allReduce(Combiner combiner, Value input);
  Value convWeightGrad(Value input, Value gradient, const Window &window,
                       int64_t groups = 1);
  Value poolGrad(Combiner combiner, Value input, Value gradient,
                 const Window &window);
  Value gatherGrad(Value gradient, Value indices, int64_t axis, int64_t size);

  /// The size of an axis: a number if it is static, else a `tensor.dim`.
  Size getSize(Value input, int64_t axis);
  llvm::SmallVector<Size> getSizes(Value input);

private:
  template <typename Op, typename... Arguments>
  Value create(mlir::Type elementType, Arguments &&...arguments) {
    mlir::OperationState state(location, Op::getOperationName());
    Op::build(builder, state,
              mlir::TypeRange(mlir::UnrankedTensorType::get(elementType)),
              std::forward<Arguments>(arguments)...);
    return complete(state, elementType);
  }
  /// Gives the op its result type, verifies it, and inserts it.
  Value complete(mlir::OperationState &state, mlir::Type elementType);

  mlir::OpBuilder &builder;
  mlir::Location location;
};

/// Replaces `op` with a value whose inferred shape may be more or less static.
/// Until `refineShapes` runs, a `tensor.cast` makes up the difference.
void replaceKeepingType(mlir::RewriterBase &rewriter, mlir::Operation *op,
                        mlir::Value replacement);

/// Replaces the op with its spelling in simpler ones.
void decompose(mlir::RewriterBase &rewriter, DecomposableOpInterface op);

/// A copy of `op` that reads `operands` in place of its first ones, and gives a
/// result of `type`.
mlir::Value cloneWithOperands(mlir::OpBuilder &builder, mlir::Operation *op,
                              mlir::ValueRange operands, mlir::Type type);

} // namespace qopt

#endif // QOPT_IR_DIALECT_GRAPHBUILDER_H
