#include "IR/Rewrite/Streaming.h"

#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/AxisNames.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Dialect/Graphs.h"
#include "IR/Dialect/Ports.h"

using namespace mlir;

namespace qopt {

using runtime::Formula;

static std::string listNames(ArrayRef<Port> ports) {
  constexpr size_t maxListed = 6;
  auto quote = [](const Port &port) { return "'" + port.name + "'"; };
  return llvm::join(llvm::map_range(ports.take_front(maxListed), quote), ", ") +
         (ports.size() > maxListed ? " and more" : "");
}

static std::optional<unsigned> findPort(ArrayRef<Port> ports, StringRef name) {
  const Port *port = std::ranges::find(ports, name, &Port::name);
  return port == ports.end() ? std::optional<unsigned>() : port - ports.begin();
}

/// What the `*` of `pattern` stands for in `name`, if they match.
static std::optional<StringRef> match(StringRef pattern, StringRef name) {
  auto [front, back] = pattern.split('*');
  if (!name.consume_front(front) || !name.consume_back(back) ||
      (!pattern.contains('*') && !name.empty()))
    return std::nullopt;
  return name;
}

static LogicalResult addPairs(StringRef pair, const Signature &signature,
                              Location location, StatePorts &states) {
  auto refuse = [&] {
    return emitError(location, "cannot carry '") << pair << "': ";
  };
  auto [from, to] = pair.split('=');
  if (from.empty() || to.empty() || from.count('*') > 1 ||
      from.count('*') != to.count('*'))
    return refuse() << "expected OUTPUT=INPUT, with one '*' in each or in "
                       "neither";
  size_t known = states.size();
  for (auto [number, output] : llvm::enumerate(signature.outputs)) {
    std::optional<StringRef> part = match(from, output.name);
    if (!part)
      continue;
    auto [front, back] = to.split('*');
    std::string name = (front + *part + back).str();
    std::optional<unsigned> found = findPort(signature.inputs, name);
    if (!found)
      return refuse() << "there is no input '" << name << "'; the model has "
                      << listNames(signature.inputs);
    const Port &input = signature.inputs[*found];
    if (input.type != output.type ||
        !llvm::equal(input.shape, output.shape, mayEqual))
      return refuse() << "'" << output.name << "' is " << getName(output.type)
                      << " " << formatShape(output.shape) << ", but '" << name
                      << "' is " << getName(input.type) << " "
                      << formatShape(input.shape);
    if (llvm::any_of(states, [&](const StatePort &state) {
          return state.input == *found || state.output == number;
        }))
      return refuse() << "'" << output.name << "' or '" << name
                      << "' is carried already";
    states.push_back({*found, static_cast<unsigned>(number), {}});
  }
  if (states.size() == known)
    return refuse() << "no output matches; the model has "
                    << listNames(signature.outputs);
  return success();
}

/// Whether `value` is joined with others along `axis`, if only in a branch.
static bool growsAlong(Value value, int64_t axis) {
  return llvm::any_of(value.getUses(), [&](OpOperand &use) {
    if (auto branch = dyn_cast<IfOp>(use.getOwner()))
      return llvm::any_of(getGraphs(branch), [&](Block &graph) {
        return growsAlong(graph.getArgument(use.getOperandNumber() - 1), axis);
      });
    auto concat = dyn_cast<ConcatOp>(use.getOwner());
    return concat && std::cmp_equal(concat.getAxis(), axis);
  });
}

/// A symbolic axis starts at 0 if it grows, and else at the output's size or at
/// that of its name. If no axis has a name, the first of the rest is the batch.
static void findStart(func::FuncOp function, ArrayRef<unsigned> given,
                      StatePort &state) {
  auto getName = [&](unsigned input, size_t axis) {
    auto names =
        function.getArgAttrOfType<ArrayAttr>(input, axisNamesAttribute);
    auto name = names && axis < names.size() ? dyn_cast<StringAttr>(names[axis])
                                             : StringAttr();
    return name ? name.getValue() : StringRef();
  };
  auto findNamesake = [&](StringRef name) -> std::optional<Formula> {
    for (auto [number, input] : llvm::enumerate(given))
      for (int64_t axis : llvm::seq(getRank(function.getArgument(input))))
        if (!name.empty() && getName(input, axis) == name)
          return Formula{Formula::Kind::Input, static_cast<int64_t>(number),
                         axis};
    return std::nullopt;
  };
  Value tensor = function.getArgument(state.input);
  ArrayRef<int64_t> next =
      getShape(function.front().back().getOperand(state.output));
  std::optional<size_t> batchAxis;
  bool hasNamesake = false;
  for (auto [axis, size] : llvm::enumerate(getShape(tensor))) {
    state.start.push_back({Formula::Kind::Number, std::max<int64_t>(size, 0)});
    if (size != anySize || growsAlong(tensor, axis))
      continue;
    if (axis < next.size() && next[axis] != anySize) {
      state.start.back().lhs = next[axis];
      continue;
    }
    std::optional<Formula> namesake = findNamesake(getName(state.input, axis));
    state.start.back() = namesake.value_or(Formula());
    hasNamesake |= namesake.has_value();
    batchAxis = batchAxis.value_or(axis);
  }
  if (hasNamesake || !batchAxis)
    return;
  const unsigned *batched = llvm::find_if(given, [&](unsigned input) {
    return getRank(function.getArgument(input)) > 0;
  });
  state.start[*batchAxis] =
      batched == given.end()
          ? Formula{Formula::Kind::Number, 1}
          : Formula{Formula::Kind::Input, batched - given.begin(), 0};
}

FailureOr<StatePorts> findStates(ModuleOp module, ArrayRef<std::string> pairs) {
  StatePorts states;
  if (pairs.empty())
    return states;
  FailureOr<func::FuncOp> function = findEntry(module);
  FailureOr<Signature> signature =
      failed(function) ? FailureOr<Signature>() : getSignature(*function);
  if (failed(signature))
    return failure();
  Location nowhere = UnknownLoc::get(module.getContext());
  if ((*function)->hasAttr(attr::state))
    return emitError(nowhere, "the model carries its state already");
  for (StringRef pair : pairs)
    if (failed(addPairs(pair, *signature, nowhere, states)))
      return failure();
  std::ranges::sort(states, {}, &StatePort::input);
  auto given = llvm::to_vector(llvm::seq(function->getNumArguments()));
  for (const StatePort &state : states)
    llvm::erase(given, state.input);
  for (StatePort &state : states)
    findStart(*function, given, state);
  return states;
}

LogicalResult carryStates(ModuleOp module, ArrayRef<std::string> pairs) {
  FailureOr<StatePorts> states = findStates(module, pairs);
  if (failed(states) || states->empty())
    return states;
  FailureOr<func::FuncOp> function = findStraightEntry(module);
  if (failed(function))
    return failure();
  // A port without a name is called by its number, which is about to change.
  Signature signature = *getSignature(*function);
  Builder builder(module);
  for (auto [number, port] : llvm::enumerate(signature.inputs))
    function->setArgAttr(number, attr::name, builder.getStringAttr(port.name));
  for (auto [number, port] : llvm::enumerate(signature.outputs))
    function->setResultAttr(number, attr::name,
                            builder.getStringAttr(port.name));
  recordStates(*function, *states);
  return success();
}

LogicalResult keepLastPosition(ModuleOp module, StringRef choice) {
  FailureOr<func::FuncOp> function = findStraightEntry(module);
  FailureOr<Signature> signature =
      failed(function) ? FailureOr<Signature>() : getSignature(*function);
  if (failed(signature))
    return failure();
  auto refuse = [&] {
    return emitError(UnknownLoc::get(module.getContext()),
                     "cannot keep the last of '")
           << choice << "': ";
  };
  auto [name, number] = choice.rsplit(':');
  int64_t axis = 0;
  if (number.getAsInteger(10, axis))
    return refuse() << "expected OUTPUT:AXIS";
  std::optional<unsigned> output = findPort(signature->outputs, name);
  if (!output)
    return refuse() << "there is no such output; the model has "
                    << listNames(signature->outputs);
  ArrayRef<int64_t> shape = signature->outputs[*output].shape;
  axis += axis < 0 ? std::ssize(shape) : 0;
  if (axis < 0 || axis >= std::ssize(shape) || shape[axis] == 0)
    return refuse() << "the output has the shape " << formatShape(shape);

  Operation *terminator = function->front().getTerminator();
  Value all = terminator->getOperand(*output);
  OpBuilder builder(terminator);
  GraphBuilder graph(builder, NameLoc::get(builder.getStringAttr(name)));
  Tensor last(ElementType::I64, 1);
  last.getValues<int64_t>()[0] = -1;
  Value kept = graph.gather(all, graph.constant(last), axis);
  if (!kept)
    return failure();
  terminator->setOperand(*output, kept);
  function->setType(builder.getFunctionType(function->getArgumentTypes(),
                                            terminator->getOperandTypes()));
  return success();
}

} // namespace qopt
