#include "Export/Onnx/Exporter.h"

#include "IR/Dialect/Constants.h"
#include "IR/Interpreter/Evaluate.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace qopt::onnx_export {

Layout getPlainLayout(int64_t rank) { return llvm::to_vector(llvm::seq(rank)); }

Layout getChannelsFirstLayout(int64_t rank) {
  Layout layout = {0, rank - 1};
  llvm::append_range(layout, llvm::seq<int64_t>(1, rank - 1));
  return layout;
}

int64_t findAxis(const Layout &layout, int64_t axis) {
  return llvm::find(layout, axis) - layout.begin();
}

Tensor rearrange(const Tensor &contents, const Layout &layout) {
  Shape shape = extendRank(contents.getShape(), layout.size());
  Tensor result(contents.getType(), applyPermutation(shape, layout));
  reference::Cursor cursor(result.getShape());
  cursor.addArray(applyPermutation(reference::getStrides(shape), layout));
  size_t width = getByteWidth(contents.getType());
  char *target = result.getBytes().data();
  for (int64_t left = result.size(); left > 0; --left, cursor.advance())
    target = llvm::copy(
        contents.getBytes().slice(cursor.getOffset(0) * width, width), target);
  return result;
}

/// `permutation` on the last axes of a tensor of `rank`.
static Layout extendPermutation(ArrayRef<int64_t> permutation, int64_t rank) {
  int64_t added = rank - std::ssize(permutation);
  Layout extended = getPlainLayout(added);
  for (int64_t axis : permutation)
    extended.push_back(added + axis);
  return extended;
}

/// The value that `value` is made from on demand, or null.
static Value getSource(Value value) {
  Operation *op = value.getDefiningOp();
  return isa_and_nonnull<TransposeOp, DequantizeOp>(op) ? op->getOperand(0)
                                                        : Value();
}

void Exporter::define(Value value, const Placed &placed) {
  layouts[value] = placed.layout;
  tensors[value][placed.layout] = placed.name;
}

Layout Exporter::getLayout(Value value) const {
  if (auto transpose = value.getDefiningOp<TransposeOp>())
    return applyPermutation(invertPermutationVector(transpose.getPermutation()),
                            getLayout(transpose.getInput()));
  if (Value source = getSource(value))
    return getLayout(source);
  return isConstant(value) ? getPlainLayout(getRank(value)) : layouts.at(value);
}

Layout Exporter::chooseLayout(ValueRange values, int64_t rank) const {
  for (Value value : values) {
    Value origin = value;
    while (Value source = getSource(origin))
      origin = source;
    if (getRank(value) == rank && !isConstant(origin))
      return getLayout(value);
  }
  return getPlainLayout(rank);
}

Name Exporter::get(Value value) {
  if (isa<TensorType>(value.getType()))
    return get(value, getPlainLayout(getRank(value)));
  return tensors[value][Layout()];
}

Name Exporter::get(Value value, const Layout &layout) {
  if (!tensors[value].contains(layout)) {
    Name name = materialize(value, layout);
    tensors[value][layout] = std::move(name);
  }
  return tensors[value][layout];
}

Name Exporter::getBroadcast(Value value, const Layout &layout) {
  bool isPlain = getRank(value) == 0 || isIdentityPermutation(layout);
  return isPlain ? get(value) : get(value, layout);
}

Name Exporter::getWeight(Value value, const Layout &layout) {
  // Where ONNX Runtime converts int8 weights to uint8, it fails to load a model
  // in which two nodes share one.
  Value codes =
      value.getDefiningOp<DequantizeOp>() ? getSource(value) : Value();
  if (codes && isConstant(codes)) {
    tensors.erase(value);
    tensors.erase(codes);
  }
  return get(value, layout);
}

Name Exporter::materialize(Value value, const Layout &layout) {
  int64_t rank = std::ssize(layout);
  if (isConstant(value))
    return constant(rearrange(readConstant(value), layout));
  if (auto op = value.getDefiningOp<DequantizeOp>())
    return writeDequantize(*this, get(op.getInput(), layout),
                           getQuantization(op.getInput(), layout));
  if (auto op = value.getDefiningOp<TransposeOp>())
    return get(
        op.getInput(),
        applyPermutation(extendPermutation(op.getPermutation(), rank), layout));

  Layout held = layouts.at(value);
  Name name = tensors[value][held];
  if (int64_t added = rank - getRank(value))
    name = add("Unsqueeze", {name, integers(getPlainLayout(added))});
  Shape permutation = applyPermutation(
      invertPermutationVector(extendPermutation(held, rank)), layout);
  if (isIdentityPermutation(permutation))
    return name;
  return add("Transpose", name, {{"perm", permutation}});
}

Name Exporter::getSizes(ArrayRef<int64_t> sizes, ValueRange dynamic) {
  if (dynamic.empty())
    return integers(sizes);
  SmallVector<Name> parts;
  auto next = dynamic.begin();
  for (int64_t size : sizes)
    parts.push_back(size == anySize ? get(*next++) : integers(size));
  return parts.size() == 1 ? parts[0] : add("Concat", parts, {{"axis", 0}});
}

} // namespace qopt::onnx_export
