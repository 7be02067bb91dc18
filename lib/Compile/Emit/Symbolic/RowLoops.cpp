#include "Compile/Emit/Symbolic/RowLoops.h"

#include "Compile/Emit/Symbolic/RowRules.h"
#include "IR/Analysis/Batching.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Entry.h"
#include "IR/Dialect/Shapes.h"
#include "IR/Rewrite/Rewriting.h"
#include "IR/Rewrite/SymbolicShapes.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

/// A chunk has enough rows of a matrix to pay for reading the weights, and
/// enough work to pay for its launches. The last one is filled up, so a larger
/// chunk wastes more.
constexpr int64_t minMatrixRows = 16;
constexpr int64_t minMultiplyAdds = 1 << 18;
constexpr int64_t maxChunkRows = 256;

/// The tensor's type inside a loop. It keeps its rank, so ops keep their axes.
RankedTensorType getChunkType(Value tensor, int64_t chunkRows) {
  Shape shape(getShape(tensor));
  if (int64_t axes = countRowAxes(tensor)) {
    std::fill_n(shape.begin(), axes, 1);
    shape[axes - 1] = chunkRows;
  }
  return getTensorType(tensor).clone(shape);
}

/// Leaves a 1x1 convolution of each window's contents, which sums the same
/// terms in the same order.
void unfold(SymbolicLibrary &library, ConvOp op) {
  Value windows = generateUnfolding(library, op);
  Value weights = op.getWeight();
  Shape shape(getRank(weights), 1);
  shape.front() = getShape(weights).front();
  shape.back() = op.getReductionDepth();
  OpBuilder builder(op);
  if (isConstant(weights)) {
    Tensor storage, flat(*getStorage(weights.getType()), shape);
    llvm::copy(viewConstant(weights, storage), flat.getBytes().begin());
    weights =
        createConstant(builder, op.getLoc(), flat, getElementType(weights));
  } else {
    weights = ReshapeOp::create(builder, op.getLoc(),
                                getTensorType(weights).clone(shape), weights,
                                ValueRange(), shape);
  }
  size_t spatial = shape.size() - 2;
  op.getInputMutable().assign(windows);
  op.getWeightMutable().assign(weights);
  op.setStrides(Shape(spatial, 1));
  op.setDilations(Shape(spatial, 1));
  op.setPadding(Shape(2 * spatial, 0));
  op.removeInputDilationsAttr();
}

/// Copies what keeps a convolution or a matmul out of a loop, where that helps.
void makeRowwise(SymbolicLibrary &library, Operation *op) {
  RowRules rules(library, op);
  if (auto conv = dyn_cast<ConvOp>(op); conv && conv.getGroups() == 1 &&
                                        isSymbolic(conv.getInput()) &&
                                        !rules.isRowwiseBeforeEpilogue())
    unfold(library, conv);
  if (!rules.isRowwiseBeforeEpilogue())
    return;
  for (OpOperand &operand : cast<TailOpInterface>(op).getTailOperandsMutable())
    if (Value tensor = operand.get(); !rules.fits(tensor))
      operand.set(generateBroadcast(library, op, tensor,
                                    rules.getAlignedShape(tensor)));
}

int64_t chooseChunkRows(ArrayRef<Operation *> ops) {
  int64_t matrixRows = minMatrixRows;
  int64_t multiplyAdds = 0;
  for (Operation *op : ops) {
    if (!isa<ConvOp, MatMulOp>(op))
      continue;
    ArrayRef<int64_t> shape = getChunkType(op->getResult(0), 1).getShape();
    matrixRows = std::min(matrixRows, countElements(shape.drop_back()));
    multiplyAdds += countElements(shape) *
                    cast<QuantizableOpInterface>(op).getReductionDepth();
  }
  int64_t rows = 1;
  while (rows < maxChunkRows && (rows * matrixRows < minMatrixRows ||
                                 rows * multiplyAdds < minMultiplyAdds))
    rows *= 2;
  return rows;
}

func::CallOp createCall(SymbolicFunction &symbolic, Operation *next,
                        TypeRange results, ValueRange operands, RowLoop loop) {
  OpBuilder builder(next);
  auto call =
      func::CallOp::create(builder, next->getLoc(), "rows", results, operands);
  symbolic.loops[call] = std::move(loop);
  return call;
}

/// Builds a loop's function from ops that follow one another.
class Outliner {
public:
  Outliner(SymbolicLibrary &library, ArrayRef<Operation *> ops,
           const Extent &rows)
      : library(library), ops(ops), builder(ops.front()->getContext()),
        loop{.rows = rows, .chunkRows = rows == 1 ? 1 : chooseChunkRows(ops)} {}

