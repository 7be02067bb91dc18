#include "Import/Onnx/Tensors.h"

#include "Base/Support/InputFile.h"
#include "Base/Support/Limits.h"
#include "Import/Onnx/Schema.h"
#include "Runtime/Half.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <cfloat>
#include <cmath>

using namespace llvm;

namespace qopt::onnx_import {

static constexpr std::pair<onnx::TensorProto::DataType, ElementType>
    dataTypes[] = {{onnx::TensorProto::FLOAT, ElementType::F32},
                   {onnx::TensorProto::INT8, ElementType::I8},
                   {onnx::TensorProto::UINT8, ElementType::U8},
                   {onnx::TensorProto::INT16, ElementType::I16},
                   {onnx::TensorProto::UINT16, ElementType::U16},
                   {onnx::TensorProto::INT32, ElementType::I32},
                   {onnx::TensorProto::INT64, ElementType::I64},
                   {onnx::TensorProto::BOOL, ElementType::Bool}};

bool isHalfPrecision(int64_t dataType) {
  return dataType == onnx::TensorProto::FLOAT16 ||
         dataType == onnx::TensorProto::BFLOAT16;
}

int32_t getDataType(ElementType type) {
  return find_if(dataTypes, [&](auto row) { return row.second == type; })
      ->first;
}

Expected<ElementType> convertElementType(int64_t dataType) {
  if (isHalfPrecision(dataType) || dataType == onnx::TensorProto::DOUBLE)
    return ElementType::F32;
  for (auto [number, type] : dataTypes)
    if (number == dataType)
      return type;
  std::string name = "number " + std::to_string(dataType);
  if (isInt<32>(dataType) && onnx::TensorProto::DataType_IsValid(dataType))
    name = StringRef(onnx::TensorProto::DataType_Name(dataType)).lower();
  return makeError("the element type {0} is not supported; expected float32, "
                   "float16, bfloat16, "
                   "int8, uint8, int16, uint16, int32, int64 or bool",
                   name);
}

namespace {

/// Where the bytes of a tensor lie.
struct ExternalData {
  std::string location;
  uint64_t offset = 0;
  std::optional<uint64_t> length;
};

} // namespace

static Expected<ExternalData> parseExternal(const onnx::TensorProto &proto) {
  ExternalData data;
  for (const onnx::StringStringEntryProto &entry : proto.external_data()) {
    StringRef value = entry.value();
    if (entry.key() == "location")
      data.location = value;
    else if ((entry.key() == "offset" && value.getAsInteger(10, data.offset)) ||
             (entry.key() == "length" &&
              value.getAsInteger(10, data.length.emplace())))
      return makeError("the {0} of the external data is '{1}', not a number",
                       entry.key(), value);
  }
  return data;
}

/// The folder of `path`, ending in a separator.
static std::string getFolder(StringRef path) {
  return sys::path::has_parent_path(path)
             ? path.drop_back(sys::path::filename(path).size()).str()
             : "./";
}

/// Whether the real path `data` is below the model's folder. If the model is a
/// link, as in download caches, the folder that it points into counts too.
static bool liesBeside(StringRef model, StringRef data) {
  SmallString<128> real;
  if (!sys::fs::real_path(model, real) && data.starts_with(getFolder(real)))
    return true;
  if (sys::fs::real_path(getFolder(model), real))
    return false;
  return data.starts_with(real.str().rtrim('/').str() + "/");
}

/// A model from elsewhere must not make us read the user's other files, by a
/// path or by a symbolic link.
static Expected<std::string> resolveLocation(StringRef model,
                                             StringRef location) {
  auto refuse = [&] {
    return makeError("the external data '{0}' is outside the model's folder",
                     location);
  };
  SmallString<128> relative(location);
  sys::path::remove_dots(relative, /*remove_dot_dot=*/true);
  if (sys::path::is_absolute(relative) || *sys::path::begin(relative) == "..")
    return refuse();

  SmallString<128> path;
  if (std::error_code error =
          sys::fs::real_path(getFolder(model) + relative, path))
    return makeError("cannot open the external data '{0}': {1}", location,
                     error.message());
  if (!sys::fs::is_regular_file(path))
    return makeError("the external data '{0}' is not a file", location);
  if (!liesBeside(model, path))
    return refuse();
  return path.str().str();
}

static Error readFrom(StringRef path, uint64_t offset,
                      MutableArrayRef<char> bytes) {
  Expected<sys::fs::file_t> file = sys::fs::openNativeFileForRead(path);
  if (!file)
    return createFileError(path, file.takeError());
  scope_exit close([&] { std::ignore = sys::fs::closeFile(*file); });
  if (Error error = readSlice(*file, offset, bytes))
    return createFileError(path, std::move(error));
  return Error::success();
}

static Error checkAmount(uint64_t found, uint64_t expected, StringRef unit) {
  if (found == expected)
    return Error::success();
  return makeError("the data has {0} {1}, but its shape needs {2}", found, unit,
                   expected);
}

static Expected<Tensor> readExternal(const onnx::TensorProto &proto,
                                     StringRef model, ElementType type,
                                     ArrayRef<int64_t> shape) {
  Expected<ExternalData> data = parseExternal(proto);
  if (!data)
    return data.takeError();
  Expected<std::string> path = resolveLocation(model, data->location);
  if (!path)
    return path.takeError();
  uint64_t length = countElements(shape) * getByteWidth(type);
  if (Error error = checkAmount(data->length.value_or(length), length, "bytes"))
    return error;

  // A pointer could pass for a small tensor, so every file is looked at.
  uint64_t size = 0;
  if (std::error_code error = sys::fs::file_size(*path, size))
    return createFileError(*path, error);
  std::string start(std::min<uint64_t>(size, telltaleBytes), '\0');
  if (Error error = readFrom(*path, 0, {start.data(), start.size()}))
    return error;
  if (Error error = checkFetched(start))
    return makeError("cannot read the external data '{0}': {1}", data->location,
                     toString(std::move(error)));
  if (data->offset > size || length > size - data->offset)
    return makeError("the external data '{0}' is cut short: it has {1} bytes, "
                     "and {2} are needed from offset {3}",
                     data->location, size, length, data->offset);

  Tensor tensor(type, shape);
  if (Error error = readFrom(*path, data->offset, tensor.getBytes()))
    return error;
  return tensor;
}

template <typename T, typename Field>
static Expected<Tensor> readList(const Field &field, StringRef unit,
                                 ElementType type, ArrayRef<int64_t> shape) {
  int64_t count = countElements(shape) * getByteWidth(type) / sizeof(T);
  if (Error error = checkAmount(field.size(), count, unit))
    return error;
  Tensor tensor(type, shape);
  llvm::copy(field, reinterpret_cast<T *>(tensor.getBytes().data()));
  return tensor;
}

static Expected<Tensor> readData(const onnx::TensorProto &proto,
                                 StringRef model, ElementType type,
                                 ArrayRef<int64_t> shape) {
  if (proto.data_location() == onnx::TensorProto::EXTERNAL)
    return readExternal(proto, model, type, shape);
  if (proto.has_raw_data())
    return readList<char>(proto.raw_data(), "bytes", type, shape);
  if (type == ElementType::F32)
    return readList<float>(proto.float_data(), "values", type, shape);
  if (proto.data_type() == onnx::TensorProto::DOUBLE)
    return readList<double>(proto.double_data(), "values", type, shape);
  if (type == ElementType::I64)
    return readList<int64_t>(proto.int64_data(), "values", type, shape);
  if (type == ElementType::I32)
    return readList<int32_t>(proto.int32_data(), "values", type, shape);
  if (getByteWidth(type) == 2)
    return readList<int16_t>(proto.int32_data(), "values", type, shape);
  return readList<char>(proto.int32_data(), "values", type, shape);
}

static Expected<Shape> readShape(const onnx::TensorProto &proto) {
  Shape shape(proto.dims().begin(), proto.dims().end());
  if (is_contained(shape, anySize))
    return makeError("a size of {0} is negative", anySize);
  if (Error error = checkShape(shape))
    return error;
  return shape;
}

// The system's schema may be older than these.
static constexpr int64_t uint4Type = 21, int4Type = 22;

bool isFourBit(int64_t dataType) {
  return dataType == uint4Type || dataType == int4Type;
}

Expected<Tensor> readFourBitTensor(const onnx::TensorProto &proto,
                                   StringRef model) {
  Expected<Shape> shape = readShape(proto);
  if (!shape)
    return shape.takeError();
  Expected<Tensor> pairs =
      readData(proto, model, ElementType::U8, (countElements(*shape) + 1) / 2);
  if (!pairs)
    return pairs;
  bool isSigned = proto.data_type() == int4Type;
  Tensor tensor(isSigned ? ElementType::I8 : ElementType::U8, *shape);
  for (auto [i, byte] : enumerate(tensor.getBytes())) {
    int bits = (pairs->getValues<uint8_t>()[i / 2] >> (i % 2 * 4)) & 15;
    byte = static_cast<char>(isSigned ? SignExtend32<4>(bits) : bits);
  }
  return tensor;
}

Expected<Tensor> readTensor(const onnx::TensorProto &proto, StringRef model) {
  Expected<ElementType> type = convertElementType(proto.data_type());
  if (!type)
    return type.takeError();
  Shape shape;
  if (Error error = readShape(proto).moveInto(shape))
    return error;
  bool isHalf = isHalfPrecision(proto.data_type());
  bool isDouble = proto.data_type() == onnx::TensorProto::DOUBLE;
  Expected<Tensor> tensor = readData(proto, model,
                                     isHalf     ? ElementType::U16
                                     : isDouble ? ElementType::I64
                                                : *type,
                                     shape);
  if (tensor && isDouble) {
    Tensor floats(ElementType::F32, shape);
    // A mask of the lowest double must stay finite.
    for (auto [value, wide] :
         zip(floats.getValues<float>(), tensor->getValues<double>()))
      value =
          std::isinf(wide) ? wide : std::clamp<double>(wide, -FLT_MAX, FLT_MAX);
    return floats;
  }
  if (tensor && isHalf) {
    Tensor floats(ElementType::F32, shape);
    runtime::widen(proto.data_type() == onnx::TensorProto::FLOAT16
                       ? runtime::Half::Float16
                       : runtime::Half::BFloat16,
                   tensor->getBytes().data(), floats.size(),
                   floats.getBytes().data());
    return floats;
  }
  if (tensor && *type == ElementType::Bool)
    for (char &byte : tensor->getBytes())
      byte = byte != 0;
  return tensor;
}

} // namespace qopt::onnx_import
