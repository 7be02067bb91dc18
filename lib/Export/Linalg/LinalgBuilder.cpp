#include "Export/Linalg/LinalgBuilder.h"

#include "Compile/Emit/Builder/EpilogueEmitter.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace qopt::lowering {

Type makeSignless(Type type) {
  type = withoutCodes(type);
  auto integer = dyn_cast<IntegerType>(getElementTypeOrSelf(type));
  if (!integer)
    return type;
  Type signless = IntegerType::get(type.getContext(), integer.getWidth());
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? Type(shaped.clone(signless)) : signless;
}

//===----------------------------------------------------------------------===//
// Sizes
//===----------------------------------------------------------------------===//

Size LinalgBuilder::asSize(Value value) { return getAsOpFoldResult(value); }

/// Whether two sizes are known to be equal.
static bool areSame(Size lhs, Size rhs) {
  auto getDim = [](Size size) {
    auto value = dyn_cast<Value>(size);
    return value ? value.getDefiningOp<tensor::DimOp>() : nullptr;
  };
  tensor::DimOp left = getDim(lhs);
  tensor::DimOp right = getDim(rhs);
  return lhs == rhs ||
         (left && right && left.getSource() == right.getSource() &&
          isEqualConstantIntOrValue(left.getIndex(), right.getIndex()));
}

Size LinalgBuilder::getSize(Value tensor, int64_t axis) {
  return tensor::getMixedSize(*this, getLoc(), tensor, axis);
}

Sizes LinalgBuilder::getSizes(Value tensor) {
  return tensor::getMixedSizes(*this, getLoc(), tensor);
}

Sizes LinalgBuilder::getSizes(ArrayRef<int64_t> sizes, ValueRange dynamic) {
  return getMixedValues(sizes, dynamic, *this);
}

Sizes LinalgBuilder::broadcastSizes(ArrayRef<Sizes> lists) {
  Size one = getIndexAttr(1);
  Sizes result;
  for (const Sizes &list : lists) {
    if (list.size() > result.size())
      result.insert(result.begin(), list.size() - result.size(), one);
    for (auto [size, other] :
         llvm::zip(llvm::reverse(result), llvm::reverse(list))) {
      if (isOneInteger(other) || areSame(size, other))
        continue;
      if (isOneInteger(size) || isa<Attribute>(other))
        size = other;
      else if (auto value = dyn_cast<Value>(size))
        size = emit<arith::SelectOp>(
            emit<arith::CmpIOp>(arith::CmpIPredicate::eq, value,
                                getIndexValue(one)),
            cast<Value>(other), value);
    }
  }
  return result;
}

Value LinalgBuilder::getIndexValue(Size size) {
  return getValueOrCreateConstantIndexOp(*this, getLoc(), size);
}

Size LinalgBuilder::add(Size size, int64_t amount) {
  return apply<arith::AddIOp>(size, getIndexAttr(amount));
}

Size LinalgBuilder::multiply(ArrayRef<Size> factors) {
  Size product = getIndexAttr(1);
  for (Size factor : factors)
    product = apply<arith::MulIOp>(factor, product);
  return product;
}

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

Value LinalgBuilder::empty(ArrayRef<Size> sizes, Type element) {
  return emit<tensor::EmptyOp>(sizes, element);
}

Value LinalgBuilder::fill(ArrayRef<Size> sizes, Value scalar) {
  return emit<linalg::FillOp>(scalar, empty(sizes, scalar.getType()));
}

Value LinalgBuilder::castTo(Value tensor, ArrayRef<int64_t> shape) {
  if (getShape(tensor) == shape)
    return tensor;
  return emit<tensor::CastOp>(getTensorType(tensor).clone(shape), tensor);
}

Value LinalgBuilder::broadcast(Value tensor, ArrayRef<Size> sizes) {
  if (llvm::equal(getSizes(tensor), sizes, areSame))
    return tensor;
  return map(sizes, getElementType(tensor), tensor,
             [](const Values &elements) { return elements[0]; });
}

