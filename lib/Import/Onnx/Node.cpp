#include "Import/Onnx/Node.h"

#include "Import/Onnx/Model.h"
#include "Import/Onnx/Operators.h"
#include "Import/Onnx/Schema.h"
#include "Import/Onnx/Tensors.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace qopt::onnx_import {

using onnx::AttributeProto;

Node::Node(const ExpressionBuilder &builder, const onnx::NodeProto &proto,
           ArrayRef<Value> inputs, const ModelInfo &model)
    : ExpressionBuilder(builder), proto(proto), model(model), inputs(inputs),
      outputs(proto.output_size()) {}

//===----------------------------------------------------------------------===//
// Inputs
//===----------------------------------------------------------------------===//

StringRef Node::getName() const { return getNodeName(proto); }

bool Node::isFourBit(size_t number) {
  takesFourBits = true;
  return std::cmp_less(number, proto.input_size()) &&
         model.fourBitNames.contains(proto.input(static_cast<int>(number)));
}

bool Node::requireRank(size_t number, int64_t rank) {
  if (getRank(input(number)) >= rank)
    return true;
  fail("input {0} has the shape {1}, but needs a rank of {2} or more", number,
       formatShape(getShape(input(number))), rank);
  return false;
}

bool Node::requireFloats(size_t number, int64_t rank) {
  if (!input(number) ||
      (isFloatTensor(input(number)) && getRank(input(number)) == rank))
    return true;
  fail("input {0} is {1}, but must be floats of rank {2}", number,
       input(number).getType(), rank);
  return false;
}

Value Node::importAs(StringRef name, ArrayRef<Value> others, StringRef prefix) {
  const Operator &row = *findOperator(name);
  if (llvm::is_contained(others.take_front(row.inputs.required), Value()))
    return {};
  SmallVector<Value> own = std::exchange(inputs, SmallVector<Value>(others));
  llvm::SaveAndRestore outer(attributePrefix, prefix);
  Value result = row.import(*this);
  inputs = std::move(own);
  return result;
}

std::optional<int64_t> Node::getConstantInt(size_t number, StringRef what) {
  std::optional<Shape> values = getIntList(number, what);
  if (values && values->size() == 1)
    return values->front();
  fail("'{0}' must be one integer", what);
  return std::nullopt;
}

std::optional<Tensor> Node::getConstant(size_t number, StringRef what) {
  std::optional<Tensor> contents = shapes.evaluate(input(number));
  if (!contents)
    fail("'{0}' must be a constant", what);
  return contents;
}

std::optional<SmallVector<float>> Node::getConstantFloats(size_t number,
                                                          StringRef what) {
  if (!input(number))
    return getFloats(what);
  std::optional<Tensor> contents = getConstant(number, what);
  if (!contents)
    return std::nullopt;
  if (contents->getType() == ElementType::F32)
    return SmallVector<float>(contents->getValues<float>());
  fail("'{0}' must hold floats", what);
  return std::nullopt;
}

std::optional<Sizes> Node::getSizeList(size_t number, StringRef name) {
  Value list = input(number);
  if (!list)
    return getAsIndexOpFoldResult(getBuilder().getContext(), getInts(name));
  if (getRank(list) > 1 || !getElementType(list).isInteger()) {
    fail("'{0}' must be a list of integers, but is {1}", name, list.getType());
    return std::nullopt;
  }
  std::optional<Sizes> sizes = readSizes(list);
  if (!sizes)
    fail("'{0}' must be a short list of int32 or int64, of a static length",
         name);
  return sizes;
}

std::optional<Shape> Node::getIntList(size_t number, StringRef name) {
  std::optional<Sizes> sizes = getSizeList(number, name);
  if (!sizes)
    return std::nullopt;
  std::optional<Shape> values = getConstantIntValues(*sizes);
  if (!values)
    fail("'{0}' must be a constant, but depends on {1}", name,
         shapes.getElements(input(number)) ? "a symbolic size" : "data");
  return values;
}

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

static const AttributeProto *findByName(const onnx::NodeProto &node,
                                        StringRef name) {
  for (const AttributeProto &attribute : node.attribute())
    if (attribute.name() == name)
      return &attribute;
  return nullptr;
}

bool Node::has(StringRef name) const { return findByName(proto, name); }

const AttributeProto *Node::find(StringRef name, int type) {
  name = asked.insert((attributePrefix + name).str()).first->getKey();
  const AttributeProto *attribute = findByName(proto, name);
  if (!attribute || attribute->type() == type)
    return attribute;
  fail("the attribute '{0}' has the type {1}, expected {2}", name,
       AttributeProto::AttributeType_Name(attribute->type()),
       AttributeProto::AttributeType_Name(type));
  return nullptr;
}

