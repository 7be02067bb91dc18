#include "Compile/Emit/Builder/Kernel.h"

#include "IR/Dialect/Constants.h"

#include "IR/Dialect/Annotations.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace qopt::codegen {

/// Below this, waking other threads costs more than it saves.
static constexpr int64_t minParallelCycles = 8000;

enum Slot : int64_t { ResultSlot, StatusSlot, FirstOtherSlot };

KernelModule::KernelModule(ModuleOp parent)
    : module(ModuleOp::create(parent.getLoc(), name)) {
  parent.push_back(module);
}

SymbolRefAttr KernelModule::add(OwningOpRef<func::FuncOp> kernel,
                                StringRef kind) {
  using Equivalence = OperationEquivalence;
  llvm::hash_code hash{};
  kernel->walk([&](Operation *op) {
    hash = llvm::hash_combine(
        hash, Equivalence::computeHash(op, Equivalence::ignoreHashValue,
                                       Equivalence::ignoreHashValue,
                                       Equivalence::IgnoreLocations));
  });
  auto [first, end] = kernelsByHash.equal_range(hash);
  auto found = std::find_if(first, end, [&](auto &other) {
    return Equivalence::isRegionEquivalentTo(&kernel->getBody(),
                                             &other.second.getBody(),
                                             Equivalence::IgnoreLocations);
  });
  if (found == end) {
    kernel->setSymName((kind + "_" + Twine(kernelsByHash.size())).str());
    found = kernelsByHash.emplace(hash, *kernel);
    module.push_back(kernel.release());
  }
  return SymbolRefAttr::get(
      module.getSymNameAttr(),
      FlatSymbolRefAttr::get(found->second.getSymNameAttr()));
}

Value KernelLibrary::reify(const Extent &size) {
  Location location = getGraph().getParentOp()->getLoc();
  OpBuilder builder(location.getContext());
  builder.setInsertionPointToEnd(&prologue);
  return reifier.reify(builder, location, size);
}

Kernel::Kernel(KernelLibrary &library, Operation *op, Extents shape,
               Type element)
    : Emitter(UnknownLoc::get(op->getContext()), op->getContext()),
      library(library), op(op), shape(std::move(shape)), element(element) {
  packLanes = library.target.hasPacks ? library.target.lanes : 0;
  Type pointer = LLVM::LLVMPointerType::get(getContext());
  function = func::FuncOp::create(
      getLoc(), "kernel",
      getFunctionType({pointer, getI64Type(), getI64Type()}, {}));
  setInsertionPointToEnd(function->addEntryBlock());
  result = loadBuffer(ResultSlot, *getStorage(element));
}

Kernel::Kernel(KernelLibrary &library, Operation *op, Extents shape,
               ElementType element)
    : Kernel(library, op, std::move(shape),
             getMlirType(op->getContext(), element)) {}

Kernel::Kernel(KernelLibrary &library, Operation *op)
    : Kernel(library, op, library.getExtents(op->getResult(0)),
             getElementType(op->getResult(0))) {}

Value Kernel::loadSize(const Extent &size) {
  int64_t number = llvm::find(sizes, size) - sizes.begin();
  if (number == std::ssize(sizes))
    sizes.push_back(size);
  return materialize(
      loadIndex({function->getArgument(0), ElementType::I64, -1 - number}));
}

Pointer Kernel::loadBuffer(int64_t slot, ElementType type) {
  InsertionGuard guard(*this);
  setInsertionPointToStart(&function->front());
  Value slots = function->getArgument(0);
  Pointer address = reinterpret({slots, ElementType::I64, slot}, type);
  return {emit<LLVM::LoadOp>(slots.getType(), address.base), type};
}

Pointer Kernel::addSideResult(Value tensor) {
  return addSideResult(getExtents(tensor), getElementType(tensor));
}

Pointer Kernel::addSideResult(Extents own, Type type) {
  assert(inputs.empty() && "the inputs' slots would move");
  int64_t slot = FirstOtherSlot + std::ssize(sideResults);
  sideResults.emplace_back(std::move(own), type);
  return loadBuffer(slot, *getStorage(type));
}

Pointer Kernel::addInput(Value tensor) {
  int64_t number = llvm::find(inputs, tensor) - inputs.begin();
  if (number == std::ssize(inputs))
    inputs.push_back(tensor);
  return loadBuffer(FirstOtherSlot + std::ssize(sideResults) + number,
                    *getStorage(tensor.getType()));
}

Pointer Kernel::addConstant(const Tensor &contents) {
  OpBuilder graph(op);
  return addInput(createConstant(graph, op->getLoc(), contents));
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

void Kernel::addTasks(const Extent &count, const Extent &cycles,
                      function_ref<void(Index)> body) {
  Extent added = count * isActive;
  if (added == 0)
    return;
  Index begin(*this, function->getArgument(1));
  Index end(*this, function->getArgument(2));
  Index first = (begin + tasks * -1).max(0);
  loop(first, (end + tasks * -1).min(added), body);
  tasks = tasks + added;
  totalCycles = totalCycles + cycles * isActive;
}

void Kernel::addEither(const Extent &condition, function_ref<void()> ifTrue,
                       function_ref<void()> ifFalse) {
  Extent outer = isActive;
  isActive = outer * condition;
  if (isActive != 0)
    ifTrue();
  isActive = outer * (Extent(1) - condition);
  if (isActive != 0)
    ifFalse();
  isActive = outer;
}

Value Kernel::finish(StringRef kind, const Extent &multiplyAdds) {
  func::ReturnOp::create(*this);
  SmallVector<Extents> shapes = {shape};
  SmallVector<Type> types = {
      RankedTensorType::get(getStaticSizes(shape), element)};
  for (const auto &[own, type] : sideResults) {
    shapes.push_back(own);
    types.push_back(RankedTensorType::get(getStaticSizes(own), type));
  }
  Extent isSerial = totalCycles.isLess(minParallelCycles);
  OpBuilder graph(op);
  auto launch =
      LaunchOp::create(graph, op->getLoc(), TypeRange(types),
                       library.kernels.add(std::move(function), kind), inputs,
                       tasks.getConstant().value_or(0), isSerial == 1,
                       multiplyAdds.getConstant().value_or(0));
  if (!tasks.isStatic())
    launch.getMoreTasksMutable().assign(library.reify(tasks));
  if (!isSerial.isStatic())
    launch.getSerialIfMutable().assign(library.reify(isSerial));
  for (const Extent &size : sizes)
    launch.getSizesMutable().append(library.reify(size));
  for (auto [tensor, own] : llvm::zip(launch.getResults(), shapes)) {
    for (auto [size, known] : llvm::zip(own, getShape(tensor)))
      if (known == anySize)
        launch.getShapeMutable().append(library.reify(size));
    library.sizes.setExtents(tensor, own);
  }
  return launch.getResult();
}

Value createPackedWeights(Operation *op) {
  OpBuilder builder(op);
  return ConstantOp::create(builder, op->getLoc(),
                            op->getAttrOfType<TypedAttr>(attr::packed));
}

} // namespace qopt::codegen
