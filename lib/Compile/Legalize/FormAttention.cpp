// Finds attention by what it computes, in the spellings that exporters have for
// its scale, its mask and its shared heads.

#include "Compile/Legalize/Legalize.h"
#include "IR/Analysis/Dataflow.h"
#include "IR/Analysis/SizeAnalysis.h"
#include "IR/Rewrite/Rewriting.h"
#include "IR/Rewrite/SymbolicShapes.h"
#include "Import/Prepare/Patterns.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

MatMulOp matchProduct(Value value) {
  auto op = value.getDefiningOp<MatMulOp>();
  return op && op.getTail().empty() && !op.getBias() &&
                 llvm::is_contained({3, 4}, getRank(op)) &&
                 getRank(op.getInput()) == getRank(op) &&
                 getRank(op.getWeight()) == getRank(op)
             ? op
             : MatMulOp();
}

/// Fusion may have put a scale or a mask in the epilogue of the matmul that
/// gives `value`. This spells that as ops again, and gives their result.
Value spellEpilogue(Value value, SizeAnalysis &sizes) {
  auto op = value.getDefiningOp<MatMulOp>();
  if (!op || op.getTail().empty() ||
      !llvm::all_of(op->getOperands(), isFloatTensor) ||
      !llvm::all_of(
          op.getTail().front().without_terminator(),
          [](Operation &step) { return step.getResultTypes()[0].isF32(); }))
    return value;
  OpBuilder builder(op);
  GraphBuilder graph(builder, op.getLoc());
  Block &epilogue = op.getTail().front();
  IRMapping tensors;
  auto define = [&](Value element, Value tensor) {
    tensors.map(element, tensor);
    std::ignore = sizes.visit(tensor.getDefiningOp());
  };
  define(epilogue.getArgument(0), graph.matmul(op.getInput(), op.getWeight()));
  tensors.map(epilogue.getArguments().drop_front(), op.getTailOperands());
  for (Operation &step : epilogue.without_terminator()) {
    auto operands = llvm::map_to_vector(step.getOperands(), [&](Value element) {
      return tensors.lookup(element);
    });
    auto function = dyn_cast<ElementwiseOp>(step);
    define(step.getResult(0),
           function ? graph.elementwise(function.getFunction(), operands,
                                        builder.getF32Type())
                    : graph.constant(readConstant(step.getResult(0))));
  }
  Value spelled = tensors.lookup(epilogue.back().getOperand(0));
  spelled.setType(op.getType());
  value.replaceAllUsesWith(spelled);
  return spelled;
}

/// If `value` is a tensor times a number, or over one, moves on to that tensor.
std::optional<float> peelFactor(Value &value, Function function) {
  ElementwiseOp op = matchFunction(value, function);
  for (unsigned side : llvm::seq(!op ? 0 : function == Function::Mul ? 2 : 1)) {
    Value tensor = op.getInputs()[side], number = op.getInputs()[1 - side];
    if (std::optional<float> factor = getFloatSplat(number);
        factor && getRank(tensor) == getRank(op) &&
        countElements(getShape(number)) == 1) {
      value = tensor;
      return factor;
    }
  }
  return std::nullopt;
}

/// `x`, if `condition` is `x != x`.
Value matchNanTest(Value condition) {
  ElementwiseOp negation = matchFunction(condition, Function::Not);
  ElementwiseOp same = matchFunction(
      negation ? negation.getInputs()[0] : Value(), Function::Equal);
  return same && llvm::all_equal(same.getInputs()) ? same.getInputs()[0]
                                                   : Value();
}

/// The scores, if `condition` says that all of a row's are minus infinity.
Value matchEmptyRowTest(Value condition) {
  ElementwiseOp same = matchFunction(condition, Function::Equal);
  if (!same || getFloatSplat(same.getInputs()[1]) != -INFINITY)
    return {};
  auto largest = same.getInputs()[0].getDefiningOp<ReduceOp>();
  return largest && largest.getCombiner() == Combiner::Max &&
                 largest.getTail().empty() &&
                 largest.getAxes() == ArrayRef(getRank(largest) - 1)
             ? largest.getInput()
             : Value();
}

/// Keys or values, from before they were transposed and repeated for each head.
struct Memory {
  Value tensor;
  /// Whether its last two axes are swapped from those of the matmul's factor.
  bool isTransposed = false;
  int64_t repeats = 1;
  std::optional<float> scale;
};

