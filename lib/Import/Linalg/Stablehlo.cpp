#include "Import/Linalg/Stablehlo.h"

#include "IR/Dialect/Types.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace qopt {

/// `math` has each but the first under the same name.
static constexpr StringRef functions[] = {
    "chlo.square", "chlo.acos", "chlo.acosh", "chlo.asin",
    "chlo.asinh",  "chlo.atan", "chlo.atanh", "chlo.cosh",
    "chlo.erf",    "chlo.erfc", "chlo.sinh",  "chlo.tan"};
static constexpr StringRef whileName = "stablehlo.while",
                           caseName = "stablehlo.case",
                           returnName = "stablehlo.return";

/// `%x : type -> type`
static ParseResult parseFunction(OpAsmParser &parser, OperationState &state) {
  OpAsmParser::UnresolvedOperand operand;
  Type type;
  return failure(parser.parseOperand(operand) || parser.parseColonType(type) ||
                 parser.parseArrowTypeList(state.types) ||
                 parser.resolveOperand(operand, type, state.operands));
}

/// `%a, %b : type, type`
static ParseResult parseReturn(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::UnresolvedOperand> operands;
  SmallVector<Type> types;
  return failure(parser.parseOperandList(operands) ||
                 parser.parseOptionalColonTypeList(types) ||
                 parser.resolveOperands(operands, types, parser.getNameLoc(),
                                        state.operands));
}

/// `(%argument = %start) : type cond {...} do {...}`
static ParseResult parseWhile(OpAsmParser &parser, OperationState &state) {
  SmallVector<OpAsmParser::Argument> arguments;
  SmallVector<OpAsmParser::UnresolvedOperand> starts;
  if (parser.parseAssignmentList(arguments, starts) ||
      parser.parseOptionalColonTypeList(state.types) ||
      parser.resolveOperands(starts, state.types, parser.getNameLoc(),
                             state.operands) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes))
    return failure();
  for (auto [argument, type] : llvm::zip_equal(arguments, state.types))
    argument.type = type;
  return failure(parser.parseKeyword("cond") ||
                 parser.parseRegion(*state.addRegion(), arguments) ||
                 parser.parseKeyword("do") ||
                 parser.parseRegion(*state.addRegion(), arguments));
}

namespace {

struct Syntax : Dialect {
  Syntax(StringRef name, MLIRContext *context, TypeID id)
      : Dialect(name, context, id) {
    allowUnknownOperations();
  }

  std::optional<ParseOpHook>
  getParseOperationHook(StringRef name) const override {
    if (name == whileName || name == returnName)
      return ParseOpHook(name == whileName ? parseWhile : parseReturn);
    if (llvm::is_contained(functions, name))
      return ParseOpHook(parseFunction);
    return std::nullopt;
  }
};

struct StablehloSyntax : Syntax {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(StablehloSyntax)
  static constexpr StringLiteral getDialectNamespace() { return "stablehlo"; }
  explicit StablehloSyntax(MLIRContext *context)
      : Syntax(getDialectNamespace(), context, TypeID::get<StablehloSyntax>()) {
  }
};

struct ChloSyntax : Syntax {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ChloSyntax)
  static constexpr StringLiteral getDialectNamespace() { return "chlo"; }
  explicit ChloSyntax(MLIRContext *context)
      : Syntax(getDialectNamespace(), context, TypeID::get<ChloSyntax>()) {}
};

} // namespace

void registerStablehloSyntax(DialectRegistry &registry) {
  registry.insert<StablehloSyntax, ChloSyntax>();
}

static bool hasSignature(Region &region, TypeRange arguments,
                         TypeRange results) {
  return region.hasOneBlock() && !region.front().empty() &&
         region.front().back().getName().getStringRef() == returnName &&
         llvm::equal(region.getArgumentTypes(), arguments) &&
         llvm::equal(region.front().back().getOperandTypes(), results);
}

