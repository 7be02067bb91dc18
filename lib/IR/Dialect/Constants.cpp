#include "IR/Dialect/Constants.h"

#include "qopt/Numerics/Statistics.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"

#include <cstring>

using namespace mlir;

namespace qopt {

static bool hasWholeBlob(DenseResourceElementsAttr resource) {
  const AsmResourceBlob *blob = resource.getRawHandle().getBlob();
  std::optional<ElementType> type = getStorage(resource.getType());
  return blob && (!type || blob->getData().size() ==
                               resource.size() * getByteWidth(*type));
}

LogicalResult verifyElements(Operation *op, ElementsAttr value) {
  if (isa<DenseElementsAttr>(value))
    return success();
  auto resource = dyn_cast<DenseResourceElementsAttr>(value);
  if (!resource)
    return op->emitOpError("must hold a dense or a dense_resource value");
  StringRef key = resource.getRawHandle().getKey();
  if (!resource.getRawHandle().getBlob())
    return op->emitOpError("has no data for the resource '")
           << key
           << "': the weights were elided or cut off; save the model again "
              "with all of its constants";
  if (!hasWholeBlob(resource))
    return op->emitOpError("has ")
           << resource.getData().size() << " bytes in the resource '" << key
           << "', which is not the size of " << resource.getType();
  return success();
}

static Attribute getConstantAttribute(Value value) {
  Attribute attribute;
  matchPattern(value, m_Constant(&attribute));
  return attribute;
}

bool isConstant(Value value) {
  Attribute attribute = getConstantAttribute(value);
  if (!attribute || !getStorage(value.getType()))
    return false;
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(attribute))
    return hasWholeBlob(resource);
  return isa<DenseElementsAttr, FloatAttr, IntegerAttr>(attribute);
}

Tensor readConstant(Value value) {
  Attribute attribute = getConstantAttribute(value);
  if (isa<FloatAttr, IntegerAttr>(attribute))
    attribute = DenseElementsAttr::get(
        RankedTensorType::get({}, cast<TypedAttr>(attribute).getType()),
        attribute);
  Tensor tensor(*getStorage(value.getType()),
                cast<ElementsAttr>(attribute).getShapedType().getShape());
  MutableArrayRef<char> bytes = tensor.getBytes();
  auto dense = dyn_cast<DenseElementsAttr>(attribute);
  if (dense && tensor.getType() == ElementType::Bool) {
    llvm::copy(dense.getValues<bool>(), bytes.begin());
    return tensor;
  }
  // A splat stores one element, which this repeats.
  ArrayRef<char> data =
      dense ? dense.getRawData()
            : cast<DenseResourceElementsAttr>(attribute).getData();
  for (size_t offset = 0; offset < bytes.size(); offset += data.size())
    std::memcpy(&bytes[offset], data.data(), data.size());
  return tensor;
}

ArrayRef<char> viewConstant(Value value, Tensor &storage) {
  Attribute attribute = getConstantAttribute(value);
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(attribute))
    return resource.getData();
  auto dense = dyn_cast<DenseElementsAttr>(attribute);
  if (dense && !dense.isSplat() && !dense.getElementType().isInteger(1))
    return dense.getRawData();
  storage = readConstant(value);
  return storage.getBytes();
}

ArrayRef<float> viewFloats(Value value, Tensor &storage) {
  ArrayRef<char> bytes = viewConstant(value, storage);
  // A resource states its own alignment.
  if (!llvm::isAddrAligned(llvm::Align::Of<float>(), bytes.data())) {
    storage = readConstant(value);
    bytes = storage.getBytes();
  }
  return {reinterpret_cast<const float *>(bytes.data()),
          bytes.size() / sizeof(float)};
}

bool isFiniteConstant(Value value) {
  if (!isConstant(value))
    return false;
  Tensor storage;
  Statistics seen;
  seen.observe(viewFloats(value, storage));
  return seen.nonFiniteCount == 0;
}

std::optional<float> getFloatSplat(Value value) {
  if (!getElementType(value).isF32() || !isConstant(value))
    return std::nullopt;
  APFloat splat(0.0F);
  if (matchPattern(value, m_ConstantFloat(&splat)))
    return splat.convertToFloat();
  if (getTensorType(value).getNumElements() == 1)
    return readConstant(value).getValues<float>()[0];
  return std::nullopt;
}

Value createConstant(OpBuilder &builder, Location location,
                     const Tensor &contents, Type elementType) {
  if (!elementType)
    elementType = getMlirType(builder.getContext(), contents.getType());
  auto type = RankedTensorType::get(contents.getShape(), elementType);
  auto stored = cast<ShapedType>(withoutCodes(type));
  DenseElementsAttr value =
      contents.getType() == ElementType::Bool
          ? DenseElementsAttr::get(stored, contents.getValues<bool>())
          : DenseElementsAttr::getFromRawBuffer(stored, contents.getBytes());
  return ConstantOp::create(builder, location, type, value);
}

Value createFloatConstant(OpBuilder &builder, Location location,
                          ArrayRef<int64_t> shape, ArrayRef<float> values) {
  auto type = RankedTensorType::get(shape, builder.getF32Type());
  return ConstantOp::create(builder, location,
                            DenseElementsAttr::get(type, values));
}

} // namespace qopt
