// Convolutions, matrix products and pools differ from their many spellings only
// in the order of axes. The operands that a loop indexes say what it is for.

#include "Import/Linalg/Rules.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace qopt::linalg_import {
namespace {

/// An axis of the input that is indexed `position * stride + tap * dilation`.
struct Slide {
  int64_t axis = 0;
  int64_t position = ViewBuilder::unlabeled;
  int64_t tap = ViewBuilder::unlabeled;
  WindowAxis window;
};

struct Roles {
  /// The loop of each axis. That of a sliding axis is its position.
  Shape input, weight, output;

  Shape rows;    ///< In the input and the output.
  Shape columns; ///< In the weight and the output.
  Shape depth;   ///< In the input and the weight.
  Shape groups;  ///< In all three.
  SmallVector<Slide, 3> slides;
};

bool addTerms(Slide &slide, AffineExpr sum, const Roles &roles) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(sum);
  if (sum.getKind() == AffineExprKind::Add)
    return addTerms(slide, binary.getLHS(), roles) &&
           addTerms(slide, binary.getRHS(), roles);
  int64_t coefficient = 1;
  if (sum.getKind() == AffineExprKind::Mul) {
    auto factor = dyn_cast<AffineConstantExpr>(binary.getRHS());
    coefficient = factor ? factor.getValue() : 0;
    sum = binary.getLHS();
  }
  auto loop = dyn_cast<AffineDimExpr>(sum);
  if (!loop || coefficient <= 0)
    return false;
  bool isTap = llvm::is_contained(roles.weight, loop.getPosition());
  if (isTap == llvm::is_contained(roles.output, loop.getPosition()))
    return false;
  (isTap ? slide.window.dilation : slide.window.stride) = coefficient;
  return std::exchange(isTap ? slide.tap : slide.position,
                       loop.getPosition()) == ViewBuilder::unlabeled;
}

std::optional<Roles> findRoles(AffineMap input, AffineMap weight,
                               AffineMap output) {
  if (!weight.isProjectedPermutation() || !output.isProjectedPermutation())
    return std::nullopt;
  Roles roles{getLoops(input), getLoops(weight), getLoops(output)};
  Shape seen;
  for (auto [axis, loop] : llvm::enumerate(roles.input)) {
    if (loop == ViewBuilder::unlabeled) {
      Slide &slide = roles.slides.emplace_back(Slide{.axis = int64_t(axis)});
      if (!addTerms(slide, input.getResult(axis), roles))
        return std::nullopt;
      loop = slide.position;
      seen.append({slide.position, slide.tap});
      continue;
    }
    bool inWeight = llvm::is_contained(roles.weight, loop);
    if (llvm::is_contained(roles.output, loop))
      (inWeight ? roles.groups : roles.rows).push_back(loop);
    else if (inWeight)
      roles.depth.push_back(loop);
    else
      return std::nullopt;
    seen.push_back(loop);
  }
  for (int64_t loop : roles.output)
    if (llvm::is_contained(roles.weight, loop) &&
        !llvm::is_contained(roles.groups, loop))
      roles.columns.push_back(loop);
  llvm::append_range(seen, roles.columns);
  if (seen.size() != input.getNumDims() ||
      llvm::is_contained(seen, ViewBuilder::unlabeled) ||
      !isPermutationVector(seen))
    return std::nullopt;
  return roles;
}

/// For each axis that a qopt op wants, the loops that merge into it.
using Layout = SmallVector<Shape>;

Shape join(ArrayRef<int64_t> outer, ArrayRef<int64_t> inner) {
  return llvm::to_vector(llvm::concat<const int64_t>(outer, inner));
}