Memory traceMemory(Value factor, bool mayScale, SizeAnalysis &sizes) {
  Memory memory{factor};
  while (true) {
    if (mayScale && !memory.scale)
      memory.scale = peelFactor(memory.tensor, Function::Mul);
    Operation *op = memory.tensor.getDefiningOp();
    if (!isa_and_present<TransposeOp, ReshapeOp, BroadcastOp>(op) ||
        getRank(op->getOperand(0)) < 3)
      return memory;
    Extents from = sizes.getExtents(op->getOperand(0));
    Extents to = sizes.getExtents(memory.tensor);
    int64_t last = std::ssize(to) - 1;
    if (auto transpose = dyn_cast<TransposeOp>(op)) {
      Shape swapped = llvm::to_vector(llvm::seq(last + 1));
      std::swap(swapped[last - 1], swapped[last]);
      if (transpose.getPermutation() != ArrayRef(swapped))
        return memory;
      memory.isTransposed = !memory.isTransposed;
    } else if (ArrayRef(from).take_back(2) != ArrayRef(to).take_back(2)) {
      return memory;
    } else if (isa<BroadcastOp>(op) && from != to) {
      Extent count = std::exchange(to[last - 2], 1);
      if (from != to || !count.isStatic() || count == 0)
        return memory;
      memory.repeats *= count.getStatic();
    }
    memory.tensor = op->getOperand(0);
  }
}

bool comesFromInput(Value tensor) {
  if (auto concat = tensor.getDefiningOp<ConcatOp>())
    tensor = concat.getInputs()[0];
  return isa<BlockArgument>(tensor);
}

class AttentionMatcher {
public:
  AttentionMatcher(MatMulOp last, SizeAnalysis &sizes, SizeReifier &reifier)
      : last(last), sizes(sizes), reifier(reifier), builder(last),
        graph(builder, last.getLoc()) {}

  bool match(bool needsCache) {
    Value scores = matchSoftmax(last.getInput());
    values = traceMemory(last.getWeight(), /*mayScale=*/false, sizes);
    if (!scores || (needsCache && !comesFromInput(values.tensor)) ||
        !matchScores(scores, /*mayAdd=*/true))
      return false;
    keys = traceMemory(first.getWeight(), /*mayScale=*/true, sizes);
    keys.isTransposed = !keys.isTransposed;
    Extents queries = getExtents(first.getInput());
    Extents left = getExtents(first.getWeight());
    Extents right = getExtents(last.getWeight());
    if (!queries[1].isStatic() || !left[1].isStatic() || left[1] != right[1] ||
        (left[1] != queries[1] && left[1] != 1) ||
        keys.repeats != values.repeats || left[1] % keys.repeats != 0 ||
        getExtents(last)[1] != queries[1] || left[2] != queries[3] ||
        !hasBatchOf(left, queries) || !hasBatchOf(right, queries))
      return false;
    groups = left[1].getStatic() / keys.repeats;
    return groups > 0 &&
           llvm::all_of(ArrayRef{left[2], right[3]}, [](const Extent &width) {
             return AttentionOp::isWidth(width.getConstant().value_or(0),
                                         false);
           });
  }

  bool rewrite() {
    SmallVector<Value> operands = {
        graph.moveAxis(view(first.getInput(), getExtents(first.getInput())), 1,
                       2),
        arrange(keys), arrange(values)};
    if (!maskSteps.empty())
      operands.push_back(buildMask());
    NamedAttrList attributes;
    attributes.set("key_scale",
                   builder.getF32FloatAttr(keys.scale.value_or(1)));
    attributes.set("score_scale", builder.getF32FloatAttr(scale.value_or(1)));
    if (divides)
      attributes.set("divide", builder.getUnitAttr());
    if (zeroesNan)
      attributes.set("zeroes_nan", builder.getUnitAttr());
    Value result = graph.moveAxis(graph.attention(operands, attributes), 2, 1);
    if (result && getRank(last) == 3)
      result = graph.reshape(result, reify(sizes.getExtents(last)));
    if (!result)
      return false;
    result.setType(last.getType());
    sizes.setExtents(result, sizes.getExtents(last));
    last.replaceAllUsesWith(result);
    return true;
  }

private:
  /// Without an axis for the heads, they count as part of the batch.
  Extents getExtents(Value tensor) {
    Extents shape = sizes.getExtents(tensor);
    if (shape.size() == 3)
      shape.insert(shape.begin() + 1, 1);
    return shape;
  }

  /// Two symbolic batches are taken to be equal, and checked when they are set.
  static bool hasBatchOf(const Extents &memory, const Extents &queries) {
    return memory[0] == queries[0] ||
           (!memory[0].isStatic() && !queries[0].isStatic());
  }

  Value matchSoftmax(Value weights) {
    ElementwiseOp select = matchFunction(weights, Function::Select);
    if (select)
      weights = select.getInputs()[2];
    auto softmax = weights.getDefiningOp<SoftmaxOp>();
    if (!softmax)
      return {};
    zeroesNan = select;
    Value condition = select ? select.getInputs()[0] : Value();
    if (select && (getFloatSplat(select.getInputs()[1]) != 0.0F ||
                   (matchNanTest(condition) != weights &&
                    matchEmptyRowTest(condition) != softmax.getInput())))
      return {};
    return softmax.getInput();
  }

