#include "Import/Linalg/Scalars.h"

#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/SpelledFunctions.h"
#include "Import/Linalg/ViewBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;

namespace qopt::linalg_import {
namespace {

using enum Function;

/// The function that `op` applies to its operands as they are, if any.
std::optional<Function> getDirectFunction(Operation *op) {
  return llvm::StringSwitch<std::optional<Function>>(
             op->getName().stripDialect())
      .Cases({"addf", "addi"}, Add)
      .Cases({"subf", "subi"}, Sub)
      .Cases({"mulf", "muli"}, Mul)
      .Cases({"divf", "divsi"}, Div)
      .Cases({"maximumf", "maxnumf", "maxsi"}, Max)
      .Cases({"minimumf", "minnumf", "minsi"}, Min)
      .Cases({"absf", "absi"}, Abs)
      .Case("negf", Neg)
      .Case("powf", Pow)
      .Case("andi", And)
      .Case("ori", Or)
      .Case("roundeven", Round)
      .Case("clampf", Clamp)
      .Cases({"sqrt", "exp", "log", "erf", "tanh", "sin", "cos", "floor",
              "ceil", "fma", "select"},
             symbolizeFunction(op->getName().stripDialect()))
      .Default(std::nullopt);
}

bool isSameValue(Value lhs, Value rhs) {
  Attribute left, right;
  return lhs == rhs || (matchPattern(lhs, m_Constant(&left)) &&
                        matchPattern(rhs, m_Constant(&right)) && left == right);
}

class Speller {
public:
  Speller(GraphBuilder &graph, ArrayRef<Value> x, Type result)
      : graph(graph), x(x), result(result) {}

  Value spell(Operation *op) {
    if (isa<arith::MaxNumFOp, arith::MinNumFOp>(op))
      return apply(*getDirectFunction(op),
                   {unlessNaN(x[0], x[1]), unlessNaN(x[1], x[0])});
    if (std::optional<Function> function = getDirectFunction(op))
      return apply(*function, x);
    bool takesBool = getElementType(x[0]).isInteger(1);
    return TypeSwitch<Operation *, Value>(op)
        .Case([&](arith::CmpFOp cmp) { return compare(cmp.getPredicate()); })
        .Case([&](arith::CmpIOp cmp) { return compare(cmp); })
        // A signed i1 is 0 or -1, and truncating to one keeps the lowest bit.
        .Case<arith::ExtFOp, arith::TruncFOp, arith::ExtSIOp, arith::TruncIOp,
              arith::IndexCastOp, arith::SIToFPOp, arith::FPToSIOp>([&](auto) {
          return takesBool || result.isInteger(1) ? Value() : convert(x[0]);
        })
        .Case<arith::ExtUIOp, arith::UIToFPOp>(
            [&](auto) { return convertUnsigned(); })
        .Case([&](arith::XOrIOp) { return takesBool ? differ(x) : Value(); })
        .Case([&](arith::RemSIOp) { return remainder(); })
        .Case([&](arith::FloorDivSIOp) { return floorDivide(); })
        .Case([&](arith::ShLIOp) { return shiftLeft(); })
        .Default([&](Operation *) { return spellMath(op); });
  }

private:
  Value spellMath(Operation *op) {
    auto one = [&] { return number(1); };
    return TypeSwitch<Operation *, Value>(op)
        .Case(
            [&](math::RsqrtOp) { return apply(Div, {one(), apply(Sqrt, x)}); })
        .Case([&](math::FPowIOp) { return apply(Pow, {x[0], convert(x[1])}); })
        .Case([&](math::Log1pOp) { return spellLog1p(graph, x[0]); })
        .Case([&](math::ExpM1Op) { return spellExpm1(graph, x[0]); })
        .Case([&](math::ErfcOp) {
          // The first release fused a GELU of this spelling, with no observer.
          return usesFirstDefaults(op) ? apply(Sub, {one(), apply(Erf, x)})
                                       : spellErfc(graph, x[0]);
        })
        .Case([&](math::Exp2Op) { return apply(Pow, {number(2), x[0]}); })
        .Case([&](math::Log2Op) { return spellLog2(graph, x[0]); })
        .Case([&](math::TanOp) {
          return apply(Div, {apply(Sin, x), apply(Cos, x)});
        })
        .Default(Value());
  }

  Value compare(arith::CmpFPredicate predicate) {
    using enum arith::CmpFPredicate;
    switch (predicate) {
    case OEQ:
      return apply(Equal, x);
    case OLT:
      return apply(Less, x);
    case OLE:
      return apply(LessEqual, x);
    case OGT:
      return apply(Less, {x[1], x[0]});
    case OGE:
      return apply(LessEqual, {x[1], x[0]});
    case ONE:
      return apply(Or, {compare(OLT), compare(OGT)});
    case ORD:
      return apply(Or, {compare(OLE), compare(OGT)});
    // What holds for NaN is the opposite of something that does not.
    case UNE:
      return apply(Not, compare(OEQ));
    case UGE:
      return apply(Not, compare(OLT));
    case UGT:
      return apply(Not, compare(OLE));
    case ULE:
      return apply(Not, compare(OGT));
    case ULT:
      return apply(Not, compare(OGE));
    case UEQ:
      return apply(Not, compare(ONE));
    case UNO:
      return apply(Not, compare(ORD));
    default:
      return {};
    }
  }

