#include "Pipelines/ModelLimits.h"

#include "Base/Support/InputFile.h"
#include "Base/Support/Limits.h"
#include "IR/Dialect/Diagnostics.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/ProgramStack.h"
#include "llvm/Support/SourceMgr.h"

#include <sys/resource.h>

using namespace mlir;

namespace qopt {

namespace {

/// Each method says whether something, with all inside it, fits in `room`
/// levels. So it never recurses deeper than the limit itself.
class NestingCheck {
public:
  bool fits(Operation &op, int room) {
    if (room < 0 || !fitsAlone(op.getAttrDictionary()) ||
        !fitsAlone(Attribute(op.getLoc())) ||
        !llvm::all_of(
            op.getResultTypes(), [&](Type type) { return fitsAlone(type); }))
      return false;
    for (Region &region : op.getRegions())
      for (Block &block : region)
        if (!fits(block, room - 1))
          return false;
    return true;
  }

private:
  bool fits(Block &block, int room) {
    for (BlockArgument argument : block.getArguments())
      if (!fitsAlone(argument.getType()) ||
          !fitsAlone(Attribute(argument.getLoc())))
        return false;
    return llvm::all_of(block, [&](Operation &op) { return fits(op, room); });
  }

  bool fits(AffineExpr expression, int room) {
    auto binary = dyn_cast<AffineBinaryOpExpr>(expression);
    return room >= 0 && (!binary || (fits(binary.getLHS(), room - 1) &&
                                     fits(binary.getRHS(), room - 1)));
  }

  template <typename AttributeOrType>
  bool fits(AttributeOrType element, int room) {
    if (room < 0)
      return false;
    // Parts are shared, and each need only fit in the least room that it has.
    int &least = leastRoom.try_emplace(element.getAsOpaquePointer(), room + 1)
                     .first->second;
    if (least <= room)
      return true;
    least = room;
    bool allFit = true;
    auto check = [&](auto part) { allFit = allFit && fits(part, room - 1); };
    element.walkImmediateSubElements(check, check);
    if constexpr (std::is_same_v<AttributeOrType, Attribute>)
      if (auto map = dyn_cast<AffineMapAttr>(element))
        llvm::for_each(map.getValue().getResults(), check);
    return allFit;
  }

  bool fitsAlone(Attribute attribute) { return fits(attribute, maxNesting); }
  bool fitsAlone(Type type) { return fits(type, maxNesting); }

  DenseMap<const void *, int> leastRoom;
};

} // namespace

llvm::Expected<OwningOpRef<ModuleOp>>
parseShallowModule(llvm::MemoryBufferRef file, MLIRContext *context) {
  if (!isBytecode(file))
    if (llvm::Error error = checkBrackets(file.getBuffer()))
      return error;
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(file), SMLoc());

  // The depth of bytecode, and of aliases in text, shows only after parsing.
  // That, and freeing the result, take stack in proportion to the depth.
  constexpr size_t leastStack = 8 << 20;
  constexpr size_t stackPerByte = 256;
  // Under a cap on address space, the model needs most of it.
  rlimit space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &space);
  size_t mostStack =
      std::clamp<size_t>(space.rlim_cur / 16, leastStack, 512 << 20);
  OwningOpRef<ModuleOp> module;
  bool isTooDeep = false;
  llvm::runOnNewStack(
      std::min(leastStack + (stackPerByte * file.getBufferSize()), mostStack),
      [&] {
        module = parseSourceFile<ModuleOp>(
            sources, ParserConfig(context, /*verifyAfterParse=*/false));
        isTooDeep =
            module && !NestingCheck().fits(*module->getOperation(), maxNesting);
        if (isTooDeep)
          module = nullptr;
      });
  if (isTooDeep)
    return nestsTooDeeply();
  return module;
}

static LogicalResult checkSize(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type ? report(value.getLoc(), checkShape(type.getShape())) : success();
}

static LogicalResult checkSplats(Operation *op) {
  for (NamedAttribute attribute : op->getAttrDictionary()) {
    auto splat = dyn_cast<SplatElementsAttr>(attribute.getValue());
    if (splat && !splat.getRawData().empty() &&
        splat.size() > maxLoadedBytes / std::ssize(splat.getRawData()))
      return emitError(op->getLoc(), "a constant of ")
             << splat.getType() << " would unpack to more than the limit of "
             << maxLoadedGiB << " GiB";
  }
  return success();
}

LogicalResult checkSizes(ModuleOp module) {
  WalkResult walk = module.walk([](Block *block) {
    auto areSmall = [](ValueRange values) {
      return llvm::all_of(
          values, [](Value value) { return succeeded(checkSize(value)); });
    };
    auto isSmall = [&](Operation &op) {
      return areSmall(op.getResults()) && succeeded(checkSplats(&op));
    };
    return WalkResult(success(areSmall(block->getArguments()) &&
                              llvm::all_of(*block, isSmall)));
  });
  return failure(walk.wasInterrupted());
}

} // namespace qopt
