// An expression in one tensor is evaluated at a few points and compared with
// each known curve. The name only decides where observers go: the kernel
// inlines the ops as they are, so a near match cannot change what is computed.

#include "IR/Analysis/Activations.h"

#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Constants.h"

#include "llvm/ADT/SetVector.h"

#include <cmath>
#include <numbers>

using namespace mlir;

namespace qopt {
namespace {

/// The longest spelling known, GELU by tanh, has nine.
constexpr size_t maxOps = 12;

constexpr std::array probes = {-1e4F, -7.5F, -2.7F, -1.0F, -0.3F, 0.0F,
                               0.25F, 0.9F,  2.2F,  5.1F,  8.3F,  1e4F};
using Samples = std::array<float, probes.size()>;

float sampleAt(const Samples &samples, float probe) {
  return samples[llvm::find(probes, probe) - probes.begin()];
}

struct Curve {
  StringLiteral name;
  /// A curve with parameters reads them off the samples.
  float (*evaluate)(float x, const Samples &samples);
};

constexpr Curve curves[] = {
    {"relu", [](float x, const Samples &) { return std::max(x, 0.0F); }},
    {"clamp",
     [](float x, const Samples &y) {
       return std::min(std::max(x, y.front()), y.back());
     }},
    {"leaky_relu",
     [](float x, const Samples &y) {
       return x < 0 ? x * std::clamp(-sampleAt(y, -1), 0.0F, 1.0F) : x;
     }},
    {"sigmoid",
     [](float x, const Samples &) { return 1 / (1 + std::exp(-x)); }},
    {"silu", [](float x, const Samples &) { return x / (1 + std::exp(-x)); }},
    {"gelu",
     [](float x, const Samples &) {
       return x * (1 + std::erf(x / std::numbers::sqrt2_v<float>)) / 2;
     }},
    {"hard_swish",
     [](float x, const Samples &) {
       return x * std::clamp(x / 6 + 0.5F, 0.0F, 1.0F);
     }},
    {"hard_sigmoid",
     [](float x, const Samples &y) {
       float slope = 0.5F - sampleAt(y, -1);
       return std::clamp(slope * x + 0.5F, 0.0F, 1.0F);
     }},
};

/// Loose enough that both forms of GELU match.
bool isClose(float found, float expected) {
  return std::abs(found - expected) <=
         1e-3F * std::max(1.0F, std::abs(expected));
}

/// An expression of elementwise ops in one tensor and uniform constants.
class Expression {
public:
  explicit Expression(Value input) { samples[input] = probes; }

  /// Adds the ops that compute `value`. Fails if it depends on anything else.
  std::optional<Samples> evaluate(Value value, size_t depth = 0) {
    if (auto known = samples.find(value); known != samples.end())
      return known->second;
    Samples result;
    if (std::optional<float> constant = getFloatSplat(value)) {
      result.fill(*constant);
      return result;
    }
    Operation *op = value.getDefiningOp();
    if (getRole(op) != Role::Elementwise || depth + ops.size() >= maxOps)
      return std::nullopt;

    SmallVector<Samples, 3> operands;
    for (OpOperand *operand : getDataOperands(op)) {
      std::optional<Samples> computed = evaluate(operand->get(), depth + 1);
      if (!computed)
        return std::nullopt;
      operands.push_back(*computed);
    }
    for (size_t i = 0; i < probes.size(); ++i) {
      std::optional<float> element =
          cast<QuantizableOpInterface>(op).evaluateElement(llvm::map_to_vector(
              operands, [&](const Samples &operand) { return operand[i]; }));
      if (!element)
        return std::nullopt;
      result[i] = *element;
    }
    ops.push_back(op);
    return samples[value] = result;
  }

  SmallVector<Operation *> ops;

private:
  llvm::SmallDenseMap<Value, Samples, 16> samples;
};

std::optional<StringRef> identify(const Samples &samples) {
  for (const Curve &curve : curves)
    if (llvm::equal(samples, probes, [&](float y, float x) {
          return isClose(y, curve.evaluate(x, samples));
        }))
      return curve.name;
  return std::nullopt;
}

} // namespace

SmallVector<Activation> findActivations(Value input, Operation *user) {
  SmallVector<Activation> found;
  llvm::SmallSetVector<Operation *, maxOps> exits;
  exits.insert(user);
  for (size_t i = 0; i < exits.size() && i < maxOps; ++i) {
    if (getRole(exits[i]) != Role::Elementwise)
      continue;
    Value result = exits[i]->getResult(0);
    Expression expression(input);
    std::optional<Samples> samples = expression.evaluate(result);
    if (!samples)
      continue;
    std::optional<StringRef> name = identify(*samples);
    if (name && result.getType() == input.getType())
      found.push_back({*name, std::move(expression.ops)});
    if (!result.hasNUsesOrMore(maxOps))
      exits.insert_range(result.getUsers());
  }
  return found;
}

std::optional<Range> getClampBounds(Operation *op) {
  auto elementwise = dyn_cast_or_null<ElementwiseOp>(op);
  if (elementwise && elementwise.getFunction() == Function::Relu)
    return Range{0, INFINITY};
  if (!elementwise || elementwise.getFunction() != Function::Clamp ||
      op->getOperand(0).getType() != elementwise.getType())
    return std::nullopt;
  std::optional<float> min = getFloatSplat(op->getOperand(1));
  std::optional<float> max = getFloatSplat(op->getOperand(2));
  if (!min || !max)
    return std::nullopt;
  return Range{*min, *max};
}

bool isClampImplied(Operation *op, QuantizeOp rounding) {
  std::optional<Range> bounds = getClampBounds(op);
  if (!bounds)
    return false;
  Quantization output = Quantization::of(rounding.getResult());
  QParams params = output.params[0];
  auto toCode = [&](float bound) {
    return rounding.getDivide()
               ? encode(bound / params.scale, params.zeroPoint, output.codes)
               : quantize(bound, params, output.codes);
  };
  return toCode(bounds->min) == output.codes.min &&
         toCode(bounds->max) == output.codes.max;
}

} // namespace qopt
