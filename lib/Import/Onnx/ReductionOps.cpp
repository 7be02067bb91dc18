// Operators that combine the elements along axes.

#include "Import/Onnx/Operators.h"

#include <cfloat>

using namespace mlir;

namespace qopt::onnx_import {

/// Combines along axes that stay, with size 1.
using Reducer = Value (*)(Node &, Value, ArrayRef<int64_t> axes);

static Value dropAxes(Node &node, Value reduced, ArrayRef<int64_t> axes) {
  return node.getFlag("keepdims", true) ? reduced : node.squeeze(reduced, axes);
}

template <Reducer reducer>
static Value importReduce(Node &node) {
  Value x = node.input(0);
  std::optional<Shape> axes = node.getAxes(1, "axes");
  if (!axes)
    return {};
  if (!node.getFlag("noop_with_empty_axes") && axes->empty())
    axes = llvm::to_vector(llvm::seq(getRank(x)));
  return dropAxes(node, reducer(node, x, *axes), *axes);
}

static Value sum(Node &node, Value x, ArrayRef<int64_t> axes) {
  return node.reduce(Combiner::Sum, x, axes);
}

template <Combiner combiner>
static Value extreme(Node &node, Value x, ArrayRef<int64_t> axes) {
  if (!getElementType(x).isInteger(1))
    return node.reduce(combiner, x, axes);
  Value bytes = node.convert(x, node.getBuilder().getIntegerType(8, false));
  return node.convert(node.reduce(combiner, bytes, axes), getElementType(x));
}

static Value mean(Node &node, Value x, ArrayRef<int64_t> axes) {
  if (isFloatTensor(x))
    return node.reduce(Combiner::Mean, x, axes);
  Size count = node.math.product(llvm::map_to_vector(
      axes, [&](int64_t axis) { return node.getSize(x, axis); }));
  Value total =
      sum(node, node.convert(x, node.getBuilder().getI64Type()), axes);
  return node.convert(node.div(total, node.sizeScalar(count)),
                      getElementType(x));
}

static Value sumSquare(Node &node, Value x, ArrayRef<int64_t> axes) {
  return sum(node, node.mul(x, x), axes);
}

static Value normL1(Node &node, Value x, ArrayRef<int64_t> axes) {
  return sum(node, node.elementwise(Function::Abs, x), axes);
}

static Value normL2(Node &node, Value x, ArrayRef<int64_t> axes) {
  Value real = node.convert(x, node.getBuilder().getF32Type());
  return node.convert(node.sqrt(sumSquare(node, real, axes)),
                      getElementType(x));
}

static Value logSum(Node &node, Value x, ArrayRef<int64_t> axes) {
  return node.log(sum(node, x, axes));
}

static Value logSumExp(Node &node, Value x, ArrayRef<int64_t> axes) {
  if (!isFloatTensor(x))
    return node.fail("the input must hold floats");
  // An infinite shift would turn an infinite result into NaN.
  Value shift =
      node.apply(Function::Clamp,
                 {node.reduce(Combiner::Max, x, axes), -FLT_MAX, FLT_MAX});
  return node.add(logSum(node, node.exp(node.sub(x, shift)), axes), shift);
}

/// A short axis gets a chain of products, which works on the entries of shapes.
static Value product(Node &node, Value x, ArrayRef<int64_t> axes) {
  constexpr int64_t maxFactors = 64;
  Size one = node.math.number(1);
  for (int64_t axis : axes) {
    int64_t size = getShape(x)[axis];
    Value factors = x;
    if (size < 1 || size > maxFactors) {
      // A leading 1 gives an empty axis a product too.
      Shape padding(2 * getRank(x), 0);
      padding[axis] = 1;
      Value running =
          node.cumulative(Function::Mul, node.pad(factors, padding, 1), axis);
      x = node.slice(running, axis, node.getSize(factors, axis), one);
    } else {
      x = node.take(factors, axis, node.math.number(0), one);
      for (int64_t at = 1; at < size; ++at)
        x = node.mul(x, node.take(factors, axis, node.math.number(at), one));
    }
    if (!x)
      return {};
  }
  return x;
}

template <Combiner combiner>
static Value importArgExtreme(Node &node) {
  Value x = node.input(0);
  std::optional<int64_t> axis = node.getAxis(0, getRank(x));
  if (!axis)
    return {};
  Value wins = node.equal(x, node.reduce(combiner, x, *axis));
  // NaN wins, as in NumPy.
  if (isFloatTensor(x))
    wins = node.elementwise(Function::Or, {wins, node.differ(x, x)});
  bool takesLast = node.getFlag("select_last_index");
  Value indices = node.indicesAlong(x, *axis);
  Type i64 = node.getBuilder().getI64Type();
  Value candidates = node.select(
      wins, indices, takesLast ? node.lowest(i64) : node.highest(i64));
  Value index =
      node.reduce(takesLast ? Combiner::Max : Combiner::Min, candidates, *axis);
  return dropAxes(node, index, *axis);
}

template <Function function>
static Value importCumulative(Node &node) {
  Value x = node.input(0);
  std::optional<Shape> axes = node.getAxes(1, "axis");
  if (!axes)
    return {};
  if (axes->size() != 1)
    return node.fail("'axis' must be one number");
  int64_t axis = axes->front();
  SizeBuilder &math = node.math;
  Size size = node.getSize(x, axis);
  auto orient = [&](Value value) {
    return node.getFlag("reverse")
               ? node.slice(value, axis, math.sub(size, math.number(1)), size,
                            -1)
               : value;
  };
  Shape padding(2 * getRank(x), 0);
  padding[axis] = 1;
  x = orient(x);
  if (node.getFlag("exclusive"))
    x = node.slice(node.pad(x, padding, function == Function::Mul), axis,
                   math.number(0), size);
  return orient(node.cumulative(function, x, axis));
}

ArrayRef<Operator> getReductionOperators() {
  using enum Combiner;
  static constexpr StringLiteral axes = "`axes` is a constant.";
  static constexpr Operator operators[] = {
      {"ArgMax", 1, {1}, importArgExtreme<Max>},
      {"ArgMin", 1, {1}, importArgExtreme<Min>},
      {"CumProd",
       26,
       {2},
       importCumulative<Function::Mul>,
       "`axis` is a constant."},
      {"CumSum",
       11,
       {2},
       importCumulative<Function::Add>,
       "`axis` is a constant."},
      {"ReduceL1", 1, {1, 2}, importReduce<normL1>, axes},
      {"ReduceL2", 1, {1, 2}, importReduce<normL2>, axes},
      {"ReduceLogSum", 1, {1, 2}, importReduce<logSum>, axes},
      {"ReduceLogSumExp", 1, {1, 2}, importReduce<logSumExp>, axes},
      {"ReduceMax", 1, {1, 2}, importReduce<extreme<Max>>, axes},
      {"ReduceMean", 1, {1, 2}, importReduce<mean>, axes},
      {"ReduceMin", 1, {1, 2}, importReduce<extreme<Min>>, axes},
      {"ReduceProd", 1, {1, 2}, importReduce<product>, axes},
      {"ReduceSum", 1, {1, 2}, importReduce<sum>, axes},
      {"ReduceSumSquare", 1, {1, 2}, importReduce<sumSquare>, axes}};
  return operators;
}

} // namespace qopt::onnx_import
