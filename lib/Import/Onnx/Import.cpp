#include "Import/Onnx/Import.h"

#include "Base/Support/Limits.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/AxisNames.h"
#include "Import/Onnx/Model.h"
#include "Import/Onnx/Operators.h"
#include "Import/Onnx/Tensors.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace qopt {

using namespace onnx_import;

/// Says what `error` is about: "input 'x': ...".
static Error within(StringRef kind, StringRef name, Error error) {
  return makeError("{0} '{1}': {2}", kind, name, toString(std::move(error)));
}

/// Fails with every operator that cannot be imported, so that a user learns of
/// them all at once.
static Error checkOperators(ArrayRef<onnx::NodeProto *> nodes, int64_t opset) {
  std::map<std::string, SmallVector<StringRef>> unsupported;
  for (const onnx::NodeProto *node : nodes) {
    std::string name = getOperatorName(*node);
    const Operator *row = findOperator(name);
    if (row && row->since <= opset)
      continue;
    if (row)
      name += llvm::formatv(" before opset {0}", row->since);
    unsupported[name].push_back(getNodeName(*node));
  }
  if (unsupported.empty())
    return Error::success();

  constexpr size_t maxShown = 3;
  std::string message = "unsupported operators:";
  for (auto &[name, users] : unsupported) {
    message +=
        llvm::formatv("\n  {0}, in '{1}'", name,
                      llvm::join(ArrayRef(users).take_front(maxShown), "', '"));
    if (users.size() > maxShown)
      message += llvm::formatv(" and {0} more", users.size() - maxShown);
  }
  return llvm::createStringError(message);
}

static Error checkArity(const onnx::NodeProto &node, Arity arity) {
  if (node.input_size() > arity.allowed)
    return makeError("there are {0} inputs, but at most {1} are allowed",
                     node.input_size(), arity.allowed);
  int required = arity.required;
  if (arity.allowed == Arity::any)
    required = std::max(required, node.input_size());
  for (int number = 0; number < required; ++number)
    if (number >= node.input_size() || node.input(number).empty())
      return makeError("input {0} is missing", number);
  return Error::success();
}

static Expected<RankedTensorType> convertType(const onnx::TypeProto &proto,
                                              MLIRContext *context) {
  if (!proto.has_tensor_type())
    return makeError("only tensors are supported");
  Expected<ElementType> element =
      convertElementType(proto.tensor_type().elem_type());
  if (!element)
    return element.takeError();
  if (!proto.tensor_type().has_shape())
    return makeError("the rank is unknown; export the model with input shapes");
  Shape shape;
  // Some converters write -1 for a symbolic size.
  for (const auto &axis : proto.tensor_type().shape().dim())
    shape.push_back(axis.has_dim_value() && axis.dim_value() >= 0
                        ? axis.dim_value()
                        : anySize);
  if (Error error = checkShape(shape))
    return error;
  return RankedTensorType::get(shape, getMlirType(context, *element));
}

/// Converters write these for sizes that have no name.
static bool isPlaceholder(StringRef name) {
  return llvm::is_contained({"", "?", "*", "-1", "none", "null", "any", "dyn",
                             "dynamic", "unk", "unknown"},
                            name.lower());
}

/// Frees the memory of a message, which clearing it would keep.
template <typename Message>
static void release(Message &message) {
  Message().Swap(&message);
}

namespace {

class GraphImporter {
public:
  GraphImporter(func::FuncOp function, ModelInfo model)
      : function(function), model(model),
        builder(OpBuilder::atBlockEnd(function.addEntryBlock())),
        shapes(builder) {}

  Error run(onnx::GraphProto &graph, ArrayRef<onnx::NodeProto *> nodes) {
    for (onnx::TensorProto &initializer : *graph.mutable_initializer())
      initializers[initializer.name()] = &initializer;
    if (!graph.sparse_initializer().empty())
      return makeError("sparse initializers are not supported");
    findSharedNames(graph);
    for (const onnx::ValueInfoProto &input : graph.input())
      if (!initializers.contains(input.name()))
        if (Error error = importInput(input))
          return within("input", input.name(), std::move(error));
    for (onnx::NodeProto *node : nodes) {
      if (Error error = importNode(*node))
        return within(node->op_type() + " node", getNodeName(*node),
                      std::move(error));
      release(*node);
    }
    if (Error error = importOutputs(graph))
      return error;
    if (shapes.hasGivenSymbols())
      for (auto &[input, names] : axisNames)
        function.setArgAttr(input, axisNamesAttribute, names);
    return Error::success();
  }

private:
  Location locate(StringRef name) {
    return NameLoc::get(builder.getStringAttr(name));
  }

  DictionaryAttr nameAttribute(StringRef name) {
    return builder.getDictionaryAttr(
        builder.getNamedAttr(attr::name, builder.getStringAttr(name)));
  }

  Error define(StringRef name, Value value) {
    if (initializers.contains(name) || !values.try_emplace(name, value).second)
      return makeError("'{0}' is defined twice", name);
    return Error::success();
  }

  /// Initializers are read on first use, so that unused ones cost nothing.
  Expected<Value> lookUp(StringRef name) {
    if (auto found = values.find(name); found != values.end()) {
      if (!found->second)
        return makeError(
            "'{0}' is an extra output of its node, which is not supported",
            name);
      return found->second;
    }
    onnx::TensorProto *initializer = initializers.lookup(name);
    if (!initializer)
      return makeError("nothing defines '{0}'", name);
    Expected<Tensor> contents = readTensor(*initializer, model.path);
    if (!contents)
      return within("initializer", name, contents.takeError());
    release(*initializer);
    return values[name] = createConstant(builder, locate(name), *contents);
  }

