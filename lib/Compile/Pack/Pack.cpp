#include "Compile/Pack/Pack.h"

#include "Compile/Forms/Choice.h"
#include "Compile/Forms/Sparse.h"
#include "Compile/Pack/Packers.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Blocks.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace qopt::codegen {

/// A constant that the context owns without hashing or copying it.
static TypedAttr createResource(RankedTensorType type,
                                function_ref<void(char *)> fill) {
  size_t bytes = type.getNumElements() * type.getElementTypeBitWidth() / 8;
  if (bytes == 0)
    return DenseElementsAttr::getFromRawBuffer(type, {});
  constexpr size_t cacheLine = 64;
  auto *data = static_cast<char *>(llvm::allocate_buffer(bytes, cacheLine));
  std::fill_n(data, bytes, 0);
  fill(data);
  // Bytecode would be unreadable from a buffer that is less aligned than it
  // states.
  AsmResourceBlob blob(
      ArrayRef(data, bytes), alignof(int32_t),
      [](void *start, size_t size, size_t) {
        llvm::deallocate_buffer(start, size, cacheLine);
      },
      /*dataIsMutable=*/false);
  return DenseResourceElementsAttr::get(type, "packed", std::move(blob));
}

static TypedAttr pack(const Unit &unit, Operation *op, const Choice &choice,
                      RankedTensorType type, WeightCache &cache) {
  Value weights = op->getOperand(1);
  auto packOnce = [&](auto packer, const auto &layout,
                      ArrayRef<int64_t> parameters) {
    Attribute contents;
    matchPattern(weights, m_Constant(&contents));
    Builder builder(op);
    TypedAttr &packed = cache[builder.getArrayAttr(
        {contents, TypeAttr::get(weights.getType()), TypeAttr::get(type),
         builder.getDenseI64ArrayAttr(parameters)})];
    if (!packed)
      packed = createResource(
          type, [&](char *bytes) { packer(layout, weights, bytes); });
    return packed;
  };

  auto conv = dyn_cast<ConvOp>(op);
  if (choice.form == KernelForm::Winograd)
    return packOnce(packWinograd, WinogradPlan(unit, conv, choice.tile.rows),
                    {});
  if (choice.form == KernelForm::Channelwise) {
    DepthwiseLayout layout(conv, unit.target, choice.tile);
    return packOnce(
        packDepthwise, layout,
        {layout.sumsDoubles, layout.multipliesPairs, layout.zeroPoint});
  }
  if (choice.form == KernelForm::Interleaved) {
    InterleavedLayout layout(conv, unit.target);
    return packOnce(packInterleaved, layout, {layout.terms, layout.zeroPoint});
  }
  WeightLayout layout = choice.form == KernelForm::Sparse
                            ? getSparseLayout(conv)
                            : Contraction(unit, op, choice.tile).layout;
  return packOnce(packDirect, layout,
                  {layout.groups, layout.run.getStatic(), layout.isDepthMajor,
                   layout.hasSignedInputs, layout.inputZeroPoint,
                   layout.tile.width, layout.getKGroupWords(),
                   layout.dot ? llvm::to_underlying(*layout.dot) : -1});
}

static TypedAttr pack(BlocksAttr weights, WeightCache &cache) {
  TypedAttr &packed = cache[weights];
  if (packed)
    return packed;
  BlockLayout layout(weights);
  return packed = createResource(getPackedType(weights), [&](char *bytes) {
           packBlocks(layout, weights, bytes);
         });
}

LogicalResult packWeights(Unit &unit, WeightCache &cache) {
  for (Operation &op : unit.getGraph()) {
    if (BlocksAttr weights = getBlocks(&op))
      op.setAttr(attr::packed, pack(weights, cache));
    if (!isa<ConvOp, MatMulOp>(op))
      continue;
    FailureOr<Choice> choice = getChoice(unit, &op);
    if (failed(choice))
      return failure();
    if (RankedTensorType type = getPackedType(unit, &op, *choice))
      op.setAttr(attr::packed, pack(unit, &op, *choice, type, cache));
  }
  return success();
}

} // namespace qopt::codegen
