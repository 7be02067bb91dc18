// Inlines the functions that a model defines for itself.

#include "Base/Support/Limits.h"
#include "Import/Onnx/Model.h"

#include "llvm/ADT/StringMap.h"

#include <map>

using namespace llvm;

namespace qopt::onnx_import {

// Fields that are newer than the oldest schema that we build with.
static constexpr int nodeOverloadField = 8;
static constexpr int functionDefaultsField = 11;
static constexpr int functionOverloadField = 13;

/// The serialized values of a field, whether or not the schema knows it.
static std::vector<std::string>
readField(const google::protobuf::Message &message, int number) {
  google::protobuf::UnknownFieldSet fields;
  fields.ParseFromString(message.SerializeAsString());
  std::vector<std::string> values;
  for (int i = 0; i < fields.field_count(); ++i) {
    const google::protobuf::UnknownField &field = fields.field(i);
    if (field.number() == number &&
        field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED)
      values.emplace_back(field.length_delimited());
  }
  return values;
}

static std::string getOverload(const google::protobuf::Message &message,
                               int field) {
  std::vector<std::string> values = readField(message, field);
  return values.empty() ? "" : values.back();
}

/// The attributes that the body of `function` sees during `call`.
static StringMap<onnx::AttributeProto>
bindAttributes(const onnx::FunctionProto &function,
               const onnx::NodeProto &call) {
  StringMap<onnx::AttributeProto> bound;
  for (const std::string &bytes : readField(function, functionDefaultsField))
    if (onnx::AttributeProto fallback; fallback.ParseFromString(bytes))
      bound[fallback.name()] = fallback;
  for (const onnx::AttributeProto &attribute : call.attribute())
    bound[attribute.name()] = attribute;
  return bound;
}

namespace {

class Inliner {
public:
  explicit Inliner(onnx::ModelProto &model) {
    for (const onnx::FunctionProto &function : model.functions())
      functions[{function.domain(), function.name(),
                 getOverload(function, functionOverloadField)}] = &function;
  }

  Error inlineCalls(onnx::GraphProto &graph, int depth) {
    google::protobuf::RepeatedPtrField<onnx::NodeProto> written;
    written.Swap(graph.mutable_node());
    for (onnx::NodeProto &node : written)
      if (Error error = append(graph, std::move(node), depth))
        return error;
    return Error::success();
  }

private:
  /// Adds `node` to the graph, or its body if it is a call.
  Error append(onnx::GraphProto &graph, onnx::NodeProto node, int depth) {
    auto callee = functions.find(
        {node.domain(), node.op_type(), getOverload(node, nodeOverloadField)});
    if (callee == functions.end()) {
      for (onnx::AttributeProto &attribute : *node.mutable_attribute())
        if (attribute.has_g())
          if (Error error = inlineCalls(*attribute.mutable_g(), depth + 1))
            return error;
      *graph.add_node() = std::move(node);
      return Error::success();
    }
    if (depth > maxNesting)
      return makeError("the function '{0}' is recursive, or nested too deeply",
                       node.op_type());
    return appendBody(graph, *callee->second, node, depth);
  }

  /// Calls that nest can make a small file expand without end.
  Error charge(size_t bytes) {
    inlinedBytes += bytes;
    if (inlinedNodes <= maxInlinedNodes && inlinedBytes <= maxInlinedMiB << 20)
      return Error::success();
    return makeError(
        "its functions expand past the limit of {0} nodes or {1} MiB",
        maxInlinedNodes, maxInlinedMiB);
  }

  Error resolveAttributes(onnx::NodeProto &node,
                          const StringMap<onnx::AttributeProto> &bound) {
    google::protobuf::RepeatedPtrField<onnx::AttributeProto> written;
    written.Swap(node.mutable_attribute());
    for (onnx::AttributeProto &attribute : written) {
      if (attribute.ref_attr_name().empty()) {
        *node.add_attribute() = std::move(attribute);
      } else if (auto found = bound.find(attribute.ref_attr_name());
                 found != bound.end()) {
        if (Error error = charge(found->second.ByteSizeLong()))
          return error;
        onnx::AttributeProto &copy = *node.add_attribute() = found->second;
        copy.set_name(attribute.name());
      }
    }
    return Error::success();
  }

  /// Brings a node of a function's body, and its subgraphs, into the caller.
  Error instantiate(onnx::NodeProto &node,
                    function_ref<void(std::string &)> rename,
                    const StringMap<onnx::AttributeProto> &attributes) {
    for_each(*node.mutable_input(), rename);
    for_each(*node.mutable_output(), rename);
    for (onnx::AttributeProto &attribute : *node.mutable_attribute()) {
      if (!attribute.has_g())
        continue;
      onnx::GraphProto &graph = *attribute.mutable_g();
      for (onnx::TensorProto &initializer : *graph.mutable_initializer())
        rename(*initializer.mutable_name());
      for (onnx::ValueInfoProto &port : concat<onnx::ValueInfoProto>(
               *graph.mutable_input(), *graph.mutable_output()))
        rename(*port.mutable_name());
      for (onnx::NodeProto &nested : *graph.mutable_node())
        if (Error error = instantiate(nested, rename, attributes))
          return error;
    }
    return resolveAttributes(node, attributes);
  }

  Error appendBody(onnx::GraphProto &graph, const onnx::FunctionProto &function,
                   const onnx::NodeProto &call, int depth) {
    // Each node of the body gets the call's name before its own.
    inlinedNodes += function.node_size();
    if (Error error = charge(function.ByteSizeLong() +
                             (getNodeName(call).size() * function.node_size())))
      return error;
    // An empty name is an input that was left out.
    StringMap<std::string> names = {{"", ""}};
    for (auto [number, input] : enumerate(function.input()))
      names[input] = std::cmp_less(number, call.input_size())
                         ? call.input(number)
                         : std::string();
    for (auto [inner, outer] : zip(function.output(), call.output()))
      if (!outer.empty())
        names.try_emplace(inner, outer);
    std::string suffix = "#" + std::to_string(++calls);
    auto rename = [&](std::string &name) {
      name = names.try_emplace(name, name + suffix).first->second;
    };

    StringMap<onnx::AttributeProto> attributes = bindAttributes(function, call);
    for (onnx::NodeProto node : function.node()) {
      node.set_name((getNodeName(call) + "/" + getNodeName(node)).str());
      if (Error error = instantiate(node, rename, attributes))
        return error;
      if (Error error = append(graph, std::move(node), depth + 1))
        return error;
    }
    return Error::success();
  }

  /// By domain, name and overload.
  std::map<std::array<std::string, 3>, const onnx::FunctionProto *> functions;
  int calls = 0;
  int64_t inlinedNodes = 0;
  int64_t inlinedBytes = 0;
};

} // namespace

Error inlineFunctions(onnx::ModelProto &model) {
  if (model.functions().empty())
    return Error::success();
  return Inliner(model).inlineCalls(*model.mutable_graph(), 0);
}

} // namespace qopt::onnx_import
