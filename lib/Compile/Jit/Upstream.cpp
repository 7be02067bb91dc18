#include "Compile/Jit/Upstream.h"

#include "Compile/Jit/Jit.h"
#include "IR/Dialect/Types.h"

#include "mlir/Conversion/Passes.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Bufferization/Pipelines/Passes.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

using namespace mlir;

namespace qopt {

bool hasUpstreamLowering(Operation *op) {
  auto check = [](Operation *inner) {
    auto isPlain = [](Type type) {
      type = getElementTypeOrSelf(type);
      return type.isSignlessIntOrIndexOrFloat() || isa<ComplexType>(type);
    };
    bool isUpstream =
        llvm::is_contained<StringRef>({"affine", "arith", "cf", "complex",
                                       "linalg", "math", "scf", "tensor"},
                                      inner->getName().getDialectNamespace()) &&
        llvm::all_of(inner->getOperandTypes(), isPlain) &&
        llvm::all_of(inner->getResultTypes(), isPlain);
    return isUpstream ? WalkResult::advance() : WalkResult::interrupt();
  };
  return op->getNumResults() > 0 && !op->walk(check).wasInterrupted();
}

static void addBufferPasses(PassManager &passes) {
  passes.addPass(createCanonicalizerPass());
  passes.addPass(createConvertElementwiseToLinalgPass());
  passes.addPass(bufferization::createEmptyTensorToAllocTensorPass());
  passes.addPass(bufferization::createOneShotBufferizePass(
      {.allowReturnAllocsFromLoops = true,
       .bufferizeFunctionBoundaries = true,
       .copyBeforeWrite = true,
       .functionBoundaryTypeConversion =
           bufferization::LayoutMapOption::IdentityLayoutMap}));
  passes.addPass(bufferization::createBufferResultsToOutParamsPass(
      {.modifyPublicFunctions = true}));
  bufferization::buildBufferDeallocationPipeline(passes);
  passes.addPass(createConvertBufferizationToMemRefPass());
}

static void addLlvmPasses(PassManager &passes) {
  passes.addPass(createConvertLinalgToLoopsPass());
  passes.addPass(memref::createExpandStridedMetadataPass());
  passes.addPass(createLowerAffinePass());
  passes.addPass(createConvertComplexToStandardPass());
  passes.addPass(arith::createArithExpandOpsPass());
  passes.addPass(createSCFToControlFlowPass());
  passes.addPass(createConvertMathToLibmPass());
  passes.addPass(createConvertFuncToLLVMPass({.useBarePtrCallConv = true}));
  passes.addPass(createConvertToLLVMPass());
  passes.addPass(createReconcileUnrealizedCastsPass());
}

/// Bare pointers need static shapes. The result's comes last.
static void specialize(func::FuncOp function, ArrayRef<Shape> shapes) {
  Block &body = function.front();
  auto builder = OpBuilder::atBlockBegin(&body);
  for (auto [argument, shape] : llvm::zip(body.getArguments(), shapes)) {
    Type general = argument.getType();
    argument.setType(getTensorType(argument).clone(shape));
    auto cast =
        tensor::CastOp::create(builder, argument.getLoc(), general, argument);
    argument.replaceAllUsesExcept(cast, cast);
  }
  builder.setInsertionPoint(&body.back());
  Value result = body.back().getOperand(0);
  result = tensor::CastOp::create(builder, result.getLoc(),
                                  getTensorType(result).clone(shapes.back()),
                                  result);
  body.back().setOperand(0, result);
  function.setType(
      builder.getFunctionType(body.getArgumentTypes(), result.getType()));
}

/// Adds a function in the form of a kernel, which reads a list of addresses.
static void addKernel(llvm::Module &module, StringRef callee, StringRef name) {
  llvm::IRBuilder<> builder(module.getContext());
  llvm::Type *pointer = builder.getPtrTy();
  auto *kernel = llvm::Function::Create(
      llvm::FunctionType::get(builder.getVoidTy(), pointer, false),
      llvm::Function::ExternalLinkage, name, module);
  builder.SetInsertPoint(
      llvm::BasicBlock::Create(module.getContext(), "", kernel));
  llvm::Function *function = module.getFunction(callee);
  SmallVector<llvm::Value *> addresses;
  for (unsigned number : llvm::seq(function->arg_size()))
    addresses.push_back(builder.CreateLoad(
        pointer,
        builder.CreateConstGEP1_32(pointer, kernel->getArg(0), number)));
  builder.CreateCall(function, addresses);
  builder.CreateRetVoid();
}

/// The caller's context lacks the dialects that this needs, and may not load
/// them while it runs a pass.
static llvm::Expected<codegen::ObjectFile> compile(func::FuncOp original,
                                                   ArrayRef<Shape> shapes) {
  DialectRegistry registry;
  registerAllDialects(registry);
  registerAllExtensions(registry);
  codegen::registerCodegenDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.allowUnregisteredDialects();
  context.loadDialect<tensor::TensorDialect, linalg::LinalgDialect>();
  std::string text, problem;
  ScopedDiagnosticHandler keep(&context, [&](Diagnostic &diagnostic) {
    if (problem.empty())
      problem = diagnostic.str();
  });
  OwningOpRef<func::FuncOp> bare = original.clone();
  bare->walk([](Operation *op) {
    op->setDiscardableAttrs(ArrayRef<NamedAttribute>());
  });
  bare->setName("op");
  llvm::raw_string_ostream stream(text);
  bare->print(stream, OpPrintingFlags().printGenericOpForm());
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(text, &context);
  PassManager toBuffers(&context), toLlvm(&context);
  addBufferPasses(toBuffers);
  addLlvmPasses(toLlvm);
  if (module)
    specialize(*module->getOps<func::FuncOp>().begin(), shapes);
  if (!module || failed(toBuffers.run(*module)))
    return llvm::createStringError(problem);
  // A copy with strides would call into MLIR's runtime library.
  module->walk([](memref::CopyOp copy) {
    IRRewriter(copy).replaceOpWithNewOp<linalg::CopyOp>(copy, copy.getSource(),
                                                        copy.getTarget());
  });
  llvm::LLVMContext llvmContext;
  std::unique_ptr<llvm::Module> lowered =
      succeeded(toLlvm.run(*module))
          ? translateModuleToLLVMIR(*module, llvmContext)
          : nullptr;
  if (!lowered)
    return llvm::createStringError(problem);
  addKernel(*lowered, "op", "kernel");
  return codegen::emitObject(*lowered, getTargets().front());
}

namespace {

struct Lowered {
  llvm::Error load(func::FuncOp function, ArrayRef<Shape> shapes) {
    std::vector<codegen::ObjectFile> objects(1);
    if (llvm::Error error = compile(function, shapes).moveInto(objects[0]))
      return error;
    return jit.load(std::move(objects), {"kernel"}).moveInto(kernels);
  }

