#include "Compile/Forms/TiledProblem.h"

using namespace mlir;

namespace qopt::codegen {

static Extent countPixels(ArrayRef<Extent> shape) {
  return multiply(shape.drop_front().drop_back());
}

static Extent countTaps(const Window &axes) {
  return multiply(llvm::map_to_vector(
      axes, [](const WindowAxis &axis) { return Extent(axis.size); }));
}

bool SlidingWindow::isTabulated() const {
  constexpr int64_t maxEntries = 1 << 18;
  Extent image = multiply(ArrayRef(input).drop_front());
  return image != 0 && image.isAtMost(INT32_MAX) == 1 &&
         (countPixels(output) * countTaps(axes)).isAtMost(maxEntries) == 1;
}

TapMap SlidingWindow::tabulate() const {
  return {axes, getStaticSizes(input), getStaticSizes(output)};
}

bool SlidingWindow::mayMeetPadding() const {
  return llvm::any_of(axes, [](const WindowAxis &axis) {
    return axis.before > 0 || axis.after > 0 || axis.inputDilation > 1;
  });
}

void TiledProblem::setWindow(SlidingWindow sliding) {
  batchShape = {sliding.input.front()};
  batchStrides = {multiply(ArrayRef(sliding.input).drop_front())};
  rows = countPixels(sliding.output);
  taps = countTaps(sliding.axes);
  window = std::move(sliding);
}

int64_t TiledProblem::getTypicalRows() const {
  return rows.getConstant().value_or(std::max<int64_t>(rows.getTypical(), 48));
}

} // namespace qopt::codegen
