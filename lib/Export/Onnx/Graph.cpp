#include "Export/Onnx/Graph.h"

#include "Base/Support/Error.h"
#include "Base/Support/OutputFile.h"
#include "IR/Interpreter/Scalar.h"
#include "Import/Onnx/Schema.h"
#include "Import/Onnx/Tensors.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace qopt::onnx_export {

using onnx_import::getDataType;

/// The first opset whose AveragePool has dilations, and the format it came in.
static constexpr int64_t opset = 19;
static constexpr int64_t irVersion = 9;

static void describePort(const Port &port, onnx::ValueInfoProto &info) {
  info.set_name(port.name);
  auto &type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(getDataType(port.type));
  onnx::TensorShapeProto &shape = *type.mutable_shape();
  for (auto [axis, size] : enumerate(port.shape)) {
    // Sizes of one name would have to be equal.
    if (size == anySize)
      shape.add_dim()->set_dim_param(formatv("{0}_{1}", port.name, axis));
    else
      shape.add_dim()->set_dim_value(size);
  }
}

static void setAttribute(const NodeAttribute &from, onnx::AttributeProto &to) {
  to.set_name(from.name.str());
  if (const auto *real = std::get_if<float>(&from.value)) {
    to.set_type(onnx::AttributeProto::FLOAT);
    to.set_f(*real);
  } else if (const auto *list = std::get_if<Shape>(&from.value)) {
    to.set_type(onnx::AttributeProto::INTS);
    to.mutable_ints()->Add(list->begin(), list->end());
  } else if (const auto *text = std::get_if<StringRef>(&from.value)) {
    to.set_type(onnx::AttributeProto::STRING);
    to.set_s(text->str());
  } else {
    const auto *type = std::get_if<ElementType>(&from.value);
    to.set_type(onnx::AttributeProto::INT);
    to.set_i(type ? int64_t{getDataType(*type)}
                  : std::get<int64_t>(from.value));
  }
}

Tensor makeTensor(ElementType type, ArrayRef<int64_t> shape,
                  ArrayRef<double> values) {
  Tensor tensor(type, shape);
  for (auto [offset, value] : enumerate(values))
    reference::store(
        tensor, offset,
        {static_cast<float>(value), reference::convertToInteger(value, type)});
  return tensor;
}

Graph::Graph(ArrayRef<Port> inputs, ArrayRef<Port> outputs)
    : model(std::make_unique<onnx::ModelProto>()),
      current(model->mutable_graph()) {
  model->set_ir_version(irVersion);
  model->set_producer_name("qopt");
  model->add_opset_import()->set_version(opset);
  onnx::GraphProto &graph = *model->mutable_graph();
  graph.set_name("main");
  for (const Port &port : inputs)
    describePort(port, *graph.add_input());
  for (const Port &port : outputs)
    describePort(port, *graph.add_output());
  for (const Port &port : concat<const Port>(inputs, outputs))
    names.try_emplace(port.name);
}

Graph::~Graph() = default;

void Graph::equateAxes(InputAxis first, InputAxis second) {
  auto getSize = [&](InputAxis place) {
    onnx::ValueInfoProto &port =
        *model->mutable_graph()->mutable_input(place.input);
    return port.mutable_type()
        ->mutable_tensor_type()
        ->mutable_shape()
        ->mutable_dim(place.axis);
  };
  if (getSize(first)->has_dim_param() && getSize(second)->has_dim_param())
    *getSize(second) = *getSize(first);
}

void Graph::allow16BitCodes() {
  model->set_ir_version(10);
  model->mutable_opset_import(0)->set_version(21);
}

Name Graph::makeUnique(const Twine &wish) {
  Name base = wish.str();
  Name name = base;
  while (!names.try_emplace(name).second)
    name = formatv("{0}_{1}", base, ++names[base]);
  return name;
}

void Graph::nameAfterScope(const Name &tensor) {
  auto producer = producers.find(tensor);
  if (producer != producers.end() && names.try_emplace(scope).second)
    current->mutable_node(producer->second)->set_name(scope);
}

