#include "Import/Onnx/Import.h"

#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Types.h"
#include "Import/Onnx/Cut.h"
#include "Import/Onnx/GraphImporter.h"
#include "Import/Onnx/Tensors.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace qopt {

using namespace onnx_import;

static Expected<onnx::TypeProto> inferType(llvm::MemoryBufferRef file,
                                           MLIRContext *context,
                                           const std::string &value,
                                           PinnedShapes pinned);

static const onnx::NodeProto *findCastToDouble(const onnx::GraphProto &graph) {
  for (const onnx::NodeProto &node : graph.node())
    for (const onnx::AttributeProto &attribute : node.attribute())
      if (node.op_type() == "Cast" && attribute.name() == "to" &&
          attribute.i() == onnx::TensorProto::DOUBLE)
        return &node;
  return nullptr;
}

static Error importModel(llvm::MemoryBufferRef file, ModuleOp module,
                         const GraphCut &cut, PinnedShapes pinned) {
  onnx::ModelProto model;
  if (Error error = parseModel(file.getBuffer(), model))
    return error;
  Expected<int64_t> opset = getOpset(model);
  if (!opset)
    return opset.takeError();
  if (Error error = inlineFunctions(model))
    return error;
  onnx::GraphProto &graph = *model.mutable_graph();
  if (Error error = cutGraph(graph, cut, [&](const std::string &value) {
        return inferType(file, module.getContext(), value, pinned);
      }))
    return error;
  if (const onnx::NodeProto *cast = findCastToDouble(graph))
    emitWarning(module.getLoc(), "Cast node '")
        << getNodeName(*cast)
        << "' gives float64, which is computed in float32; integers above 2^24 "
           "lose digits there";
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  auto function = func::FuncOp::create(builder, module.getLoc(), "main",
                                       builder.getFunctionType({}, {}));
  return importGraph(graph, *opset, file.getBufferIdentifier(), pinned,
                     function);
}

/// From importing what computes the value, or else from the user's shape for
/// it.
static Expected<onnx::TypeProto> inferType(llvm::MemoryBufferRef file,
                                           MLIRContext *context,
                                           const std::string &value,
                                           PinnedShapes pinned) {
  OwningOpRef<ModuleOp> front = ModuleOp::create(UnknownLoc::get(context));
  std::optional<Shape> shape = pinned ? pinned(value) : std::nullopt;
  ElementType element = ElementType::F32;
  if (!llvm::errorToBool(
          importModel(file, *front, {.outputs = value}, pinned))) {
    Type type =
        cast<func::FuncOp>(front->getBody()->front()).getResultTypes()[0];
    shape.emplace(cast<ShapedType>(type).getShape());
    element = *getStorage(type);
  }
  if (!shape)
    return makeError(
        "cannot cut at '{0}', since the file does not give its type; if it "
        "holds floats, add --shape '{0}=1x128' with its sizes",
        value);
  onnx::TypeProto type;
  type.mutable_tensor_type()->set_elem_type(getDataType(element));
  onnx::TensorShapeProto &axes = *type.mutable_tensor_type()->mutable_shape();
  for (int64_t size : *shape)
    axes.add_dim()->set_dim_value(std::max<int64_t>(size, -1));
  return type;
}

OwningOpRef<ModuleOp> importOnnx(llvm::MemoryBufferRef file,
                                 MLIRContext *context, const GraphCut &cut,
                                 PinnedShapes pinned) {
  context->loadDialect<QoptDialect, func::FuncDialect>();
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(context));
  if (Error error = importModel(file, *module, cut, pinned)) {
    emitError(module->getLoc())
        << file.getBufferIdentifier() << ": " << toString(std::move(error));
    return {};
  }
  return module;
}

} // namespace qopt
