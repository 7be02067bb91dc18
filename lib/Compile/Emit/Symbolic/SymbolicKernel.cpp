#include "Compile/Emit/Symbolic/SymbolicKernel.h"

#include "Compile/Emit/Builder/EpilogueEmitter.h"
#include "IR/Dialect/Types.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace qopt::codegen {

/// A launch has a fixed number of tasks, so each takes a share of the work.
static constexpr int64_t shares = 64;
/// Enough that the launch is never serial.
static constexpr int64_t unknownCycles = INT32_MAX;
/// The most of one row that a thread takes at once.
static constexpr int64_t blockElements = 1024;

static RankedTensorType getResultType(ArrayRef<Extent> shape, Type element) {
  return RankedTensorType::get(getStaticSizes(shape), element);
}

/// The strides of a dense array.
static Extents getStrides(ArrayRef<Extent> shape) {
  Extents strides;
  while (!shape.empty())
    strides.push_back(multiply(shape = shape.drop_front()));
  return strides;
}

SymbolicKernel::SymbolicKernel(SymbolicLibrary &library, Operation *op,
                               Extents shape, Type element)
    : Kernel(library.kernels, op, getResultType(shape, element)),
      library(library), op(op), shape(std::move(shape)),
      sizes(addInput(library.function.sizes)) {}

SymbolicKernel::SymbolicKernel(SymbolicLibrary &library, Operation *op)
    : SymbolicKernel(library, op, library.getExtents(op->getResult(0)),
                     getElementType(op->getResult(0))) {}

Index SymbolicKernel::read(const Extent &extent) {
  if (std::optional<int64_t> constant = extent.getConstant())
    return *constant;
  runtime::Size number = library.function.shapes.getTable().getNumber(extent);
  auto [entry, isNew] = loadedSizes.try_emplace(number);
  if (isNew) {
    InsertionGuard guard(*this);
    setInsertionPointAfterValue(sizes.base);
    entry->second = loadIndex(sizes + llvm::to_underlying(number));
  }
  return entry->second;
}

Index SymbolicKernel::scale(const Index &index, const Extent &factor) {
  if (std::optional<int64_t> constant = factor.getConstant())
    return index * *constant;
  Value lhs = materialize(index);
  return {*this, createOrFold<arith::MulIOp>(lhs, materialize(read(factor)))};
}

View SymbolicKernel::viewResult() const {
  return {getResult(), getStrides(shape)};
}

View SymbolicKernel::view(Value tensor) {
  return {addInput(tensor), getStrides(library.getExtents(tensor))};
}

View SymbolicKernel::view(Value tensor, ArrayRef<Extent> target) {
  Extents own = library.getExtents(tensor);
  own.insert(own.begin(), target.size() - own.size(), 1);
  Extents strides = getStrides(own);
  for (auto [stride, size, wanted] : llvm::zip(strides, own, target))
    stride = stride * (size == 1            ? 0
                       : size.getConstant() ? 1
                                            : size.equals(wanted));
  return {addInput(tensor), strides};
}

Pointer SymbolicKernel::locate(const View &view, ArrayRef<Index> position) {
  Pointer pointer = view.start;
  for (auto [index, stride] : llvm::zip(position, view.strides))
    pointer = pointer + scale(index, stride);
  return materialize(pointer);
}

Value SymbolicKernel::choose(Value condition, function_ref<Value()> ifTrue,
                             function_ref<Value()> ifFalse) {
  auto branch = scf::IfOp::create(
      *this, condition,
      [&](OpBuilder &, Location) { scf::YieldOp::create(*this, ifTrue()); },
      [&](OpBuilder &, Location) { scf::YieldOp::create(*this, ifFalse()); });
  return branch.getResult(0);
}

Value SymbolicKernel::loadVector(const View &view, ArrayRef<Index> position,
                                 int64_t width) {
  Pointer first = locate(view, position);
  Extent stride = width == 1 ? 1 : view.strides.back();
  if (std::optional<int64_t> constant = stride.getConstant())
    return loadStrided(first, width, *constant);
  Value isDense = emit<arith::CmpIOp>(
      arith::CmpIPredicate::eq, materialize(read(stride)), materialize(1));
  return choose(
      isDense, [&] { return load(first, width); },
      [&] {
        Values elements;
        for (int64_t lane = 0; lane < width; ++lane) {
          elements.push_back(emit<vector::ExtractOp>(load(first, 1), 0));
          first = materialize(first + read(stride));
        }
        return emit<vector::FromElementsOp>(getVectorType(width, first.type),
                                            elements);
      });
}

Value SymbolicKernel::broadcastIndex(const Index &index, int64_t width,
                                     ElementType type) {
  Value scalar = materialize(index);
  if (type == ElementType::F32)
    scalar = emit<arith::SIToFPOp>(getF32Type(), scalar);
  else if (type != ElementType::I64)
    scalar = emit<arith::TruncIOp>(getScalarType(type), scalar);
  return emit<vector::BroadcastOp>(getVectorType(width, type), scalar);
}

