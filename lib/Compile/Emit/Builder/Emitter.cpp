#include "Compile/Emit/Builder/Emitter.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;

namespace qopt::codegen {

template <typename Op>
Index Index::apply(const Index &other) const {
  Emitter &owner = emitter ? *emitter : *other.emitter;
  Value lhs = owner.materialize(*this);
  return {owner, owner.emit<Op>(lhs, owner.materialize(other))};
}

Index Index::operator+(const Index &other) const {
  Index sum = variable ? *this : other;
  if (variable && other.variable)
    sum.variable = emitter->emit<arith::AddIOp>(variable, other.variable);
  sum.fixed = fixed + other.fixed;
  return sum;
}

Index Index::operator*(const Extent &factor) const {
  if (!variable || factor == 0)
    return fixed * factor;
  if (factor == 1)
    return *this;
  return Index(*emitter, variable).apply<arith::MulIOp>(factor) +
         fixed * factor;
}

Index Index::operator/(const Extent &divisor) const {
  if (divisor == 1)
    return *this;
  return variable ? apply<arith::DivUIOp>(divisor) : fixed / divisor;
}

Index Index::operator%(const Extent &divisor) const {
  return variable && divisor != 1 ? apply<arith::RemUIOp>(divisor)
                                  : fixed % divisor;
}

Index Index::min(const Index &other) const {
  return variable || other.variable ? apply<arith::MinSIOp>(other)
                                    : fixed.min(other.fixed);
}

Index Index::max(const Index &other) const {
  return variable || other.variable ? apply<arith::MaxSIOp>(other)
                                    : fixed.max(other.fixed);
}

Type Emitter::getScalarType(ElementType type) {
  if (type == ElementType::F32)
    return getF32Type();
  return getIntegerType(type == ElementType::Bool ? 1 : 8 * getByteWidth(type));
}

VectorType Emitter::getVectorType(int64_t width, ElementType type) {
  return VectorType::get(width, getScalarType(type));
}

Value Emitter::materialize(const Index &index) {
  int64_t offset = index.fixed.getOffset();
  Value sum = index.variable;
  auto add = [&](Value term) {
    sum = sum ? emit<arith::AddIOp>(sum, term) : term;
  };
  if (!index.fixed.isStatic())
    add(loadSize(index.fixed - offset));
  if (!sum || offset != 0)
    add(splatInteger(getI64Type(), offset));
  return sum;
}

/// A bool takes a byte in memory.
static ElementType inMemory(ElementType type) {
  return type == ElementType::Bool ? ElementType::U8 : type;
}

Pointer Emitter::materialize(const Pointer &pointer) {
  const Index &offset = pointer.offset;
  if (!offset.variable && offset.fixed.isStatic())
    return pointer;
  int64_t constant = offset.fixed.getOffset();
  Type element = getIntegerType(8 * getByteWidth(pointer.type) * pointer.unit);
  Value base = emit<LLVM::GEPOp>(pointer.base.getType(), element, pointer.base,
                                 ValueRange(materialize(offset + -constant)));
  return {base, pointer.type, constant, pointer.unit};
}

Value Emitter::getAddress(const Pointer &pointer) {
  Pointer settled = materialize(pointer);
  if (settled.offset.fixed == 0)
    return settled.base;
  settled.offset = Index(*this, materialize(settled.offset));
  return materialize(settled).base;
}

Value Emitter::isLess(const Index &lhs, const Index &rhs) {
  Value left = materialize(lhs);
  return emit<arith::CmpIOp>(arith::CmpIPredicate::slt, left, materialize(rhs));
}

Value Emitter::isWithin(const Index &index, const Extent &size) {
  Value value = materialize(index);
  return emit<arith::CmpIOp>(arith::CmpIPredicate::ult, value,
                             materialize(size));
}

Pointer Emitter::select(Value condition, const Pointer &ifTrue,
                        const Pointer &ifFalse) {
  Value first = getAddress(ifTrue);
  return {emit<LLVM::SelectOp>(condition, first, getAddress(ifFalse)),
          ifTrue.type, 0, ifTrue.unit};
}

Pointer Emitter::reinterpret(const Pointer &pointer, ElementType type) {
  return {getAddress(pointer), type};
}

SmallVector<Index> Emitter::delinearize(Index position,
                                        ArrayRef<Extent> shape) {
  SmallVector<Index> indices(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    bool isOutermost = multiply(shape.take_front(axis)) == 1;
    if (shape[axis] != 1)
      indices[axis] = isOutermost ? position : position % shape[axis];
    if (!isOutermost)
      position = position / shape[axis];
  }
  return indices;
}

Value Emitter::fromMemory(Value value, ElementType type) {
  if (type != ElementType::Bool)
    return value;
  return emit<arith::CmpIOp>(arith::CmpIPredicate::ne, value,
                             splatInteger(value.getType(), 0));
}

Value Emitter::load(const Pointer &pointer, int64_t width) {
  Value loaded =
      emit<LLVM::LoadOp>(getVectorType(width, inMemory(pointer.type)),
                         getAddress(pointer), /*alignment=*/1);
  return fromMemory(loaded, pointer.type);
}

Value Emitter::loadScalar(const Pointer &pointer) {
  Value loaded = emit<LLVM::LoadOp>(getScalarType(inMemory(pointer.type)),
                                    getAddress(pointer), /*alignment=*/1);
  return fromMemory(loaded, pointer.type);
}

Value Emitter::loadBroadcast(const Pointer &pointer, int64_t width) {
  return emit<vector::BroadcastOp>(getVectorType(width, pointer.type),
                                   loadScalar(pointer));
}

Value Emitter::loadStrided(const Pointer &pointer, int64_t width,
                           int64_t stride) {
  if (stride == 1)
    return load(pointer, width);
  if (stride == 0)
    return loadBroadcast(pointer, width);
  Pointer first = materialize(pointer);
  Values elements;
  for (int64_t lane : llvm::seq(width))
    elements.push_back(loadScalar(first + lane * stride));
  return emit<vector::FromElementsOp>(getVectorType(width, pointer.type),
                                      elements);
}

Value Emitter::maskFirst(const Index &count, int64_t width) {
  VectorType type = getVectorType(width, ElementType::I32);
  Value lanes = emit<arith::ConstantOp>(
      getI32VectorAttr(llvm::to_vector(llvm::seq<int32_t>(width))));
  return emit<arith::CmpIOp>(arith::CmpIPredicate::slt, lanes,
                             splatIndex(type, count));
}

Value Emitter::loadAlong(const Extent &length, const Pointer &pointer,
                         int64_t width, const Extent &stride) {
  if (stride == 0)
    return loadBroadcast(pointer, width);
  VectorType type = getVectorType(width, inMemory(pointer.type));
  auto loadSome = [&] {
    Value lanes = emit<arith::ConstantOp>(getZeroAttr(type));
    if (stride == 1) {
      Value address = getAddress(pointer);
      lanes = emit<LLVM::MaskedLoadOp>(type, address, maskFirst(length, width),
                                       lanes, /*alignment=*/1);
    } else {
      lanes = loop(0, length.min(width), lanes,
                   [&](const Index &lane, const Values &loaded) {
                     Value element = emit<LLVM::LoadOp>(
                         type.getElementType(),
                         getAddress(pointer + lane * stride), /*alignment=*/1);
                     return Values{emit<LLVM::InsertElementOp>(
                         loaded[0], element, materialize(lane))};
                   })[0];
    }
    return Values{fromMemory(lanes, pointer.type)};
  };
  // A symbolic stride is mostly that of an operand which might have broadcast.
  int64_t usual = stride.getConstant().value_or(1);
  return choose(
      Extent(width).isAtMost(length) * stride.equals(usual),
      [&] { return Values{loadStrided(pointer, width, usual)}; }, loadSome)[0];
}

void Emitter::storeAlong(const Extent &length, Value vector,
                         const Pointer &pointer) {
  int64_t width = getWidth(vector);
  auto storeAll = [&] {
    store(vector, pointer);
    return Values();
  };
  choose(Extent(width).isAtMost(length), storeAll, [&] {
    if (pointer.type == ElementType::Bool)
      vector =
          emit<arith::ExtUIOp>(getVectorType(width, ElementType::U8), vector);
    Value address = getAddress(pointer);
    LLVM::MaskedStoreOp::create(*this, vector, address,
                                maskFirst(length, width), /*alignment=*/1);
    return Values();
  });
}

Index Emitter::loadIndex(const Pointer &pointer) {
  Value loaded = loadScalar(pointer);
  if (pointer.type == ElementType::U8 || pointer.type == ElementType::U16)
    loaded = emit<arith::ExtUIOp>(getI64Type(), loaded);
  else if (pointer.type != ElementType::I64)
    loaded = emit<arith::ExtSIOp>(getI64Type(), loaded);
  return {*this, loaded};
}

void Emitter::store(Value vector, const Pointer &pointer) {
  if (pointer.type == ElementType::Bool)
    vector = emit<arith::ExtUIOp>(
        getVectorType(getWidth(vector), ElementType::U8), vector);
  LLVM::StoreOp::create(*this, vector, getAddress(pointer), /*alignment=*/1);
}

void Emitter::storeIndex(const Index &index, const Pointer &pointer) {
  store(emit<arith::TruncIOp>(getI32Type(), materialize(index)), pointer);
}

void Emitter::pinToRegisters(Values &vectors) {
  for (Value &vector : vectors)
    vector = LLVM::InlineAsmOp::create(
                 *this, vector.getType(), vector, "", "=v,0,~{memory}",
                 /*has_side_effects=*/true, /*is_align_stack=*/false,
                 LLVM::TailCallKind::None, nullptr, nullptr)
                 .getRes();
}

void Emitter::prefetch(const Pointer &pointer, bool isNeededSoon) {
  constexpr uint32_t read = 0, firstLevel = 3, secondLevel = 2, data = 1;
  LLVM::Prefetch::create(*this, getAddress(pointer), read,
                         isNeededSoon ? firstLevel : secondLevel, data);
}

static Value createSplat(Emitter &emitter, Type type, TypedAttr element) {
  if (auto vector = dyn_cast<VectorType>(type))
    element = DenseElementsAttr::get(vector, Attribute(element));
  return emitter.emit<arith::ConstantOp>(element);
}

Value Emitter::splat(Type type, double value) {
  return createSplat(*this, type, getF32FloatAttr(static_cast<float>(value)));
}

Value Emitter::splatInteger(Type type, int64_t value) {
  Type element = getElementTypeOrSelf(type);
  APInt bits = APInt(64, value).trunc(element.getIntOrFloatBitWidth());
  return createSplat(*this, type, getIntegerAttr(element, bits));
}

Value Emitter::splatIndex(VectorType type, const Index &index) {
  Type element = type.getElementType();
  if (!index.variable && index.fixed.isStatic())
    return element.isF32() ? splat(type, index.fixed.getStatic())
                           : splatInteger(type, index.fixed.getStatic());
  Value scalar = materialize(index);
  if (element.isF32())
    scalar = emit<arith::SIToFPOp>(element, scalar);
  else if (!element.isInteger(64))
    scalar = emit<arith::TruncIOp>(element, scalar);
  return emit<vector::BroadcastOp>(type, scalar);
}

Value Emitter::bitcast(Value vector, Type element) {
  int64_t bits =
      getWidth(vector) * getElementTypeOrSelf(vector).getIntOrFloatBitWidth();
  return createOrFold<vector::BitCastOp>(
      VectorType::get(bits / element.getIntOrFloatBitWidth(), element), vector);
}

Value Emitter::shuffle(Value vector, ArrayRef<int64_t> lanes) {
  return emit<vector::ShuffleOp>(vector, vector, lanes);
}

Value Emitter::slice(Value vector, int64_t first, int64_t width) {
  if (width == getWidth(vector))
    return vector;
  return shuffle(vector, llvm::to_vector(llvm::seq(first, first + width)));
}

/// Widens `vector` with lanes that hold nothing.
static Value widen(Emitter &emitter, Value vector, int64_t width) {
  if (width == getWidth(vector))
    return vector;
  Shape lanes = llvm::to_vector(llvm::seq(getWidth(vector)));
  lanes.resize(width, vector::ShuffleOp::kPoisonIndex);
  return emitter.shuffle(vector, lanes);
}

Value Emitter::concat(ArrayRef<Value> vectors) {
  if (vectors.size() == 1)
    return vectors[0];
  // A shuffle lowers to one instruction only if its operands are equally wide.
  size_t half = llvm::PowerOf2Ceil(vectors.size()) / 2;
  Value low = concat(vectors.take_front(half));
  Value high = concat(vectors.drop_front(half));
  Shape lanes = llvm::to_vector(llvm::seq(getWidth(low) + getWidth(high)));
  return emit<vector::ShuffleOp>(low, widen(*this, high, getWidth(low)), lanes);
}

Value Emitter::extend(Value vector, Value filler) {
  int64_t width = getWidth(filler);
  if (width == getWidth(vector))
    return vector;
  Shape lanes;
  for (int64_t lane : llvm::seq(width))
    lanes.push_back(lane < getWidth(vector) ? lane : width + lane);
  return emit<vector::ShuffleOp>(widen(*this, vector, width), filler, lanes);
}

Value Emitter::toBits(Value conditions) {
  assert(llvm::isPowerOf2_64(getWidth(conditions)) && "would be taken apart");
  Value bits =
      emit<LLVM::BitcastOp>(getIntegerType(getWidth(conditions)), conditions);
  return bits.getType().isInteger(64)
             ? bits
             : emit<arith::ExtUIOp>(getI64Type(), bits);
}

Value Emitter::callIntrinsic(StringRef name, Type result, ValueRange operands) {
  return emit<LLVM::CallIntrinsicOp>(result, getStringAttr(name), operands);
}

Values Emitter::loop(const Index &begin, const Index &end, ValueRange initial,
                     function_ref<Values(Index, Values)> body) {
  if (!begin.variable && !end.variable &&
      end.fixed.isAtMost(begin.fixed + 1) == 1)
    return begin.fixed.isLess(end.fixed) == 1 ? body(begin, initial)
                                              : Values(initial);
  Value first = materialize(begin);
  Value limit = materialize(end);
  auto op = scf::ForOp::create(*this, first, limit, materialize(1), initial,
                               [](OpBuilder &, Location, Value, ValueRange) {});
  InsertionGuard guard(*this);
  setInsertionPointToEnd(op.getBody());
  scf::YieldOp::create(*this, body({*this, op.getInductionVar()},
                                   ValueRange(op.getRegionIterArgs())));
  return op.getResults();
}

void Emitter::loop(const Index &begin, const Index &end,
                   function_ref<void(Index)> body) {
  loop(begin, end, {}, [&](const Index &index, const Values &) {
    body(index);
    return Values();
  });
}

Values Emitter::loopWhile(ValueRange initial,
                          function_ref<Value(Values)> continues,
                          function_ref<Values(Values)> body) {
  auto op = scf::WhileOp::create(*this, initial.getTypes(), initial, nullptr,
                                 nullptr);
  InsertionGuard guard(*this);
  setInsertionPointToEnd(op.getBeforeBody());
  scf::ConditionOp::create(*this,
                           continues(ValueRange(op.getBeforeArguments())),
                           op.getBeforeArguments());
  setInsertionPointToEnd(op.getAfterBody());
  scf::YieldOp::create(*this, body(ValueRange(op.getAfterArguments())));
  return op.getResults();
}

Values Emitter::forEachSetBit(Value bits, ValueRange initial,
                              function_ref<Values(Index, Values)> body) {
  auto anyIsLeft = [&](const Values &carried) {
    return emit<arith::CmpIOp>(arith::CmpIPredicate::ne, carried.back(),
                               materialize(0));
  };
  Values all(initial);
  all.push_back(bits);
  all = loopWhile(all, anyIsLeft, [&](Values carried) {
    Value left = carried.pop_back_val();
    Value lowest = emit<LLVM::CountTrailingZerosOp>(getI64Type(), left,
                                                    /*is_zero_poison=*/true);
    carried = body({*this, lowest}, carried);
    carried.push_back(
        emit<arith::AndIOp>(left, materialize(Index(*this, left) + -1)));
    return carried;
  });
  all.pop_back();
  return all;
}

Values Emitter::choose(Value condition, function_ref<Values()> ifTrue,
                       function_ref<Values()> ifFalse) {
  auto yieldFrom = [&](function_ref<Values()> body) {
    return [this, body](OpBuilder &inside, Location) {
      InsertionGuard guard(*this);
      setInsertionPointToEnd(inside.getBlock());
      scf::YieldOp::create(*this, body());
    };
  };
  return scf::IfOp::create(*this, condition, yieldFrom(ifTrue),
                           yieldFrom(ifFalse))
      .getResults();
}

Values Emitter::choose(const Extent &condition, function_ref<Values()> ifTrue,
                       function_ref<Values()> ifFalse) {
  if (condition.isStatic())
    return condition == 0 ? ifFalse() : ifTrue();
  return choose(isLess(0, condition), ifTrue, ifFalse);
}

void Emitter::branch(Value condition, function_ref<void()> ifTrue,
                     function_ref<void()> ifFalse) {
  auto withNoValues = [](function_ref<void()> body) {
    return [body] {
      body();
      return Values();
    };
  };
  choose(condition, withNoValues(ifTrue), withNoValues(ifFalse));
}

} // namespace qopt::codegen