  Value compare(arith::CmpIOp op) {
    if (op.getPredicate() == arith::CmpIPredicate::eq)
      return apply(Equal, x);
    if (op.getPredicate() == arith::CmpIPredicate::ne)
      return differ(x);
    std::optional<Ordering> order = matchOrdering(op);
    if (!order)
      return {};
    bool swaps = order->smaller != op.getLhs();
    return apply(order->isStrict ? Less : LessEqual, {x[swaps], x[!swaps]});
  }

  Value convert(Value value) {
    if (!value || getElementType(value) == result)
      return value;
    return graph.elementwise(Cast, value, result);
  }

  Value convertUnsigned() {
    unsigned width = getElementType(x[0]).getIntOrFloatBitWidth();
    if (width == 1 || width == 64)
      return width == 1 ? convert(x[0]) : Value();
    Type i64 = graph.getBuilder().getI64Type();
    Value wide = graph.elementwise(Cast, x[0], i64);
    Value wrapped = apply(Add, {wide, graph.scalar(std::exp2(width), i64)});
    return convert(apply(
        Select, {apply(Less, {wide, graph.scalar(0, i64)}), wrapped, wide}));
  }

  Value remainder() {
    return apply(Sub, {x[0], apply(Mul, {apply(Div, x), x[1]})});
  }

  Value floorDivide() {
    Value rest = remainder();
    Value zero = number(0);
    Value roundedUp =
        apply(Select, {apply(Less, {x[1], zero}), apply(Less, {zero, rest}),
                       apply(Less, {rest, zero})});
    return apply(Sub, {apply(Div, x), convert(roundedUp)});
  }

  Value shiftLeft() {
    std::optional<double> bits = getSplat(x[1]);
    if (!bits || *bits < 0 || *bits >= result.getIntOrFloatBitWidth() - 1)
      return {};
    return apply(Mul, {x[0], number(std::exp2(*bits))});
  }

  Value unlessNaN(Value value, Value otherwise) {
    return apply(Select, {apply(Equal, {value, value}), value, otherwise});
  }
  Value differ(ArrayRef<Value> pair) { return apply(Not, apply(Equal, pair)); }
  Value number(double value) { return graph.scalar(value, result); }
  Value apply(Function function, ArrayRef<Value> operands) {
    return graph.elementwise(function, operands);
  }

  GraphBuilder &graph;
  ArrayRef<Value> x;
  Type result;
};

/// `arith` has no ReLU, so exporters compare and select.
std::optional<Combination> matchSelectedExtreme(Operation *op) {
  auto select = dyn_cast<arith::SelectOp>(op);
  auto order = select ? matchOrdering(select.getCondition()) : std::nullopt;
  if (!order)
    return std::nullopt;
  Value chosen = select.getTrueValue();
  Value other = select.getFalseValue();
  if (isSameValue(chosen, order->larger) && isSameValue(other, order->smaller))
    return Combination{Max, chosen, other};
  if (isSameValue(chosen, order->smaller) && isSameValue(other, order->larger))
    return Combination{Min, chosen, other};
  return std::nullopt;
}

} // namespace

std::optional<Function> getFunctionOf(Operation *op) {
  if (std::optional<Combination> extreme = matchSelectedExtreme(op))
    return extreme->function;
  return getDirectFunction(op);
}

std::optional<Ordering> matchOrdering(Value condition) {
  Operation *op = condition.getDefiningOp();
  // A running maximum may also check that it has not met a NaN yet.
  if (isa_and_nonnull<arith::AndIOp>(op)) {
    auto guard = op->getOperand(1).getDefiningOp<arith::CmpFOp>();
    op = op->getOperand(0).getDefiningOp<arith::CmpFOp>();
    if (!op || !guard || guard.getPredicate() != arith::CmpFPredicate::ORD ||
        guard.getLhs() != guard.getRhs() || guard.getLhs() != op->getOperand(1))
      return std::nullopt;
  }
  StringRef predicate;
  if (auto floats = dyn_cast_or_null<arith::CmpFOp>(op))
    predicate = stringifyEnum(floats.getPredicate()).drop_front();
  else if (auto integers = dyn_cast_or_null<arith::CmpIOp>(op);
           integers && !getElementType(integers.getLhs()).isInteger(1))
    predicate = stringifyEnum(integers.getPredicate()).ltrim('s');
  if (!llvm::is_contained({"gt", "ge", "lt", "le"}, predicate))
    return std::nullopt;
  bool isLess = predicate.front() == 'l';
  return Ordering{op->getOperand(isLess), op->getOperand(!isLess),
                  predicate.back() == 't'};
}

std::optional<Combination> matchCombination(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || !isa_and_nonnull<arith::ArithDialect>(op->getDialect()))
    return std::nullopt;
  std::optional<Function> function = getDirectFunction(op);
  if (function && llvm::is_contained({Add, Min, Max, And, Or}, *function))
    return Combination{*function, op->getOperand(0), op->getOperand(1)};
  return matchSelectedExtreme(op);
}

Value applyToTensors(GraphBuilder &graph, Operation *op,
                     function_ref<Value(Value)> getOperand) {
  if (!isa_and_nonnull<arith::ArithDialect, math::MathDialect>(
          op->getDialect()) ||
      op->getNumResults() != 1 || op->getNumOperands() == 0)
    return {};
  if (std::optional<Combination> extreme = matchSelectedExtreme(op))
    return graph.elementwise(extreme->function, {getOperand(extreme->lhs),
                                                 getOperand(extreme->rhs)});
  Type result = getComputeType(op->getResult(0).getType());
  auto operands = llvm::map_to_vector(op->getOperands(), getOperand);
  if (!result || llvm::is_contained(operands, Value()))
    return {};
  return Speller(graph, operands, result).spell(op);
}

} // namespace qopt::linalg_import