  /// Only a name that ties inputs together is relied on. Within one input, each
  /// axis can be measured by itself.
  void findSharedNames(const onnx::GraphProto &graph) {
    llvm::StringMap<const onnx::ValueInfoProto *> firstUsers;
    for (const onnx::ValueInfoProto &input : graph.input())
      for (const auto &size : input.type().tensor_type().shape().dim())
        if (StringRef name = size.dim_param();
            !isPlaceholder(name) &&
            firstUsers.try_emplace(name, &input).first->second != &input)
          sharedNames.insert(name);
  }

  Error importInput(const onnx::ValueInfoProto &input) {
    Expected<RankedTensorType> type =
        convertType(input.type(), builder.getContext());
    if (!type)
      return type.takeError();
    Location location = locate(input.name());
    Value argument = function.front().addArgument(*type, location);
    argumentNames.push_back(nameAttribute(input.name()));
    shapes.math.setLocation(location);
    SmallVector<StringRef> names(type->getRank());
    for (auto [axis, size] :
         llvm::enumerate(input.type().tensor_type().shape().dim()))
      if (sharedNames.contains(size.dim_param())) {
        names[axis] = size.dim_param();
        shapes.nameAxis(argument, axis, names[axis]);
      }
    if (!llvm::all_of(names, std::mem_fn(&StringRef::empty)))
      axisNames.emplace_back(argumentNames.size() - 1,
                             builder.getStrArrayAttr(names));
    return define(input.name(), argument);
  }

  Error importNode(const onnx::NodeProto &proto) {
    const Operator &row = *findOperator(getOperatorName(proto));
    if (Error error = checkArity(proto, row.inputs))
      return error;
    SmallVector<Value> inputs;
    for (const std::string &name : proto.input()) {
      Expected<Value> input = name.empty() ? Value() : lookUp(name);
      if (!input)
        return input.takeError();
      inputs.push_back(*input);
    }

    std::optional<std::string> firstError;
    ScopedDiagnosticHandler handler(builder.getContext(),
                                    [&](Diagnostic &diagnostic) {
                                      if (!firstError)
                                        firstError = diagnostic.str();
                                    });
    Node node({builder, locate(getNodeName(proto)), shapes}, proto, inputs,
              model);
    node.setOutput(0, row.import(node));
    node.refuseOtherAttributes();
    if (firstError)
      return llvm::createStringError(*firstError);

    for (auto [name, output] : llvm::zip(proto.output(), node.getOutputs()))
      if (!name.empty())
        if (Error error = define(name, simplify(node, output)))
          return error;
    return Error::success();
  }

  /// Rebuilds the result of shape arithmetic from its elements. The ops that
  /// computed it die, so no later node has to evaluate them again.
  Value simplify(Node &node, Value output) {
    if (!output || isConstant(output))
      return output;
    std::optional<Sizes> elements = shapes.getElements(output);
    if (!elements)
      return output;
    return node.convert(getRank(output) == 0
                            ? node.sizeScalar(elements->front())
                            : node.sizeList(*elements),
                        getElementType(output));
  }

  Error importOutputs(const onnx::GraphProto &graph) {
    if (graph.output().empty())
      return makeError("the graph has no outputs");
    SmallVector<Value> results;
    SmallVector<Attribute> resultNames;
    for (const onnx::ValueInfoProto &output : graph.output()) {
      Expected<Value> result = lookUp(output.name());
      if (!result)
        return within("output", output.name(), result.takeError());
      results.push_back(*result);
      resultNames.push_back(nameAttribute(output.name()));
    }
    func::ReturnOp::create(builder, function.getLoc(), results);
    function.setType(builder.getFunctionType(
        function.front().getArgumentTypes(), ValueRange(results).getTypes()));
    function.setAllArgAttrs(argumentNames);
    function.setAllResultAttrs(resultNames);
    return Error::success();
  }

  func::FuncOp function;
  ModelInfo model;
  OpBuilder builder;
  ShapeTracker shapes;
  llvm::StringMap<onnx::TensorProto *> initializers;
  /// Null for an output that its operator does not give.
  llvm::StringMap<Value> values;
  SmallVector<Attribute> argumentNames;
  llvm::StringSet<> sharedNames;
  /// For the inputs that have shared names.
  SmallVector<std::pair<unsigned, ArrayAttr>> axisNames;
};

} // namespace

static void eraseDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

static Error importModel(llvm::MemoryBufferRef file, ModuleOp module) {
  onnx::ModelProto model;
  if (Error error = parseModel(file.getBuffer(), model))
    return error;
  Expected<int64_t> opset = getOpset(model);
  if (!opset)
    return opset.takeError();
  if (Error error = inlineFunctions(model))
    return error;
  auto nodes = scheduleNodes(*model.mutable_graph());
  if (!nodes)
    return nodes.takeError();
  if (Error error = checkOperators(*nodes, *opset))
    return error;

  auto builder = OpBuilder::atBlockEnd(module.getBody());
  auto function = func::FuncOp::create(builder, module.getLoc(), "main",
                                       builder.getFunctionType({}, {}));

  GraphImporter importer(function, {*opset, file.getBufferIdentifier()});
  if (Error error = importer.run(*model.mutable_graph(), *nodes))
    return error;
  eraseDeadOps(function.front());
  return Error::success();
}

OwningOpRef<ModuleOp> importOnnx(llvm::MemoryBufferRef file,
                                 MLIRContext *context) {
  context->loadDialect<QoptDialect, func::FuncDialect>();
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(context));
  if (Error error = importModel(file, *module)) {
    emitError(module->getLoc())
        << file.getBufferIdentifier() << ": " << toString(std::move(error));
    return {};
  }
  return module;
}

} // namespace qopt
