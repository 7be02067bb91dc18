#include "Import/Onnx/Model.h"

#include "Base/Support/InputFile.h"

#include "llvm/ADT/StringSet.h"

#include <set>

using namespace llvm;

namespace qopt::onnx_import {

Error parseModel(StringRef bytes, onnx::ModelProto &model) {
  if (bytes.empty())
    return makeError("the file is empty");
  if (Error error = checkFetched(bytes))
    return error;
  if (bytes.size() > INT32_MAX)
    return makeError("an ONNX file cannot be larger than 2 GB; save the model "
                     "with its weights as external data");
  if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      !model.has_graph())
    return makeError("this is not an ONNX model, or it is cut short");
  return Error::success();
}

static bool isStandard(StringRef domain) {
  return domain.empty() || domain == "ai.onnx";
}

Expected<int64_t> getOpset(const onnx::ModelProto &model) {
  for (const onnx::OperatorSetIdProto &opset : model.opset_import())
    if (isStandard(opset.domain()))
      return opset.version();
  for (const onnx::FunctionProto &function : model.functions())
    for (const onnx::OperatorSetIdProto &opset : function.opset_import())
      if (isStandard(opset.domain()))
        return opset.version();
  // A model may consist of other domains' operators, which are refused by name.
  if (!model.opset_import().empty())
    return 0;
  return makeError("the model names no opset; it may be cut short");
}

std::string getOperatorName(const onnx::NodeProto &node) {
  if (isStandard(node.domain()))
    return node.op_type();
  return node.domain() + "." + node.op_type();
}

StringRef getNodeName(const onnx::NodeProto &node) {
  return node.name().empty() && !node.output().empty() ? node.output(0)
                                                       : node.name();
}

std::vector<StringRef> listReads(const onnx::NodeProto &node) {
  std::vector<StringRef> names(node.input().begin(), node.input().end());
  for (const onnx::AttributeProto &attribute : node.attribute()) {
    StringSet<> own;
    for (const onnx::ValueInfoProto &input : attribute.g().input())
      own.insert(input.name());
    for (const onnx::NodeProto &nested : attribute.g().node())
      own.insert_range(nested.output());
    auto read = [&](StringRef name) {
      if (!own.contains(name))
        names.push_back(name);
    };
    for (const onnx::NodeProto &nested : attribute.g().node())
      for_each(listReads(nested), read);
    for (const onnx::ValueInfoProto &output : attribute.g().output())
      read(output.name());
  }
  return names;
}

/// Maps each value that a node computes to the number of that node.
static Expected<StringMap<int>> findProducers(const onnx::GraphProto &graph) {
  StringMap<int> producers;
  for (auto [number, node] : enumerate(graph.node()))
    for (const std::string &output : node.output())
      if (!output.empty() && !producers.try_emplace(output, number).second)
        return makeError("'{0}' is defined twice", output);
  return producers;
}

Expected<std::vector<onnx::NodeProto *>>
scheduleNodes(onnx::GraphProto &graph) {
  Expected<StringMap<int>> producers = findProducers(graph);
  if (!producers)
    return producers.takeError();

  // Going back from the outputs finds the nodes that matter, and their users.
  std::vector<int> users(graph.node_size());
  std::vector<int> live;
  auto use = [&](StringRef name) {
    auto producer = producers->find(name);
    if (producer != producers->end() && users[producer->second]++ == 0)
      live.push_back(producer->second);
  };
  for (const onnx::ValueInfoProto &output : graph.output())
    use(output.name());
  for (size_t visited = 0; visited < live.size();)
    for (StringRef input : listReads(graph.node(live[visited++])))
      use(input);

  // Taking the last node without users each time keeps the file's order.
  std::set<int> ready;
  auto release = [&](StringRef name) {
    auto producer = producers->find(name);
    if (producer != producers->end() && --users[producer->second] == 0)
      ready.insert(producer->second);
  };
  for (const onnx::ValueInfoProto &output : graph.output())
    release(output.name());
  std::vector<onnx::NodeProto *> order;
  while (!ready.empty()) {
    order.push_back(
        graph.mutable_node(ready.extract(std::prev(ready.end())).value()));
    for (StringRef input : listReads(*order.back()))
      release(input);
  }
  for (int number : live)
    if (users[number] != 0)
      return makeError("the graph has a cycle through node '{0}'",
                       getNodeName(graph.node(number)));
  std::ranges::reverse(order);
  return order;
}

} // namespace qopt::onnx_import
