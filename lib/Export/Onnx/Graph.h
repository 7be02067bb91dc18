// An ONNX graph that is being built. It hides protobuf from the other files.

#ifndef QOPT_EXPORT_ONNX_GRAPH_H
#define QOPT_EXPORT_ONNX_GRAPH_H

#include "IR/Dialect/AxisNames.h"
#include "Runtime/Half.h"
#include "qopt/Support/Tensor.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <variant>

namespace onnx {
class GraphProto;
class ModelProto;
} // namespace onnx

namespace qopt::onnx_export {

/// The name of a tensor. An empty one leaves an optional input out.
using Name = std::string;

// The move that std::variant generates looks as if it could throw.
// NOLINTNEXTLINE(bugprone-exception-escape)
struct NodeAttribute {
  llvm::StringRef name;
  std::variant<int64_t, float, Shape, ElementType, llvm::StringRef> value;
};

class Graph {
public:
  /// The ports' names must differ. Nothing else will be given one of them.
  Graph(llvm::ArrayRef<Port> inputs, llvm::ArrayRef<Port> outputs);
  ~Graph();

  /// Gives `second` the name of `first`, if both are symbolic.
  void equateAxes(InputAxis first, InputAxis second);

  /// Moves to opset 21, the first that converts to and from them.
  void allow16BitCodes();

  /// Names what is added from now on: a node is called `scope/Type`.
  void setScope(llvm::StringRef name) { scope = name; }
  /// Gives the scope's own name, if still free, to the node behind `tensor`.
  void nameAfterScope(const Name &tensor);

  Name add(llvm::StringRef type, llvm::ArrayRef<Name> inputs,
           llvm::ArrayRef<NodeAttribute> attributes = {});
  /// The same for one of ONNX Runtime's own operators.
  Name addFromMicrosoft(llvm::StringRef type, llvm::ArrayRef<Name> inputs,
                        llvm::ArrayRef<NodeAttribute> attributes);
  /// Gives the node that was added last another output.
  Name addOutput();
  Name cast(const Name &input, ElementType type) {
    return add("Cast", input, {{"to", type}});
  }

  Name constant(const Tensor &contents, llvm::StringRef role = "constant");
  /// A constant that the graph of any branch or loop may read too.
  Name sharedConstant(const Tensor &contents, llvm::StringRef role);
  Name scalar(double value, ElementType type = ElementType::F32);
  /// A list of int64.
  Name integers(llvm::ArrayRef<int64_t> values);

  /// Declares a port to be of `half`, and converts between that and the floats
  /// of the graph.
  Name widenInput(int number, runtime::Half half);
  Name narrowOutput(int number, runtime::Half half, const Name &floats);

  /// A graph for an attribute of a node.
  struct Subgraph {
    llvm::StringRef attribute;
    /// Only their types and ranks are declared.
    llvm::SmallVector<Port> inputs;
    /// Is given the names of the inputs, adds the nodes, and gives the outputs,
    /// or nothing after an error.
    std::function<llvm::SmallVector<Port>(llvm::ArrayRef<Name>)> write;
  };
  /// Adds a node with graphs, and gives its first `outputs` outputs, or nothing
  /// after an error.
  llvm::SmallVector<Name> add(llvm::StringRef type, llvm::ArrayRef<Name> inputs,
                              llvm::ArrayRef<Subgraph> graphs, size_t outputs);

  /// Makes `tensors` the outputs. Nothing may be added afterwards.
  void finish(llvm::ArrayRef<Name> tensors);
  /// A model of over `maxBytes` keeps its weights in `path` with ".data" added.
  llvm::Error write(llvm::StringRef path, size_t maxBytes = INT32_MAX);

private:
  Name makeUnique(const llvm::Twine &wish);

  std::unique_ptr<onnx::ModelProto> model;
  /// Where nodes go now.
  onnx::GraphProto *current;
  std::string scope;
  /// Each name in use, with the last number that made another unique.
  llvm::StringMap<unsigned> names;
  /// The number of the node of the current graph that computes each tensor.
  llvm::StringMap<int> producers;
};

/// Converts `values` to `type`, saturating.
Tensor makeTensor(ElementType type, llvm::ArrayRef<int64_t> shape,
                  llvm::ArrayRef<double> values);

} // namespace qopt::onnx_export

#endif // QOPT_EXPORT_ONNX_GRAPH_H
