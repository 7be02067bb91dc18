#include "Compile/Emit/Builder/Functions.h"
#include "Compile/Emit/Kernels/BlockCodes.h"
#include "Compile/Emit/Kernels/Kernels.h"
#include "Compile/Emit/Kernels/StridedLoop.h"

using namespace mlir;

namespace qopt::codegen {

/// The codes of one row of a record, in their order, as i32.
static Value loadRowCodes(Kernel &kernel, const BlockLayout &layout,
                          const Pointer &record, const Index &lane) {
  int64_t size = layout.blockSize;
  Pointer words =
      kernel.reinterpret(record + layout.getCodesStart(), ElementType::I32);
  Value bytes = kernel.bitcast(
      kernel.loadStrided(words + lane, size / layout.getCodesPerWord(),
                         BlockLayout::panelWidth),
      kernel.getI8Type());
  if (layout.bits == 4) {
    Shape lanes;
    for (int64_t i : llvm::seq(size))
      lanes.push_back(i / 8 * 4 + i % 4 + (i & 4 ? size / 2 : 0));
    Value low = kernel.emit<arith::AndIOp>(
        bytes, kernel.splatInteger(bytes.getType(), 15));
    Value high = kernel.emit<arith::ShRUIOp>(
        bytes, kernel.splatInteger(bytes.getType(), 4));
    bytes = kernel.shuffle(kernel.concat({low, high}), lanes);
  }
  return emitWiden(kernel, bytes, ElementType::U8);
}

Value generate(KernelLibrary &library, BlockGatherOp op) {
  BlockLayout layout(op.getWeights());
  int64_t size = layout.blockSize, depth = layout.blocks * size;
  Value packed = createPackedWeights(op);
  Kernel kernel(library, op);
  Pointer table = kernel.addInput(packed);
  Pointer indices = kernel.addInput(op.getIndices());
  std::optional<Pointer> gains = addGains(kernel, op.getWeights());
  auto decodeRow = [&](const Index &row, const Pointer &target) {
    Index lane = row % BlockLayout::panelWidth;
    Pointer panel =
        table + row / BlockLayout::panelWidth * layout.getPanelBytes();
    kernel.loop(0, layout.blocks, [&](const Index &number) {
      Pointer record =
          kernel.materialize(panel + number * layout.getRecordBytes());
      Shape first(size, 0);
      Real scales(kernel,
                  kernel.shuffle(
                      loadBlockScales(kernel, layout, record, lane, 1), first));
      Value zeroPoints = kernel.shuffle(
          loadBlockZeroPoints(kernel, layout, record, lane, 1), first);
      Real block = emitDecoding(scales, zeroPoints,
                                loadRowCodes(kernel, layout, record, lane));
      if (gains) {
        block = emitRotation(block);
        block = block * Real(kernel, kernel.load(*gains + number * size, size));
      }
      kernel.store(emitCanonical(kernel, block), target + number * size);
    });
  };
  Extent count = library.countElements(op.getIndices());
  kernel.addTasks(count, count * (2 * depth), [&](const Index &task) {
    emitLookup(kernel, indices + task, layout.rows, [&](const Index &row) {
      decodeRow(row, kernel.getResult() + task * depth);
    });
  });
  return kernel.finish("block_gather");
}

} // namespace qopt::codegen
