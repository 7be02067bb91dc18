// docs/reference/formats.md shows the graph that this builds.

#include "Quantize/Convert/RowwiseTables.h"

#include "Base/Support/Error.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Interpreter/Interpreter.h"
#include "qopt/Codec.h"

using namespace mlir;

namespace qopt {
namespace {

/// Encoded rows, taken apart into tensors that have the same leading axes.
struct TableParts {
  Tensor codes;
  Tensor scales;
  Tensor biases;
};

/// A byte holds two neighbours, but kernels want the low nibbles to make one
/// run of columns and the high nibbles another. So the halves are interleaved
/// first.
void interleaveHalves(ArrayRef<float> row, MutableArrayRef<float> target) {
  size_t half = row.size() / 2;
  for (size_t i = 0; i < half; ++i) {
    target[2 * i] = row[i];
    target[2 * i + 1] = row[half + i];
  }
}

/// Each row has codes of shape `[1, bytes]`, and a scale and a bias of shape
/// `[1, 1]`.
llvm::Expected<TableParts> encodeTable(const Tensor &table, int64_t axis,
                                       int64_t bits) {
  ArrayRef<int64_t> rows = table.getShape().take_front(axis + 1);
  int64_t columns = countElements(table.getShape().drop_front(axis + 1));
  int64_t codeBytes = columns * bits / 8;
  auto make = [&](ElementType type, int64_t width) {
    Shape shape(rows);
    shape.append({1, width});
    return Tensor(type, shape);
  };
  TableParts parts{make(ElementType::U8, codeBytes), make(ElementType::F32, 1),
                   make(ElementType::F32, 1)};

  codec::Format format = bits == 8 ? codec::Format::Int8 : codec::Format::Int4;
  codec::Format trailer = bits == 8 ? codec::Format::Fp32 : codec::Format::Fp16;
  float limit = bits == 8 ? std::numeric_limits<float>::max() / 2 : 65504;
  std::vector<uint8_t> bytes(codec::getRowBytes(format, columns));
  std::vector<float> ordered(columns);
  for (int64_t number : llvm::seq(countElements(rows))) {
    ArrayRef<float> row =
        table.getValues<float>().slice(number * columns, columns);
    for (float value : row)
      if (!(std::abs(value) <= limit))
        return makeError("row {0} holds {1:e}, which is out of range", number,
                         value);
    if (bits == 8)
      llvm::copy(row, ordered.begin());
    else
      interleaveHalves(row, ordered);
    std::array<float, 2> scaleAndBias{};
    codec::Status status = codec::encode(format, columns, ordered, bytes);
    if (status.isOk())
      status = codec::decode(trailer, 2, std::span(bytes).subspan(codeBytes),
                             scaleAndBias);
    if (!status.isOk())
      return llvm::createStringError(status.message);
    std::copy_n(bytes.begin(), codeBytes,
                &parts.codes.getValues<uint8_t>()[number * codeBytes]);
    parts.scales.getValues<float>()[number] = scaleAndBias[0];
    parts.biases.getValues<float>()[number] = scaleAndBias[1];
  }
  return parts;
}

/// From bytes of shape `[..., 1, n]` to their nibbles, of shape `[..., 2, n]`.
/// The floats are small whole numbers, so this is exact.
Value splitNibbles(GraphBuilder &graph, Value bytes) {
  using enum Function;
  Value shifts = createFloatConstant(graph.getBuilder(), graph.getLocation(),
                                     {2, 1}, {1, 1.0F / 16});
  auto shift = [&](Value x, Value factor) {
    return graph.elementwise(Floor, graph.elementwise(Mul, {x, factor}));
  };
  Value shifted = shift(bytes, shifts);
  Value above = shift(shifted, graph.scalar(1.0 / 16));
  return graph.elementwise(Fma, {above, graph.scalar(-16), shifted});
}

LogicalResult convertGather(GatherOp op, int64_t bits, StringRef group) {
  std::optional<Tensor> table = evaluateConstant(op.getInput());
  int64_t axis = op.getAxis();
  llvm::Expected<TableParts> parts =
      table && table->getType() == ElementType::F32
          ? encodeTable(*table, axis, bits)
          : makeError("it is not a constant of floats");
  if (!parts)
    return emitError(op.getLoc(), "cannot store the table of ")
           << describe(op.getOperation()) << " row-wise in " << bits
           << " bits: " << llvm::toString(parts.takeError());

  Operation *before = op->getPrevNode();
  IRRewriter rewriter(op);
  GraphBuilder graph(rewriter, op.getLoc());
  auto gather = [&](Value from) {
    return graph.gather(from, op.getIndices(), axis);
  };
  // As with dynamic scales, the codes' type has a scale of 1.
  Quantization unit{CodeType::U8, getFullRange(CodeType::U8), {{1, 0}}};
  Value picked = gather(graph.dequantize(
      graph.constant(parts->codes, unit.getElementType(op.getContext()))));
  Value values = graph.elementwise(
      Function::Fma, {bits == 8 ? picked : splitNibbles(graph, picked),
                      gather(graph.constant(parts->scales)),
                      gather(graph.constant(parts->biases))});
  SmallVector<GraphBuilder::Size> sizes = graph.getSizes(picked);
  sizes.pop_back_n(2);
  for (int64_t size : table->getShape().drop_front(axis + 1))
    sizes.push_back(rewriter.getIndexAttr(size));
  Value result = graph.reshape(values, sizes);
  if (!result)
    return failure();

  ArrayAttr sharing = rewriter.getStrArrayAttr(
      {group, llvm::formatv("row-wise in {0} bits", bits).str()});
  for (Operation *added = op->getPrevNode(); added != before;
       added = added->getPrevNode())
    if (added != picked.getDefiningOp())
      added->setAttr(attr::sharing, sharing);
  if (Attribute name = op->getAttr(attr::name))
    picked.getDefiningOp()->setAttr(attr::name, name);
  Value floats = op.getInput();
  replaceKeepingType(rewriter, op, result);
  if (floats.use_empty())
    rewriter.eraseOp(floats.getDefiningOp());
  return success();
}

} // namespace

LogicalResult convertRowwiseTables(ModuleOp module) {
  int tables = 0;
  WalkResult walk = module.walk([&](Operation *op) -> WalkResult {
    auto bits = op->getAttrOfType<IntegerAttr>(attr::rowwise);
    if (!bits)
      return success();
    auto gather = dyn_cast<GatherOp>(op);
    if (!gather)
      return op->emitOpError("cannot read a row-wise table; only qopt.gather "
                             "can, so run --qopt-prepare first");
    return convertGather(gather, bits.getInt(),
                         "table" + std::to_string(tables++));
  });
  return failure(walk.wasInterrupted());
}

} // namespace qopt
