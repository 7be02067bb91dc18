#include "Compile/Jit/Plan.h"

#include "Compile/Emit/Symbolic/Symbolic.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Constants.h"

using namespace mlir;

namespace qopt {

using runtime::Buffer;
using runtime::Instruction;

size_t countBytes(Value tensor) {
  return getTensorType(tensor).getNumElements() *
         getByteWidth(*getStorage(tensor.getType()));
}

namespace {

bool isStatic(Value tensor) { return getTensorType(tensor).hasStaticShape(); }

bool isView(Operation *op) { return isa<ReshapeOp, BitcastOp, ObserveOp>(op); }

/// The tensor whose memory `value` is a view of, or else itself.
Value getOwner(Value value) {
  while (value.getDefiningOp() && isView(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

class Planner {
public:
  Planner(func::FuncOp function, codegen::SymbolicFunction &symbolic,
          const PlanOptions &options)
      : body(function.front()), symbolic(symbolic), shapes(symbolic.shapes),
        options(options) {}

  FailureOr<Plan> run() {
    for (BlockArgument input : body.getArguments())
      addBuffer(input,
                input == symbolic.sizes ? Buffer::Kind::Sizes
                                        : Buffer::Kind::Input,
                input.getArgNumber());
    OperandRange outputs = body.getTerminator()->getOperands();
    for (auto [number, output] : llvm::enumerate(outputs))
      if (Value owner = getOwner(output);
          !buffers.contains(owner) && !isConstant(owner))
        addBuffer(owner, Buffer::Kind::Output, number);

    for (Operation &op : body) {
      if (auto launch = dyn_cast<LaunchOp>(op))
        addLaunch(launch);
      else if (isa<ObserveOp>(op))
        addInstruction(&op, {.kind = Instruction::Kind::Observe});
      else if (isa<func::CallOp>(op) && failed(addLoop(&op)))
        return failure();
    }

    codegen::SizeTable &table = shapes.getTable();
    for (Value output : outputs) {
      plan.outputs.push_back(use(output));
      for (const codegen::Extent &size : shapes.getExtents(output))
        plan.outputSizes.push_back(table.getNumber(size));
    }
    plan.formulas = table.getFormulas();
    for (const auto &[condition, message] : table.getRequirements())
      plan.checks.push_back({condition, addText(message)});
    return std::move(plan);
  }

private:
  runtime::Text addText(StringRef text) {
    auto start = static_cast<runtime::Text>(plan.text.size());
    llvm::append_range(plan.text, text);
    plan.text.push_back('\0');
    return start;
  }

  void addBuffer(Value tensor, Buffer::Kind kind, int64_t at) {
    codegen::Extent bytes = multiply(shapes.getExtents(tensor)) *
                            getByteWidth(*getStorage(tensor.getType()));
    buffers[tensor] = std::ssize(plan.buffers);
    plan.buffers.push_back({kind, shapes.getTable().getNumber(bytes), at,
                            static_cast<int32_t>(plan.instructions.size())});
  }

  /// The number of the tensor's buffer, which now lives up to the next
  /// instruction.
  int64_t use(Value tensor) {
    Value owner = getOwner(tensor);
    if (!buffers.contains(owner)) {
      if (isConstant(owner))
        addBuffer(owner, Buffer::Kind::Constant, options.placeConstant(owner));
      else
        addBuffer(owner, Buffer::Kind::Arena, 0);
    }
    plan.buffers[buffers[owner]].lastInstruction =
        std::ssize(plan.instructions);
    return buffers[owner];
  }

  void addInstruction(Operation *op, Instruction instruction) {
    instruction.firstSlot = std::ssize(plan.slots);
    instruction.slots = op->getNumResults() + op->getNumOperands();
    for (Value tensor :
         llvm::concat<Value>(op->getResults(), op->getOperands()))
      plan.slots.push_back({use(tensor)});
    plan.instructions.push_back(instruction);
    plan.ops.push_back(op);
  }

  void addLaunch(LaunchOp launch) {
    StringAttr name = launch.getKernel().getLeafReference();
    auto [kernel, isNew] = kernels.try_emplace(name, plan.kernels.size());
    if (isNew)
      plan.kernels.push_back(options.prefix + name.str());
    // Only a gather can fail.
    std::string failure = ("cannot run gather '" + getSourceName(launch) +
                           "': an index is out of range")
                              .str();
    addInstruction(launch,
                   {.kind = launch.getSerial() ? Instruction::Kind::Serial
                                               : Instruction::Kind::Parallel,
                    .callee = kernel->second,
                    .tasks = static_cast<int64_t>(launch.getTasks()),
                    .failure = addText(failure)});
  }

  LogicalResult addLoop(Operation *call) {
    const codegen::RowLoop &loop = symbolic.loops.at(call);
    func::FuncOp function = loop.function;
    int32_t number = std::ssize(plan.chunks);
    PlanOptions nested = options;
    nested.prefix += "rows_" + std::to_string(number) + ".";
    FailureOr<Plan> chunk = compilePlan(function, nested);
    if (failed(chunk))
      return failure();
    chunk->chunkRows = loop.chunkRows;
    plan.chunks.push_back(std::move(*chunk));
    addInstruction(call, {.kind = Instruction::Kind::Rows,
                          .callee = number,
                          .rows = shapes.getTable().getNumber(loop.rows)});

    runtime::Slot *slot = &plan.slots[plan.instructions.back().firstSlot];
    for (Value result : function.front().getTerminator()->getOperands())
      slot++->rowBytes = countBytes(result) / loop.chunkRows;
    for (auto [operand, argument] :
         llvm::zip(call->getOperands(), function.getArguments()))
      slot++->rowBytes =
          isStatic(operand) ? 0 : countBytes(argument) / loop.chunkRows;
    return success();
  }

  Block &body;
  codegen::SymbolicFunction &symbolic;
  codegen::ShapeAnalysis &shapes;
  const PlanOptions &options;
  Plan plan;
  DenseMap<Value, int64_t> buffers;
  DenseMap<StringAttr, int32_t> kernels;
};

} // namespace

FailureOr<Plan> compilePlan(func::FuncOp function, const PlanOptions &options) {
  codegen::SymbolicFunction symbolic;
  FailureOr<ModuleOp> kernels =
      llvm::all_of(function.getArguments(), isStatic)
          ? codegen::generateKernels(function, options.target, options.cache)
          : codegen::generateSymbolicKernels(function, options.target,
                                             symbolic);
  if (failed(kernels))
    return failure();
  auto objects =
      codegen::compileToObjects(*kernels, options.target, options.prefix);
  kernels->erase();
  if (failed(objects))
    return failure();
  FailureOr<Plan> plan = Planner(function, symbolic, options).run();
  if (succeeded(plan))
    plan->objects = std::move(*objects);
  return plan;
}

} // namespace qopt