  Jit jit;
  std::vector<runtime::Kernel> kernels;
};

} // namespace

Evaluator lowerUpstream(func::FuncOp function,
                        std::optional<size_t> shapeSource) {
  auto cache = std::make_shared<
      std::map<std::vector<Shape>, std::unique_ptr<Lowered>>>();
  return [=](Operation *op,
             ArrayRef<Tensor> inputs) -> FailureOr<std::vector<Tensor>> {
    std::vector<Shape> shapes;
    SmallVector<const void *> addresses;
    for (const Tensor &input : inputs) {
      shapes.emplace_back(input.getShape());
      addresses.push_back(input.getBytes().data());
    }
    shapes.emplace_back(shapeSource ? inputs[*shapeSource].getShape()
                                    : getShape(op->getResult(0)));
    std::unique_ptr<Lowered> &lowered = (*cache)[shapes];
    if (!lowered || lowered->kernels.empty()) {
      lowered = std::make_unique<Lowered>();
      if (llvm::Error error = lowered->load(function, shapes))
        return emitError(op->getLoc(), "upstream cannot lower '")
               << func::FuncOp(function).getName().rsplit('#').first
               << "': " << llvm::toString(std::move(error));
    }
    std::vector<Tensor> results;
    results.emplace_back(*getStorage(op->getResultTypes()[0]), shapes.back());
    addresses.push_back(results[0].getBytes().data());
    lowered->kernels[0](static_cast<const void *>(addresses.data()), 0, 0);
    return results;
  };
}

} // namespace qopt
