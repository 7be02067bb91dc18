#include "Quantize/Refine/ChannelWeb.h"

#include "Base/Numerics/RangeSearch.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Constants.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace qopt {
namespace {

bool isChannelConstant(Value value) {
  return isConstant(value) &&
         (getRank(value) == 0 ||
          countElements(getShape(value)) == getShape(value).back());
}

/// A clamp such as ReLU6 does not commute with a gain. But gains are at least
/// 1, and ranges stay as they are, so it newly cuts only what the observer
/// after it would cut anyway.
bool isHiddenClamp(ElementwiseOp op) {
  return getFloatSplat(op.getInputs()[1]).value_or(1) <= 0 &&
         getFloatSplat(op.getInputs()[2]).value_or(-1) >= 0 &&
         llvm::all_of(op->getUsers(), llvm::IsaPred<ObserveOp>);
}

/// How many of the op's first operands carry a gain on to its result.
unsigned countCarriers(Operation *op) {
  auto isLast = [&](int64_t axis) {
    return axis + 1 == getRank(op->getOperand(0));
  };
  return TypeSwitch<Operation *, unsigned>(op)
      .Case<ObserveOp, ReshapeOp>([](auto) { return 1; })
      .Case([](PoolOp pool) { return pool.getTail().empty(); })
      .Case([&](ReduceOp reduce) {
        return reduce.getTail().empty() && !isLast(reduce.getAxes().back());
      })
      .Case([&](GatherOp gather) { return !isLast(gather.getAxis()); })
      .Case([](ElementwiseOp elementwise) -> unsigned {
        switch (elementwise.getFunction()) {
        case Function::Relu:
          return 1;
        case Function::Clamp:
          return isHiddenClamp(elementwise);
        case Function::Add:
        case Function::Sub:
          return 2;
        default:
          return 0;
        }
      })
      .Default(0U);
}

class WebFinder {
public:
  explicit WebFinder(WeightedLayers &layers) : layers(layers) {}

  ChannelWeb find(Value start) {
    values.insert(start);
    for (size_t visited = 0; visited < values.size();) {
      Value value = values[visited++];
      if (getShape(value).take_back() != getShape(start).take_back())
        web.isClosed = false;
      visitProducer(value.getDefiningOp());
      for (OpOperand &use : value.getUses())
        visitUse(use);
    }
    return std::move(web);
  }

private:
  WeightedLayer *findLayer(Operation *op) {
    auto *entry = layers.find(op);
    return entry == layers.end() ? nullptr : &entry->second;
  }

  /// The constant of a product such as a layer norm's scale.
  static OpOperand *findConstantFactor(Operation *op) {
    auto product = dyn_cast_if_present<ElementwiseOp>(op);
    if (!product || product.getFunction() != Function::Mul)
      return nullptr;
    // A uniform one is more likely part of an activation that is to be fused.
    for (OpOperand &factor : op->getOpOperands())
      if (isChannelConstant(factor.get()) &&
          countElements(getShape(factor.get())) > 1)
        return &factor;
    return nullptr;
  }

  void visitProducer(Operation *op) {
    if (WeightedLayer *layer = findLayer(op))
      return web.producers.push_back(layer);
    if (OpOperand *factor = findConstantFactor(op))
      return web.constants.push_back(factor);
    unsigned carriers = op ? countCarriers(op) : 0;
    if (carriers == 0) {
      web.isClosed = false;
      return;
    }
    if (auto observe = dyn_cast<ObserveOp>(op))
      web.observations.push_back(observe);
    if (getKind(op) == "clamp")
      web.limits = cutRange(*getFloatSplat(op->getOperand(1)),
                            *getFloatSplat(op->getOperand(2)),
                            web.limits.value_or(Range{-INFINITY, INFINITY}));
    for (OpOperand &operand : op->getOpOperands().take_front(carriers))
      if (carriers > 1 && isChannelConstant(operand.get()))
        web.constants.push_back(&operand);
      else
        values.insert(operand.get());
  }

  void visitUse(OpOperand &use) {
    Operation *user = use.getOwner();
    WeightedLayer *layer = findLayer(user);
    if (layer && use.getOperandNumber() == 0)
      web.readers.push_back(layer);
    else if (use.getOperandNumber() < countCarriers(user))
      values.insert(user->getResult(0));
    else if (!isa<tensor::DimOp>(user))
      web.isClosed = false;
  }

  WeightedLayers &layers;
  llvm::SetVector<Value> values;
  ChannelWeb web;
};

} // namespace

ChannelWeb findChannelWeb(ObserveOp start, WeightedLayers &layers) {
  return WebFinder(layers).find(start);
}

} // namespace qopt
