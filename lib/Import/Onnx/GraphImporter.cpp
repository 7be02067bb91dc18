#include "Import/Onnx/GraphImporter.h"

#include "Base/Support/Limits.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/AxisNames.h"
#include "IR/Dialect/Graphs.h"
#include "IR/Rewrite/Rewriting.h"
#include "Import/Onnx/Cut.h"
#include "Import/Onnx/Operators.h"
#include "Import/Onnx/Tensors.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringSet.h"

#include <list>

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace qopt::onnx_import {

/// Says what `error` is about: "input 'x': ...".
static Error within(StringRef kind, StringRef name, Error error) {
  return makeError("{0} '{1}': {2}", kind, name, toString(std::move(error)));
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

static Error checkPortType(const onnx::TypeProto &proto) {
  if (proto.tensor_type().elem_type() == onnx::TensorProto::DOUBLE)
    return makeError("the element type double is not supported for an input or "
                     "an output; export the model in float32");
  return Error::success();
}

static Expected<RankedTensorType> convertType(const onnx::TypeProto &proto,
                                              MLIRContext *context) {
  if (!proto.has_tensor_type())
    return makeError("only tensors are supported");
  if (Error error = checkPortType(proto))
    return error;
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
  GraphImporter(func::FuncOp function, int64_t opset, StringRef path,
                PinnedShapes pinned)
      : function(function),
        model{opset, path,
              std::bind_front(&GraphImporter::importSubgraph, this)},
        pinned(pinned),
        builder(OpBuilder::atBlockEnd(function.addEntryBlock())),
        shapes(builder) {}

  Error run(onnx::GraphProto &graph, ArrayRef<onnx::NodeProto *> nodes) {
    if (Error error = openScope(graph))
      return error;
    findSharedNames(graph);
    for (const onnx::ValueInfoProto &input : graph.input())
      if (!scopes.back().initializers.contains(input.name()))
        if (Error error = importInput(input))
          return within("input", input.name(), std::move(error));
    if (Error error = importNodes(nodes))
      return error;
    if (Error error = importOutputs(graph))
      return error;
    if (shapes.hasGivenSymbols())
      for (auto &[input, names] : axisNames)
        function.setArgAttr(input, axisNamesAttribute, names);
    return Error::success();
  }

private:
  /// The names of one graph. A subgraph also sees those of the graphs around
  /// it.
  struct Scope {
    llvm::StringMap<onnx::TensorProto *> initializers;
    /// Null for an output that its operator does not give.
    llvm::StringMap<Value> values;
    /// Where its nodes go.
    Block *block = nullptr;
    /// The initializers that a branch or a loop read first. Each graph that
    /// uses one gets a copy of its op.
    llvm::StringMap<OwningOpRef<Operation *>> prototypes;
  };

  Error openScope(onnx::GraphProto &graph) {
    scopes.emplace_back().block = builder.getInsertionBlock();
    for (onnx::TensorProto &initializer : *graph.mutable_initializer())
      scopes.back().initializers[initializer.name()] = &initializer;
    if (!graph.sparse_initializer().empty())
      return makeError("sparse initializers are not supported");
    return Error::success();
  }

  Error importNodes(ArrayRef<onnx::NodeProto *> nodes) {
    for (onnx::NodeProto *node : nodes) {
      if (Error error = importNode(*node))
        return within(node->op_type() + " node", getNodeName(*node),
                      std::move(error));
      release(*node);
    }
    return Error::success();
  }

  /// Puts the nodes of a subgraph where the builder stands.
  Expected<SmallVector<Value>> importSubgraph(onnx::GraphProto graph,
                                              ArrayRef<Value> arguments) {
    // A loop is imported again if its state changes shape, so those that nest
    // could take time without end.
    constexpr size_t maxNestedNodes = 1 << 20, maxNestedBytes = size_t{1} << 34;
    nestedNodes += 1 + graph.node_size();
    nestedBytes += graph.ByteSizeLong();
    if (nestedNodes > maxNestedNodes || nestedBytes > maxNestedBytes)
      return makeError(
          "the model's subgraphs expand to over {0} nodes or {1} GiB",
          maxNestedNodes, maxNestedBytes >> 30);
    if (graph.input_size() != std::ssize(arguments))
      return makeError("its graph takes {0} inputs, and is given {1}",
                       graph.input_size(), arguments.size());
    auto nodes = scheduleNodes(graph);
    if (!nodes)
      return nodes.takeError();
    if (Error error = checkOperators(*nodes, model.opset))
      return error;
    llvm::scope_exit close([&] { scopes.pop_back(); });
    if (Error error = openScope(graph))
      return error;
    for (auto [input, argument] : llvm::zip(graph.input(), arguments))
      if (Error error = define(input.name(), argument))
        return error;
    if (Error error = importNodes(*nodes))
      return error;
    SmallVector<Value> results;
    for (const onnx::ValueInfoProto &output : graph.output())
      if (Error error = lookUp(output.name()).moveInto(results.emplace_back()))
        return error;
    return results;
  }

  Location locate(StringRef name) {
    return NameLoc::get(builder.getStringAttr(name));
  }

  DictionaryAttr describePort(const onnx::ValueInfoProto &port, Value value) {
    NamedAttrList attributes;
    attributes.set(attr::name, builder.getStringAttr(port.name()));
    int32_t type = port.type().tensor_type().elem_type();
    if (isHalfPrecision(type) && isFloatTensor(value))
      attributes.set(attr::half,
                     TypeAttr::get(type == onnx::TensorProto::FLOAT16
                                       ? builder.getF16Type()
                                       : builder.getBF16Type()));
    return attributes.getDictionary(builder.getContext());
  }

  Error define(StringRef name, Value value) {
    Scope &scope = scopes.back();
    if (scope.initializers.contains(name) ||
        !scope.values.try_emplace(name, value).second)
      return makeError("'{0}' is defined twice", name);
    return Error::success();
  }

  /// Initializers are read on first use, so that unused ones cost nothing.
  Expected<Value> lookUp(StringRef name) {
    auto scope = llvm::find_if(llvm::reverse(scopes), [&](const Scope &each) {
      return each.values.contains(name) || each.initializers.contains(name);
    });
    if (scope == scopes.rend())
      return makeError("nothing defines '{0}'", name);
    auto &[initializers, values, block, prototypes] = *scope;
    if (auto found = values.find(name); found != values.end()) {
      if (!found->second)
        return makeError(
            "'{0}' is an extra output of its node, which is not supported",
            name);
      return found->second;
    }
    Value constant;
    if (auto found = prototypes.find(name); found != prototypes.end()) {
      constant = builder.clone(**found->second)->getResult(0);
    } else {
      onnx::TensorProto *initializer = initializers.lookup(name);
      bool isNarrow = isFourBit(initializer->data_type());
      if (isNarrow)
        model.fourBitNames.insert(name);
      Expected<Tensor> contents =
          (isNarrow ? readFourBitTensor : readTensor)(*initializer, model.path);
      if (!contents)
        return within("initializer", name, contents.takeError());
      release(*initializer);
      constant = createConstant(builder, locate(name), *contents);
    }
    if (builder.getInsertionBlock() == block)
      values[name] = constant;
    else if (!prototypes.contains(name))
      prototypes[name] = constant.getDefiningOp()->clone();
    return constant;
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
    // Sizes that do not fit are refused when they are pinned again, after
    // import.
    if (std::optional<Shape> sizes =
            pinned ? pinned(input.name()) : std::nullopt;
        sizes && llvm::equal(*sizes, type->getShape(), mayEqual))
      *type = type->clone(llvm::map_to_vector(
          llvm::zip(*sizes, type->getShape()), [](auto both) {
            return std::max(std::get<0>(both), std::get<1>(both));
          }));
    Location location = locate(input.name());
    Value argument = function.front().addArgument(*type, location);
    argumentNames.push_back(describePort(input, argument));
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
      if (Error error = checkPortType(output.type()))
        return within("output", output.name(), std::move(error));
      Expected<Value> result = lookUp(output.name());
      if (!result)
        return within("output", output.name(), result.takeError());
      results.push_back(*result);
      resultNames.push_back(describePort(output, *result));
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
  PinnedShapes pinned;
  OpBuilder builder;
  ShapeTracker shapes;
  std::list<Scope> scopes;
  size_t nestedNodes = 0;
  size_t nestedBytes = 0;
  SmallVector<Attribute> argumentNames;
  llvm::StringSet<> sharedNames;
  /// For the inputs that have shared names.
  SmallVector<std::pair<unsigned, ArrayAttr>> axisNames;
};

} // namespace

Error importGraph(onnx::GraphProto &graph, int64_t opset, StringRef path,
                  PinnedShapes pinned, func::FuncOp function) {
  auto nodes = scheduleNodes(graph);
  if (!nodes)
    return nodes.takeError();
  if (Error error = checkOperators(*nodes, opset, &graph))
    return error;
  if (Error error =
          GraphImporter(function, opset, path, pinned).run(graph, *nodes))
    return error;
  SmallVector<Block *> graphs = collectGraphs(function.front());
  for (Block *each : llvm::reverse(graphs))
    eraseDeadOps(*each);
  return Error::success();
}

} // namespace qopt::onnx_import
