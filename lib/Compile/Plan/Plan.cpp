#include "Compile/Plan/Plan.h"

#include "IR/Analysis/SizeAnalysis.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Graphs.h"
#include "IR/Dialect/State.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace qopt::codegen {

using runtime::Buffer;
using runtime::Instruction;

/// The tensor whose memory `value` is a view of, or else itself.
static Value getViewed(Value value) {
  while (
      isa_and_present<ReshapeOp, BitcastOp, ObserveOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

static bool isInstruction(Operation &op) {
  return isa<LaunchOp, ObserveOp, ExternalOp, ReadSizeOp,
             ControlFlowOpInterface>(op);
}

/// The values that an instruction gives, then those that it reads.
static SmallVector<Value> getValues(Operation &op) {
  if (isa<ReadSizeOp>(op))
    return op.getOperands();
  SmallVector<Value> values(op.getResults());
  llvm::append_range(values,
                     TypeSwitch<Operation *, OperandRange>(&op)
                         .Case<LaunchOp, ExternalOp, ControlFlowOpInterface>(
                             [](auto user) { return user.getInputs(); })
                         .Default(op.getOperands()));
  return values;
}

static bool hasLateSizes(SizeAnalysis &sizes, Value tensor) {
  return llvm::any_of(sizes.getExtents(tensor),
                      std::mem_fn(&Extent::dependsOnData));
}

/// Whether a launch writes `tensor` straight to an output of the model.
static bool isWrittenToOutput(Value tensor) {
  auto launch = tensor.getDefiningOp<LaunchOp>();
  return launch && launch.getOutput() && tensor == launch.getResult();
}

static void markLastUses(Block &graph) {
  int64_t instruction = 0;
  auto keepAlive = [&](Value value) {
    Operation *owner = getViewed(value).getDefiningOp();
    if (auto launch = dyn_cast_or_null<LaunchOp>(owner);
        launch && !isWrittenToOutput(getViewed(value)))
      launch.setLastUse(instruction);
    else if (isa_and_present<ExternalOp, ControlFlowOpInterface>(owner))
      owner->setAttr(attr::lastUse,
                     Builder(owner).getI64IntegerAttr(instruction));
  };
  for (Operation &op : llvm::make_filter_range(graph, isInstruction)) {
    llvm::for_each(getValues(op), keepAlive);
    ++instruction;
  }
  llvm::for_each(graph.back().getOperands(), keepAlive);
}

LogicalResult planBuffers(func::FuncOp function) {
  SizeAnalysis sizes(function);
  if (failed(sizes.run()))
    return failure();
  Block &body = function.front();
  // A caller cannot set memory aside for a size that depends on data.
  for (auto [number, output] : llvm::enumerate(body.back().getOperands()))
    if (auto launch = getViewed(output).getDefiningOp<LaunchOp>();
        launch && launch.getResult() == getViewed(output) &&
        !launch.getOutput() && !hasLateSizes(sizes, output) &&
        !hasLateSizes(sizes, launch.getResult()))
      launch.setOutput(number);
  for (Block *graph : collectGraphs(body))
    markLastUses(*graph);
  return success();
}

namespace {

/// What the plans of a model's graphs share.
struct ModelTables {
  function_ref<int64_t(Value)> placeConstant;
  /// Each graph's place in `collectGraphs`.
  DenseMap<Block *, int32_t> graphs;
  std::vector<std::string> kernels;
  DenseMap<StringAttr, int32_t> kernelNumbers;
  std::vector<Plan::Source> sources;
};

class PlanReader {
public:
  PlanReader(SizeAnalysis &sizes, ModelTables &model)
      : sizes(sizes), model(model) {}

  Plan read() {
    Block &graph = sizes.getGraph();
    plan.firstInstruction = std::ssize(model.sources);
    for (Operation &op : llvm::make_filter_range(graph, isInstruction))
      addInstruction(op);
    for (Value output : graph.back().getOperands()) {
      plan.outputs.push_back(
          {getBuffer(output), getOwner(graph) || hasLateSizes(sizes, output)});
      llvm::append_range(plan.outputSizes, getShapeFormulas(output));
    }
    if (auto function = dyn_cast<func::FuncOp>(graph.getParentOp()))
      addStates(function);
    for (const auto &[condition, message] : sizes.getRequirements())
      plan.checks.push_back(
          {sizes.table.getNumber(condition), addText(message)});
    plan.formulas = sizes.table.getFormulas();
    for (runtime::Formula &formula : plan.formulas)
      if (formula.kind == runtime::Formula::Kind::Input &&
          formula.lhs >= graph.getNumArguments())
        formula = {runtime::Formula::Kind::Read};
    return std::move(plan);
  }

private:
  void addStates(func::FuncOp function) {
    StatePorts states = getStates(function);
    if (states.empty())
      return;
    for (Value input : function.getArguments())
      plan.inputRanks.push_back(getRank(input));
    for (const StatePort &state : states) {
      Value input = function.getArgument(state.input);
      Value output = function.front().back().getOperand(state.output);
      auto launch = output.getDefiningOp<LaunchOp>();
      auto axis = launch ? launch->getAttrOfType<IntegerAttr>(attr::appends)
                         : IntegerAttr();
      plan.states.push_back(
          {static_cast<int32_t>(plan.stateAxes.size()),
           static_cast<int32_t>(getRank(input)),
           static_cast<int32_t>(getByteWidth(*getStorage(input.getType()))),
           static_cast<int32_t>(axis ? axis.getInt() : -1)});
      for (auto [start, size, next] : llvm::zip_equal(
               state.start, getShape(input), getShapeFormulas(output)))
        plan.stateAxes.push_back(
            {start, std::max<int64_t>(size, -1), llvm::to_underlying(next)});
    }
  }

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
    Value owner = getViewed(tensor);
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
    } else if (auto lastUse = owner.getDefiningOp()->getAttrOfType<IntegerAttr>(
                   attr::lastUse)) {
      buffer.firstInstruction = std::ssize(plan.instructions);
      buffer.lastInstruction = lastUse.getInt();
    } else if (!launch) {
      buffer.kind = Buffer::Kind::Constant;
      buffer.at = model.placeConstant(owner);
    } else if (isWrittenToOutput(owner)) {
      buffer.kind = Buffer::Kind::Output;
      buffer.at = *launch.getOutput();
    } else {
      buffer.firstInstruction = std::ssize(plan.instructions);
      buffer.lastInstruction = *launch.getLastUse();
    }
    return entry->second;
  }

  void addControl(ControlFlowOpInterface op) {
    auto loop = dyn_cast<LoopOp>(*op);
    plan.controls.push_back(
        {.body = model.graphs.at(&op->getRegion(0).front()) - 1,
         .firstOperand = static_cast<int32_t>(plan.operands.size()),
         .results = static_cast<int32_t>(op->getNumResults()),
         .inputs = static_cast<int32_t>(op.getInputs().size()),
         .carried = static_cast<int32_t>(op.getCarried()),
         .scanned = static_cast<int32_t>(op.getScanned()),
         .hasFlag = loop && loop.getHasFlag()});
    for (Value value : getValues(*op)) {
      runtime::Operand &operand = plan.operands.emplace_back();
      operand.firstSize = std::ssize(plan.kernelSizes);
      if (value.getType().isIndex()) {
        plan.kernelSizes.push_back(getFormula(value));
      } else {
        operand.buffer = getBuffer(value);
        llvm::append_range(plan.kernelSizes, getShapeFormulas(value));
      }
      operand.rank = std::ssize(plan.kernelSizes) - operand.firstSize;
    }
    plan.instructions.push_back(
        {.kind = loop ? Instruction::Kind::Loop : Instruction::Kind::Branch,
         .kernel = static_cast<int32_t>(plan.controls.size() - 1),
         .tasks = getFormula(op->getOperand(0))});
    model.sources.push_back({op});
  }

  void addInstruction(Operation &op) {
    if (auto control = dyn_cast<ControlFlowOpInterface>(op))
      return addControl(control);
    Instruction instruction{.kind = Instruction::Kind::Observe};
    if (auto launch = dyn_cast<LaunchOp>(op))
      instruction = describeLaunch(launch);
    else if (isa<ReadSizeOp>(op))
      instruction = {.kind = Instruction::Kind::ReadSize,
                     .tasks = getFormula(op.getResult(0))};
    instruction.firstSlot = std::ssize(plan.slots);
    for (Value tensor : getValues(op))
      plan.slots.push_back(getBuffer(tensor));
    instruction.slots = std::ssize(plan.slots) - instruction.firstSlot;
    plan.instructions.push_back(instruction);
    Plan::Source &source = model.sources.emplace_back(
        Plan::Source{&op, getShapeFormulas(getValues(op).front())});
    if (auto external = dyn_cast<ExternalOp>(op))
      for (Value input : external.getInputs())
        source.inputShapes.push_back(getShapeFormulas(input));
  }

  Instruction describeLaunch(LaunchOp launch) {
    StringAttr name = launch.getKernel().getLeafReference();
    auto [kernel, isNew] =
        model.kernelNumbers.try_emplace(name, model.kernels.size());
    if (isNew)
      model.kernels.push_back(name.str());
    auto firstSize = static_cast<int32_t>(plan.kernelSizes.size());
    for (Value size : launch.getSizes())
      plan.kernelSizes.push_back(getFormula(size));
    return {.kernel = kernel->second,
            .results = static_cast<int32_t>(launch->getNumResults()),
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
  ModelTables &model;
  Plan plan;
  DenseMap<Value, int64_t> buffers;
};

} // namespace

FailureOr<Plan> Plan::read(func::FuncOp function,
                           function_ref<int64_t(Value)> placeConstant) {
  ModelTables model;
  model.placeConstant = placeConstant;
  SmallVector<Block *> graphs = collectGraphs(function.front());
  for (auto [number, graph] : llvm::enumerate(graphs))
    model.graphs[graph] = number;
  std::vector<Plan> plans;
  for (Block *graph : graphs) {
    SizeAnalysis sizes(*graph);
    if (failed(sizes.run()))
      return failure();
    plans.push_back(PlanReader(sizes, model).read());
  }
  Plan plan = std::move(plans.front());
  plans.erase(plans.begin());
  plan.bodies = std::move(plans);
  plan.kernels = std::move(model.kernels);
  plan.sources = std::move(model.sources);
  return plan;
}

} // namespace qopt::codegen
