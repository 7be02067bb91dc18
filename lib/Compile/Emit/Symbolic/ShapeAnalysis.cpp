#include "Compile/Emit/Symbolic/ShapeAnalysis.h"

#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Codes.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Shapes.h"
#include "IR/Rewrite/SymbolicShapes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

/// Each op's `inferShape`, on extents.
class ShapeRules {
public:
  ShapeRules(ShapeAnalysis &analysis, Operation *op)
      : analysis(analysis), op(op) {}

  Extents infer() {
    Extents shape = inferFromInputs();
    for (auto [extent, size] : llvm::zip(shape, getShape(op->getResult(0))))
      if (size != anySize)
        extent = unify(extent, size, "its result would have another shape");
    if (auto fused = dyn_cast<TailOpInterface>(op))
      for (Value operand : fused.getTailOperands())
        requireBroadcast(of(operand), shape);
    return shape;
  }

  /// Whether some inputs could make an epilogue operand larger than the
  /// accumulator.
  bool mayOutgrowAccumulator() {
    auto fused = dyn_cast<TailOpInterface>(op);
    if (!fused || !fused.getAccumulatorType() ||
        fused.getTailOperands().empty())
      return false;
    Extents shape = inferFromInputs();
    for (Value operand : fused.getTailOperands()) {
      Extents addend = of(operand);
      for (auto [size, other] :
           llvm::zip(llvm::reverse(shape), llvm::reverse(addend)))
        if (other != 1 &&
            (size == 1 || (!size.getConstant() && size.max(other) != size)))
          return true;
    }
    return false;
  }

private:
  Extents inferFromInputs() {
    return TypeSwitch<Operation *, Extents>(op)
        .Case<ElementwiseOp, MapOp>([&](auto) { return broadcastAll(); })
        .Case<ConvOp, MatMulOp, PoolOp, ReduceOp, ReshapeOp, BroadcastOp,
              TransposeOp, PadOp, SliceOp, GatherOp, ConcatOp, IotaOp>(
            [&](auto concrete) { return infer(concrete); })
        .Default([&](auto) { return of(op->getOperand(0)); });
  }

  Extents of(Value tensor) const { return analysis.getExtents(tensor); }
  template <typename Op>
  Extents getSizes(Op listing) const {
    return analysis.getSizes(listing.getStaticSizes(), listing.getSizes());
  }

  void require(const Extent &condition, StringRef problem) {
    if (condition != 1)
      analysis.getTable().require(condition, "the inputs' shapes do not fit " +
                                                 describe(op) + ": " + problem);
  }

  Extent unify(const Extent &lhs, const Extent &rhs, StringRef problem) {
    require(lhs.equals(rhs), problem);
    return rhs.getConstant() ? rhs : lhs;
  }

  void requireBroadcast(ArrayRef<Extent> from, ArrayRef<Extent> to) {
    for (auto [size, target] : llvm::zip(from, to.take_back(from.size())))
      if (size != target && size != 1)
        require(size.equals(target) + size.equals(1),
                "its operands do not broadcast");
  }

  Extents broadcast(ArrayRef<Extent> lhs, ArrayRef<Extent> rhs) {
    if (lhs.size() < rhs.size())
      std::swap(lhs, rhs);
    Extents shape(lhs);
    for (auto [size, other] :
         llvm::zip(llvm::reverse(shape), llvm::reverse(rhs)))
      if (other != 1 && (size == 1 || !size.getConstant()))
        size = size == 1 || other.getConstant() ? other : size.max(other);
    requireBroadcast(lhs, shape);
    requireBroadcast(rhs, shape);
    return shape;
  }

  Extents broadcastAll() {
    Extents shape;
    for (Value operand : op->getOperands())
      shape = broadcast(shape, of(operand));
    return shape;
  }

  Extents slide(const Window &window, Extents shape) {
    for (auto [axis, size] : llvm::zip(window, llvm::drop_begin(shape))) {
      int64_t slack = axis.getPaddedSize(0) - axis.getSpan();
      Extent spread = size * axis.inputDilation;
      require(Extent(-slack).isAtMost(spread),
              "its window is larger than its padded input");
      size = (spread + (slack + axis.stride)) / axis.stride;
    }
    return shape;
  }

  Extents infer(ConvOp conv) {
    Extents shape = slide(getWindow(conv), of(conv.getInput()));
    ArrayRef<int64_t> weight = getShape(conv.getWeight());
    unify(shape.back(), weight.back() * conv.getGroups(),
          "its input has another number of channels than its weight");
    shape.back() = weight.front();
    requireBias(conv.getBias(), shape);
    return shape;
  }