Name Graph::add(StringRef type, ArrayRef<Name> inputs,
                ArrayRef<NodeAttribute> attributes) {
  Name output = makeUnique(scope + "/" + type);
  producers[output] = current->node_size();
  onnx::NodeProto &node = *current->add_node();
  node.set_name(output);
  node.set_op_type(type.str());
  for (const Name &input : inputs)
    node.add_input(input);
  node.add_output(output);
  for (const NodeAttribute &attribute : attributes)
    setAttribute(attribute, *node.add_attribute());
  return output;
}

Name Graph::addFromMicrosoft(StringRef type, ArrayRef<Name> inputs,
                             ArrayRef<NodeAttribute> attributes) {
  constexpr const char *domain = "com.microsoft";
  if (model->opset_import_size() == 1) {
    onnx::OperatorSetIdProto &operators = *model->add_opset_import();
    operators.set_domain(domain);
    operators.set_version(1);
  }
  Name output = add(type, inputs, attributes);
  current->mutable_node()->rbegin()->set_domain(domain);
  return output;
}

Name Graph::addOutput() {
  onnx::NodeProto &node = *current->mutable_node()->rbegin();
  return *node.add_output() = makeUnique(node.name());
}

SmallVector<Name> Graph::add(StringRef type, ArrayRef<Name> inputs,
                             ArrayRef<Subgraph> graphs, size_t outputs) {
  std::string ownScope = scope;
  SmallVector<Name> results = {add(type, inputs)};
  while (results.size() < outputs)
    results.push_back(addOutput());
  onnx::NodeProto &node = *current->mutable_node()->rbegin();
  auto declare = [](Port port, onnx::ValueInfoProto &info) {
    fill(port.shape, anySize);
    describePort(port, info);
  };
  for (const Subgraph &graph : graphs) {
    onnx::AttributeProto &attribute = *node.add_attribute();
    attribute.set_name(graph.attribute.str());
    attribute.set_type(onnx::AttributeProto::GRAPH);
    SaveAndRestore inside(current, attribute.mutable_g());
    SaveAndRestore ownNodes(producers, {});
    current->set_name(makeUnique(ownScope + "/" + graph.attribute));
    SmallVector<Name> arguments;
    for (Port input : graph.inputs) {
      input.name = arguments.emplace_back(makeUnique(ownScope + "/argument"));
      declare(input, *current->add_input());
    }
    SmallVector<Port> returned = graph.write(arguments);
    if (returned.empty())
      return {};
    scope = ownScope;
    // An output must come from a node of its own graph.
    for (Port &output : returned) {
      output.name = add("Identity", output.name);
      declare(output, *current->add_output());
    }
  }
  return results;
}

static int64_t declareHalf(onnx::ValueInfoProto &port, runtime::Half half) {
  auto type = half == runtime::Half::Float16 ? onnx::TensorProto::FLOAT16
                                             : onnx::TensorProto::BFLOAT16;
  port.mutable_type()->mutable_tensor_type()->set_elem_type(type);
  return type;
}

Name Graph::widenInput(int number, runtime::Half half) {
  onnx::ValueInfoProto &port = *model->mutable_graph()->mutable_input(number);
  if (half == runtime::Half::None)
    return port.name();
  declareHalf(port, half);
  return cast(port.name(), ElementType::F32);
}

Name Graph::narrowOutput(int number, runtime::Half half, const Name &floats) {
  if (half == runtime::Half::None)
    return floats;
  return add(
      "Cast", floats,
      {{"to",
        declareHalf(*model->mutable_graph()->mutable_output(number), half)}});
}

Name Graph::constant(const Tensor &contents, StringRef role) {
  onnx::TensorProto &tensor = *current->add_initializer();
  tensor.set_name(makeUnique(scope + "/" + role));
  tensor.set_data_type(getDataType(contents.getType()));
  for (int64_t size : contents.getShape())
    tensor.add_dims(size);
  tensor.mutable_raw_data()->assign(contents.getBytes().begin(),
                                    contents.getBytes().end());
  return tensor.name();
}

Name Graph::sharedConstant(const Tensor &contents, StringRef role) {
  SaveAndRestore outermost(current, model->mutable_graph());
  return constant(contents, role);
}

Name Graph::scalar(double value, ElementType type) {
  return constant(makeTensor(type, {}, value));
}