/// Axes are merged before they are transposed. The exporter has often just
/// split them, and this way the two reshapes cancel.
struct Merging {
  Merging(ArrayRef<int64_t> loops, const Layout &layout)
      : target(llvm::to_vector(llvm::seq(std::ssize(layout)))) {
    for (int64_t loop : loops)
      for (auto [axis, members] : llvm::enumerate(layout))
        if (!members.empty() && members.front() == loop) {
          llvm::append_range(gathered, members);
          counts.push_back(members.size());
          merged.push_back(axis);
        }
  }

  /// The loops, with those that merge side by side.
  Shape gathered;
  Shape counts;
  /// The axes of the layout as merging leaves them, and as they are wanted.
  Shape merged, target;
};

class Converter {
public:
  Converter(ViewBuilder &graph, linalg::LinalgOp op, Roles roles, Sizes sizes)
      : graph(graph), op(op), roles(std::move(roles)), sizes(std::move(sizes)) {
  }

  Value multiply(Value input, Value weight) {
    Layout batch;
    for (int64_t loop : roles.groups)
      batch.push_back({loop});
    auto withBatch = [&](const Shape &rows, const Shape &columns) {
      Layout layout = batch;
      layout.append({rows, columns});
      return layout;
    };
    Value matrix = arrange(graph.get(weight), roles.weight,
                           withBatch(roles.depth, roles.columns));
    // A linear layer may come with a copy of its weight for each batch.
    if (Value once = graph.getRepeated(matrix);
        once && getRank(once) > 0 &&
        getShape(once).take_back(2) == getShape(matrix).take_back(2))
      matrix = once;
    Value rows = arrange(graph.get(input), roles.input,
                         withBatch(roles.rows, roles.depth));
    return finish(Function::Add, graph.matmul(rows, matrix),
                  withBatch(roles.rows, roles.columns));
  }

  Value convolve(Value input, Value weight) {
    int64_t groups = 1;
    for (int64_t loop : roles.groups) {
      std::optional<int64_t> size = getConstantIntValue(sizes[loop]);
      if (!size)
        return {};
      groups *= *size;
    }
    Shape outputs = join(roles.groups, roles.columns);
    Value image = arrange(
        graph.get(absorbSpreading(input)), roles.input,
        around(roles.rows, &Slide::position, join(roles.groups, roles.depth)));
    Value filter = arrange(graph.get(weight), roles.weight,
                           around(outputs, &Slide::tap, roles.depth));
    std::optional<Window> window = getWindow();
    if (!window)
      return {};
    return finish(
        Function::Add,
        crop(graph.conv(image, filter, std::nullopt, *window, groups)),
        around(roles.rows, &Slide::position, outputs));
  }

  Value pool(Function function, Value input) {
    std::optional<Window> window = getWindow();
    if (!window ||
        roles.rows.size() + roles.slides.size() != roles.output.size() ||
        !roles.depth.empty())
      return {};
    ArrayRef<int64_t> rows = roles.rows;
    size_t batchAxes = std::min<size_t>(rows.size(), 1);
    Layout layout = around(rows.take_front(batchAxes), &Slide::position,
                           rows.drop_front(batchAxes));
    Value image = arrange(graph.get(input), roles.input, layout);
    return finish(function,
                  crop(graph.pool(getCombiner(function), image, *window)),
                  layout);
  }

private:
  Layout around(ArrayRef<int64_t> first, int64_t Slide::*loop,
                ArrayRef<int64_t> last) const {
    Layout layout = {Shape(first)};
    for (const Slide &slide : roles.slides)
      layout.push_back({slide.*loop});
    layout.emplace_back(last);
    return layout;
  }

  std::optional<Window> getWindow() const {
    Window window;
    for (const Slide &slide : roles.slides) {
      std::optional<int64_t> size = getConstantIntValue(sizes[slide.tap]);
      if (!size)
        return std::nullopt;
      window.emplace_back(slide.window).size = *size;
    }
    return window;
  }

