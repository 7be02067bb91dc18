// A classifier reads one token of its last layer, and a decoder the last.

#include "Compile/Legalize/RowOps.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Interpreter/Scalar.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Remarks.h"

using namespace mlir;

namespace qopt::codegen {

namespace {

struct KeptRows {
  int64_t axis = 0;
  /// A negative one counts from the end.
  int64_t first = 0;
  int64_t count = 1;
  int64_t step = 1;
};

} // namespace

static std::optional<KeptRows> findKeptRows(Operation *op) {
  if (auto slice = dyn_cast<SliceOp>(op);
      slice && slice.getSizes().empty() && slice.getStaticSizes()[0] >= 0)
    return KeptRows{static_cast<int64_t>(slice.getAxis()),
                    slice.getStaticSizes()[0], slice.getStaticSizes()[1],
                    static_cast<int64_t>(slice.getStep())};
  auto gather = dyn_cast<GatherOp>(op);
  if (!gather || !isConstant(gather.getIndices()) ||
      countElements(getShape(gather.getIndices())) != 1)
    return std::nullopt;
  int64_t index = reference::load(readConstant(gather.getIndices()), 0).integer;
  int64_t length = getShape(gather.getInput())[gather.getAxis()];
  // An index that is out of range stays an error of the run.
  int64_t limit = length == anySize ? INT32_MAX : length;
  if (index < -limit || index >= limit)
    return std::nullopt;
  return KeptRows{static_cast<int64_t>(gather.getAxis()), index};
}

static Value takeRows(const KeptRows &kept, Value value, int64_t axis,
                      Operation *user) {
  OpBuilder builder(user);
  GraphBuilder graph(builder, user->getLoc());
  OpFoldResult first = builder.getIndexAttr(kept.first);
  if (kept.first < 0)
    first = getAsOpFoldResult(builder.createOrFold<arith::AddIOp>(
        user->getLoc(),
        getValueOrCreateConstantIndexOp(builder, user->getLoc(),
                                        graph.getSize(value, axis)),
        getValueOrCreateConstantIndexOp(builder, user->getLoc(), first)));
  return graph.slice(value, axis, first, builder.getIndexAttr(kept.count),
                     kept.step);
}

void dropUnusedRows(SizeAnalysis &sizes) {
  SmallVector<Operation *> ops(llvm::make_pointer_range(sizes.getGraph()));
  for (Operation *op : llvm::reverse(ops)) {
    std::optional<KeptRows> kept = findKeptRows(op);
    Value input = kept ? op->getOperand(0) : Value();
    // Each operand from outside costs a copy of the rows that are kept.
    if (!input || !input.hasOneUse() || kept->count == 0 ||
        2 * kept->count > sizes.getExtents(input)[kept->axis].getTypical())
      continue;
    std::optional<RowOps> rows =
        RowOps::find(input.getDefiningOp(), kept->axis, sizes);
    if (!rows ||
        llvm::all_of(rows->getOps(), llvm::IsaPred<ReshapeOp, BitcastOp>))
      continue;

    OpBuilder builder(op);
    rows->narrow(builder.getIndexAttr(kept->count),
                 [&](Value value, int64_t axis, Operation *user) {
                   Value part = takeRows(*kept, value, axis, user);
                   Extents shape = sizes.getExtents(value);
                   shape[axis] = kept->count;
                   sizes.setExtents(part, shape);
                   return part;
                 });
    SmallVector<Operation *> narrowed = rows->getOps();
    for (Operation *member : narrowed)
      std::ignore = sizes.visit(member);
    remark::passed(op->getLoc(),
                   remark::RemarkOpts::name("Narrowed").category("qopt"))
        << remark::add("{0} ops compute only the rows that {1} keeps",
                       narrowed.size(), describe(op));

    GraphBuilder graph(builder, op->getLoc());
    Value result = input;
    if (auto gather = dyn_cast<GatherOp>(op)) {
      SmallVector<OpFoldResult> list = graph.getSizes(input);
      list.insert(list.erase(list.begin() + kept->axis),
                  getRank(gather.getIndices()), builder.getIndexAttr(1));
      result = graph.reshape(input, list);
      sizes.setExtents(result, sizes.getExtents(gather));
    }
    op->getResult(0).replaceAllUsesWith(result);
    op->erase();
  }
}

} // namespace qopt::codegen