void SymbolicKernel::forEach(ArrayRef<Extent> space,
                             function_ref<void(Position)> body) {
  Extent total = multiply(space);
  if (total == 0)
    return;
  addTasks(shares, unknownCycles, [&](Index share) {
    Index begin = scale(share, total) / shares;
    loop(begin, scale(share + 1, total) / shares, [&](Index rest) {
      Position position(space.size());
      for (size_t axis = space.size(); axis-- > 0;) {
        if (std::optional<int64_t> size = space[axis].getConstant()) {
          position[axis] = rest % *size;
          rest = rest / *size;
        } else if (multiply(space.take_front(axis)) == 1) {
          position[axis] = std::exchange(rest, 0);
        } else {
          Value dividend = materialize(rest);
          Value divisor = materialize(read(space[axis]));
          position[axis] = {*this, emit<arith::RemUIOp>(dividend, divisor)};
          rest = {*this, emit<arith::DivUIOp>(dividend, divisor)};
        }
      }
      body(std::move(position));
    });
  });
}

/// Takes the first of `widths` that is at most `length`.
void SymbolicKernel::coverWithVectors(const Index &begin, const Index &end,
                                      const Extent &length,
                                      ArrayRef<int64_t> widths,
                                      function_ref<void(Index, int64_t)> body) {
  int64_t width = widths.consume_front();
  auto emitLoop = [&] {
    Index last = read(length) + -width;
    loop(begin / width, (end + (width - 1)) / width,
         [&](Index vector) { body((vector * width).min(last), width); });
  };
  if (widths.empty())
    return emitLoop();
  branch(
      isLess(read(length), width),
      [&] { coverWithVectors(begin, end, length, widths, body); }, emitLoop);
}

void SymbolicKernel::forEachVector(const Index &begin, const Index &end,
                                   const Extent &length,
                                   function_ref<void(Index, int64_t)> body) {
  int64_t lanes = getTarget().lanes;
  Shape widths = {2 * lanes, lanes, 1};
  if (std::optional<int64_t> constant = length.getConstant())
    widths = {std::clamp<int64_t>(*constant, 1, widths.front())};
  coverWithVectors(begin, end, length, widths, body);
}

void SymbolicKernel::forEachVector(const Extent &length,
                                   function_ref<void(Index, int64_t)> body) {
  forEachVector(0, read(length), length, body);
}

void SymbolicKernel::forEachVector(Extents space,
                                   function_ref<void(Position, int64_t)> body) {
  Extent length = space.back();
  space.back() = (length + (blockElements - 1)) / blockElements;
  forEach(space, [&](Position position) {
    Index begin = position.back() * blockElements;
    forEachVector(begin, (begin + blockElements).min(read(length)), length,
                  [&](Index offset, int64_t width) {
                    position.back() = offset;
                    body(position, width);
                  });
  });
}

void SymbolicKernel::forEachVector(function_ref<void(Position, int64_t)> body) {
  forEachVector(shape, body);
}

/// Drops axes of size 1, merges neighbours that every view walks through as
/// one, and ends in an axis along which the first view is dense.
static void normalize(Extents &space, MutableArrayRef<View> views) {
  for (size_t axis = space.size(); axis-- > 0;) {
    bool merges =
        axis + 1 < space.size() && llvm::all_of(views, [&](const View &view) {
          return view.strides[axis] == view.strides[axis + 1] * space[axis + 1];
        });
    if (merges)
      space[axis + 1] = space[axis + 1] * space[axis];
    else if (space[axis] != 1)
      continue;
    space.erase(space.begin() + axis);
    for (View &view : views)
      view.strides.erase(view.strides.begin() + axis);
  }
  if (!space.empty() && views.front().strides.back() == 1)
    return;
  space.push_back(1);
  for (View &view : views)
    view.strides.push_back(1);
}

void SymbolicKernel::fill(
    Extents space, View target, ArrayRef<View> sources,
    function_ref<Value(const Values &, int64_t)> function) {
  SmallVector<View> views = {std::move(target)};
  llvm::append_range(views, sources);
  normalize(space, views);
  forEachVector(space, [&](const Position &position, int64_t width) {
    Values vectors;
    for (const View &source : llvm::drop_begin(views))
      vectors.push_back(loadVector(source, position, width));
    Value result = function(vectors, width);
    store(result, locate(views.front(), position));
  });
}

void SymbolicKernel::copy(Extents space, View target, const View &source) {
  fill(std::move(space), std::move(target), source,
       [](const Values &vectors, int64_t) { return vectors[0]; });
}

void SymbolicKernel::storeResult(Value accumulators, ArrayRef<Index> position) {
  auto fused = cast<TailOpInterface>(op);
  Values arguments = {accumulators};
  for (Value operand : fused.getTailOperands())
    arguments.push_back(
        loadVector(view(operand, shape), position, getWidth(accumulators)));
  Value result = emitEpilogue(*this, fused, arguments);
  store(result, locate(viewResult(), position));
}

Value SymbolicKernel::finish(StringRef kind) {
  Value launch = Kernel::finish(kind);
  library.function.shapes.setExtents(launch, shape);
  return launch;
}

} // namespace qopt::codegen