  void run() {
    Location location = ops.back()->getLoc();
    loop.module = ModuleOp::create(location);
    builder.setInsertionPointToEnd(loop.module->getBody());
    func::FuncOp function = loop.function = func::FuncOp::create(
        builder, location, "rows", builder.getFunctionType({}, {}));
    builder.setInsertionPointToEnd(function.addEntryBlock());
    SmallPtrSet<Operation *, 32> members(llvm::from_range, ops);
    Values results, returned;
    for (Operation *op : ops) {
      Value copy = copyOp(op);
      if (llvm::all_of(op->getUsers(),
                       [&](Operation *user) { return members.contains(user); }))
        continue;
      results.push_back(op->getResult(0));
      returned.push_back(copy);
    }
    func::ReturnOp::create(builder, location, returned);
    function.setType(builder.getFunctionType(
        function.front().getArgumentTypes(), ValueRange(returned).getTypes()));

    func::CallOp call =
        createCall(library.function, ops.back(), ValueRange(results).getTypes(),
                   operands, std::move(loop));
    for (auto [old, result] : llvm::zip(results, call.getResults())) {
      library.function.shapes.setExtents(result, library.getExtents(old));
      old.replaceAllUsesWith(result);
    }
    for (Operation *op : llvm::reverse(ops))
      op->erase();
  }

private:
  void bringIn(Value value, Operation *user) {
    if (copies.contains(value))
      return;
    if (!isTensor(value)) {
      int64_t size = *RowRules(library, user).getConstantSize(value);
      copies.map(value,
                 arith::ConstantIndexOp::create(builder, value.getLoc(), size));
    } else if (isConstant(value)) {
      builder.clone(*value.getDefiningOp(), copies);
    } else {
      operands.push_back(value);
      copies.map(value,
                 loop.function.front().addArgument(
                     getChunkType(value, loop.chunkRows), value.getLoc()));
    }
  }

  Value copyOp(Operation *op) {
    RankedTensorType type = getChunkType(op->getResult(0), loop.chunkRows);
    if (auto reshape = dyn_cast<ReshapeOp>(op)) {
      bringIn(reshape.getInput(), op);
      Value copy = ReshapeOp::create(builder, op->getLoc(), type,
                                     copies.lookup(reshape.getInput()),
                                     ValueRange(), type.getShape());
      copies.map(reshape.getResult(), copy);
      return copy;
    }
    for (Value operand : op->getOperands())
      bringIn(operand, op);
    Value copy = builder.clone(*op, copies)->getResult(0);
    copy.setType(type);
    return copy;
  }

  SymbolicLibrary &library;
  ArrayRef<Operation *> ops;
  OpBuilder builder;
  RowLoop loop;
  IRMapping copies;
  Values operands;
};

} // namespace

/// Whether a -1 stands beside the batch, with no type to say what it is.
static bool needsSomeRows(ReshapeOp op) {
  ArrayRef<int64_t> sizes = op.getStaticSizes();
  size_t axis = llvm::find(sizes, -1) - sizes.begin();
  return axis > 0 && axis < sizes.size() && getShape(op)[axis] == anySize;
}

bool outlineBatchLoop(func::FuncOp function, SymbolicFunction &symbolic) {
  if (!hasIndependentRows(function))
    return false;
  SmallVector<Shape> oneRow;
  for (Value input : function.getArguments()) {
    if (countRowAxes(input) != 1)
      return false;
    oneRow.emplace_back(getChunkType(input, 1).getShape());
  }
  RowLoop loop{function->getParentOfType<ModuleOp>().clone()};
  loop.function = *findEntry(*loop.module);
  ScopedDiagnosticHandler silence(function.getContext(), [](Diagnostic &) {});
  if (failed(specializeShapes(loop.function, oneRow)))
    return false;

  SizeTable &table = symbolic.shapes.getTable();
  Extent rows = loop.rows = table.getInputSize(0, 0);
  if (llvm::any_of(function.getOps<ReshapeOp>(), needsSomeRows))
    table.require(Extent(0).isLess(rows),
                  "with no rows, a reshape's size of -1 could be anything");
  auto setRows = [&](Value tensor, ArrayRef<int64_t> row) {
    Extents shape(row);
    shape[0] = shape[0] * rows;
    symbolic.shapes.setExtents(tensor, shape);
  };
  for (auto [number, input] : llvm::enumerate(function.getArguments())) {
    table.require(rows.equals(table.getInputSize(number, 0)),
                  "the inputs differ in the size of their batch");
    setRows(input, oneRow[number]);
  }
  ArrayRef<Type> rowTypes = loop.function.getResultTypes();
  Operation *terminator = function.front().getTerminator();
  func::CallOp call =
      createCall(symbolic, terminator, function.getResultTypes(),
                 function.getArguments(), std::move(loop));
  for (auto [result, type] : llvm::zip(call.getResults(), rowTypes))
    setRows(result, cast<ShapedType>(type).getShape());
  terminator->setOperands(call.getResults());
  while (Operation *op = call->getPrevNode())
    op->erase();
  return true;
}

void outlineRowLoops(func::FuncOp function, SymbolicLibrary &library) {
  Block &body = function.front();
  for (Operation &op : body)
    if (isa<ConvOp, MatMulOp>(op))
      makeRowwise(library, &op);
  eraseDeadOps(body);

  SmallVector<Operation *> run;
  Extent rows;
  auto endRun = [&] {
    if (rows == 1 ? !llvm::all_of(run, llvm::IsaPred<ReshapeOp, BitcastOp>)
                  : llvm::any_of(run, llvm::IsaPred<ConvOp, MatMulOp>))
      Outliner(library, run, rows).run();
    run.clear();
  };
  for (Operation &op : llvm::make_early_inc_range(body)) {
    // The call takes the place of a run's last op, so other ops may stand among
    // its members only if they use none of them.
    bool isMember =
        isa<GraphOpInterface>(op) && RowRules(library, &op).isRowwise();
    if (!isMember && llvm::none_of(op.getOperands(), [&](Value operand) {
          return llvm::is_contained(run, operand.getDefiningOp());
        }))
      continue;
    if (!isMember || RowRules(library, &op).countRows() != rows)
      endRun();
    if (isMember) {
      rows = RowRules(library, &op).countRows();
      run.push_back(&op);
    }
  }
  endRun();
}

} // namespace qopt::codegen
