#include "Base/Support/InputFile.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Blocks.h"
#include "IR/Dialect/Types.h"

#include "IR/Dialect/Shapes.h"
#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

using namespace mlir;
using namespace qopt;

static ParseResult parseConstantType(OpAsmParser &parser, TypedAttr value,
                                     Type &type) {
  type = value.getType();
  return succeeded(parser.parseOptionalKeyword("as")) ? parser.parseType(type)
                                                      : success();
}

static void printConstantType(OpAsmPrinter &printer, Operation *,
                              TypedAttr value, Type type) {
  if (type != value.getType())
    printer << " as " << type;
}

// An array attribute on its own would print only seven digits.

static ParseResult parseExactFloats(OpAsmParser &parser,
                                    DenseF32ArrayAttr &values) {
  SmallVector<float> floats;
  ParseResult result =
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        APFloat value(0.0F);
        ParseResult parsed = parser.parseFloat(APFloat::IEEEsingle(), value);
        bool losesInfo = false;
        value.convert(APFloat::IEEEsingle(), APFloat::rmNearestTiesToEven,
                      &losesInfo);
        floats.push_back(value.convertToFloat());
        return parsed;
      });
  values = parser.getBuilder().getDenseF32ArrayAttr(floats);
  return result;
}

static void printExactFloats(OpAsmPrinter &printer, Operation *,
                             DenseF32ArrayAttr values) {
  printer << '[';
  if (values)
    llvm::interleaveComma(values.asArrayRef(), printer, [&](float value) {
      printer.printFloat(APFloat(value));
    });
  printer << ']';
}

#include "qopt/Dialect/Dialect.cpp.inc"
#include "qopt/Dialect/Interfaces.cpp.inc"

#define GET_OP_CLASSES
#include "qopt/Dialect/Ops.cpp.inc"

namespace {

/// What has many scales is long, so it prints once, by alias.
struct AsmInterface : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Type type, raw_ostream &name) const override {
    if (!isa<quant::UniformQuantizedPerAxisType>(type) || !isCodeType(type))
      return AliasResult::NoAlias;
    name << "per_channel";
    return AliasResult::OverridableAlias;
  }

  AliasResult getAlias(Attribute attribute, raw_ostream &name) const override {
    if (!isa<BlocksAttr>(attribute))
      return AliasResult::NoAlias;
    name << "blocks";
    return AliasResult::OverridableAlias;
  }
};

/// Bytecode states the version ahead of the ops, so a newer file is refused for
/// that, and not for an op that it added.
struct BytecodeInterface : BytecodeDialectInterface {
  explicit BytecodeInterface(Dialect *dialect)
      : BytecodeDialectInterface(dialect) {}

  void writeVersion(DialectBytecodeWriter &writer) const override {
    writer.writeVarInt(QoptDialect::version);
  }

  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const override {
    uint64_t version = 0;
    if (failed(reader.readVarInt(version)))
      return nullptr;
    if (llvm::Error error =
            checkVersion("the model", version, QoptDialect::version)) {
      reader.emitError(llvm::toString(std::move(error)));
      return nullptr;
    }
    return std::make_unique<DialectVersion>();
  }

  /// Other attributes are short, and are stored as their text.
  static constexpr uint64_t blocksTag = 0;

  LogicalResult writeAttribute(Attribute attribute,
                               DialectBytecodeWriter &writer) const override {
    auto weights = dyn_cast<BlocksAttr>(attribute);
    if (!weights)
      return failure();
    writer.writeVarInt(blocksTag);
    writeBlocks(weights, writer);
    return success();
  }

  Attribute readAttribute(DialectBytecodeReader &reader) const override {
    uint64_t tag = 0;
    if (succeeded(reader.readVarInt(tag)) && tag == blocksTag)
      return readBlocks(reader);
    reader.emitError("unknown qopt attribute");
    return {};
  }
};

} // namespace

void QoptDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "qopt/Dialect/Ops.cpp.inc"
      >();
  registerAttributes();
  addInterfaces<AsmInterface, BytecodeInterface>();
}

Operation *QoptDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                            Type type, Location location) {
  if (type.isIndex())
    return arith::ConstantOp::materialize(builder, value, type, location);
  auto typed = dyn_cast<TypedAttr>(value);
  if (!typed || typed.getType() != withoutCodes(type))
    return nullptr;
  return ConstantOp::create(builder, location, type, typed);
}

LogicalResult QoptDialect::verifyOperationAttribute(Operation *op,
                                                    NamedAttribute attribute) {
  return verifyAnnotation(op, attribute);
}
