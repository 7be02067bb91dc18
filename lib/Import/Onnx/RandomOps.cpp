// Noise is a hash of a seed and of each element's position, so that a model
// gives the same bytes in every run.

#include "Import/Onnx/Operators.h"

#include "llvm/Support/xxhash.h"

#include <bit>
#include <numbers>

using namespace mlir;

namespace qopt::onnx_import {

/// Scrambles the low 32 bits of each i64, one to one.
static Value scramble(Node &node, Value x) {
  auto foldDown = [&](Value bits, int places) {
    Value low = node.apply(Function::BitAnd, {bits, UINT32_MAX});
    return node.apply(Function::BitXor, {low, node.div(low, 1 << places)});
  };
  // The constants of MurmurHash3's finalizer.
  return foldDown(
      node.mul(foldDown(node.mul(foldDown(x, 16), 0x85EBCA6B), 13), 0xC2B2AE35),
      16);
}

/// Numbers between 0 and 1, and never either. Each call gives others.
static Value buildUniform(Node &node, ArrayRef<Size> sizes) {
  std::string seed =
      node.has("seed")
          ? std::to_string(std::bit_cast<uint32_t>(node.getFloat("seed", 0)))
          : node.getName().str();
  auto key = static_cast<uint32_t>(
      llvm::xxh3_64bits(seed + "/" + std::to_string(node.countRepeat())));
  Value places = scramble(node, node.positions(node.math.product(sizes)));
  for (Value trip : node.getTrips())
    places = scramble(node, node.add(places, trip));
  Value bits = scramble(node, node.apply(Function::BitXor, {places, key}));
  return node.view(
      node.mul(node.add(node.toFloats(node.div(bits, 1 << 9)), 0.5), 0x1p-23),
      sizes);
}

static Sizes getNoiseSizes(Node &node) {
  Type f32 = node.getBuilder().getF32Type();
  if (node.getType("dtype", f32) != f32)
    node.fail("'dtype' must be a type of floats");
  if (node.input(0))
    return node.getSizes(node.input(0));
  return llvm::map_to_vector(node.getInts("shape"), [&](int64_t size) {
    return node.math.number(size);
  });
}

static Value importRandomUniform(Node &node) {
  float low = node.getFloat("low", 0);
  return node.add(node.mul(buildUniform(node, getNoiseSizes(node)),
                           node.getFloat("high", 1) - low),
                  low);
}

/// By the Box-Muller transform.
static Value importRandomNormal(Node &node) {
  Sizes sizes = getNoiseSizes(node);
  Value radius = node.sqrt(node.mul(node.log(buildUniform(node, sizes)), -2));
  Value angle = node.mul(buildUniform(node, sizes), 2 * std::numbers::pi);
  Value normal = node.mul(radius, node.elementwise(Function::Cos, angle));
  return node.add(node.mul(normal, node.getFloat("scale", 1)),
                  node.getFloat("mean", 0));
}

static Value importBernoulli(Node &node) {
  Value odds = node.input(0);
  Type type = node.getType("dtype", getElementType(odds));
  return type ? node.convert(
                    node.less(buildUniform(node, node.getSizes(odds)), odds),
                    type)
              : Value();
}

ArrayRef<Operator> getRandomOperators() {
  static constexpr StringLiteral seeded =
      "Each run gets the same numbers, from `seed` or else from the node's "
      "name.";
  static constexpr Operator operators[] = {
      {"Bernoulli", 15, {1}, onFloats<importBernoulli>, seeded},
      {"RandomNormal", 1, {0}, importRandomNormal, seeded},
      {"RandomNormalLike", 1, {1}, importRandomNormal, seeded},
      {"RandomUniform", 1, {0}, importRandomUniform, seeded},
      {"RandomUniformLike", 1, {1}, importRandomUniform, seeded}};
  return operators;
}

} // namespace qopt::onnx_import