Name Graph::integers(ArrayRef<int64_t> values) {
  Tensor tensor(ElementType::I64, std::ssize(values));
  copy(values, tensor.getValues<int64_t>().begin());
  return constant(tensor);
}

static void rename(onnx::GraphProto &graph, const StringMap<Name> &renamed) {
  for (onnx::NodeProto &node : *graph.mutable_node()) {
    for (Name &name :
         concat<Name>(*node.mutable_input(), *node.mutable_output()))
      if (auto found = renamed.find(name); found != renamed.end())
        name = found->second;
    for (onnx::AttributeProto &attribute : *node.mutable_attribute())
      if (attribute.has_g())
        rename(*attribute.mutable_g(), renamed);
  }
}

static void collectReads(const onnx::GraphProto &graph, StringSet<> &read) {
  for (const onnx::NodeProto &node : graph.node()) {
    read.insert_range(node.input());
    for (const onnx::AttributeProto &attribute : node.attribute())
      collectReads(attribute.g(), read);
  }
}

/// ONNX Runtime warns of each constant that nothing reads.
static void dropUnreadConstants(onnx::GraphProto &graph) {
  StringSet<> read;
  collectReads(graph, read);
  auto &constants = *graph.mutable_initializer();
  auto unread = std::partition(
      constants.pointer_begin(), constants.pointer_end(),
      [&](const onnx::TensorProto *one) { return read.contains(one->name()); });
  constants.DeleteSubrange(unread - constants.pointer_begin(),
                           constants.pointer_end() - unread);
}

void Graph::finish(ArrayRef<Name> tensors) {
  onnx::GraphProto &graph = *model->mutable_graph();
  StringMap<Name> renamed;
  for (auto [tensor, output] : zip_equal(tensors, graph.output())) {
    // An input, a constant or an earlier output has to keep its own name.
    bool isFree = producers.contains(tensor) && !renamed.contains(tensor);
    setScope(output.name());
    renamed[isFree ? tensor : add("Identity", tensor)] = output.name();
  }
  rename(graph, renamed);
  dropUnreadConstants(graph);
}

/// Moves the bytes of each large constant to `stream`, on a page of their own.
static void moveData(onnx::GraphProto &graph, StringRef location,
                     raw_ostream &stream) {
  constexpr size_t minBytes = 1024, page = 4096;
  for (onnx::TensorProto &tensor : *graph.mutable_initializer()) {
    if (tensor.raw_data().size() < minBytes)
      continue;
    std::unique_ptr<std::string> bytes(tensor.release_raw_data());
    stream.write_zeros(-stream.tell() % page);
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    for (const auto &[key, value] :
         {std::pair("location", location.str()),
          std::pair("offset", std::to_string(stream.tell())),
          std::pair("length", std::to_string(bytes->size()))}) {
      onnx::StringStringEntryProto &entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    stream << *bytes;
  }
  for (onnx::NodeProto &node : *graph.mutable_node())
    for (onnx::AttributeProto &attribute : *node.mutable_attribute())
      if (attribute.has_g())
        moveData(*attribute.mutable_g(), location, stream);
}

Error Graph::write(StringRef path, size_t maxBytes) {
  auto writeModel = [&](raw_ostream &stream) -> Error {
    if (model->ByteSizeLong() > INT32_MAX)
      return makeError("the graph alone is over ONNX's limit of 2 GB");
    stream << model->SerializeAsString();
    return Error::success();
  };
  if (model->ByteSizeLong() <= maxBytes)
    return writeFile(path, writeModel);
  if (path == "-")
    return makeError("a model of over 2 GB needs a second file for its "
                     "weights, so it cannot go to standard output");
  std::string dataPath = (path + ".data").str();
  std::string location = sys::path::filename(dataPath).str();
  PendingFile data;
  if (Error error = data.redirect(dataPath))
    return error;
  if (Error error = writeFile(dataPath, [&](raw_ostream &stream) {
        moveData(*model->mutable_graph(), location, stream);
        return Error::success();
      }))
    return error;
  if (Error error = writeFile(path, writeModel))
    return error;
  return data.commit();
}

} // namespace qopt::onnx_export
