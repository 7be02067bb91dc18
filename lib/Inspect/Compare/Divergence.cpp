#include "Inspect/Compare/Divergence.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

using llvm::ArrayRef;

namespace qopt {

bool holdsLogits(const Port &output) {
  constexpr int64_t minVocabulary = 8192;
  ArrayRef<int64_t> shape = output.shape;
  if (output.type != ElementType::F32 || shape.empty() || shape.back() < 2)
    return false;
  return llvm::StringRef(output.name).contains_insensitive("logit") ||
         (shape.size() == 3 && shape[1] != 1 && shape[2] >= minVocabulary);
}

void Divergence::add(const Tensor &expected, const Tensor &found) {
  int64_t classes = expected.getShape().back();
  for (int64_t first = 0; first < expected.size(); first += classes) {
    ArrayRef<float> was = expected.getValues<float>().slice(first, classes);
    ArrayRef<float> is = found.getValues<float>().slice(first, classes);
    const float *wasBest = llvm::max_element(was);
    const float *isBest = llvm::max_element(is);
    double wasTotal = 0, isTotal = 0, weighted = 0;
    for (auto [before, after] : llvm::zip_equal(was, is)) {
      float weight = std::exp(before - *wasBest);
      wasTotal += weight;
      isTotal += std::exp(after - *isBest);
      if (weight > 0)
        weighted += weight * (double{before} - *wasBest - after + *isBest);
    }
    if (std::isnan(wasTotal))
      continue;
    double own = weighted / wasTotal + std::log(isTotal / wasTotal);
    sum += std::isnan(own) ? INFINITY : std::max(own, 0.0);
    ++rows;
    agreeing += wasBest - was.begin() == isBest - is.begin();
  }
}

} // namespace qopt
