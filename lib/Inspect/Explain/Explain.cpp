#include "Inspect/Explain/Explain.h"

#include "Compile/Fuse/Fuse.h"
#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Blocks.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Entry.h"
#include "IR/Rewrite/RunPasses.h"
#include "Import/Prepare/Prepare.h"
#include "Inspect/Explain/Contractions.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/Interfaces/CallInterfaces.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace qopt {

GroupExplanation explainCodes(Value codes) {
  GroupExplanation group{"", "the model came with it", Quantization::of(codes)};
  Operation *op = codes.getDefiningOp();
  if (auto sharing =
          op ? op->getAttrOfType<ArrayAttr>(attr::sharing) : ArrayAttr()) {
    group.name = cast<StringAttr>(sharing[0]).str();
    StringRef why = cast<StringAttr>(sharing[1]);
    group.why = why.empty() ? ownSpecReason : why;
  }
  return group;
}

namespace {

/// Converts an observed model, with made-up ranges where it has none. Returns
/// whether all were real.
FailureOr<bool> convertObservers(ModuleOp module) {
  bool hasScales = true;
  for (auto observer : module.getOps<ObserverOp>()) {
    if (observer.getMin() || !isa<PlainSpecAttr>(observer.getSpec()))
      continue;
    observer.setMin(-1.0F);
    observer.setMax(1.0F);
    hasScales = false;
  }
  PassManager passes(module.getContext());
  passes.addPass(createConvertPass());
  if (failed(runPasses(passes, module)))
    return failure();
  return hasScales;
}

std::optional<GroupExplanation> explainResult(Value value) {
  if (holdsCodes(value))
    return explainCodes(value);
  Operation *first = nullptr;
  for (Operation *user : value.getUsers())
    if (isa<QuantizeOp>(user) && user->getBlock() == value.getParentBlock() &&
        (!first || user->isBeforeInBlock(first)))
      first = user;
  if (!first)
    return std::nullopt;
  return explainCodes(first->getResult(0));
}

int64_t countMultiplyAdds(QuantizableOpInterface op) {
  int64_t count =
      op.getReductionDepth() == anySize ? 1 : op.getReductionDepth();
  for (int64_t size : getShape(op->getResult(0)))
    count *= size == anySize ? 1 : size;
  return count;
}

bool givesOneTensor(Operation *op) {
  return op->getNumResults() == 1 &&
         isa<RankedTensorType>(op->getResult(0).getType());
}

bool isInFloat(Operation *op) {
  auto matmul = dyn_cast<BlockMatMulOp>(op);
  return matmul && matmul.getInFloat();
}

OpExplanation explainOp(Operation *op) {
  OpExplanation row{.name = getSourceName(op).str(), .kind = getKind(op).str()};
  if (std::optional<int64_t> count = countForeignMultiplyAdds(op);
      count && getRole(op) != Role::Contraction) {
    row.role = Role::Contraction;
    row.computesReals = true;
    row.multiplyAdds = *count;
    row.floatReason = "qopt cannot convert it from its dialect";
    return row;
  }
  if (auto quantizable = dyn_cast<QuantizableOpInterface>(op)) {
    row.role = quantizable.getQuantRole();
    row.multiplyAdds = givesOneTensor(op) ? countMultiplyAdds(quantizable) : 1;
  }
  if (BlocksAttr weights = getBlocks(op)) {
    row.role = isa<BlockMatMulOp>(op) ? Role::Contraction : Role::Movement;
    row.ruleReason = llvm::formatv("{0}-bit weights in blocks of {1}",
                                   weights.getBits(), weights.getBlockSize());
    if (isInFloat(op))
      row.floatReason = "the model asks for float activations";
  }
  row.computesReals = row.role == Role::Contraction ||
                      isFloatTensor(op->getResult(0)) ||
                      holdsCodes(op->getResult(0));
  if (auto reason = op->getAttrOfType<StringAttr>(attr::floatReason))
    row.floatReason = reason.str();
  if (auto reason = op->getAttrOfType<StringAttr>(attr::dynamicReason))
    row.dynamicReason = reason.str();
  if (auto reason = op->getAttrOfType<StringAttr>(attr::reason))
    row.ruleReason = reason.str();
  row.isRequested = op->hasAttr(attr::requested);
  row.result = explainResult(op->getResult(0));
  for (OpOperand &operand : op->getOpOperands()) {
    Value value = operand.get();
    auto scaled = value.getDefiningOp<ElementwiseOp>();
    bool isDynamic = scaled && scaled->hasAttr(attr::sharing);
    if (isDynamic)
      value = scaled.getInputs()[0];
    if (auto dequantize = value.getDefiningOp<DequantizeOp>())
      value = dequantize.getInput();
    if (holdsCodes(value))
      row.operands.emplace_back(operand.getOperandNumber(), explainCodes(value))
          .second.isDynamic = isDynamic;
  }
  return row;
}

/// The ops of `entry` and of all that it calls, in regions too, but not in
/// epilogues.
SmallVector<Operation *> collectReachableOps(func::FuncOp entry) {
  SmallVector<Operation *> ops;
  for (func::FuncOp function : collectCallees(entry))
    function.walk<WalkOrder::PreOrder>([&](Operation *op) {
      ops.push_back(op);
      return isa<TailOpInterface>(op) ? WalkResult::skip()
                                      : WalkResult::advance();
    });
  return ops;
}

bool needsRow(Operation *op, const ConstantValues &constants) {
  if (op->getNumResults() == 1 && constants.contains(op->getResult(0)))
    return false;
  auto quantizable = dyn_cast<QuantizableOpInterface>(op);
  if ((quantizable && quantizable.getQuantRole() == Role::Contraction &&
       op->getNumResults() > 0) ||
      countForeignMultiplyAdds(op))
    return true;
  return givesOneTensor(op) && !op->hasAttr(attr::sharing) &&
         !isa<QuantizeOp, DequantizeOp, BitcastOp, ControlFlowOpInterface,
              func::CallOp, RegionBranchOpInterface>(op);
}

bool readsCodes(Operation *op) {
  if (getBlocks(op))
    return !isInFloat(op);
  return isa<MapOp, ElementwiseOp>(op)
             ? llvm::any_of(op->getOperands(), holdsCodes)
             : op->getNumOperands() > 0 && holdsCodes(op->getOperand(0));
}

/// Fusion keeps the locations of what it merges, so a row's number rides there.
struct RowMarker {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(RowMarker)
};

void markRow(Operation *op, size_t row) {
  op->setLoc(OpaqueLoc::get(row, TypeID::get<RowMarker>(), op->getLoc()));
}

llvm::SmallSetVector<size_t, 4> findRows(Operation *op) {
  llvm::SmallSetVector<size_t, 4> rows;
  op->getLoc()->walk([&](Location location) {
    auto mark = dyn_cast<OpaqueLoc>(location);
    if (mark && mark.getUnderlyingTypeID() == TypeID::get<RowMarker>())
      rows.insert(mark.getUnderlyingLocation());
    return WalkResult::advance();
  });
  return rows;
}

void recordOutcome(Operation *fused, ArrayRef<size_t> numbers,
                   std::vector<OpExplanation> &rows) {
  auto reason = fused->getAttrOfType<StringAttr>(attr::floatReason);
  for (size_t number : numbers) {
    OpExplanation &row = rows[number];
    // A float op may still have a dequantize folded into its kernel.
    row.isInteger |= readsCodes(fused) &&
                     (row.floatReason.empty() || row.role == Role::Movement);
    if (reason && row.floatReason.empty())
      row.floatReason = reason.str();
    for (size_t other : numbers)
      if (rows[other].name != row.name &&
          !llvm::is_contained(row.fusedWith, rows[other].name))
        row.fusedWith.push_back(rows[other].name);
  }
}

} // namespace

