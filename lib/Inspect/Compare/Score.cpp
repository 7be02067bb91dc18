#include "Inspect/Compare/Score.h"

#include <cmath>

namespace qopt {

size_t Sample::countBytes() const {
  size_t count = sizeof(Sample);
  for (const Tensor &tensor : llvm::concat<const Tensor>(inputs, expected))
    count += sizeof(Tensor) + tensor.getBytes().size();
  return count;
}

/// Copies the part that two arrays have in common, from their first elements.
static void copyShared(llvm::ArrayRef<char> from,
                       llvm::ArrayRef<int64_t> fromShape,
                       llvm::MutableArrayRef<char> to,
                       llvm::ArrayRef<int64_t> toShape) {
  if (fromShape.size() <= 1 || from.empty() || to.empty()) {
    llvm::copy(from.take_front(to.size()), to.begin());
    return;
  }
  size_t read = from.size() / fromShape[0], written = to.size() / toShape[0];
  for (int64_t row = 0; row < std::min(fromShape[0], toShape[0]); ++row)
    copyShared(from.slice(row * read, read), fromShape.drop_front(),
               to.slice(row * written, written), toShape.drop_front());
}

void conformShapes(llvm::MutableArrayRef<Tensor> found,
                   llvm::ArrayRef<Tensor> expected) {
  for (auto [tensor, wanted] : llvm::zip(found, expected)) {
    if (tensor.getShape() == wanted.getShape() ||
        tensor.getShape().size() != wanted.getShape().size())
      continue;
    Tensor own =
        std::exchange(tensor, Tensor(tensor.getType(), wanted.getShape()));
    copyShared(own.getBytes(), own.getShape(), tensor.getBytes(),
               tensor.getShape());
  }
}

Power Power::measure(const Tensor &expected, const Tensor &found) {
  Power power;
  if (expected.getType() != ElementType::F32)
    return power;
  for (auto [wanted, value] :
       llvm::zip_equal(expected.getValues<float>(), found.getValues<float>())) {
    double signal = wanted, noise = value - signal;
    if (!isMask(wanted))
      power += {signal * signal, noise * noise};
  }
  if (std::isnan(power.noise))
    power.noise = INFINITY;
  return power;
}

double toSqnr(double relativeNoise) { return -10 * std::log10(relativeNoise); }

ClassScores::ClassScores(llvm::ArrayRef<Tensor> outputs) {
  const Tensor *first = llvm::find_if(outputs, [](const Tensor &output) {
    return output.getType() == ElementType::F32;
  });
  if (first == outputs.end())
    return;
  values = first->getValues<float>();
  llvm::ArrayRef<int64_t> shape = first->getShape();
  for (int64_t size : shape.drop_front(shape.size() > 1 ? 1 : 0))
    if (size > 1)
      classes = size;
}

int64_t ClassScores::getBest(int64_t row) const {
  llvm::ArrayRef<float> scores = values.slice(row * classes, classes);
  return llvm::max_element(scores) - scores.begin();
}

void Score::add(Sample &sample, llvm::ArrayRef<Tensor> found) {
  ++runs;
  sample.noise = 0;
  outputs.resize(found.size());
  for (auto [output, expected, tensor] :
       llvm::zip_equal(outputs, sample.expected, found)) {
    Power power = Power::measure(expected, tensor);
    output += power;
    sample.noise += power.noise;
  }

  ClassScores before(sample.expected), after(found);
  rows += before.getRows();
  labelled += std::ssize(sample.labels);
  for (int64_t row = 0; row < before.getRows(); ++row) {
    int64_t was = before.getBest(row), is = after.getBest(row);
    agreeing += was == is;
    if (sample.labels.empty())
      continue;
    floatCorrect += was == sample.labels[row];
    won += was != is && is == sample.labels[row];
    lost += was != is && was == sample.labels[row];
  }
}

double Score::getSqnr(size_t output) const {
  return toSqnr(outputs[output].getRelativeNoise());
}

double Score::getSqnr() const {
  double lowest = INFINITY;
  for (size_t output = 0; output < outputs.size(); ++output)
    lowest = std::min(lowest, getSqnr(output));
  return lowest;
}

std::optional<double> Score::getAgreement() const {
  if (rows == 0)
    return std::nullopt;
  return static_cast<double>(agreeing) / rows;
}

std::pair<double, double> Score::getInterval() const {
  // Agresti and Min's interval for matched pairs. Half a count more in each of
  // the four cells keeps it from collapsing when few samples differ.
  double count = labelled + 2, gain = won - lost;
  double radius = 1.96 * std::sqrt(won + lost + 1 - gain * gain / count);
  return {std::max((gain - radius) / count, -1.0),
          std::min((gain + radius) / count, 1.0)};
}

} // namespace qopt
