// `tensor.insert_slice`, which is how exporters also concatenate and pad.

#include "Import/Linalg/Rules.h"

using namespace mlir;

namespace qopt::linalg_import {

bool isSizeOf(OpFoldResult size, Value tensor, int64_t axis) {
  if (getShape(tensor)[axis] != anySize)
    return isConstantIntValue(size, getShape(tensor)[axis]);
  auto value = dyn_cast<Value>(size);
  auto dim = value ? value.getDefiningOp<tensor::DimOp>() : tensor::DimOp();
  while (!dim || dim.getSource() != tensor || dim.getConstantIndex() != axis) {
    auto writer = tensor.getDefiningOp<DestinationStyleOpInterface>();
    if (!writer) {
      auto empty = tensor.getDefiningOp<tensor::EmptyOp>();
      return empty && empty.getMixedSizes()[axis] == size;
    }
    tensor = writer.getTiedOpOperand(cast<OpResult>(tensor))->get();
  }
  return true;
}

std::optional<SmallVector<Placement>> getPlacements(tensor::InsertSliceOp op) {
  auto offsets = getConstantIntValues(op.getMixedOffsets());
  auto strides = getConstantIntValues(op.getMixedStrides());
  if (!offsets || !strides)
    return std::nullopt;
  SmallVector<Placement> placements;
  for (auto [axis, offset, size, stride] :
       llvm::enumerate(*offsets, op.getMixedSizes(), *strides)) {
    Placement &placement = placements.emplace_back(Placement{offset, stride});
    if (placement.isWhole() && isSizeOf(size, op.getDest(), axis))
      continue;
    int64_t count = getConstantIntValue(size).value_or(0);
    int64_t room = getShape(op.getDest())[axis];
    if (count <= 0 || stride <= 0 || offset < 0 || room == anySize)
      return std::nullopt;
    placement.after = room - offset - (count - 1) * stride - 1;
    if (placement.after < 0)
      return std::nullopt;
  }
  return placements;
}

/// The source, with the axes of size 1 that the op may leave out.
static Value getPiece(ViewBuilder &graph, tensor::InsertSliceOp op) {
  Shape all = llvm::to_vector(llvm::seq(getRank(op)));
  llvm::SmallBitVector dropped = op.getDroppedDims();
  Shape kept =
      llvm::filter_to_vector(all, [&](int64_t axis) { return !dropped[axis]; });
  return graph.relabel(graph.get(op.getSource()), kept, all);
}

/// For the last of a chain of insertions that fill the result along one axis.
static Value convertToConcat(ViewBuilder &graph, tensor::InsertSliceOp last,
                             int64_t axis) {
  int64_t room = getShape(last)[axis];
  int64_t filled = 0;
  SmallVector<std::pair<Placement, tensor::InsertSliceOp>> parts;
  for (auto op = last; filled < room;
       op = op.getDest().getDefiningOp<tensor::InsertSliceOp>()) {
    auto placements = op ? getPlacements(op) : std::nullopt;
    if (!placements)
      return {};
    Placement along = std::exchange((*placements)[axis], {});
    if (along.stride != 1 ||
        !llvm::all_of(*placements, std::mem_fn(&Placement::isWhole)))
      return {};
    filled += room - along.before - along.after;
    parts.emplace_back(along, op);
  }
  llvm::sort(parts, [](const auto &lhs, const auto &rhs) {
    return lhs.first.before < rhs.first.before;
  });
  SmallVector<Value> pieces;
  int64_t end = 0;
  for (auto [along, op] : parts) {
    if (std::exchange(end, room - along.after) != along.before)
      return {};
    pieces.push_back(getPiece(graph, op));
  }
  return graph.concat(pieces, axis);
}

static Value convertToPad(ViewBuilder &graph, tensor::InsertSliceOp op,
                          ArrayRef<Placement> placements) {
  Value background = graph.getRepeated(graph.get(op.getDest()));
  std::optional<double> value = getSplat(background);
  if (!value || !isFloatTensor(background))
    return {};
  Shape padding(2 * placements.size());
  for (auto [axis, placement] : llvm::enumerate(placements)) {
    if (placement.stride != 1)
      return {};
    padding[axis] = placement.before;
    padding[placements.size() + axis] = placement.after;
  }
  return graph.pad(getPiece(graph, op), padding, *value);
}

/// Stretches the source to the size of the result, and picks with a mask.
static Value convertToSelect(ViewBuilder &graph, tensor::InsertSliceOp op,
                             ArrayRef<Placement> placements) {
  Value stretched = getPiece(graph, op);
  Value mask = graph.convertConstant(graph.getBuilder().getBoolAttr(true));
  for (auto [axis, placement] : llvm::enumerate(placements)) {
    if (placement.isWhole())
      continue;
    int64_t room = getShape(op)[axis];
    Shape along(placements.size() - axis, 1);
    along.front() = room;
    Tensor indices(ElementType::I64, room);
    Tensor isTaken(ElementType::Bool, along);
    for (int64_t from = 0, to = placement.before; to < room - placement.after;
         ++from, to += placement.stride) {
      indices.getValues<int64_t>()[to] = from;
      isTaken.getValues<bool>()[to] = true;
    }
    stretched = graph.gather(stretched, graph.constant(indices), axis);
    mask = graph.elementwise(Function::And, {mask, graph.constant(isTaken)});
  }
  return graph.elementwise(Function::Select,
                           {mask, stretched, graph.get(op.getDest())});
}

Value countFrom(ViewBuilder &graph, OpFoldResult first, OpFoldResult count,
                int64_t stride) {
  Body scalars(graph);
  Value steps =
      graph.elementwise(Function::Mul, {graph.iota(graph.index(0), count),
                                        scalars.toData(graph.index(stride))});
  return graph.elementwise(Function::Add, {steps, scalars.toData(first)});
}

/// For offsets that are known only at run time. Each axis that is not whole
/// takes a scatter, from the last to the first.
static Value convertToScatter(ViewBuilder &graph, tensor::InsertSliceOp op) {
  auto strides = getConstantIntValues(op.getMixedStrides());
  Value piece = getPiece(graph, op);
  if (!strides || !piece || !op.getType().hasStaticShape() ||
      !getTensorType(piece).hasStaticShape())
    return {};
  SmallVector<std::tuple<int64_t, Value, Value>> partial;
  Value around = graph.get(op.getDest());
  for (auto [axis, offset, size] :
       llvm::enumerate(op.getMixedOffsets(), op.getMixedSizes())) {
    if (isSizeOf(size, op.getDest(), axis))
      continue;
    Value indices = countFrom(graph, offset, size, (*strides)[axis]);
    partial.emplace_back(axis, around, indices);
    around = graph.gather(around, indices, axis);
  }
  for (auto [axis, whole, indices] : llvm::reverse(partial)) {
    Value rows = graph.moveAxis(whole, axis, 0);
    if (!rows || !piece)
      return {};
    Shape matrix = {-1, countElements(getShape(rows).drop_front())};
    Value updated =
        graph.scatter(graph.reshape(rows, matrix), indices,
                      graph.reshape(graph.moveAxis(piece, axis, 0), matrix));
    piece = graph.moveAxis(graph.reshape(updated, getShape(rows)), 0, axis);
  }
  return piece;
}

Value convertInsertion(ViewBuilder &graph, tensor::InsertSliceOp op) {
  if (llvm::any_of(op.getMixedOffsets(), dependsOnData))
    return convertToScatter(graph, op);
  std::optional<SmallVector<Placement>> placements = getPlacements(op);
  if (!placements)
    return {};
  auto *partial =
      llvm::find_if_not(*placements, std::mem_fn(&Placement::isWhole));
  if (partial == placements->end())
    return getPiece(graph, op);
  if (Value joined = convertToConcat(graph, op, partial - placements->begin()))
    return joined;
  if (Value padded = convertToPad(graph, op, *placements))
    return padded;
  return convertToSelect(graph, op, *placements);
}

} // namespace qopt::linalg_import