/// No verifier has seen these ops.
static bool isConvertible(Operation *op) {
  StringRef name = op->getName().getStringRef();
  Builder builder(op->getContext());
  TypeRange operands = op->getOperandTypes(), results = op->getResultTypes();
  if (name == whileName)
    return op->getNumRegions() == 2 && operands == results &&
           hasSignature(op->getRegion(0), results,
                        RankedTensorType::get({}, builder.getI1Type())) &&
           hasSignature(op->getRegion(1), results, results);
  if (name == caseName)
    return op->getNumRegions() > 0 && operands.size() == 1 &&
           operands[0] == RankedTensorType::get({}, builder.getI32Type()) &&
           llvm::all_of(op->getRegions(), [&](Region &region) {
             return hasSignature(region, {}, results);
           });
  return llvm::is_contained(functions, name) && operands.size() == 1 &&
         operands == results && isFloatTensor(op->getOperand(0));
}

bool needsLoweringToLinalg(Operation *op) {
  return llvm::is_contained<StringRef>({"stablehlo", "chlo", "mhlo", "vhlo"},
                                       op->getName().getDialectNamespace()) &&
         op->getName().getStringRef() != returnName && !isConvertible(op);
}

static void takeBody(Region &region, Region &source, IRRewriter &rewriter) {
  region.takeBody(source);
  Operation *exit = &region.front().back();
  rewriter.setInsertionPoint(exit);
  rewriter.replaceOpWithNewOp<scf::YieldOp>(exit, exit->getOperands());
}

static ValueRange convertWhile(Operation *op, IRRewriter &rewriter) {
  auto loop = scf::WhileOp::create(rewriter, op->getLoc(), op->getResultTypes(),
                                   op->getOperands());
  takeBody(loop.getAfter(), op->getRegion(1), rewriter);
  loop.getBefore().takeBody(op->getRegion(0));
  Operation *exit = &loop.getBeforeBody()->back();
  rewriter.setInsertionPoint(exit);
  Value flag = tensor::ExtractOp::create(rewriter, op->getLoc(),
                                         exit->getOperand(0), ValueRange());
  rewriter.replaceOpWithNewOp<scf::ConditionOp>(exit, flag,
                                                loop.getBeforeArguments());
  return loop.getResults();
}

/// The last branch takes every index that is out of range.
static ValueRange convertCase(Operation *op, unsigned first,
                              IRRewriter &rewriter) {
  Location location = op->getLoc();
  if (first + 1 == op->getNumRegions()) {
    auto last =
        scf::ExecuteRegionOp::create(rewriter, location, op->getResultTypes());
    takeBody(last.getRegion(), op->getRegion(first), rewriter);
    return last.getResults();
  }
  Value isTaken = arith::CmpIOp::create(
      rewriter, location, arith::CmpIPredicate::eq,
      tensor::ExtractOp::create(rewriter, location, op->getOperand(0),
                                ValueRange()),
      arith::ConstantIntOp::create(rewriter, location, first, 32));
  auto branch =
      scf::IfOp::create(rewriter, location, op->getResultTypes(), isTaken,
                        /*withElseRegion=*/true);
  takeBody(branch.getThenRegion(), op->getRegion(first), rewriter);
  rewriter.setInsertionPointToStart(branch.elseBlock());
  ValueRange others = convertCase(op, first + 1, rewriter);
  if (!others.empty()) {
    rewriter.setInsertionPointToEnd(branch.elseBlock());
    scf::YieldOp::create(rewriter, location, others);
  }
  return branch.getResults();
}

static ValueRange convertFunction(Operation *op, IRRewriter &rewriter) {
  Value x = op->getOperand(0);
  StringRef name = op->getName().stripDialect();
  if (name == "square")
    return arith::MulFOp::create(rewriter, op->getLoc(), x, x)->getResults();
  return rewriter
      .create(op->getLoc(), rewriter.getStringAttr("math." + name), x,
              x.getType())
      ->getResults();
}

void convertStablehlo(func::FuncOp function) {
  function.walk([](Operation *op) {
    if (!op->getName().getDialectNamespace().ends_with("hlo") ||
        !isConvertible(op))
      return;
    op->getContext()->loadDialect<math::MathDialect, scf::SCFDialect>();
    IRRewriter rewriter(op);
    StringRef name = op->getName().getStringRef();
    rewriter.replaceOp(op, name == whileName  ? convertWhile(op, rewriter)
                           : name == caseName ? convertCase(op, 0, rewriter)
                                              : convertFunction(op, rewriter));
  });
}

} // namespace qopt
