// Changes a model field by field, because most changes to its bytes only break
// the protobuf encoding.

#include "Import/Onnx/Operators.h"
#include "Import/Onnx/Schema.h"

#include <google/protobuf/reflection.h>
#include <random>

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" size_t LLVMFuzzerMutate(char *data, size_t size, size_t maxSize);

namespace {

/// A field that is set, or one element of a repeated one.
struct Place {
  Message *message;
  const FieldDescriptor *field;
  int index;

  std::string getString() const {
    const auto *reflection = message->GetReflection();
    return field->is_repeated()
               ? reflection->GetRepeatedString(*message, field, index)
               : reflection->GetString(*message, field);
  }
};

class Mutator {
public:
  Mutator(onnx::ModelProto &model, unsigned seed) : random(seed) {
    collect(model);
  }

  void mutate() {
    if (places.empty())
      return;
    Place place = pick(places);
    if (below(5) == 0)
      resize(place);
    else
      change(place);
  }

private:
  size_t below(size_t limit) { return random() % limit; }

  template <std::ranges::range Choices>
  std::ranges::range_value_t<Choices> pick(const Choices &choices) {
    return choices[below(std::size(choices))];
  }

  void collect(Message &message) {
    const auto *reflection = message.GetReflection();
    std::vector<const FieldDescriptor *> fields;
    reflection->ListFields(message, &fields);
    for (const FieldDescriptor *field : fields) {
      bool isList = field->is_repeated();
      int count = isList ? reflection->FieldSize(message, field) : 1;
      for (int index = 0; index < count; ++index) {
        places.push_back({&message, field, index});
        if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE)
          collect(isList ? *reflection->MutableRepeatedMessage(&message, field,
                                                               index)
                         : *reflection->MutableMessage(&message, field));
      }
    }
  }

  int64_t pickInteger() {
    constexpr int64_t large[] = {255,       1 << 16,   1 << 24,
                                 INT32_MAX, 1LL << 32, 1LL << 36,
                                 1LL << 62, INT64_MAX, INT64_MAX - 1};
    if (below(3) != 0)
      return static_cast<int64_t>(below(below(4) == 0 ? 28 : 8)) - 2;
    return below(3) == 0 ? ~pick(large) : pick(large);
  }

  float pickFloat() {
    constexpr float values[] = {0,     1,     -1,    0.5F,     3,  1e-40F,
                                1e-9F, 1e10F, 3e38F, INFINITY, NAN};
    return pick(values);
  }

  std::string pickString(Place place) {
    if (place.field->name() == "op_type")
      return pick(pick(qopt::onnx_import::getOperatorGroups()).getOperators())
          .name.str();
    // Taking another string of the model rewires the graph.
    if (Place other = pick(places);
        other.field->type() == FieldDescriptor::TYPE_STRING)
      return other.getString();
    std::string text = place.getString();
    size_t size = text.size();
    text.resize(size + 16);
    text.resize(LLVMFuzzerMutate(text.data(), size, text.size()));
    return text;
  }

  template <typename T>
  void set(Place place, auto setSingle, const T &value) {
    const auto *reflection = place.message->GetReflection();
    if (!place.field->is_repeated())
      return (reflection->*setSingle)(place.message, place.field, value);
    reflection->GetMutableRepeatedFieldRef<T>(place.message, place.field)
        .Set(place.index, value);
  }

  void change(Place place) {
    using google::protobuf::Reflection;
    switch (place.field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return set<int32_t>(place, &Reflection::SetInt32, pickInteger());
    case FieldDescriptor::CPPTYPE_INT64:
      return set<int64_t>(place, &Reflection::SetInt64, pickInteger());
    case FieldDescriptor::CPPTYPE_FLOAT:
      return set<float>(place, &Reflection::SetFloat, pickFloat());
    case FieldDescriptor::CPPTYPE_STRING:
      return set<std::string>(place, &Reflection::SetString, pickString(place));
    default:
      return resize(place);
    }
  }

  /// Removes the value at `place`, or makes its list longer.
  void resize(Place place) {
    auto [message, field, index] = place;
    const auto *reflection = message->GetReflection();
    if (!field->is_repeated())
      return reflection->ClearField(message, field);
    int size = reflection->FieldSize(*message, field);
    if (below(2) == 0) {
      reflection->SwapElements(message, field, index, size - 1);
      reflection->RemoveLast(message, field);
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
      reflection->AddMessage(message, field)
          ->CopyFrom(reflection->GetRepeatedMessage(*message, field, index));
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
      reflection->AddString(message, field, pickString(place));
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64) {
      reflection->AddInt64(message, field, pickInteger());
    }
  }

  std::mt19937 random;
  std::vector<Place> places;
};

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" size_t LLVMFuzzerCustomMutator(char *data, size_t size,
                                          size_t maxSize, unsigned seed) {
  onnx::ModelProto model;
  if (seed % 8 != 0 && model.ParseFromArray(data, static_cast<int>(size))) {
    Mutator(model, seed).mutate();
    if (model.SerializeToArray(data, static_cast<int>(maxSize)))
      return model.GetCachedSize();
  }
  return LLVMFuzzerMutate(data, size, maxSize);
}

/// Feeds the first output of one model to the first node of another.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" size_t LLVMFuzzerCustomCrossOver(const char *first, size_t firstSize,
                                            const char *second,
                                            size_t secondSize, char *result,
                                            size_t maxSize, unsigned seed) {
  onnx::ModelProto model, other;
  if (!model.ParseFromArray(first, static_cast<int>(firstSize)) ||
      !other.ParseFromArray(second, static_cast<int>(secondSize)) ||
      model.graph().output().empty() || other.graph().node().empty())
    return 0;
  onnx::GraphProto &graph = *model.mutable_graph();
  onnx::GraphProto &added = *other.mutable_graph();
  auto rename = [&](std::string &name) {
    if (!name.empty())
      name += static_cast<char>('a' + (seed % 26));
  };
  for (auto *ports : {added.mutable_input(), added.mutable_output()})
    for (onnx::ValueInfoProto &port : *ports)
      rename(*port.mutable_name());
  for (onnx::TensorProto &tensor : *added.mutable_initializer())
    rename(*tensor.mutable_name());
  for (onnx::NodeProto &node : *added.mutable_node()) {
    llvm::for_each(*node.mutable_input(), rename);
    llvm::for_each(*node.mutable_output(), rename);
  }
  if (int inputs = added.node(0).input_size())
    added.mutable_node(0)->set_input(seed % inputs, graph.output(0).name());
  graph.clear_output();
  graph.MergeFrom(added);
  return model.SerializeToArray(result, static_cast<int>(maxSize))
             ? model.GetCachedSize()
             : 0;
}