Value LinalgBuilder::reshape(Value tensor, ArrayRef<Size> sizes) {
  if (llvm::equal(getSizes(tensor), sizes, areSame))
    return tensor;
  Shape shape = decomposeMixedValues(sizes).first;
  RankedTensorType type = getTensorType(tensor);
  // Upstream only merges or splits axes, so the way leads through rank 1.
  auto allAxes = [](int64_t rank) {
    return SmallVector<ReassociationIndices>(
        rank > 0, llvm::to_vector<2>(llvm::seq(rank)));
  };
  if (type.getRank() == 0)
    tensor = emit<tensor::ExpandShapeOp>(type.clone({1}), tensor, allAxes(0));
  else if (type.getRank() > 1)
    tensor = emit<tensor::CollapseShapeOp>(tensor, allAxes(type.getRank()));
  tensor =
      castTo(tensor, llvm::is_contained(shape, anySize) ? anySize
                                                        : countElements(shape));
  if (shape.empty())
    return emit<tensor::CollapseShapeOp>(tensor, allAxes(0));
  if (shape.size() == 1)
    return tensor;
  if (llvm::count(shape, anySize) <= 1)
    return emit<tensor::ExpandShapeOp>(type.clone(shape), tensor,
                                       allAxes(std::ssize(shape)), sizes);
  // Upstream cannot lower a split into several symbolic sizes, so this copies.
  return map(sizes, type.getElementType(), {}, [&](const Values &) {
    Size offset = getIndexAttr(0);
    for (auto [counter, size] :
         llvm::zip(getPosition(std::ssize(sizes)), sizes))
      offset = apply<arith::AddIOp>(counter, multiply({offset, size}));
    return emit<tensor::ExtractOp>(tensor, getIndexValue(offset));
  });
}

Value LinalgBuilder::transpose(Value tensor, ArrayRef<int64_t> permutation) {
  return emit<linalg::TransposeOp>(
      tensor,
      empty(applyPermutation(getSizes(tensor), permutation),
            getElementType(tensor)),
      permutation);
}

Value LinalgBuilder::slice(Value tensor, int64_t axis, Size first, Size count,
                           int64_t stride) {
  Sizes sizes = getSizes(tensor);
  Sizes offsets(sizes.size(), getIndexAttr(0));
  Sizes strides(sizes.size(), getIndexAttr(1));
  offsets[axis] = first;
  sizes[axis] = count;
  strides[axis] = getIndexAttr(stride);
  return emit<tensor::ExtractSliceOp>(tensor, offsets, sizes, strides);
}

//===----------------------------------------------------------------------===//
// Windows
//===----------------------------------------------------------------------===//

Value LinalgBuilder::pad(Value tensor, const Window &window, Value filler,
                         int64_t firstAxis) {
  Sizes sizes = getSizes(tensor);
  Sizes padded = sizes;
  Sizes offsets(sizes.size(), getIndexAttr(0));
  Sizes strides(sizes.size(), getIndexAttr(1));
  for (auto [number, axis] : llvm::enumerate(window)) {
    size_t at = firstAxis + number;
    int64_t before = std::max<int64_t>(axis.before, 0);
    offsets[at] = getIndexAttr(before);
    strides[at] = getIndexAttr(axis.inputDilation);
    padded[at] =
        add(multiply({strides[at], sizes[at]}),
            1 - axis.inputDilation + before + std::max<int64_t>(axis.after, 0));
  }
  if (padded != sizes)
    tensor = emit<tensor::InsertSliceOp>(tensor, fill(padded, filler), offsets,
                                         sizes, strides);
  for (auto [number, axis] : llvm::enumerate(window)) {
    int64_t front = std::max<int64_t>(-axis.before, 0);
    int64_t cropped = front + std::max<int64_t>(-axis.after, 0);
    if (cropped > 0)
      tensor = slice(tensor, firstAxis + number, getIndexAttr(front),
                     add(padded[firstAxis + number], -cropped));
  }
  return tensor;
}

Sizes LinalgBuilder::countWindows(Value padded, const Window &window) {
  Sizes sizes = {getSize(padded, 0)};
  for (auto [number, axis] : llvm::enumerate(window))
    sizes.push_back(apply<arith::DivSIOp>(
        add(getSize(padded, 1 + number), axis.stride - axis.getSpan()),
        getIndexAttr(axis.stride)));
  return sizes;
}

