#include "Import/Onnx/Cut.h"

#include "Import/Onnx/Operators.h"

#include "llvm/ADT/SetVector.h"

using namespace llvm;

namespace qopt::onnx_import {

template <typename List>
static auto findNamed(List &list, StringRef name) {
  return find_if(list, [&](const auto &entry) { return entry.name() == name; });
}

template <typename List>
static bool hasNamed(const List &list, StringRef name) {
  return findNamed(list, name) != list.end();
}

static bool defines(const onnx::GraphProto &graph, const std::string &name) {
  return hasNamed(graph.input(), name) || hasNamed(graph.initializer(), name) ||
         (!name.empty() &&
          any_of(graph.node(), [&](const onnx::NodeProto &node) {
            return is_contained(node.output(), name);
          }));
}

static Expected<onnx::TypeProto> findType(const onnx::GraphProto &graph,
                                          const std::string &name,
                                          InferType inferType) {
  for (const auto *list :
       {&graph.input(), &graph.value_info(), &graph.output()})
    if (auto stated = findNamed(*list, name);
        stated != list->end() && stated->type().tensor_type().has_shape())
      return stated->type();
  return inferType(name);
}

Error cutGraph(onnx::GraphProto &graph, const GraphCut &cut,
               InferType inferType) {
  if (cut.inputs.empty() && cut.outputs.empty())
    return Error::success();
  for (const std::string &name :
       concat<const std::string>(cut.inputs, cut.outputs))
    if (!defines(graph, name))
      return makeError("cannot cut at '{0}': no value has that name", name);

  google::protobuf::RepeatedPtrField<onnx::ValueInfoProto> inputs, outputs;
  for (const std::string &name : cut.inputs) {
    onnx::ValueInfoProto &input = *inputs.Add();
    input.set_name(name);
    if (Error error =
            findType(graph, name, inferType).moveInto(*input.mutable_type()))
      return error;
  }
  for (const std::string &name : cut.outputs) {
    if (hasNamed(outputs, name))
      return makeError("the cut names the output '{0}' twice", name);
    if (auto old = findNamed(graph.output(), name); old != graph.output().end())
      *outputs.Add() = *old;
    else
      outputs.Add()->set_name(name);
  }
  if (!cut.outputs.empty())
    graph.mutable_output()->Swap(&outputs);
  for (const std::string &name : cut.inputs) {
    for (onnx::NodeProto &node : *graph.mutable_node())
      std::ranges::replace(*node.mutable_output(), name, std::string());
    if (auto weight = findNamed(*graph.mutable_initializer(), name);
        weight != graph.mutable_initializer()->end())
      graph.mutable_initializer()->erase(weight);
  }

  auto nodes = scheduleNodes(graph);
  if (!nodes)
    return nodes.takeError();
  StringSet<> read;
  for (const onnx::NodeProto *node : *nodes)
    read.insert_range(listReads(*node));
  for (const onnx::ValueInfoProto &input : graph.input())
    if (!hasNamed(inputs, input.name()) &&
        (read.contains(input.name()) || hasNamed(graph.output(), input.name())))
      *inputs.Add() = input;
  graph.mutable_input()->Swap(&inputs);
  return Error::success();
}

using NodeSet = SmallPtrSet<const onnx::NodeProto *, 8>;

namespace {

/// The values on the border of the nodes that a cut keeps.
struct Border {
  SetVector<StringRef> values;
  size_t keptNodes = 0;
};

} // namespace

/// Keeps all that does not follow from an avoided node.
static Border keepFront(const onnx::GraphProto &graph,
                        ArrayRef<onnx::NodeProto *> nodes,
                        const NodeSet &avoided) {
  Border border;
  StringSet<> lost, varying, kept;
  for (const onnx::ValueInfoProto &input : graph.input())
    varying.insert(input.name());
  for (const onnx::TensorProto &weight : graph.initializer())
    varying.erase(weight.name());
  for (const onnx::NodeProto *node : nodes) {
    std::vector<StringRef> reads = listReads(*node);
    auto readsAny = [&](const StringSet<> &names) {
      return any_of(reads, [&](StringRef name) {
        return !name.empty() && names.contains(name);
      });
    };
    if (avoided.contains(node) || readsAny(lost)) {
      lost.insert_range(node->output());
      border.values.insert_range(make_filter_range(reads, [&](StringRef name) {
        return !name.empty() && kept.contains(name);
      }));
    } else if (readsAny(varying)) {
      varying.insert_range(node->output());
      kept.insert_range(node->output());
      ++border.keptNodes;
    }
  }
  for (const onnx::ValueInfoProto &output : graph.output())
    if (kept.contains(output.name()))
      border.values.insert(output.name());
  return border;
}

/// Keeps all that no avoided node follows from.
static Border keepBack(const onnx::GraphProto &graph,
                       ArrayRef<onnx::NodeProto *> nodes,
                       const NodeSet &avoided) {
  Border border;
  StringSet<> read;
  for (const onnx::ValueInfoProto &output : graph.output())
    read.insert(output.name());
  for (const onnx::NodeProto *node : reverse(nodes)) {
    auto needed = make_filter_range(node->output(), [&](StringRef name) {
      return !name.empty() && read.contains(name);
    });
    if (avoided.contains(node)) {
      border.values.insert_range(needed);
    } else if (!needed.empty()) {
      read.insert_range(listReads(*node));
      ++border.keptNodes;
    }
  }
  return border;
}

static std::string suggestCut(const onnx::GraphProto &graph,
                              ArrayRef<onnx::NodeProto *> nodes,
                              const NodeSet &avoided) {
  Border front = keepFront(graph, nodes, avoided),
         back = keepBack(graph, nodes, avoided);
  bool keepsFront = front.keptNodes >= back.keptNodes;
  const Border &best = keepsFront ? front : back;
  if (best.keptNodes == 0)
    return "";
  return formatv("\n{0} of the {1} nodes can be read with {2} '{3}'",
                 best.keptNodes, nodes.size(),
                 keepsFront ? "--outputs" : "--inputs", join(best.values, ","));
}

Error checkOperators(ArrayRef<onnx::NodeProto *> nodes, int64_t opset,
                     const onnx::GraphProto *graph) {
  NodeSet avoided;
  std::map<std::string, SmallVector<StringRef>> unsupported;
  for (const onnx::NodeProto *node : nodes) {
    std::string name = getOperatorName(*node);
    const Operator *row = findOperator(name);
    if (row && row->since <= opset)
      continue;
    avoided.insert(node);
    if (row)
      name += formatv(" before opset {0}", row->since);
    unsupported[name].push_back(getNodeName(*node));
  }
  if (unsupported.empty())
    return Error::success();

  constexpr size_t maxShown = 3;
  std::string message = "unsupported operators:";
  for (auto &[name, users] : unsupported) {
    message += formatv("\n  {0}, in '{1}'", name,
                       join(ArrayRef(users).take_front(maxShown), "', '"));
    if (users.size() > maxShown)
      message += formatv(" and {0} more", users.size() - maxShown);
  }
  if (graph)
    message += suggestCut(*graph, nodes, avoided);
  return createStringError(message);
}

} // namespace qopt::onnx_import
