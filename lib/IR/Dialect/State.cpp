#include "IR/Dialect/State.h"

#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Shapes.h"

using namespace mlir;

namespace qopt {

using Kind = runtime::Formula::Kind;

void recordStates(func::FuncOp function, ArrayRef<StatePort> states) {
  Block &body = function.front();
  Operation *terminator = body.getTerminator();
  BitVector oldInputs(body.getNumArguments() + states.size());
  BitVector oldOutputs(terminator->getNumOperands() + states.size());
  SmallVector<DictionaryAttr> inputs, outputs;
  function.getAllArgAttrs(inputs);
  function.getAllResultAttrs(outputs);
  Builder builder(function);
  SmallVector<Attribute> entries;
  for (const StatePort &state : states) {
    Value old = body.getArgument(state.input);
    old.replaceAllUsesWith(body.addArgument(old.getType(), old.getLoc()));
    terminator->insertOperands(terminator->getNumOperands(),
                               terminator->getOperand(state.output));
    inputs.push_back(std::exchange(inputs[state.input], nullptr));
    outputs.push_back(std::exchange(outputs[state.output], nullptr));
    oldInputs.set(state.input);
    oldOutputs.set(state.output);
    Shape pairs;
    for (auto [kind, lhs, rhs] : state.start)
      pairs.append(kind == Kind::Input ? Shape{lhs, rhs} : Shape{-1, lhs});
    entries.push_back(builder.getDenseI64ArrayAttr(pairs));
  }
  body.eraseArguments(oldInputs);
  terminator->eraseOperands(oldOutputs);
  llvm::erase(inputs, nullptr);
  llvm::erase(outputs, nullptr);
  function.setType(builder.getFunctionType(body.getArgumentTypes(),
                                           terminator->getOperandTypes()));
  function.setAllArgAttrs(inputs);
  function.setAllResultAttrs(outputs);
  function->setAttr(attr::state, builder.getArrayAttr(entries));
}

static StatePorts decode(func::FuncOp function, ArrayRef<Attribute> entries) {
  StatePorts states;
  for (auto [number, entry] : llvm::enumerate(entries)) {
    StatePort &state = states.emplace_back();
    state.input = function.getNumArguments() - entries.size() + number;
    state.output = function.getNumResults() - entries.size() + number;
    for (ArrayRef<int64_t> pairs = cast<DenseI64ArrayAttr>(entry);
         pairs.size() >= 2; pairs = pairs.drop_front(2))
      state.start.push_back(
          pairs[0] < 0 ? runtime::Formula{Kind::Number, pairs[1]}
                       : runtime::Formula{Kind::Input, pairs[0], pairs[1]});
  }
  return states;
}

StatePorts getStates(func::FuncOp function) {
  auto entries = function->getAttrOfType<ArrayAttr>(attr::state);
  return entries ? decode(function, entries.getValue()) : StatePorts();
}

bool describesStates(Operation *op, Attribute value) {
  auto function = dyn_cast<func::FuncOp>(op);
  auto entries = dyn_cast<ArrayAttr>(value);
  if (!function || !entries ||
      entries.size() >
          std::min(function.getNumArguments(), function.getNumResults()) ||
      !llvm::all_of(entries, llvm::IsaPred<DenseI64ArrayAttr>) ||
      !llvm::all_of(llvm::concat<const Type>(function.getArgumentTypes(),
                                             function.getResultTypes()),
                    llvm::IsaPred<RankedTensorType>))
    return false;
  ArrayRef<Type> inputs = function.getArgumentTypes();
  auto canStart = [&](runtime::Formula start, int64_t size) {
    if (start.kind == Kind::Number)
      return start.lhs >= 0 && mayEqual(start.lhs, size);
    return std::cmp_less(start.lhs, inputs.size() - entries.size()) &&
           start.rhs >= 0 &&
           start.rhs < cast<ShapedType>(inputs[start.lhs]).getRank();
  };
  return llvm::all_of(
      decode(function, entries.getValue()), [&](const StatePort &state) {
        auto input = cast<ShapedType>(inputs[state.input]);
        auto output = cast<ShapedType>(function.getResultTypes()[state.output]);
        return input.getElementType() == output.getElementType() &&
               input.getRank() == output.getRank() &&
               llvm::equal(state.start, input.getShape(), canStart);
      });
}

} // namespace qopt
