#include "qopt/Pipelines/ModelFile.h"

#include "Base/Support/Error.h"
#include "Base/Support/InputFile.h"
#include "Base/Support/OutputFile.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Diagnostics.h"
#include "IR/Dialect/Entry.h"
#include "Import/Linalg/Stablehlo.h"
#include "Pipelines/ModelLimits.h"
#include "Pipelines/ModelPart.h"
#include "Pipelines/PinShape.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/Verifier.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;

namespace qopt {

/// Why the contents cannot be a model at all.
static std::optional<StringRef> findFileProblem(StringRef contents) {
  if (contents.trim().empty())
    return "it is empty";
  if (contents.starts_with("PK\x03\x04") || contents.starts_with("\x93NUMPY"))
    return "it is a zip archive or an array, not ONNX or MLIR; export a "
           "PyTorch checkpoint first";
  return std::nullopt;
}

static constexpr StringLiteral stablehloAdvice =
    "it is StableHLO; lower it with jaxlib's pass "
    "'stablehlo-legalize-to-linalg', as the manual's page on models and data "
    "shows";

/// What to do about MLIR that did not parse, where its contents tell.
static std::optional<StringRef> findParseAdvice(StringRef contents) {
  if (contents.contains("tm_tensor"))
    return "it holds tm_tensor ops, which are torch-mlir's own; decompose "
           "attention, scans and scatters before exporting, or export to ONNX";
  if (contents.contains("torch.aten") || contents.contains("!torch."))
    return "it is in the torch dialect; export it with the output type "
           "'linalg-on-tensors' or 'tosa'";
  if (contents.contains("stablehlo.") || contents.contains("vhlo"))
    return stablehloAdvice;
  if (contents.starts_with("ML\xEFR"))
    return "it is cut short, or too new; bytecode from a newer MLIR must be "
           "saved as text in the generic form (--mlir-print-op-generic)";
  if (contents.contains("tosa.") &&
      (contents.contains("tosa.const\"() <{value =") ||
       contents.contains("tosa.const\"() {value =") ||
       contents.contains("max_fp =") || contents.contains("new_shape =")))
    return "it is TOSA from before version 1.0; export it again with a current "
           "converter";
  if (contents.contains(" = tosa.") && contents.trim().ends_with("}"))
    return "it is not valid MLIR 22; if a newer MLIR printed it, have that "
           "print "
           "the generic form (--mlir-print-op-generic)";
  return std::nullopt;
}

/// What to do about a model in a dialect that is too abstract to quantize.
static std::optional<StringRef> findDialectAdvice(ModuleOp module) {
  std::optional<StringRef> advice;
  module.walk([&](Operation *op) {
    StringRef name = op->getName().getStringRef();
    if (needsLoweringToLinalg(op))
      advice = stablehloAdvice;
    else if (name.starts_with("torch.") || name.starts_with("tm_tensor."))
      advice = findParseAdvice(name);
    else if (auto function = dyn_cast<func::FuncOp>(op))
      function.getFunctionType().walk([&](OpaqueType type) {
        if (type.getDialectNamespace() == "torch")
          advice = findParseAdvice("!torch.");
      });
    return advice ? WalkResult::interrupt() : WalkResult::advance();
  });
  return advice;
}

/// The version that a model states, even if it is text that did not parse.
static std::optional<int64_t> findVersion(ModuleOp module, StringRef contents) {
  if (module) {
    auto version = module->getAttrOfType<IntegerAttr>(attr::version);
    return version ? version.getValue().trySExtValue() : std::nullopt;
  }
  int64_t version = 0;
  if (contents.split((attr::version + " = ").str())
          .second.consumeInteger(10, version))
    return std::nullopt;
  return version;
}

/// Checks that each resource has its data. One of a single element becomes a
/// plain constant, which is all that TOSA's verifier can read a zero point
/// from.
static LogicalResult checkResources(ModuleOp module) {
  WalkResult walk = module.walk([](Operation *op) {
    for (NamedAttribute attribute : op->getAttrDictionary()) {
      auto resource = dyn_cast<DenseResourceElementsAttr>(attribute.getValue());
      if (!resource)
        continue;
      if (failed(verifyElements(op, resource)))
        return WalkResult::interrupt();
      ShapedType type = resource.getType();
      if (resource.size() == 1 && getStorage(type) &&
          type == withoutCodes(type) && !type.getElementType().isInteger(1))
        op->setAttr(attribute.getName(), DenseElementsAttr::getFromRawBuffer(
                                             type, resource.getData()));
    }
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

/// Shapes are pinned after import where that works, since checkpoints rest on
/// the graph that it gives.
static OwningOpRef<ModuleOp> readOnnx(llvm::MemoryBufferRef file,
                                      MLIRContext *context, const GraphCut &cut,
                                      ArrayRef<std::string> shapes) {
  if (!shapes.empty()) {
    ScopedDiagnosticHandler silence(context, [](Diagnostic &diagnostic) {
      return success(diagnostic.getSeverity() == DiagnosticSeverity::Error);
    });
    OwningOpRef<ModuleOp> module = importOnnx(file, context, cut);
    // Only a branch makes import assume a size, which the shapes may
    // contradict.
    if (module && !file.getBuffer().contains("then_branch"))
      return module;
    OwningOpRef<ModuleOp> trial = module ? module->clone() : nullptr;
    if (trial && llvm::all_of(shapes, [&](StringRef shape) {
          return succeeded(pinShape(*trial, shape));
        }))
      return module;
  }
  return importOnnx(file, context, cut, [&](StringRef input) {
    return findPinnedShape(shapes, input);
  });
}

static OwningOpRef<ModuleOp> readFile(StringRef path, MLIRContext *context,
                                      const GraphCut &cut,
                                      ArrayRef<std::string> shapes) {
  auto refuse = [&](StringRef reason) {
    emitError(UnknownLoc::get(context), "cannot read the model '")
        << path << "': " << reason;
    return nullptr;
  };
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file)
    return refuse(file.getError().message());
  StringRef contents = (*file)->getBuffer();
  if (std::optional<StringRef> problem = findFileProblem(contents))
    return refuse(*problem);
  if (llvm::Error error = checkFetched(contents))
    return refuse(llvm::toString(std::move(error)));
  // An ONNX file starts with the tag of its IR version, which no text does.
  if (path.ends_with_insensitive(".onnx") || contents.front() == '\x08')
    return cut.entry.empty()
               ? readOnnx(**file, context, cut, shapes)
               : refuse("ONNX has one graph, and no entry to choose");

  if (!isBytecode(**file))
    if (llvm::Error error = checkText(contents).moveInto(contents))
      return refuse(llvm::toString(std::move(error)));
  // MLIR 22 cannot parse an empty list in the TOSA attribute that it prints.
  std::string mended;
  if (auto [before, after] = contents.split("extensions = []>");
      before.size() < contents.size() && !isBytecode(**file))
    contents = mended = (before + "extensions = [int16]>" + after).str();
  OwningOpRef<ModuleOp> module;
  if (llvm::Error error =
          parseShallowModule({contents, path}, context).moveInto(module))
    return refuse(llvm::toString(std::move(error)));
  // A newer model is refused for its version, not for what that brought.
  if (std::optional<int64_t> version = findVersion(*module, contents))
    if (llvm::Error error = checkVersion("it", *version, QoptDialect::version))
      return refuse(llvm::toString(std::move(error)));
  if (module &&
      (failed(checkSizes(*module)) || failed(checkResources(*module))))
    return nullptr;
  if (!module || failed(verify(*module)))
    return refuse(findParseAdvice(contents).value_or(
        "it is cut short, or not valid MLIR"));
  if (std::optional<StringRef> advice = findDialectAdvice(*module))
    return refuse(*advice);
  if (failed(chooseEntry(*module, cut.entry)) || failed(findEntry(*module)) ||
      failed(cutFunction(*module, cut)))
    return nullptr;
  return module;
}

OwningOpRef<ModuleOp> readModelPart(StringRef path, MLIRContext *context,
                                    const GraphCut &cut,
                                    ArrayRef<std::string> shapes) {
  OwningOpRef<ModuleOp> module = readFile(path, context, cut, shapes);
  for (const std::string &shape : shapes)
    if (module && failed(pinShape(*module, shape)))
      return nullptr;
  return module;
}

OwningOpRef<ModuleOp> readModel(StringRef path, MLIRContext *context) {
  return readModelPart(path, context, {}, {});
}

LogicalResult writeModel(ModuleOp module, StringRef path) {
  MLIRContext *context = module.getContext();
  Location unknown = UnknownLoc::get(context);
  if (path.ends_with_insensitive(".onnx"))
    return emitError(unknown, "cannot write MLIR to '")
           << path << "'; write .mlir, and then use 'qopt export'";
  module.walk([&](Operation *op) {
    auto name = op->getAttrOfType<StringAttr>(attr::name);
    op->setLoc(name ? Location(NameLoc::get(name)) : unknown);
    for (Region &region : op->getRegions())
      for (Block &block : region)
        for (BlockArgument argument : block.getArguments())
          argument.setLoc(unknown);
  });
  llvm::Error error = writeFile(path, [&](raw_ostream &stream) -> llvm::Error {
    if (!path.ends_with_insensitive(".mlirbc")) {
      module.print(stream);
      stream << '\n';
    } else if (failed(writeBytecodeToFile(module, stream))) {
      return makeError("the model has no bytecode form");
    }
    return llvm::Error::success();
  });
  return report(unknown, std::move(error));
}

} // namespace qopt