  /// A transposed convolution arrives as a plain one of an input that is spread
  /// out among zeros. Moves that into the window, and gives the dense input.
  Value absorbSpreading(Value input) {
    auto insertion = input.getDefiningOp<tensor::InsertSliceOp>();
    auto placements = insertion ? getPlacements(insertion) : std::nullopt;
    if (!placements || getRank(insertion.getSource()) != getRank(input) ||
        getSplat(graph.getRepeated(graph.get(insertion.getDest()))) != 0)
      return input;
    SmallVector<Slide, 3> slides = roles.slides;
    for (Slide &slide : slides) {
      Placement placement = std::exchange((*placements)[slide.axis], {});
      slide.window.before = placement.before;
      slide.window.inputDilation = placement.stride;
      slide.window.after = placement.after;
    }
    if (!llvm::all_of(*placements, std::mem_fn(&Placement::isWhole)))
      return input;
    roles.slides = slides;
    return insertion.getSource();
  }

  /// Linalg may stop before the window reaches the end of the input.
  Value crop(Value image) {
    for (auto [axis, slide] : llvm::enumerate(roles.slides)) {
      OpFoldResult size = sizes[slide.position];
      if (image && !isConstantIntValue(size, getShape(image)[axis + 1]))
        image = graph.slice(image, axis + 1, graph.index(0), size);
    }
    return image;
  }

  Value arrange(Value x, ArrayRef<int64_t> loops, const Layout &layout) {
    Merging plan(loops, layout);
    x = graph.merge(graph.relabel(x, loops, plan.gathered), plan.counts);
    return graph.relabel(x, plan.merged, plan.target);
  }

  /// Takes in what `outs` held, and returns to the layout of the source.
  Value finish(Function function, Value total, const Layout &layout) {
    Value initial = graph.get(op.getDpsInits()[0]);
    total = includeInitial(graph, function, total,
                           arrange(initial, roles.output, layout));
    Merging plan(roles.output, layout);
    total =
        graph.split(graph.relabel(total, plan.target, plan.merged), plan.counts,
                    llvm::map_to_vector(plan.gathered, [&](int64_t loop) {
                      return sizes[loop];
                    }));
    return graph.relabel(total, plan.gathered, roles.output);
  }

  ViewBuilder &graph;
  linalg::LinalgOp op;
  Roles roles;
  Sizes sizes;
};

} // namespace

Value convertContraction(ViewBuilder &graph, linalg::LinalgOp op) {
  if (op.getNumDpsInputs() != 2 || op->getNumResults() != 1 ||
      op.getNumReductionLoops() == 0)
    return {};
  std::optional<Accumulation> update = matchAccumulation(op, 0);
  if (!update)
    return {};
  Value first = op.getBlock()->getArgument(0);
  Value second = op.getBlock()->getArgument(1);
  auto product = update->term.getDefiningOp<arith::MulFOp>();
  bool multiplies = product && update->function == Function::Add &&
                    llvm::is_contained(product->getOperands(), first) &&
                    llvm::is_contained(product->getOperands(), second);
  bool pools = update->term == first && !update->skipsNaN &&
               update->function != Function::And &&
               update->function != Function::Or;
  if (!multiplies && !pools)
    return {};

  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  bool isWeightFirst = multiplies && !maps[1].isProjectedPermutation();
  std::optional<Roles> roles =
      findRoles(maps[isWeightFirst], maps[!isWeightFirst], maps[2]);
  std::optional<Sizes> sizes = getLoopSizes(graph, op);
  if (!roles || !sizes)
    return {};
  Value input = op->getOperand(isWeightFirst);
  Value weight = op->getOperand(!isWeightFirst);
  Converter converter(graph, op, *roles, *sizes);
  if (!roles->slides.empty())
    return pools ? converter.pool(update->function, input)
                 : converter.convolve(input, weight);
  // A sum of products of like elements, such as a variance, is a reduction.
  if (pools || (roles->rows.empty() && roles->columns.empty()))
    return {};
  return converter.multiply(input, weight);
}

} // namespace qopt::linalg_import
