// The ops around Linalg's: constants, movement, and upstream's quantize casts.

#include "Import/Linalg/Rules.h"
#include "Import/Linalg/Scalars.h"

#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace qopt::linalg_import {
namespace {

Shape countMembers(ArrayRef<ReassociationIndices> groups) {
  return llvm::map_to_vector(
      groups, [](const auto &group) -> int64_t { return group.size(); });
}

class Converter {
public:
  Converter(ViewBuilder &graph, Type element)
      : graph(graph), element(element) {}

  Value convert(Operation *op) {
    auto get = [&](Value source) { return graph.get(source); };
    return TypeSwitch<Operation *, Value>(op)
        .Case<tensor::CastOp, tensor::CollapseShapeOp, tensor::ConcatOp,
              tensor::EmptyOp, tensor::FromElementsOp, tensor::ExpandShapeOp,
              tensor::ExtractSliceOp, tensor::PadOp, tensor::ReshapeOp,
              tensor::SplatOp>(
            [&](auto concrete) { return convertOp(concrete); })
        .Case([&](tensor::InsertSliceOp insertion) {
          return convertInsertion(graph, insertion);
        })
        .Case([&](arith::ConstantOp constant) {
          return graph.convertConstant(constant.getValue());
        })
        .Case([&](linalg::SoftmaxOp softmax) {
          return graph.softmax(get(softmax.getInput()), softmax.getDimension());
        })
        .Case([&](quant::QuantizeCastOp cast) {
          return graph.quantize(get(cast.getInput()), element, /*divide=*/true);
        })
        .Case([&](quant::DequantizeCastOp cast) {
          return graph.dequantize(get(cast.getInput()));
        })
        .Case([&](quant::StorageCastOp cast) {
          return graph.bitcast(get(cast.getInput()), element);
        })
        .Default([&](Operation *) { return applyToTensors(graph, op, get); });
  }

private:
  /// A cast that changes nothing else is left for `refineShapes`.
  Value convertOp(tensor::CastOp op) {
    return element == getElementType(op) ? Value() : graph.get(op.getSource());
  }

  /// The contents are undefined, and almost never read.
  Value convertOp(tensor::EmptyOp op) {
    if (!element.isIntOrFloat())
      return {};
    return graph.expand(graph.scalar(0, element), op.getMixedSizes());
  }

  Value convertOp(tensor::FromElementsOp op) {
    // A list of sizes is read by the op that takes it.
    if (op.getElements().empty() ||
        llvm::any_of(op->getUsers(), llvm::IsaPred<tensor::ReshapeOp>))
      return {};
    Body scalars(graph);
    auto elements = llvm::map_to_vector(op.getElements(), [&](Value scalar) {
      return graph.reshape(scalars.evaluate(scalar), Shape{1});
    });
    return graph.reshape(elements.size() == 1 ? elements[0]
                                              : graph.concat(elements, 0),
                         getShape(op));
  }

  Value convertOp(tensor::SplatOp op) {
    return graph.expand(
        Body(graph).evaluate(op.getInput()),
        getMixedValues(getShape(op), op.getDynamicSizes(), graph.getBuilder()));
  }

  Value convertOp(tensor::CollapseShapeOp op) {
    Value source = graph.get(op.getSrc());
    if (getRank(op) == 0)
      return graph.reshape(source, Shape());
    return graph.merge(source, countMembers(op.getReassociationIndices()));
  }

  Value convertOp(tensor::ExpandShapeOp op) {
    return graph.split(graph.get(op.getSrc()),
                       countMembers(op.getReassociationIndices()),
                       op.getMixedOutputShape());
  }

  Value convertOp(tensor::ReshapeOp op) {
    Value source = graph.get(op.getSource());
    if (op.getType().hasStaticShape())
      return graph.reshape(source, getShape(op));
    auto list = op.getShape().getDefiningOp<tensor::FromElementsOp>();
    if (!list)
      return {};
    OpBuilder &builder = graph.getBuilder();
    Sizes sizes;
    for (Value size : list.getElements())
      sizes.push_back(size.getType().isIndex()
                          ? size
                          : builder.createOrFold<arith::IndexCastOp>(
                                op.getLoc(), builder.getIndexType(), size));
    return graph.reshape(source, sizes);
  }

  Value convertOp(tensor::ConcatOp op) {
    return graph.concat(
        llvm::map_to_vector(op.getInputs(),
                            [&](Value input) { return graph.get(input); }),
        op.getDim());
  }

  Value convertOp(tensor::ExtractSliceOp op) {
    Value result = graph.get(op.getSource());
    auto strides = getConstantIntValues(op.getMixedStrides());
    if (!strides)
      return {};
    llvm::SmallBitVector dropped = op.getDroppedDims();
    Shape all, kept;
    for (auto [axis, offset, size, stride] :
         llvm::enumerate(op.getMixedOffsets(), op.getMixedSizes(), *strides)) {
      if (dependsOnData(offset))
        result =
            graph.gather(result, countFrom(graph, offset, size, stride), axis);
      else if (stride != 1 || !isSizeOf(size, op.getSource(), axis))
        result = graph.slice(result, axis, offset, size, stride);
      all.push_back(axis);
      if (!dropped[axis])
        kept.push_back(axis);
    }
    return graph.relabel(result, all, kept);
  }

  Value convertOp(tensor::PadOp op) {
    Sizes amounts = op.getMixedLowPad();
    llvm::append_range(amounts, op.getMixedHighPad());
    std::optional<SmallVector<int64_t>> padding = getConstantIntValues(amounts);
    Value filler = op.getConstantPaddingValue();
    Attribute constant;
    if (!padding || !filler || !matchPattern(filler, m_Constant(&constant)))
      return {};
    // The op holds its value as a double.
    if (auto integer = dyn_cast<IntegerAttr>(constant);
        integer && !integer.getValue().isSignedIntN(54) &&
        !integer.getValue().isMinSignedValue())
      return {};
    std::optional<double> value = getSplat(graph.convertConstant(constant));
    return value ? graph.pad(graph.get(op.getSource()), *padding, *value)
                 : Value();
  }

  ViewBuilder &graph;
  Type element;
};

} // namespace

Value convertTensorOp(ViewBuilder &graph, Operation *op) {
  if (op->getNumResults() != 1 ||
      !isa<RankedTensorType>(op->getResult(0).getType()))
    return {};
  Type element = getComputeType(op->getResult(0).getType());
  return element ? Converter(graph, element).convert(op) : Value();
}

} // namespace qopt::linalg_import
