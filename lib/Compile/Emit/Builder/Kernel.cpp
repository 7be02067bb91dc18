#include "Compile/Emit/Builder/Kernel.h"

#include "IR/Dialect/Constants.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace qopt::codegen {

/// Below this, waking other threads costs more than it saves.
static constexpr int64_t minParallelCycles = 8000;

enum Slot : int64_t { ResultSlot, StatusSlot, FirstInputSlot };

KernelLibrary::KernelLibrary(ModuleOp parent, const Target &target)
    : target(target), module(ModuleOp::create(parent.getLoc(), name)) {
  parent.push_back(module);
}

SymbolRefAttr KernelLibrary::add(OwningOpRef<func::FuncOp> function,
                                 StringRef kind) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  function->print(stream,
                  OpPrintingFlags().printGenericOpForm().assumeVerified());
  SymbolRefAttr &symbol = symbolsByText[text];
  if (symbol)
    return symbol;
  function->setSymName((kind + "_" + Twine(symbolsByText.size() - 1)).str());
  symbol =
      SymbolRefAttr::get(module.getSymNameAttr(),
                         FlatSymbolRefAttr::get(function->getSymNameAttr()));
  module.push_back(function.release());
  return symbol;
}

Kernel::Kernel(KernelLibrary &library, Operation *op, RankedTensorType result)
    : Emitter(UnknownLoc::get(op->getContext()), op->getContext()),
      library(library), graph(op), source(op->getLoc()), resultType(result) {
  hasPacks = library.getTarget().hasPacks;
  Type pointer = LLVM::LLVMPointerType::get(getContext());
  function = func::FuncOp::create(
      getLoc(), "kernel",
      getFunctionType({pointer, getI64Type(), getI64Type()}, {}));
  setInsertionPointToEnd(function->addEntryBlock());
  this->result = loadBuffer(ResultSlot, *getStorage(result));
}

Kernel::Kernel(KernelLibrary &library, Operation *op)
    : Kernel(library, op, getTensorType(op->getResult(0))) {}

Pointer Kernel::loadBuffer(int64_t slot, ElementType type) {
  InsertionGuard guard(*this);
  setInsertionPointToStart(&function->front());
  Value slots = function->getArgument(0);
  Pointer address = reinterpret({slots, ElementType::I64, slot}, type);
  return {emit<LLVM::LoadOp>(slots.getType(), address.base), type};
}

Pointer Kernel::addInput(Value tensor) {
  int64_t number = llvm::find(inputs, tensor) - inputs.begin();
  if (number == std::ssize(inputs))
    inputs.push_back(tensor);
  return loadBuffer(FirstInputSlot + number, *getStorage(tensor.getType()));
}

Pointer Kernel::addConstant(const Tensor &contents) {
  return addInput(createConstant(graph, source, contents));
}

Pointer Kernel::addTable(ArrayRef<int32_t> entries) {
  Tensor table(ElementType::I32, std::ssize(entries));
  llvm::copy(entries, table.getValues<int32_t>().begin());
  return addConstant(table);
}

Pointer Kernel::addScratch(ElementType type, int64_t elements) {
  InsertionGuard guard(*this);
  setInsertionPointToStart(&function->front());
  return {emit<LLVM::AllocaOp>(result.base.getType(), getScalarType(type),
                               materialize(elements), /*alignment=*/64),
          type};
}

void Kernel::reportFailure() {
  store(splatInteger(getVectorType(1, ElementType::I32), 1),
        loadBuffer(StatusSlot, ElementType::I32));
}

void Kernel::addTasks(int64_t count, int64_t cycles,
                      function_ref<void(Index)> body) {
  if (count == 0)
    return;
  Index begin(*this, function->getArgument(1));
  Index end(*this, function->getArgument(2));
  Index first = (begin + -tasks).max(0);
  loop(first, (end + -tasks).min(count), body);
  tasks += count;
  totalCycles += cycles;
}

Value Kernel::finish(StringRef kind, int64_t multiplyAdds) {
  func::ReturnOp::create(*this);
  return LaunchOp::create(graph, source, resultType,
                          library.add(std::move(function), kind), inputs, tasks,
                          totalCycles < minParallelCycles, multiplyAdds);
}

} // namespace qopt::codegen
