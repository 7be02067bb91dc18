#include "Import/Prepare/WrittenAnnotations.h"

#include "IR/Dialect/Annotations.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace qopt {

/// What is said of a whole op. The list of operand specs is among it, emptied.
static constexpr StringLiteral flagNames[] = {attr::allowImplicitSharing,
                                              attr::floatReason,
                                              attr::requested,
                                              attr::dynamicReason,
                                              attr::reason,
                                              attr::balance,
                                              attr::rowwise,
                                              attr::operands,
                                              originAttribute};

static NamedAttrList getFlags(Operation *op) {
  NamedAttrList flags;
  for (StringRef name : flagNames)
    if (Attribute value = op->getDiscardableAttr(name))
      flags.set(name, value);
  return flags;
}

static void addFlags(Operation *op, const NamedAttrList &flags) {
  for (NamedAttribute flag : flags)
    if (!op->hasAttr(flag.getName()) ||
        flag.getValue() == BoolAttr::get(op->getContext(), false))
      op->setAttr(flag.getName(), flag.getValue());
}

bool hasWrittenAnnotations(ModuleOp module) {
  return module
      .walk([](Operation *op) {
        return getFlags(op).empty() && !getResultSpec(op)
                   ? WalkResult::advance()
                   : WalkResult::interrupt();
      })
      .wasInterrupted();
}

namespace {
/// Marks the location that holds the number of an annotated op.
struct OriginTag {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(OriginTag)
};
} // namespace

static std::optional<size_t> findOrigin(Operation *op) {
  auto tag = dyn_cast<OpaqueLoc>(op->getLoc());
  if (!tag || tag.getUnderlyingTypeID() != TypeID::get<OriginTag>())
    return std::nullopt;
  return tag.getUnderlyingLocation();
}

/// The ops that read a tensor which comes from an argument.
static DenseSet<Operation *> findDataReaders(ModuleOp module) {
  DenseSet<Operation *> readers;
  module.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (llvm::any_of(op->getOperands(), [&](Value operand) {
          return isa<TensorType>(operand.getType()) &&
                 (isa<BlockArgument>(operand) ||
                  readers.contains(operand.getDefiningOp()));
        }))
      readers.insert(op);
  });
  return readers;
}

void WrittenAnnotations::detach(ModuleOp module) {
  DenseSet<Operation *> readers = findDataReaders(module);
  sites.mark(module);
  SmallVector<Operation *> annotated;
  module.walk([&](Operation *op) {
    // A flag means nothing on a constant, and must not keep it from folding.
    if (sites.owns(op) || (readers.contains(op) && !getFlags(op).empty()))
      annotated.push_back(op);
  });
  for (Operation *op : annotated) {
    int64_t number = std::ssize(origins);
    origins.push_back({op->getLoc(), getFlags(op)});
    origins.back().flags.set(originAttribute,
                             Builder(op).getI64IntegerAttr(number));
    op->setLoc(OpaqueLoc::get(number, TypeID::get<OriginTag>(), op->getLoc()));
    if (op->getNumResults() != 1 || !isFloatTensor(op->getResult(0)))
      continue;
    // A result with no site gets a fence, in case the op only moves elements.
    Operation *reader = op->hasOneUse() ? *op->user_begin() : nullptr;
    std::optional<SiteMarker> marker = SiteMarker::of(reader);
    if (!marker || !marker->isResult)
      reader = SiteMarker{.isResult = true}.markResult(op);
    reader->setLoc(op->getLoc());
  }
}

/// Whether conversion made `op` to compute a tensor, as opposed to a size.
static bool takesFlags(Operation *op) {
  return llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>) &&
         !isa<tensor::CastOp>(op) && !op->hasTrait<OpTrait::ConstantLike>();
}