  Extents infer(MatMulOp matmul) {
    Extents lhs = of(matmul.getInput());
    Extents rhs = of(matmul.getWeight());
    Extent depth =
        unify(lhs.back(), rhs.end()[-2], "its factors differ in depth");
    if (holdsCodes(matmul.getInput()))
      require(depth.isAtMost(getMaxDepth(Quantization::of(matmul.getInput()),
                                         Quantization::of(matmul.getWeight()))),
              hasLongSum(matmul) ? "its sum of products could overflow 48 bits"
                                 : "its sum of products could overflow i32");
    Extents shape =
        broadcast(ArrayRef(lhs).drop_back(2), ArrayRef(rhs).drop_back(2));
    shape.append({lhs.end()[-2], rhs.back()});
    requireBias(matmul.getBias(), shape);
    return shape;
  }

  void requireBias(Value bias, const Extents &shape) {
    if (bias)
      unify(of(bias)[0], shape.back(), "its bias has another length");
  }

  Extents infer(PoolOp pool) {
    return slide(getWindow(pool), of(pool.getInput()));
  }

  Extents infer(ReduceOp reduce) {
    Value input = reduce.getInput();
    Extents shape = of(input);
    Extent count = 1;
    for (int64_t axis : reduce.getAxes())
      count = count * std::exchange(shape[axis], 1);
    if (holdsCodes(input) && reduce.getAccumulatorType().isF32())
      require(count.isAtMost(getMaxSummands(Quantization::of(input))),
              "its sum of codes could overflow i32");
    return shape;
  }

  void requireNotNegative(ArrayRef<Extent> sizes) {
    for (const Extent &size : sizes)
      require(Extent(-1).isLess(size), "a size would be negative");
  }

  Extents infer(ReshapeOp reshape) {
    Extents shape = getSizes(reshape);
    Extent count = multiply(of(reshape.getInput()));
    if (Extent *remainder = llvm::find(shape, -1); remainder != shape.end()) {
      *remainder = 1;
      Extent given = multiply(shape);
      int64_t stated = getShape(reshape)[remainder - shape.begin()];
      if (stated == anySize)
        require(Extent(0).isLess(given),
                "its size of -1 could be anything, since another is 0");
      *remainder = stated == anySize ? count / given : stated;
    }
    requireNotNegative(shape);
    unify(multiply(shape), count, "the number of elements would change");
    return shape;
  }

  Extents infer(BroadcastOp repeat) {
    Extents shape = getSizes(repeat);
    requireNotNegative(shape);
    requireBroadcast(of(repeat.getInput()), shape);
    return shape;
  }

  Extents infer(TransposeOp transpose) {
    Extents input = of(transpose.getInput());
    return Extents(
        applyPermutation(ArrayRef(input), transpose.getPermutation()));
  }

  Extents infer(PadOp pad) {
    Extents shape = of(pad.getInput());
    ArrayRef<int64_t> padding = pad.getPadding();
    for (auto [axis, size] : llvm::enumerate(shape))
      size = size + (padding[axis] + padding[shape.size() + axis]);
    return shape;
  }

  Extents infer(SliceOp slice) {
    Extents shape = of(slice.getInput());
    Extents list = getSizes(slice);
    const Extent &first = list[0], &count = list[1];
    Extent size = std::exchange(shape[slice.getAxis()], count);
    auto isInside = [&](const Extent &index) {
      return Extent(-1).isLess(index) * index.isLess(size);
    };
    requireNotNegative(count);
    require(count.equals(0) +
                isInside(first) *
                    isInside(first + (count - 1) * slice.getStep()),
            "it would take indices outside its input");
    return shape;
  }

  Extents infer(GatherOp gather) {
    Extents shape = of(gather.getInput());
    Extents indices = of(gather.getIndices());
    shape.insert(shape.erase(shape.begin() + gather.getAxis()), indices.begin(),
                 indices.end());
    return shape;
  }

  Extents infer(ConcatOp concat) {
    Extents shape = of(concat.getInputs().front());
    for (Value input : concat.getInputs().drop_front())
      for (auto [axis, size, other] : llvm::enumerate(shape, of(input)))
        size = axis == concat.getAxis()
                   ? size + other
                   : unify(size, other, "its inputs differ on another axis");
    return shape;
  }

  Extents infer(IotaOp iota) {
    Extents shape = {getSizes(iota)[1]};
    requireNotNegative(shape);
    return shape;
  }

  ShapeAnalysis &analysis;
  Operation *op;
};

