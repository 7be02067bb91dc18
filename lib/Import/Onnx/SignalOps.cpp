// Fourier transforms, as products with a constant basis, and their windows.

#include "Import/Onnx/Contractions.h"
#include "Import/Onnx/Operators.h"

#include <cmath>
#include <numbers>

using namespace mlir;

namespace qopt::onnx_import {

/// A basis takes the square of this many floats, twice over.
static constexpr int64_t maxLength = 4096;

static std::optional<int64_t>
checkLength(Node &node, std::optional<int64_t> length, StringRef what) {
  if (length >= 1 && length <= maxLength)
    return length;
  node.fail("{0} must be static, and from 1 to {1}", what, maxLength);
  return std::nullopt;
}

/// The cosine of `turn / turns` of a circle. It is exactly 0 where it should
/// be.
static double cosine(int64_t turn, int64_t turns) {
  turn %= turns;
  return 4 * turn == turns || 4 * turn == 3 * turns
             ? 0
             : std::cos(2 * std::numbers::pi * turn / turns);
}

/// As `[frequency, real or imaginary, sample, part of the sample]`, for a
/// transform of `length`, where `parts` is 1 for real samples and 2 for
/// complex.
static Value buildBasis(Node &node, int64_t length, int64_t samples,
                        int64_t parts, int64_t frequencies, bool isInverse) {
  std::vector<float> basis;
  for (int64_t frequency : llvm::seq(frequencies))
    for (int64_t result : {0, 1})
      for (int64_t sample : llvm::seq(samples))
        for (int64_t part : llvm::seq(parts)) {
          // Each imaginary part is a quarter turn.
          int64_t turn =
              4 * (frequency * sample % length) * (isInverse ? 1 : -1) +
              (part - result + 8) * length;
          basis.push_back(cosine(turn, 4 * length) / (isInverse ? length : 1));
        }
  return createFloatConstant(node.getBuilder(), node.getLocation(),
                             {frequencies, 2, samples, parts}, basis);
}

static bool hasParts(Node &node) {
  if (node.requireRank(0, 2) &&
      llvm::is_contained({1, 2}, getShape(node.input(0)).back()))
    return true;
  node.fail(
      "the input's last axis must be 1 for real numbers, or 2 for complex");
  return false;
}

static Value importDft(Node &node) {
  Value x = node.input(0);
  int64_t rank = getRank(x);
  std::optional<int64_t> asked =
      node.input(2) ? node.getConstantInt(2, "axis")
                    : node.getInt("axis", node.getOpset() < 20 ? 1 : -2);
  std::optional<Shape> axes =
      asked && hasParts(node) ? node.resolveAxes(*asked, rank) : std::nullopt;
  if (!axes || axes->front() == rank - 1)
    return node.fail("'axis' must not be the last");
  int64_t axis = axes->front(), parts = getShape(x).back();
  bool isInverse = node.getFlag("inverse"),
       isOneSided = node.getFlag("onesided");
  // Half of a spectrum stands for the whole, whose inverse is real.
  bool isHalfSpectrum = isInverse && isOneSided;
  std::optional<int64_t> given =
      checkLength(node, getShape(x)[axis], "the signal's length");
  if (!given)
    return {};
  std::optional<int64_t> length =
      checkLength(node,
                  node.input(1)    ? node.getConstantInt(1, "dft_length")
                  : isHalfSpectrum ? 2 * (*given - 1)
                                   : *given,
                  "the transform's length");
  if (!length)
    return {};
  int64_t half = *length / 2 + 1;
  int64_t samples = std::min(*given, isHalfSpectrum ? half : *length);
  int64_t frequencies = isOneSided && !isInverse ? half : *length;
  Value basis =
      buildBasis(node, *length, samples, parts, frequencies, isInverse);
  if (isHalfSpectrum) {
    std::vector<float> copies(samples, 2);
    copies.front() = 1;
    copies.back() -= samples > 1 && 2 * (samples - 1) == *length;
    basis =
        node.mul(node.slice(basis, 1, node.math.number(0), node.math.number(1)),
                 node.alongAxis(node.floats(copies), 2, 4));
  }

  x = node.moveAxis(
      node.take(x, axis, node.math.number(0), node.math.number(samples)), axis,
      rank - 2);
  Sizes sizes = node.getSizes(x);
  sizes.pop_back_n(2);
  sizes.append({node.math.number(frequencies), node.getSize(basis, 1)});
  Value matrix =
      node.transpose(node.reshape(basis, Shape{-1, samples * parts}), {1, 0});
  return node.moveAxis(
      node.view(buildMatMul(node, node.flattenFrom(x, rank - 2), matrix),
                sizes),
      rank - 2, axis);
}

static Value importStft(Node &node) {
  Value x = node.input(0), window = node.input(2);
  if (getRank(x) == 2)
    x = node.unsqueeze(x, 2);
  else if (!node.requireFloats(0, 3) || !hasParts(node))
    return {};
  std::optional<int64_t> hop = node.getConstantInt(1, "frame_step");
  if (!hop || !node.requireFloats(2, 1))
    return {};
  std::optional<int64_t> length =
      checkLength(node,
                  window          ? getShape(window)[0]
                  : node.input(3) ? node.getConstantInt(3, "frame_length")
                                  : getShape(x)[1],
                  "the frame's length");
  if (!length)
    return {};
  int64_t parts = getShape(x).back();
  int64_t frequencies =
      node.getFlag("onesided", true) ? *length / 2 + 1 : *length;
  Value filters = node.reshape(buildBasis(node, *length, *length, parts,
                                          frequencies, /*isInverse=*/false),
                               Shape{-1, *length, parts});
  if (window)
    filters = node.mul(filters, node.alongAxis(window, 1, 3));
  Value frames =
      node.conv(x, filters, std::nullopt, {{.size = *length, .stride = *hop}});
  if (!frames)
    return {};
  return node.view(frames,
                   {node.getSize(frames, 0), node.getSize(frames, 1),
                    node.math.number(frequencies), node.math.number(2)});
}

/// The sum of cosines whose weights are in these proportions, and alternate in
/// sign.
template <int constant, int first, int second>
static Value importWindow(Node &node) {
  constexpr int64_t maxSize = 1 << 20;
  std::optional<int64_t> size = node.getConstantInt(0, "size");
  Type type = node.getType("output_datatype", node.getBuilder().getF32Type());
  if (!type || size < 1 || size > maxSize)
    return node.fail("'size' must be from 1 to {0}", maxSize);
  int64_t period =
      std::max<int64_t>(*size - !node.getFlag("periodic", true), 1);
  constexpr double total = constant + first + second;
  return node.convert(node.floats(llvm::map_to_vector(
                          llvm::seq(*size),
                          [&](int64_t at) -> float {
                            return (constant - first * cosine(at, period) +
                                    second * cosine(2 * at, period)) /
                                   total;
                          })),
                      type);
}

ArrayRef<Operator> getSignalOperators() {
  static constexpr StringLiteral size = "`size` is a constant.";
  static constexpr Operator operators[] = {
      {"BlackmanWindow", 17, {1}, importWindow<42, 50, 8>, size},
      {"DFT",
       17,
       {1, 3},
       onFloats<importDft>,
       "The length is static, and at most 4096. Time grows with its square."},
      {"HammingWindow", 17, {1}, importWindow<25, 21, 0>, size},
      {"HannWindow", 17, {1}, importWindow<1, 1, 0>, size},
      {"STFT",
       17,
       {2, 4},
       onFloats<importStft>,
       "`frame_step` is a constant, and a frame is as for `DFT`."}};
  return operators;
}

} // namespace qopt::onnx_import