FailureOr<Explanation> explain(ModuleOp original) {
  OwningOpRef<ModuleOp> module = original.clone();
  // Another tool's Q/DQ model is still in that tool's layout.
  if (!original->hasAttr(attr::version) && failed(prepare(*module)))
    return failure();
  FailureOr<bool> hasScales = convertObservers(*module);
  FailureOr<func::FuncOp> function = findEntry(*module);
  if (failed(hasScales) || failed(function))
    return failure();
  FailureOr<Signature> signature = getSignature(*function);
  if (failed(signature))
    return failure();
  nameAnonymousOps(*module);
  moveNamesToLocations(*module);

  Explanation explanation{.hasScales = *hasScales};
  std::vector<OpExplanation> &rows = explanation.ops;
  for (auto [port, argument] :
       llvm::zip(signature->inputs, function->getArguments()))
    rows.push_back({.name = port.name,
                    .kind = "input",
                    .result = explainResult(argument)});
  ConstantValues constants(*module);
  for (Operation *op : collectReachableOps(*function)) {
    if (!needsRow(op, constants))
      continue;
    rows.push_back(explainOp(op));
    markRow(op, rows.size() - 1);
  }

  if (failed(fuse(*module, "")))
    return failure();
  std::vector<bool> survives(rows.size());
  for (Operation *op : collectReachableOps(*function)) {
    if (isa<QuantizeOp, DequantizeOp, ConstantOp>(op))
      continue;
    auto numbers = findRows(op);
    recordOutcome(op, numbers.getArrayRef(), rows);
    for (size_t number : numbers)
      survives[number] = true;
  }
  for (auto [row, survived] : llvm::zip(rows, survives)) {
    // An op that fusion folded away costs nothing, so its annotation stands.
    row.isInteger |= !survived && row.floatReason.empty();
    row.isInteger |= row.computesReals && original->hasAttr(attr::integerOnly);
    if (row.isInteger || !row.computesReals)
      row.floatReason.clear();
    else if (row.floatReason.empty())
      row.floatReason = "its inputs are not quantized";
  }
  return explanation;
}

int64_t countWeightBytes(ModuleOp module) {
  int64_t bytes = 0;
  DenseSet<Attribute> counted;
  module.walk([&](Operation *op) {
    if (BlocksAttr weights = getBlocks(op);
        weights && counted.insert(weights).second)
      bytes += countBytes(weights);
    Value value = op->getNumResults() == 1 ? op->getResult(0) : Value();
    if (!value || !isa<RankedTensorType>(value.getType()) || !isConstant(value))
      return;
    bytes += getTensorType(value).getNumElements() *
             getByteWidth(*getStorage(value.getType()));
    if (holdsCodes(value))
      bytes += Quantization::of(value).params.size() * sizeof(float);
  });
  return bytes;
}

} // namespace qopt