std::optional<Extent> compare(arith::CmpIPredicate predicate, const Extent &lhs,
                              const Extent &rhs) {
  using enum arith::CmpIPredicate;
  switch (predicate) {
  case eq:
    return lhs.equals(rhs);
  case ne:
    return Extent(1) - lhs.equals(rhs);
  case slt:
    return lhs.isLess(rhs);
  case sle:
    return lhs.isAtMost(rhs);
  case sgt:
    return rhs.isLess(lhs);
  case sge:
    return rhs.isAtMost(lhs);
  default:
    return std::nullopt;
  }
}

} // namespace

Shape getStaticSizes(ArrayRef<Extent> shape) {
  return llvm::map_to_vector(shape, [](const Extent &extent) {
    int64_t size = extent.getConstant().value_or(anySize);
    return size < 0 ? anySize : size;
  });
}

std::optional<Extent> ShapeAnalysis::inferSize(Operation *op) const {
  Value result = op->getResult(0);
  if (std::optional<int64_t> constant = getConstantIntValue(result))
    return result.getType().isInteger(1) ? *constant != 0 : *constant;
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    std::optional<int64_t> axis = sizes.lookup(dim.getIndex()).getConstant();
    if (!axis || *axis < 0 || *axis >= getRank(dim.getSource()))
      return std::nullopt;
    return getExtents(dim.getSource())[*axis];
  }
  // Narrower integers would wrap.
  auto isWide = [](Type type) { return type.isIndex() || type.isInteger(64); };
  if (op->getNumOperands() == 0 || !isWide(op->getOperands().back().getType()))
    return std::nullopt;
  auto in = llvm::map_to_vector(
      op->getOperands(), [&](Value operand) { return sizes.lookup(operand); });
  return TypeSwitch<Operation *, std::optional<Extent>>(op)
      .Case([&](arith::AddIOp) { return in[0] + in[1]; })
      .Case([&](arith::SubIOp) { return in[0] - in[1]; })
      .Case([&](arith::MulIOp) { return in[0] * in[1]; })
      .Case<arith::DivSIOp, arith::DivUIOp>([&](auto) { return in[0] / in[1]; })
      .Case<arith::RemSIOp, arith::RemUIOp>(
          [&](auto) { return in[0] - in[0] / in[1] * in[1]; })
      .Case([&](arith::MinSIOp) { return in[0].min(in[1]); })
      .Case([&](arith::MaxSIOp) { return in[0].max(in[1]); })
      .Case([&](arith::SelectOp) {
        return in[0] * in[1] + (Extent(1) - in[0]) * in[2];
      })
      .Case([&](arith::CmpIOp comparison) {
        return compare(comparison.getPredicate(), in[0], in[1]);
      })
      .Case([&](arith::IndexCastOp) {
        return isWide(result.getType()) ? std::optional(in[0]) : std::nullopt;
      })
      .Default(std::nullopt);
}

LogicalResult ShapeAnalysis::run(func::FuncOp function) {
  for (BlockArgument input : function.getArguments()) {
    if (shapes.contains(input))
      continue;
    Extents shape;
    for (auto [axis, size] : llvm::enumerate(getShape(input)))
      shape.push_back(size == anySize
                          ? table.getInputSize(input.getArgNumber(), axis)
                          : size);
    shapes[input] = std::move(shape);
  }
  for (Operation &op : function.front().without_terminator()) {
    Value result = op.getResult(0);
    if (result.getType().isIntOrIndex()) {
      std::optional<Extent> size = inferSize(&op);
      if (!size)
        return emitError(op.getLoc(), "a library cannot compute a size with '")
               << op.getName() << "'; pin the inputs' shapes with --shape";
      sizes[result] = *size;
    } else if (isa<GraphOpInterface>(op) && isa<TensorType>(result.getType())) {
      ShapeRules rules(*this, &op);
      if (rules.mayOutgrowAccumulator())
        detachEpilogue(cast<TailOpInterface>(op));
      Extents shape = rules.infer();
      result.setType(getTensorType(result).clone(getStaticSizes(shape)));
      shapes[result] = std::move(shape);
    }
  }
  return success();
}

Extents ShapeAnalysis::getExtents(Value tensor) const {
  if (getTensorType(tensor).hasStaticShape())
    return Extents(getShape(tensor));
  return shapes.at(tensor);
}

Extents ShapeAnalysis::getSizes(ArrayRef<int64_t> numbers,
                                ValueRange values) const {
  Extents list;
  auto value = values.begin();
  for (int64_t number : numbers)
    list.push_back(number == anySize ? sizes.at(*value++) : number);
  return list;
}

} // namespace qopt::codegen