int64_t Node::getInt(StringRef name, int64_t fallback) {
  const AttributeProto *attribute = find(name, AttributeProto::INT);
  return attribute ? attribute->i() : fallback;
}

float Node::getFloat(StringRef name, float fallback) {
  const AttributeProto *attribute = find(name, AttributeProto::FLOAT);
  return attribute ? attribute->f() : fallback;
}

Shape Node::getInts(StringRef name, ArrayRef<int64_t> fallback) {
  const AttributeProto *attribute = find(name, AttributeProto::INTS);
  return attribute ? llvm::to_vector(attribute->ints()) : Shape(fallback);
}

SmallVector<float> Node::getFloats(StringRef name) {
  const AttributeProto *attribute = find(name, AttributeProto::FLOATS);
  return attribute ? llvm::to_vector(attribute->floats())
                   : SmallVector<float>();
}

StringRef Node::getString(StringRef name) {
  const AttributeProto *attribute = find(name, AttributeProto::STRING);
  return attribute ? attribute->s() : StringRef();
}

SmallVector<StringRef> Node::getStrings(StringRef name) {
  const AttributeProto *attribute = find(name, AttributeProto::STRINGS);
  return attribute ? llvm::to_vector_of<StringRef>(attribute->strings())
                   : SmallVector<StringRef>();
}

SmallVector<Value> Node::inlineGraph(StringRef name,
                                     ArrayRef<Value> arguments) {
  const AttributeProto *attribute = find(name, AttributeProto::GRAPH);
  if (!attribute) {
    fail("the attribute '{0}' is missing", name);
    return {};
  }
  if (llvm::is_contained(arguments, Value()))
    return {};
  llvm::Expected<SmallVector<Value>> results =
      model.importSubgraph(attribute->g(), arguments);
  if (results)
    return std::move(*results);
  fail("{0}", toString(results.takeError()));
  return {};
}

StringRef Node::getChoice(StringRef name, ArrayRef<StringRef> choices) {
  StringRef choice = getString(name);
  if (llvm::is_contained(choices, choice))
    return choice;
  if (!choice.empty())
    fail("the attribute '{0}' is '{1}', expected one of: {2}", name, choice,
         llvm::join(choices, ", "));
  return choices.front();
}

Type Node::getType(StringRef name, Type fallback) {
  int64_t number = getInt(name, onnx::TensorProto::UNDEFINED);
  if (number == onnx::TensorProto::UNDEFINED) {
    if (!fallback)
      fail("the attribute '{0}' is missing", name);
    return fallback;
  }
  llvm::Expected<ElementType> type = convertElementType(number);
  if (type)
    return getMlirType(getBuilder().getContext(), *type);
  fail("{0}", toString(type.takeError()));
  return {};
}

Value Node::getTensor(StringRef name) {
  const AttributeProto *attribute = find(name, AttributeProto::TENSOR);
  if (!attribute)
    return fail("the attribute '{0}' is missing", name);
  llvm::Expected<Tensor> contents = readTensor(attribute->t(), model.path);
  if (!contents)
    return fail("{0}", toString(contents.takeError()));
  return constant(*contents);
}

void Node::refuseOtherAttributes() {
  for (const std::string &name : proto.input())
    if (!takesFourBits && model.fourBitNames.contains(name))
      fail("'{0}' has 4 bits, which only weights that are dequantized may have",
           name);
  for (const AttributeProto &attribute : proto.attribute())
    if (!asked.contains(attribute.name()))
      fail("the attribute '{0}' is not supported", attribute.name());
}

std::optional<int64_t> Node::getAxis(int64_t fallback, int64_t rank) {
  std::optional<Shape> axes = resolveAxes(getInt("axis", fallback), rank);
  return axes ? std::optional(axes->front()) : std::nullopt;
}

std::optional<Shape> Node::getAxes(size_t number, StringRef name) {
  std::optional<Shape> axes = getIntList(number, name);
  return axes ? resolveAxes(*axes, getRank(input(0))) : std::nullopt;
}

std::optional<Shape> Node::resolveAxes(ArrayRef<int64_t> axes, int64_t rank) {
  Shape resolved;
  for (int64_t axis : axes) {
    if (axis < -rank || axis >= rank) {
      fail("axis {0} is out of range for a rank of {1}", axis, rank);
      return std::nullopt;
    }
    if (llvm::is_contained(resolved, (axis + rank) % rank)) {
      fail("axis {0} is named twice", axis);
      return std::nullopt;
    }
    resolved.push_back((axis + rank) % rank);
  }
  return resolved;
}

} // namespace qopt::onnx_import
