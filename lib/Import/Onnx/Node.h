// One ONNX node, as the function that imports it sees it.

#ifndef QOPT_IMPORT_ONNX_NODE_H
#define QOPT_IMPORT_ONNX_NODE_H

#include "Import/Onnx/ExpressionBuilder.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

namespace onnx {
class AttributeProto;
class GraphProto;
class NodeProto;
} // namespace onnx

namespace qopt::onnx_import {

/// What every node of a model has in common.
struct ModelInfo {
  int64_t opset = 0;
  llvm::StringRef path;
  /// Imports a subgraph in place, and gives its outputs.
  std::function<llvm::Expected<llvm::SmallVector<mlir::Value>>(
      const onnx::GraphProto &, llvm::ArrayRef<mlir::Value> inputs)>
      importSubgraph;
  mutable llvm::StringMap<int64_t> repeats;
  /// The initializers of int4 or uint4, which were read as bytes.
  llvm::StringSet<> fourBitNames;
  /// The number of the trip, for each loop around the node.
  mutable llvm::SmallVector<mlir::Value> trips;
};

/// Any error fails the node, and only the first is shown. So a getter that
/// finds a malformed attribute reports it and returns the fallback, and the
/// caller need not check. Getters with nothing safe to return give no value.
class Node : public ExpressionBuilder {
public:
  Node(const ExpressionBuilder &builder, const onnx::NodeProto &proto,
       llvm::ArrayRef<Value> inputs, const ModelInfo &model);

  int64_t getOpset() const { return model.opset; }

  /// What it is called, if only by its first output.
  llvm::StringRef getName() const;
  /// How often this was asked before for a node of this name.
  int64_t countRepeat() const { return model.repeats[getName()]++; }
  llvm::SmallVector<Value> &getTrips() const { return model.trips; }

  /// Reports an error, and returns null.
  template <typename... Arguments>
  Value fail(const char *format, Arguments &&...arguments) {
    mlir::emitError(getLocation())
        << llvm::formatv(format, std::forward<Arguments>(arguments)...).str();
    return {};
  }

  /// Null for an optional input that is left out.
  Value input(size_t number) const {
    return number < inputs.size() ? inputs[number] : Value();
  }
  llvm::ArrayRef<Value> getInputs() const { return inputs; }
  /// Whether the input holds 4-bit codes in its bytes. It is an error if one
  /// does, and this is never asked.
  bool isFourBit(size_t number);
  /// Reports an error unless the input has at least this rank.
  bool requireRank(size_t number, int64_t rank);
  /// Reports an error unless the input, if there is one, is floats of this
  /// rank.
  bool requireFloats(size_t number, int64_t rank);

  // Inputs that must be known now. `what` names one in the error.
  std::optional<Tensor> getConstant(size_t number, llvm::StringRef what);
  std::optional<llvm::SmallVector<float>>
  getConstantFloats(size_t number, llvm::StringRef what);
  std::optional<int64_t> getConstantInt(size_t number, llvm::StringRef what);
  /// Some lists were attributes in older opsets, and both forms are read:
  /// `name` is the attribute's. A list that is left out is empty.
  std::optional<Sizes> getSizeList(size_t number, llvm::StringRef name);
  std::optional<Shape> getIntList(size_t number, llvm::StringRef name);

  bool has(llvm::StringRef name) const;
  int64_t getInt(llvm::StringRef name, int64_t fallback);
  bool getFlag(llvm::StringRef name, bool fallback = false) {
    return getInt(name, fallback) != 0;
  }
  float getFloat(llvm::StringRef name, float fallback);
  Shape getInts(llvm::StringRef name, llvm::ArrayRef<int64_t> fallback = {});
  llvm::SmallVector<float> getFloats(llvm::StringRef name);
  llvm::StringRef getString(llvm::StringRef name);
  llvm::SmallVector<llvm::StringRef> getStrings(llvm::StringRef name);
  /// A string that must be one of `choices`; the first is the fallback.
  llvm::StringRef getChoice(llvm::StringRef name,
                            llvm::ArrayRef<llvm::StringRef> choices);
  /// Null on error.
  mlir::Type getType(llvm::StringRef name, mlir::Type fallback = {});
  /// A tensor attribute as a constant, or null on error.
  Value getTensor(llvm::StringRef name);

  /// Imports a graph attribute in place, and gives its outputs, or nothing
  /// after an error.
  llvm::SmallVector<Value> inlineGraph(llvm::StringRef name,
                                       llvm::ArrayRef<Value> arguments = {});

  /// Imports the node as the standard operator `name`, on other inputs. The
  /// names of its attributes are taken to start with `prefix`.
  Value importAs(llvm::StringRef name, llvm::ArrayRef<Value> others,
                 llvm::StringRef prefix = "");

  /// An attribute that is never asked for is an error, as it might change the
  /// result. This accepts one that does not.
  void ignore(llvm::StringRef name) { asked.insert(name); }
  void refuseOtherAttributes();

  // Axes are checked against `rank`, and counted from the front.
  std::optional<int64_t> getAxis(int64_t fallback, int64_t rank);
  /// Reads axes of the first input, as `getIntList` does.
  std::optional<Shape> getAxes(size_t number, llvm::StringRef name);
  std::optional<Shape> resolveAxes(llvm::ArrayRef<int64_t> axes, int64_t rank);

  size_t getOutputCount() const { return outputs.size(); }
  /// For outputs after the first, which the importing function returns.
  void setOutput(size_t number, Value value) {
    if (number < outputs.size())
      outputs[number] = value;
  }
  llvm::ArrayRef<Value> getOutputs() const { return outputs; }

private:
  const onnx::AttributeProto *find(llvm::StringRef name, int type);

  const onnx::NodeProto &proto;
  const ModelInfo &model;
  llvm::SmallVector<Value> inputs;
  llvm::SmallVector<Value> outputs;
  llvm::StringSet<> asked;
  llvm::StringRef attributePrefix;
  bool takesFourBits = false;
};

} // namespace qopt::onnx_import

#endif // QOPT_IMPORT_ONNX_NODE_H
