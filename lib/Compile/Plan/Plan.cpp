#include "Compile/Plan/Plan.h"

#include "IR/Analysis/SizeAnalysis.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Constants.h"

using namespace mlir;

namespace qopt::codegen {

using runtime::Buffer;
using runtime::Instruction;

/// The tensor whose memory `value` is a view of, or else itself.
static Value getOwner(Value value) {
  while (
      isa_and_present<ReshapeOp, BitcastOp, ObserveOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

static bool isInstruction(Operation &op) {
  return isa<LaunchOp, ObserveOp, ReadSizeOp>(op);
}

/// The tensor that an instruction gives, then those that it reads.
static SmallVector<Value> getTensors(Operation &op) {
  if (isa<ReadSizeOp>(op))
    return op.getOperands();
  auto launch = dyn_cast<LaunchOp>(op);
  SmallVector<Value> tensors = {op.getResult(0)};
  llvm::append_range(tensors, launch ? launch.getInputs() : op.getOperands());
  return tensors;
}

static bool hasLateSizes(SizeAnalysis &sizes, Value tensor) {
  return llvm::any_of(sizes.getExtents(tensor),
                      std::mem_fn(&Extent::dependsOnData));
}

LogicalResult planBuffers(func::FuncOp function) {
  SizeAnalysis sizes(function);
  if (failed(sizes.run()))
    return failure();
  Block &body = function.front();
  // A caller cannot set memory aside for a size that depends on data.
  for (auto [number, output] : llvm::enumerate(body.back().getOperands()))
    if (auto launch = getOwner(output).getDefiningOp<LaunchOp>();
        launch && !launch.getOutput() && !hasLateSizes(sizes, output) &&
        !hasLateSizes(sizes, launch))
      launch.setOutput(number);
  uint64_t instruction = 0;
  auto keepAlive = [&](Value tensor) {
    if (auto launch = getOwner(tensor).getDefiningOp<LaunchOp>();
        launch && !launch.getOutput())
      launch.setLastUse(instruction);
  };
  for (Operation &op : llvm::make_filter_range(body, isInstruction)) {
    llvm::for_each(getTensors(op), keepAlive);
    ++instruction;
  }
  llvm::for_each(body.back().getOperands(), keepAlive);
  return success();
}

namespace {

class PlanReader {
public:
  PlanReader(SizeAnalysis &sizes, function_ref<int64_t(Value)> placeConstant)
      : sizes(sizes), placeConstant(placeConstant) {}

  Plan read(Block &body) {
    for (Operation &op : llvm::make_filter_range(body, isInstruction))
      addInstruction(op);
    for (Value output : body.back().getOperands()) {
      plan.outputs.push_back({getBuffer(output), hasLateSizes(sizes, output)});
      llvm::append_range(plan.outputSizes, getShapeFormulas(output));
    }
    for (const auto &[condition, message] : sizes.getRequirements())
      plan.checks.push_back(
          {sizes.table.getNumber(condition), addText(message)});
    plan.formulas = sizes.table.getFormulas();
    for (const Instruction &instruction : plan.instructions)
      if (instruction.kind == Instruction::Kind::ReadSize)
        plan.formulas[llvm::to_underlying(instruction.tasks)] = {
            runtime::Formula::Kind::Read};
    return std::move(plan);
  }

private:
  runtime::Text addText(StringRef text) {
    auto start = static_cast<runtime::Text>(plan.text.size());
    llvm::append_range(plan.text, text);
    plan.text.push_back('\0');
    return start;
  }

  SmallVector<runtime::Size> getShapeFormulas(Value tensor) {
    return llvm::map_to_vector(
        sizes.getExtents(tensor),
        [&](const Extent &size) { return sizes.table.getNumber(size); });
  }

  /// `constant`, plus `size` if there is one.
  runtime::Size getFormula(Value size, int64_t constant = 0) {
    return sizes.table.getNumber((size ? sizes.getExtent(size) : 0) + constant);
  }

  int64_t getBuffer(Value tensor) {
    Value owner = getOwner(tensor);
    auto [entry, isNew] = buffers.try_emplace(owner, plan.buffers.size());
    if (!isNew)
      return entry->second;
    Buffer &buffer = plan.buffers.emplace_back();
    buffer.bytes =
        sizes.table.getNumber(multiply(sizes.getExtents(owner)) *
                              getByteWidth(*getStorage(owner.getType())));
    auto launch = owner.getDefiningOp<LaunchOp>();
    if (auto input = dyn_cast<BlockArgument>(owner)) {
      buffer.kind = Buffer::Kind::Input;
      buffer.at = input.getArgNumber();
    } else if (!launch) {
      buffer.kind = Buffer::Kind::Constant;
      buffer.at = placeConstant(owner);
    } else if (launch.getOutput()) {
      buffer.kind = Buffer::Kind::Output;
      buffer.at = *launch.getOutput();
    } else {
      buffer.firstInstruction = std::ssize(plan.instructions);
      buffer.lastInstruction = *launch.getLastUse();
    }
    return entry->second;
  }

  void addInstruction(Operation &op) {
    Instruction instruction{.kind = Instruction::Kind::Observe};
    if (auto launch = dyn_cast<LaunchOp>(op))
      instruction = describeLaunch(launch);
    else if (isa<ReadSizeOp>(op))
      instruction = {.kind = Instruction::Kind::ReadSize,
                     .tasks = getFormula(op.getResult(0))};
    instruction.firstSlot = std::ssize(plan.slots);
    for (Value tensor : getTensors(op))
      plan.slots.push_back(getBuffer(tensor));
    instruction.slots = std::ssize(plan.slots) - instruction.firstSlot;
    plan.instructions.push_back(instruction);
    plan.sources.push_back({&op, getShapeFormulas(getTensors(op).front())});
  }

  Instruction describeLaunch(LaunchOp launch) {
    StringAttr name = launch.getKernel().getLeafReference();
    auto [kernel, isNew] = kernels.try_emplace(name, plan.kernels.size());
    if (isNew)
      plan.kernels.push_back(name.str());
    auto firstSize = static_cast<int32_t>(plan.kernelSizes.size());
    for (Value size : launch.getSizes())
      plan.kernelSizes.push_back(getFormula(size));
    return {.kernel = kernel->second,
            .firstSize = firstSize,
            .sizes = static_cast<int32_t>(launch.getSizes().size()),
            .tasks = getFormula(launch.getMoreTasks(), launch.getTasks()),
            .isSerial = getFormula(launch.getSerialIf(), launch.getSerial()),
            // Only a gather or a scatter can fail.
            .failure = addText(
                ("cannot run " + name.strref().rsplit('_').first + " '" +
                 getSourceName(launch) + "': an index is out of range")
                    .str())};
  }

  SizeAnalysis &sizes;
  function_ref<int64_t(Value)> placeConstant;
  Plan plan;
  DenseMap<Value, int64_t> buffers;
  DenseMap<StringAttr, int32_t> kernels;
};

} // namespace

FailureOr<Plan> Plan::read(func::FuncOp function,
                           function_ref<int64_t(Value)> placeConstant) {
  SizeAnalysis sizes(function);
  if (failed(sizes.run()))
    return failure();
  return PlanReader(sizes, placeConstant).read(function.front());
}

} // namespace qopt::codegen
