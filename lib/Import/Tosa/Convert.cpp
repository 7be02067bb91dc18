#include "IR/Dialect/GraphBuilder.h"
#include "Import/Tosa/Elementwise.h"
#include "Import/Tosa/Integer.h"
#include "Import/Tosa/Precision.h"
#include "Import/Tosa/Tosa.h"

#include "mlir/Conversion/TosaToLinalg/TosaToLinalg.h"
#include "mlir/Dialect/Tosa/Utils/ConversionUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;

namespace qopt {
namespace {

/// None if the op has no counterpart, and null after an error.
using Converted = std::optional<Value>;

std::optional<Shape> readShape(Value shape) {
  Shape sizes;
  if (!tosa::getConstShapeValues(shape.getDefiningOp(), sizes))
    return std::nullopt;
  return sizes;
}

bool isZero(Value value) {
  return isConstant(value) && llvm::all_of(readConstant(value).getBytes(),
                                           [](char byte) { return byte == 0; });
}

std::optional<double> readPadValue(Value value) {
  APInt integer;
  if (!matchPattern(value, m_ConstantInt(&integer)))
    return isZero(value) ? 0 : getFloatSplat(value);
  Type element = getElementType(value);
  return integer.roundToDouble(!element.isUnsignedInteger() &&
                               !element.isInteger(1));
}

/// TOSA lists the padding before and after each axis in turn.
Window makeWindow(ArrayRef<int64_t> sizes, ArrayRef<int64_t> strides,
                  ArrayRef<int64_t> dilations, ArrayRef<int64_t> padding) {
  Window window;
  for (auto [axis, stride] : llvm::enumerate(strides))
    window.push_back({sizes.empty() ? 1 : sizes[axis], stride,
                      dilations.empty() ? 1 : dilations[axis],
                      padding[2 * axis], padding[2 * axis + 1]});
  return window;
}

class Converter {
public:
  Converter(OpBuilder &builder, Location location) : graph(builder, location) {}

  Converted convert(Operation *op) {
    return TypeSwitch<Operation *, Converted>(op)
        .Case<tosa::ConstOp, tosa::Conv2DOp, tosa::Conv3DOp,
              tosa::DepthwiseConv2DOp, tosa::TransposeConv2DOp, tosa::MatMulOp,
              tosa::MaxPool2dOp, tosa::AvgPool2dOp, tosa::ReshapeOp,
              tosa::TransposeOp, tosa::ConcatOp, tosa::PadOp, tosa::SliceOp,
              tosa::ReverseOp, tosa::TileOp, tosa::GatherOp, tosa::CastOp>(
            [&](auto concrete) { return convertOp(concrete); })
        .Case([&](tosa::IdentityOp identity) { return identity.getInput1(); })
        .Case([&](tosa::ReduceSumOp sum) { return reduce(Combiner::Sum, sum); })
        .Case([&](tosa::ReduceMaxOp max) { return reduce(Combiner::Max, max); })
        .Case([&](tosa::ReduceMinOp min) { return reduce(Combiner::Min, min); })
        .Default([&](Operation *) { return convertElementwise(op); });
  }

private:
  Converted convertElementwise(Operation *op) {
    ValueRange operands = op->getOperands();
    unsigned count = countDataOperands(op);
    if (!isa<tosa::MulOp, tosa::NegateOp>(op) ||
        !llvm::all_of(operands.drop_front(count), isZero))
      if (Converted integers = convertIntegerMap(graph, op))
        return integers;
    if (!llvm::all_of(operands.drop_front(count), isZero))
      return std::nullopt;
    SmallVector<Value> data(operands.take_front(count));
    // A product of narrow integers is computed in the result's wider type.
    Type result = getElementType(op->getResult(0));
    for (Value &factor : data)
      if (isa<tosa::MulOp>(op) && getElementType(factor) != result)
        factor = graph.elementwise(Function::Cast, factor, result);
    return spellElementwise<Value>(
        op, data,
        [&](Function function, ArrayRef<Value> inputs) {
          return graph.elementwise(function, inputs);
        },
        [&](double number) {
          return graph.scalar(number, getElementType(operands[0]));
        });
  }

  Converted convertOp(tosa::CastOp op) {
    Value input = op.getInput();
    Type target = getElementType(op.getResult());
    if (getElementType(input) == target)
      return input;
    // TOSA rounds where qopt's cast truncates.
    if (isFloatTensor(input) && target.isInteger() && !target.isInteger(1))
      input = graph.elementwise(Function::Round, input);
    return graph.elementwise(Function::Cast, input, target);
  }

  Converted convertOp(tosa::ConstOp op) {
    if (failed(verifyElements(op, op.getValues())))
      return Value();
    return ConstantOp::create(graph.getBuilder(), op.getLoc(), op.getType(),
                              op.getValues());
  }