  /// Looks through one sum with a mask, and any selects that hide scores.
  bool matchScores(Value scores, bool mayAdd) {
    constexpr size_t maxSteps = 4;
    scores = spellEpilogue(scores, sizes);
    auto op = scores.getDefiningOp<ElementwiseOp>();
    bool adds = op && op.getFunction() == Function::Add && mayAdd;
    bool selects = op && op.getFunction() == Function::Select;
    if ((adds || selects) && maskSteps.size() < maxSteps) {
      for (unsigned side : {0, 1}) {
        Value other = op.getInputs()[selects + 1 - side];
        if (selects &&
            getFloatSplat(other).value_or(0) > AttentionOp::hiddenBelow)
          continue;
        maskSteps.emplace_back(op, selects + side);
        if (matchScores(op.getInputs()[selects + side], mayAdd && !adds))
          return true;
        maskSteps.pop_back();
      }
      return false;
    }
    scale = peelFactor(scores, Function::Div);
    divides = scale.has_value();
    if (!divides)
      scale = peelFactor(scores, Function::Mul);
    first = matchProduct(scores);
    return first && getRank(first) == getRank(last);
  }

  SmallVector<OpFoldResult> reify(ArrayRef<Extent> shape) {
    return llvm::map_to_vector(shape, [&](const Extent &size) -> OpFoldResult {
      if (size.isStatic())
        return builder.getIndexAttr(size.getStatic());
      return reifier.reify(builder, last.getLoc(), size);
    });
  }

  Value view(Value tensor, const Extents &shape) {
    return sizes.getExtents(tensor) == shape
               ? tensor
               : graph.reshape(tensor, reify(shape));
  }

  Value arrange(const Memory &memory) {
    Extents own = sizes.getExtents(memory.tensor);
    Value tensor =
        view(memory.tensor, {multiply(ArrayRef(own).drop_back(2)) / groups,
                             groups, own.end()[-2], own.back()});
    return memory.isTransposed ? graph.moveAxis(tensor, 2, 3) : tensor;
  }

  /// What the steps make of scores of 0. A score that is added to a number
  /// which hides it changes nothing.
  Value buildMask() {
    Value mask;
    Extents shape = {1};
    for (auto [op, side] : llvm::reverse(maskSteps)) {
      SmallVector<Value> operands(op.getInputs());
      for (auto [number, operand] : llvm::enumerate(operands))
        if (number != side)
          sizes.broadcast(shape, sizes.getExtents(operand));
      operands[side] = mask ? mask : graph.scalar(0);
      mask = !mask && op.getFunction() == Function::Add
                 ? operands[1 - side]
                 : graph.elementwise(op.getFunction(), operands);
    }
    Extent length = getExtents(first.getWeight()).back();
    if (std::exchange(shape.back(), length) != length || getRank(mask) == 0)
      mask = graph.broadcast(mask, reify(shape));
    if (getRank(last) == 3 && shape.size() == 3)
      mask = graph.reshape(mask, reify({shape[0], 1, shape[1], shape[2]}));
    return mask;
  }

  MatMulOp first, last;
  SizeAnalysis &sizes;
  SizeReifier &reifier;
  OpBuilder builder;
  GraphBuilder graph;

  Memory keys, values;
  int64_t groups = 1;
  std::optional<float> scale;
  bool divides = false;
  bool zeroesNan = false;
  /// From the softmax back, each with the number of the operand that holds the
  /// scores.
  SmallVector<std::pair<ElementwiseOp, unsigned>> maskSteps;
};

} // namespace

LogicalResult formAttention(func::FuncOp function) {
  if (!containsOp<SoftmaxOp>(function))
    return success();
  bool needsCache = !containsOp<BlockMatMulOp>(function);
  bool hasFormed = false;
  auto form = [&](SizeAnalysis &sizes) {
    SizeReifier reifier(sizes.table);
    for (MatMulOp op : sizes.getGraph().getOps<MatMulOp>()) {
      AttentionMatcher matcher(op, sizes, reifier);
      if (!matchProduct(op) || !matcher.match(needsCache))
        continue;
      if (!matcher.rewrite())
        return failure();
      hasFormed = true;
    }
    return success();
  };
  if (failed(SizeAnalysis::forEachGraph(function.front(), form)))
    return failure();
  if (!hasFormed)
    return success();
  // The new transposes cancel those around them, and layers share their mask.
  RewritePatternSet patterns(function.getContext());
  populateLayoutCleanupPatterns(patterns);
  if (failed(resolveSizes(function)) ||
      failed(rewriteToFixpoint(function, std::move(patterns))))
    return failure();
  return refineShapes(function);
}

} // namespace qopt::codegen
