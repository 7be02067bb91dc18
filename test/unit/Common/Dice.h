// Seeded choices that are the same on every machine.

#ifndef QOPT_TEST_DICE_H
#define QOPT_TEST_DICE_H

#include "qopt/Support/Tensor.h"

#include <cstdlib>
#include <random>

namespace qopt {

/// The number in an environment variable, if it is set.
inline uint64_t getSetting(const char *variable, uint64_t fallback) {
  const char *text = std::getenv(variable);
  return text ? std::strtoull(text, nullptr, 10) : fallback;
}

inline uint64_t getTestSeed() { return getSetting("QOPT_TEST_SEED", 1); }

class Dice {
public:
  explicit Dice(uint64_t seed) : random(seed) {}

  int64_t draw(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random() % (high - low + 1));
  }
  bool oneIn(int64_t count) { return draw(1, count) == 1; }

  template <typename Range>
  auto pick(const Range &choices) {
    return std::begin(choices)[draw(0, std::ssize(choices) - 1)];
  }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return pick(llvm::ArrayRef<T>(choices));
  }

  /// Floats lie in [-2, 2]; integers fill their type.
  Tensor drawTensor(ElementType type, llvm::ArrayRef<int64_t> shape) {
    Tensor tensor(type, shape);
    if (type == ElementType::F32)
      for (float &value : tensor.getValues<float>())
        value = static_cast<float>(draw(-1'000'000, 1'000'000)) / 500'000;
    else
      for (char &byte : tensor.getBytes())
        byte = static_cast<char>(draw(0, type == ElementType::Bool ? 1 : 255));
    return tensor;
  }

private:
  std::mt19937_64 random;
};

} // namespace qopt

#endif // QOPT_TEST_DICE_H