  template <typename Op>
  Converted convolve(Op op, Value weight, const Window &window,
                     int64_t groups = 1) {
    if (!weight)
      return Value();
    if (!isFloatTensor(op.getInput())) {
      Converted sums =
          contractIntegers(graph, op, weight, [&](Value x, Value w) {
            return graph.conv(x, w, std::nullopt, window, groups);
          });
      return sums ? graph.elementwise(Function::Add, {*sums, op.getBias()})
                  : sums;
    }
    // A bias of one value serves every channel.
    Value bias = op.getBias();
    if (getShape(bias)[0] == 1)
      bias = graph.broadcast(bias, graph.getSize(weight, 0));
    return graph.conv(op.getInput(), weight, bias, window, groups);
  }

  template <typename Op>
  static Window getConvWindow(Op op) {
    return makeWindow({}, op.getStride(), op.getDilation(), op.getPad());
  }

  Converted convertOp(tosa::Conv2DOp op) {
    return convolve(op, op.getWeight(), getConvWindow(op));
  }
  Converted convertOp(tosa::Conv3DOp op) {
    return convolve(op, op.getWeight(), getConvWindow(op));
  }

  Converted convertOp(tosa::DepthwiseConv2DOp op) {
    if (!getTensorType(op.getWeight()).hasStaticShape())
      return std::nullopt;
    // [height, width, channels, multiplier]
    ArrayRef<int64_t> shape = getShape(op.getWeight());
    Value weight = graph.reshape(graph.transpose(op.getWeight(), {2, 3, 0, 1}),
                                 {shape[2] * shape[3], shape[0], shape[1], 1});
    return convolve(op, weight, getConvWindow(op), shape[2]);
  }

  Converted convertOp(tosa::TransposeConv2DOp op) {
    if (!getTensorType(op.getWeight()).hasStaticShape())
      return std::nullopt;
    Window window = makeWindow(getShape(op.getWeight()).drop_front(),
                               op.getStride(), {}, op.getOutPad());
    for (WindowAxis &axis : window) {
      std::swap(axis.stride, axis.inputDilation);
      axis.before += axis.size - 1;
      axis.after += axis.size - 1;
    }
    return convolve(op, reverse(reverse(op.getWeight(), 1), 2), window);
  }

  Converted convertOp(tosa::MatMulOp op) {
    auto multiply = [&](Value a, Value b) { return graph.matmul(a, b); };
    return isFloatTensor(op.getA())
               ? multiply(op.getA(), op.getB())
               : contractIntegers(graph, op, op.getB(), multiply);
  }

  template <typename Op>
  Value pool(Combiner combiner, Op op) {
    return graph.pool(
        combiner, op.getInput(),
        makeWindow(op.getKernel(), op.getStride(), {}, op.getPad()));
  }
  Converted convertOp(tosa::MaxPool2dOp op) { return pool(Combiner::Max, op); }
  Converted convertOp(tosa::AvgPool2dOp op) {
    if (isFloatTensor(op.getInput()))
      return pool(Combiner::Mean, op);
    if (llvm::is_contained(getShape(op.getInput()).slice(1, 2), anySize))
      return std::nullopt;
    return averageIntegers(
        graph, op, makeWindow(op.getKernel(), op.getStride(), {}, op.getPad()));
  }

  template <typename Op>
  Value reduce(Combiner combiner, Op op) {
    return graph.reduce(combiner, op.getInput(), op.getAxis());
  }

  Converted convertOp(tosa::ReshapeOp op) {
    std::optional<Shape> sizes = readShape(op.getShape());
    if (!sizes)
      return std::nullopt;
    return graph.reshape(op.getInput1(), *sizes);
  }

  Converted convertOp(tosa::TransposeOp op) {
    return graph.transpose(op.getInput1(),
                           llvm::to_vector_of<int64_t>(op.getPerms()));
  }

  Converted convertOp(tosa::ConcatOp op) {
    return graph.concat(llvm::to_vector(op.getInput1()), op.getAxis());
  }

  Converted convertOp(tosa::PadOp op) {
    std::optional<Shape> pairs = readShape(op.getPadding());
    std::optional<double> value = readPadValue(op.getPadConst());
    if (!pairs || !value)
      return std::nullopt;
    Shape padding;
    for (size_t side : {0, 1})
      for (size_t i = side; i < pairs->size(); i += 2)
        padding.push_back((*pairs)[i]);
    return graph.pad(op.getInput1(), padding, *value);
  }

