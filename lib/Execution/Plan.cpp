#include "Execution/Plan.h"

#include "Dialect/Constants.h"

#include <map>

using namespace mlir;

namespace qopt {

size_t countBytes(Value tensor) {
  return getTensorType(tensor).getNumElements() *
         getByteWidth(*getStorage(tensor.getType()));
}

namespace {

/// Gives out the lowest gap that fits, which keeps the arena small and warm.
class ArenaAllocator {
public:
  size_t allocate(size_t bytes) {
    bytes = llvm::alignTo(std::max<size_t>(bytes, 1), Plan::alignment);
    size_t offset = 0;
    for (auto [start, end] : live) {
      if (start - offset >= bytes)
        break;
      offset = end;
    }
    live[offset] = offset + bytes;
    peak = std::max(peak, offset + bytes);
    return offset;
  }
  void release(size_t offset) { live.erase(offset); }
  size_t getPeak() const { return peak; }

private:
  std::map<size_t, size_t> live;
  size_t peak = 0;
};

bool isView(Operation *op) { return isa<ReshapeOp, BitcastOp, ObserveOp>(op); }

} // namespace

Plan makePlan(func::FuncOp function) {
  Block &body = function.front();
  DenseMap<Value, Value> owners;
  auto getOwner = [&](Value value) { return owners.lookup_or(value, value); };
  DenseMap<Value, Operation *> lastUsers;
  for (Operation &op : body) {
    for (Value operand : op.getOperands())
      lastUsers[getOwner(operand)] = &op;
    if (isView(&op))
      owners[op.getResult(0)] = getOwner(op.getOperand(0));
  }

  Plan plan;
  DenseMap<Value, Buffer> buffers;
  for (BlockArgument argument : body.getArguments())
    buffers[argument] = {Buffer::Kind::Input, argument.getArgNumber()};
  Operation *terminator = body.getTerminator();
  for (auto [number, output] : llvm::enumerate(terminator->getOperands()))
    if (getOwner(output).getDefiningOp<LaunchOp>())
      buffers.try_emplace(getOwner(output),
                          Buffer{Buffer::Kind::Output, number});

  ArenaAllocator arena;
  for (Operation &op : body.without_terminator()) {
    Value result = op.getResult(0);
    if (isa<TensorType>(result.getType()) && isConstant(result)) {
      buffers[result] = {Buffer::Kind::Constant, plan.constants.size()};
      plan.constants.push_back(result);
    }
    if (isa<LaunchOp>(op) && !buffers.contains(result))
      buffers[result] = {Buffer::Kind::Arena,
                         arena.allocate(countBytes(result))};
    if (isa<LaunchOp, ObserveOp>(op)) {
      Step &step =
          plan.steps.emplace_back(Step{&op, {buffers[getOwner(result)]}});
      for (Value operand : op.getOperands())
        step.buffers.push_back(buffers[getOwner(operand)]);
    }
    for (Value operand : op.getOperands()) {
      auto buffer = buffers.find(getOwner(operand));
      if (buffer != buffers.end() &&
          buffer->second.kind == Buffer::Kind::Arena &&
          lastUsers[buffer->first] == &op)
        arena.release(buffer->second.at);
    }
  }
  for (Value output : terminator->getOperands())
    plan.outputs.push_back(buffers[getOwner(output)]);
  plan.arenaBytes = arena.getPeak();
  return plan;
}

} // namespace qopt
