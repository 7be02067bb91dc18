// Knows which ONNX tensors hold each value of the IR.
//
// Our windows are channels-last and ONNX's channels-first. So a value may be
// held in any layout, and each op asks for the one that it needs. Transposes,
// constants and dequantize ops write nothing until they are asked for. That way
// transposes cancel, weights are stored as they are used, and nothing comes
// between a DequantizeLinear and its user.

#ifndef QOPT_EXPORT_ONNX_EXPORTER_H
#define QOPT_EXPORT_ONNX_EXPORTER_H

#include "Export/Onnx/Graph.h"
#include "IR/Dialect/Shapes.h"

#include <map>

namespace qopt::onnx_export {

/// Axis `i` of the ONNX tensor is axis `layout[i]` of the value. A value of
/// lower rank first gets axes of size 1 in front, as when it is broadcast.
using Layout = Shape;

Layout getPlainLayout(int64_t rank);
Layout getChannelsFirstLayout(int64_t rank);
/// Where `layout` puts `axis`.
int64_t findAxis(const Layout &layout, int64_t axis);

/// An ONNX tensor that holds a value.
struct Placed {
  Name name;
  Layout layout;
};

class Exporter : public Graph {
public:
  using Graph::Graph;

  void define(mlir::Value value, const Placed &placed);

  /// The layout in which `value` costs no transpose.
  Layout getLayout(mlir::Value value) const;
  /// The layout of the first of `values` that has this rank and is computed.
  Layout chooseLayout(mlir::ValueRange values, int64_t rank) const;

  Name get(mlir::Value value, const Layout &layout);
  /// For a node that broadcasts: axes that it adds by itself are left out.
  Name getBroadcast(mlir::Value value, const Layout &layout);
  /// For the weight of a contraction: constant codes are written anew.
  Name getWeight(mlir::Value value, const Layout &layout);
  /// In the layout of the IR. A size is a list of one int64.
  Name get(mlir::Value value);

  /// A list of sizes, with `dynamic` in place of each `anySize`.
  Name getSizes(llvm::ArrayRef<int64_t> sizes, mlir::ValueRange dynamic);

  /// The codes, scales and zero points of the block-wise weights so far.
  llvm::DenseMap<mlir::Attribute, llvm::SmallVector<Name, 3>> blocks;

private:
  Name materialize(mlir::Value value, const Layout &layout);

  llvm::DenseMap<mlir::Value, Layout> layouts;
  llvm::DenseMap<mlir::Value, std::map<Layout, Name>> tensors;
};

/// The type of the ONNX tensors that hold `value`.
inline ElementType getStoredType(mlir::Value value) {
  return *getStorage(value.getType());
}

/// Runtimes have few operators for 8 and 16 bits, so these are computed in
/// int32.
inline bool isNarrow(ElementType type) { return getByteWidth(type) <= 2; }

/// The integers from 0 to before `count`, which is a list of one.
Name writeRange(Graph &out, const Name &count);

/// `contents` in another layout.
Tensor rearrange(const Tensor &contents, const Layout &layout);

Placed write(Exporter &out, ElementwiseOp op);
Placed write(Exporter &out, MatMulOp op);
Placed write(Exporter &out, ReduceOp op);
Placed write(Exporter &out, SoftmaxOp op);
Placed write(Exporter &out, LayerNormOp op);
Placed write(Exporter &out, RmsNormOp op);
/// Whether a contraction's bias can be an input of its node.
bool takesBias(mlir::Value weight, mlir::Value bias);

Placed write(Exporter &out, ConvOp op);
Placed write(Exporter &out, PoolOp op);

Placed write(Exporter &out, ReshapeOp op);
Placed write(Exporter &out, BroadcastOp op);
Placed write(Exporter &out, PadOp op);
Placed write(Exporter &out, SliceOp op);
Placed write(Exporter &out, GatherOp op);
Placed write(Exporter &out, ConcatOp op);
Placed write(Exporter &out, IotaOp op);

/// Leaves no weights with gains, by spelling out what those stand for.
void spellRotations(mlir::Operation *root);
Placed write(Exporter &out, BlockMatMulOp op);
Placed write(Exporter &out, BlockGatherOp op);

Placed write(Exporter &out, CumulativeOp op);
Placed write(Exporter &out, ScatterOp op);
Placed write(Exporter &out, TopKOp op);
Placed write(Exporter &out, SuppressOp op);

Placed write(Exporter &out, QuantizeOp op);
Placed write(Exporter &out, BitcastOp op);
Name writeQuantize(Graph &out, const Name &floats, const Quantization &type);
Name writeDequantize(Graph &out, const Name &codes, const Quantization &type);
/// The zero points of `codes`, as one number if they are all equal.
Name writeZeroPoints(Graph &out, mlir::Value codes);
/// The type of `codes`, with its axis where `layout` puts it.
Quantization getQuantization(mlir::Value codes, const Layout &layout);

/// Writes the ops of a graph whose arguments are defined.
mlir::LogicalResult writeGraph(Exporter &out, mlir::Block &graph);
/// Also defines the op's results.
mlir::LogicalResult writeControlFlow(Exporter &out, ControlFlowOpInterface op);

/// Writes arithmetic on sizes. None if `op` is something else.
std::optional<Placed> writeSize(Exporter &out, mlir::Operation *op);

} // namespace qopt::onnx_export

#endif // QOPT_EXPORT_ONNX_EXPORTER_H