SmallVector<AffineExpr> LinalgBuilder::getWindowIndex(const Window &window,
                                                      int64_t firstPosition,
                                                      int64_t firstTap) {
  SmallVector<AffineExpr> index;
  for (auto [number, axis] : llvm::enumerate(window))
    index.push_back(getAffineDimExpr(firstPosition + number) * axis.stride +
                    getAffineDimExpr(firstTap + number) * axis.dilation);
  return index;
}

//===----------------------------------------------------------------------===//
// Loop nests
//===----------------------------------------------------------------------===//

SmallVector<AffineExpr> LinalgBuilder::getLoops(int64_t begin, int64_t end) {
  return llvm::map_to_vector(llvm::seq(begin, end), [&](int64_t loop) {
    return getAffineDimExpr(loop);
  });
}

Value LinalgBuilder::generic(int64_t loops, ArrayRef<Access> operands,
                             Body body) {
  Values inputs;
  SmallVector<AffineMap> maps;
  for (const Access &access : operands) {
    inputs.push_back(access.tensor);
    maps.push_back(AffineMap::get(loops, 0, access.index, getContext()));
  }
  Value output = inputs.pop_back_val();
  auto iterators = llvm::map_to_vector(llvm::seq(loops), [&](int64_t loop) {
    return maps.back().isFunctionOfDim(loop) ? utils::IteratorType::parallel
                                             : utils::IteratorType::reduction;
  });
  auto op = linalg::GenericOp::create(*this, output.getType(), inputs, output,
                                      maps, iterators,
                                      [](OpBuilder &, Location, ValueRange) {});
  InsertionGuard guard(*this);
  setInsertionPointToEnd(op.getBody());
  linalg::YieldOp::create(*this, body(Values(op.getBody()->getArguments())));
  return op.getResult(0);
}

Values LinalgBuilder::getPosition(int64_t count) {
  return llvm::map_to_vector(llvm::seq(count), [&](int64_t loop) {
    return emit<linalg::IndexOp>(loop);
  });
}

Value LinalgBuilder::extractBroadcast(Value tensor, int64_t rank) {
  Values position = getPosition(rank);
  Values index;
  for (auto [counter, size] : llvm::zip(
           ArrayRef(position).take_back(getRank(tensor)), getSizes(tensor)))
    index.push_back(
        getIndexValue(apply<arith::MinSIOp>(counter, add(size, -1))));
  return emit<tensor::ExtractOp>(tensor, index);
}

Value LinalgBuilder::map(ArrayRef<Size> sizes, Type element,
                         ValueRange operands, Body body) {
  int64_t rank = std::ssize(sizes);
  SmallVector<Access> accesses;
  SmallVector<bool> isAffine;
  for (Value operand : operands) {
    // A symbolic size that is not the result's own may turn out to be 1, and
    // no affine map says "repeat if so".
    Access access{operand, getLoops(rank - getRank(operand), rank)};
    bool fits = true;
    for (auto [index, own, size] :
         llvm::zip(access.index, getSizes(operand),
                   sizes.take_back(getRank(operand)))) {
      if (isOneInteger(own) && !isOneInteger(size))
        index = getAffineConstantExpr(0);
      else if (isa<Value>(own))
        fits &= areSame(own, size);
    }
    isAffine.push_back(fits);
    if (fits)
      accesses.push_back(access);
  }
  accesses.push_back({empty(sizes, element), getLoops(0, rank)});
  return generic(rank, accesses, [&](const Values &arguments) {
    const Value *next = arguments.begin();
    Values elements;
    for (auto [operand, isArgument] : llvm::zip(operands, isAffine))
      elements.push_back(isArgument ? *next++
                                    : extractBroadcast(operand, rank));
    return body(elements);
  });
}

Value LinalgBuilder::applyEpilogue(TailOpInterface op, Value accumulators,
                                   ValueRange epilogueOperands) {
  if (op.getTail().empty())
    return accumulators;
  Values operands = {accumulators};
  llvm::append_range(operands, epilogueOperands);
  return map(getSizes(accumulators),
             makeSignless(getElementType(op->getResult(0))), operands,
             [&](const Values &elements) {
               return codegen::emitEpilogue(*this, op, elements);
             });
}

} // namespace qopt::lowering