  Converted convertOp(tosa::SliceOp op) {
    std::optional<Shape> starts = readShape(op.getStart());
    std::optional<Shape> sizes = readShape(op.getSize());
    if (!starts || !sizes)
      return std::nullopt;
    Value result = op.getInput1();
    ArrayRef<int64_t> shape = getShape(result);
    for (auto [axis, start, size] : llvm::enumerate(*starts, *sizes)) {
      // A size of -1 takes the rest.
      if (start == 0 && (size == -1 || size == shape[axis]))
        continue;
      if (size == -1 && shape[axis] == anySize)
        return std::nullopt;
      result = graph.slice(result, axis, index(start),
                           index(size == -1 ? shape[axis] - start : size));
    }
    return result;
  }

  Converted convertOp(tosa::ReverseOp op) {
    if (getShape(op.getInput1())[op.getAxis()] == anySize)
      return std::nullopt;
    return reverse(op.getInput1(), op.getAxis());
  }

  Converted convertOp(tosa::TileOp op) {
    std::optional<Shape> multiples = readShape(op.getMultiples());
    if (!multiples || !getTensorType(op.getInput1()).hasStaticShape())
      return std::nullopt;
    Shape spaced, tiled;
    SmallVector<OpFoldResult> repeated;
    for (auto [size, multiple] :
         llvm::zip(getShape(op.getInput1()), *multiples)) {
      spaced.append({1, size});
      repeated.append({index(multiple), index(size)});
      tiled.push_back(multiple * size);
    }
    return graph.reshape(
        graph.broadcast(graph.reshape(op.getInput1(), spaced), repeated),
        tiled);
  }

  /// TOSA gathers from a table for each batch; exporters use only one.
  Converted convertOp(tosa::GatherOp op) {
    ArrayRef<int64_t> shape = getShape(op.getValues());
    if (shape[0] != 1 || shape[2] == anySize)
      return std::nullopt;
    return graph.gather(graph.reshape(op.getValues(), {-1, shape[2]}),
                        op.getIndices(), 0);
  }

  Value reverse(Value input, int64_t axis) {
    int64_t size = getShape(input)[axis];
    return graph.slice(input, axis, index(size - 1), index(size), -1);
  }

  OpFoldResult index(int64_t value) {
    return graph.getBuilder().getIndexAttr(value);
  }

  GraphBuilder graph;
};

/// Whether the dialect has the op's types, and its way with NaN.
bool isConvertible(Operation *op) {
  auto nanMode = op->getAttrOfType<tosa::NanPropagationModeAttr>("nan_mode");
  if (nanMode && nanMode.getValue() == tosa::NanPropagationMode::IGNORE)
    return false;
  auto isSupported = [](Type type) {
    return isa<tosa::shapeType>(type) ||
           (isa<RankedTensorType>(type) && getStorage(type) &&
            type == withoutCodes(type));
  };
  return op->getNumResults() == 1 &&
         isa<TensorType>(op->getResult(0).getType()) &&
         isSupported(op->getResult(0).getType()) &&
         llvm::all_of(op->getOperandTypes(), isSupported);
}

/// Ops that are only indexing and arithmetic need no rule of ours: upstream
/// spells them in Linalg, which `convertLinalg` reads.
LogicalResult lowerToLinalg(ArrayRef<Operation *> ops) {
  if (ops.empty())
    return success();
  MLIRContext *context = ops.front()->getContext();
  ConversionTarget target(*context);
  target.addLegalDialect("arith", "linalg", "math", "tensor");
  TypeConverter types;
  types.addConversion([](Type type) { return type; });
  RewritePatternSet patterns(context);
  tosa::populateTosaToLinalgConversionPatterns(types, &patterns);
  return applyPartialConversion(ops, target, std::move(patterns));
}

} // namespace

LogicalResult convertTosa(Operation *root) {
  useSinglePrecision(root);
  if (auto function = dyn_cast<func::FuncOp>(root))
    useStorageTypes(function);
  IRRewriter rewriter(root->getContext());
  SmallVector<Operation *> indexingOps;
  WalkResult walk = root->walk([&](Operation *op) {
    if (!isa_and_nonnull<tosa::TosaDialect>(op->getDialect()) ||
        !isConvertible(op))
      return WalkResult::advance();
    rewriter.setInsertionPoint(op);
    Converted converted = Converter(rewriter, op->getLoc()).convert(op);
    if (!converted && isa<tosa::ArgMaxOp, tosa::GatherOp, tosa::ReduceAllOp,
                          tosa::ReduceAnyOp, tosa::ResizeOp>(op))
      indexingOps.push_back(op);
    if (!converted)
      return WalkResult::advance();
    if (!*converted)
      return WalkResult::interrupt();
    replaceKeepingType(rewriter, op, *converted);
    return WalkResult::advance();
  });
  return walk.wasInterrupted() ? failure() : lowerToLinalg(indexingOps);
}

} // namespace qopt
