#include "Base/Data/RunPlan.h"

#include "Base/Support/Error.h"
#include "Base/Support/Limits.h"

using llvm::ArrayRef;

namespace qopt {

static bool fits(ArrayRef<int64_t> found, ArrayRef<int64_t> expected) {
  return llvm::equal(found, expected, [](int64_t size, int64_t wanted) {
    return wanted == anySize || size == wanted;
  });
}

static RunPlan makePlan(int64_t count, int64_t batch, ArrayRef<int64_t> row) {
  RunPlan plan{count, {batch}};
  llvm::append_range(plan.shape, row);
  return plan;
}

/// Whether only axis 0 can differ.
static bool rowsFit(ArrayRef<int64_t> array, ArrayRef<int64_t> input) {
  return !array.empty() && !input.empty() &&
         fits(array.drop_front(), input.drop_front());
}

static std::optional<RunPlan> findPlan(ArrayRef<int64_t> array,
                                       ArrayRef<int64_t> input, bool split) {
  if (rowsFit(array, input)) {
    int64_t rows = array.front(), batch = input.front();
    if (batch == anySize)
      batch = split && rows > 0 ? 1 : rows;
    if (rows == batch)
      return RunPlan{1, Shape(array)};
    if (batch > 0 && rows % batch == 0)
      return makePlan(rows / batch, batch, array.drop_front());
    return std::nullopt;
  }
  if (array.empty() && input.empty())
    return RunPlan();
  if (!array.empty() && fits(array.drop_front(), input))
    return RunPlan{array.front(), Shape(array.drop_front())};
  if (RunPlan plan = makePlan(1, 1, array); fits(plan.shape, input))
    return plan;
  return std::nullopt;
}

/// Advice for an array that would fit with its channels at the other end.
static llvm::StringRef suggestFix(ArrayRef<int64_t> array,
                                  ArrayRef<int64_t> input) {
  if (array.size() < 3 || input.size() < 3)
    return "";
  Shape moved(array);
  std::rotate(moved.end() - 3, moved.end() - 1, moved.end());
  if (findPlan(moved, input, /*split=*/false))
    return "; the data looks channels-last and the model channels-first: save "
           "np.moveaxis(x, -1, -3)";
  std::rotate(moved.end() - 3, moved.end() - 1, moved.end());
  if (findPlan(moved, input, /*split=*/false))
    return "; the data looks channels-first and the model channels-last: save "
           "np.moveaxis(x, -3, -1)";
  return "";
}

llvm::Expected<RunPlan> planRuns(ArrayRef<int64_t> array, const Port &input,
                                 bool splitSymbolicBatch) {
  std::optional<RunPlan> plan =
      findPlan(array, input.shape, splitSymbolicBatch);
  if (!plan && rowsFit(array, input.shape))
    return makeError("found {0} samples (shape {1}), which is not a multiple "
                     "of the batch of {2} that input '{3}' expects (shape {4})",
                     array.front(), formatShape(array), input.shape.front(),
                     input.name, formatShape(input.shape));
  if (!plan)
    return makeError("found shape {0}, but input '{1}' expects {2}{3}",
                     formatShape(array), input.name, formatShape(input.shape),
                     suggestFix(array, input.shape));
  if (countElements(plan->shape) * getByteWidth(input.type) > maxLoadedBytes)
    return makeError("one run of shape {0} is over the limit of {1} GiB; stack "
                     "smaller batches on a new first axis",
                     formatShape(plan->shape), maxLoadedGiB);
  return std::move(*plan);
}

} // namespace qopt