void WrittenAnnotations::attachFlags(func::FuncOp function) {
  SmallVector<std::pair<Operation *, Origin *>> parts;
  SmallVector<std::pair<ObserveOp, Origin *>> fences;
  function.walk([&](Operation *op) {
    std::optional<size_t> number = findOrigin(op);
    if (!number)
      return;
    Origin &origin = origins[*number];
    if (std::optional<SiteMarker> marker = SiteMarker::of(op)) {
      if (marker->site == SiteMarker::noSite)
        fences.emplace_back(op, &origin);
      return;
    }
    op->setLoc(origin.location);
    if (!takesFlags(op))
      return;
    parts.emplace_back(op, &origin);
    if (onlyChangesLayout(op))
      return;
    origin.onlyChangesLayout = false;
    origin.onlyMoves &=
        isa<BroadcastOp, ConcatOp, GatherOp, PadOp, SliceOp>(op);
  });
  // The transposes around an op that computes must stay free to cancel.
  for (auto [op, origin] : parts)
    if (origin->onlyChangesLayout || !onlyChangesLayout(op))
      addFlags(op, origin->flags);
  // An op that computes may merge with others, which then take its flags.
  for (auto [fence, origin] : fences) {
    if (origin->onlyMoves)
      continue;
    fence.replaceAllUsesWith(fence.getInput());
    fence.erase();
  }
}

/// `root`, and the ops that only it needs.
static llvm::SetVector<Operation *> findDyingOps(Operation *root) {
  llvm::SetVector<Operation *> dying;
  dying.insert(root);
  auto isDying = [&](Operation *op) { return dying.contains(op); };
  for (size_t next = 0; next < dying.size(); ++next)
    for (Value operand : dying[next]->getOperands())
      if (Operation *producer = operand.getDefiningOp();
          producer && isPure(producer) &&
          llvm::all_of(producer->getUsers(), isDying))
        dying.insert(producer);
  return dying;
}

void WrittenAnnotations::notifyOperationReplaced(Operation *op,
                                                 ValueRange replacement) {
  if (replacement.size() != 1 || !replacement[0] || SiteMarker::of(op))
    return;
  Operation *heir = replacement[0].getDefiningOp();
  bool movesOnly = onlyChangesLayout(op);
  while (movesOnly ? isa_and_nonnull<tensor::CastOp>(heir)
                   : onlyChangesLayout(heir))
    heir = heir->getOperand(0).getDefiningOp();
  if (!heir || !takesFlags(heir) || SiteMarker::of(heir) ||
      movesOnly != onlyChangesLayout(heir))
    return;
  if (!llvm::is_contained(op->getOperands(), replacement[0])) {
    for (Operation *dying : findDyingOps(op))
      addFlags(heir, getFlags(dying));
  } else if (!movesOnly && !allowsImplicitSharing(op)) {
    // The op was folded into its producer, which now has its outgoing edges.
    heir->setAttr(attr::allowImplicitSharing,
                  BoolAttr::get(op->getContext(), false));
  }
}

/// Whether a spec on the result of `op` would concern only `marker`.
static bool feedsOnly(Operation *op, Operation *marker) {
  return op && op->getNumResults() == 1 && !SiteMarker::of(op) &&
         llvm::all_of(op->getUsers(), [&](Operation *user) {
           return user == marker || isa<tensor::DimOp>(user);
         });
}

void WrittenAnnotations::replaceLostOps(ModuleOp module) {
  module.walk([&](ObserveOp marker) {
    std::optional<size_t> number = findOrigin(marker);
    if (!number)
      return;
    const Origin &origin = origins[*number];
    Value input = marker.getInput();
    Operation *producer = input.getDefiningOp();
    OpBuilder builder(marker);
    if (isConstant(input)) {
      // Equal constants have become one op.
      producer = builder.clone(*producer);
      producer->setLoc(origin.location);
    } else if (!feedsOnly(producer, marker) ||
               (origin.onlyMoves && producer->getAttr(originAttribute) !=
                                        origin.flags.get(originAttribute))) {
      producer =
          TransposeOp::create(builder, origin.location, input.getType(), input,
                              llvm::to_vector(llvm::seq(getRank(input))));
      addFlags(producer, origin.flags);
    }
    marker.getInputMutable().assign(producer->getResult(0));
  });
  module.walk(
      [](Operation *op) { op->removeDiscardableAttr(originAttribute); });
}

} // namespace qopt
