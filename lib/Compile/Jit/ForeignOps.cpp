#include "Compile/Jit/ForeignOps.h"

#include "Compile/Jit/Upstream.h"
#include "Compile/Legalize/Legalize.h"
#include "IR/Dialect/External.h"
#include "IR/Dialect/Graphs.h"
#include "IR/Dialect/Shapes.h"
#include "IR/Rewrite/SymbolicShapes.h"
#include "Import/Linalg/Linalg.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

namespace qopt {

static bool fitsBuffer(Value value) {
  return isa<RankedTensorType>(value.getType()) && getStorage(value.getType());
}

static Evaluator findEvaluator(Operation *op) {
  return getEvaluator(op->getContext(), op->getName().getStringRef());
}

/// The operand whose symbolic sizes `result` is taken to have, or null.
static Value findShapeSource(OpResult result) {
  if (auto writer = dyn_cast<DestinationStyleOpInterface>(result.getOwner()))
    return writer.getTiedOpOperand(result)->get();
  Operation *op = result.getOwner();
  if (!findEvaluator(op) && !op->hasTrait<OpTrait::Elementwise>())
    return {};
  for (Value operand : op->getOperands())
    if (isa<RankedTensorType>(operand.getType()) &&
        llvm::all_of(llvm::enumerate(getShape(result)), [&](auto axis) {
          return axis.value() != anySize ||
                 (std::cmp_less(axis.index(), getRank(operand)) &&
                  getShape(operand)[axis.index()] == anySize);
        }))
      return operand;
  return {};
}

bool canEvaluate(Operation *op) {
  if (isa<tensor::CastOp>(op))
    return true;
  bool hasWay = findEvaluator(op)
                    ? llvm::all_of(op->getOperands(), fitsBuffer) &&
                          llvm::all_of(op->getResults(), fitsBuffer)
                    : hasUpstreamLowering(op);
  return hasWay && llvm::all_of(op->getResults(), [](OpResult result) {
           return !fitsBuffer(result) ||
                  getTensorType(result).hasStaticShape() ||
                  findShapeSource(result);
         });
}

namespace {

/// Copies an op to a function of the tensors that it reads. What gives it
/// anything else, such as a scalar, is copied too.
class Outliner {
public:
  /// Null if something that is needed cannot be copied.
  OwningOpRef<func::FuncOp> outline(OpResult result, StringRef name) {
    Operation *op = result.getOwner();
    auto function = func::FuncOp::create(
        op->getLoc(), name, FunctionType::get(op->getContext(), {}, {}));
    OwningOpRef<func::FuncOp> owner = function;
    body = function.addEntryBlock();
    if (findEvaluator(op))
      llvm::for_each(op->getOperands(), [&](Value x) { addInput(x); });
    if (!copy(op))
      return nullptr;
    auto builder = OpBuilder::atBlockEnd(body);
    func::ReturnOp::create(builder, op->getLoc(), copies.lookup(result));
    function.setType(
        builder.getFunctionType(body->getArgumentTypes(), result.getType()));
    return owner;
  }

  SmallVector<Value> inputs;

private:
  void addInput(Value value) {
    inputs.push_back(value);
    copies.map(value, body->addArgument(value.getType(), value.getLoc()));
  }

  bool copy(Operation *op) {
    SetVector<Value> reads(op->operand_begin(), op->operand_end());
    getUsedValuesDefinedAbove(op->getRegions(), reads);
    for (Value value : reads) {
      Operation *producer = value.getDefiningOp();
      if (copies.contains(value))
        continue;
      if (fitsBuffer(value))
        addInput(value);
      else if (!producer || !hasUpstreamLowering(producer) || !copy(producer))
        return false;
    }
    body->push_back(op->clone(copies));
    return true;
  }

  Block *body = nullptr;
  IRMapping copies;
};

} // namespace

/// An evaluator gives all of its op's results, of which `function` returns one.
static Evaluator selectResult(func::FuncOp function,
                              const Evaluator &evaluator) {
  auto result = cast<OpResult>(function.front().back().getOperand(0));
  return [=](Operation *,
             ArrayRef<Tensor> inputs) -> FailureOr<std::vector<Tensor>> {
    auto all = evaluator(result.getOwner(), inputs);
    if (failed(all) || all->size() != result.getOwner()->getNumResults())
      return failed(all) ? all : std::vector<Tensor>();
    return std::vector{std::move((*all)[result.getResultNumber()])};
  };
}

void ForeignOps::take(OpResult result) {
  Operation *op = result.getOwner();
  std::string name;
  for (size_t number = outlined.size();
       name.empty() || getEvaluator(op->getContext(), name); ++number)
    name = (op->getName().getStringRef() + "#" + Twine(number)).str();
  Outliner outliner;
  OwningOpRef<func::FuncOp> function = outliner.outline(result, name);
  if (!function)
    return;
  std::optional<size_t> shapeSource;
  if (!getTensorType(result).hasStaticShape())
    shapeSource = llvm::find(outliner.inputs, findShapeSource(result)) -
                  outliner.inputs.begin();
  if (shapeSource == outliner.inputs.size())
    return;
  Evaluator own = findEvaluator(op);
  if (!own) {
    std::string cause = explainRefusal(op);
    emitRemark(op->getLoc(), codegen::describeForeign(op))
        << " runs in scalar code from upstream's lowering: "
        << (cause.empty() ? "qopt has no counterpart of it" : cause);
  }
  setEvaluator(op->getContext(), name,
               own ? selectResult(*function, own)
                   : lowerUpstream(*function, shapeSource));
  outlined.push_back(std::move(function));

  OpBuilder builder(op);
  SmallVector<Value> sizes;
  for (auto [axis, size] : llvm::enumerate(getShape(result)))
    if (size == anySize)
      sizes.push_back(tensor::DimOp::create(builder, op->getLoc(),
                                            findShapeSource(result), axis));
  result.replaceAllUsesWith(
      ExternalOp::create(builder, op->getLoc(), result.getType(),
                         outliner.inputs, sizes, getShape(result), name));
}

LogicalResult ForeignOps::takeFrom(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return success();
  SmallVector<Operation *> ops = collectOps(function.front());
  for (Operation *op : llvm::reverse(ops)) {
    if (!codegen::isForeign(op) || !canEvaluate(op))
      continue;
    for (OpResult result : op->getResults())
      if (fitsBuffer(result) && !result.use_empty() && !isa<tensor::CastOp>(op))
        take(result);
    if (op->use_empty())
      op->erase();
  }
  return outlined.empty() ? success() : refineShapes(function);
}

ForeignOps::~ForeignOps() {
  for (OwningOpRef<func::FuncOp> &function : outlined)
    setEvaluator(function->getContext(), function->getName(), nullptr);
}

} // namespace qopt
