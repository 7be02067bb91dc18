#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Types.h"
#include "Quantize/Recipe/Refinements.h"
#include "RandomModels/RandomModel.h"

using namespace mlir;
using llvm::formatv;

namespace qopt {
namespace {

/// The entries of a YAML mapping.
using Fields = SmallVector<std::string>;

std::string formatMapping(const Fields &fields) {
  return "{" + llvm::join(fields, ", ") + "}";
}

enum class Operand { Activation, Weight };

/// Later rules win field by field, so fields that could contradict each other
/// are always given together.
class RecipeDrawer {
public:
  RecipeDrawer(Dice &dice, ModuleOp prepared, bool isFaithful)
      : dice(dice), isFaithful(isFaithful) {
    prepared.walk([&](QuantizableOpInterface op) { ops.push_back(op); });
  }

  std::string draw() {
    Fields lines = {"version: 1"};
    addSpecs(lines);
    if (dice.oneIn(5))
      lines.push_back(formatv("effort: {0}", dice.pick({"normal", "high"})));
    if (!dice.oneIn(3))
      lines.push_back("refine: " + drawRefinements());
    if (dice.oneIn(5))
      lines.push_back(formatv("patterns: [{0}]", drawPattern()));
    if (dice.oneIn(20))
      lines.emplace_back("schedule: [{from_step: 2, observer_enabled: false}]");
    lines.emplace_back("rules:");
    for (int64_t left = dice.pick({0, 0, 1, 2, 3}); left > 0; --left)
      lines.push_back("  - " + drawRule());
    return llvm::join(lines, "\n") + "\n";
  }

private:
  std::string drawFlag(StringRef key) {
    return formatv("{0}: {1}", key, dice.oneIn(2));
  }

  void addSpecs(Fields &fields) {
    if (dice.oneIn(2))
      fields.push_back("activations: " + drawSpec(Operand::Activation));
    if (dice.oneIn(2))
      fields.push_back("weights: " + drawSpec(Operand::Weight));
  }

  void addCodes(Fields &fields, Operand operand) {
    bool isSigned = dice.oneIn(2);
    int bits = operand == Operand::Activation && dice.oneIn(3) ? 16 : 8;
    fields.push_back(formatv("type: {0}{1}", isSigned ? "i" : "u", bits));
    fields.push_back(
        formatv("scheme: {0}", dice.pick({"affine", "symmetric"})));
    if (isFaithful)
      return;
    if (dice.oneIn(3))
      fields.push_back(formatv(
          "range: {0}",
          isSigned
              ? dice.pick({"[-127, 127]", "[-64, 63]", "[-8, 7]", "[-3, 100]"})
              : dice.pick({"[0, 254]", "[0, 127]", "[0, 15]"})));
    if (dice.oneIn(4))
      fields.push_back(
          formatv("scale: {0}", dice.pick({"0.0625", "0.013", "1", "0.001"})));
    if (fields.back().starts_with("scale") && dice.oneIn(2))
      fields.push_back(formatv("zero_point: {0}", dice.draw(0, 7)));
  }

  void addMethod(Fields &fields, Operand operand) {
    bool isPerChannel = dice.oneIn(operand == Operand::Weight ? 3 : 8);
    StringRef method = isFaithful ? "minmax"
                       : isPerChannel
                           ? dice.pick({"minmax", "moving_average"})
                           : dice.pick({"minmax", "moving_average",
                                        "percentile", "mse", "entropy"});
    fields.push_back(
        formatv("granularity: {0}", isPerChannel ? "channel" : "tensor"));
    fields.push_back(formatv("method: {0}", method));
    if (isPerChannel && dice.oneIn(5))
      fields.push_back(formatv("axis: {0}", dice.draw(0, 1)));
    if (method == "percentile" && dice.oneIn(2))
      fields.push_back(
          formatv("percentile: {0}", dice.pick({"90", "99.9", "100"})));
  }

  std::string drawSpec(Operand operand) {
    Fields fields;
    if (!dice.oneIn(3))
      addCodes(fields, operand);
    if (dice.oneIn(2))
      addMethod(fields, operand);
    if (operand == Operand::Activation && dice.oneIn(4))
      fields.push_back(drawFlag("dynamic"));
    return formatMapping(fields);
  }

  std::string drawRefinements() {
    if (dice.oneIn(4))
      return formatv("{0}", dice.oneIn(2));
    Fields fields;
    for (StringRef name : refinementNames)
      if (!dice.oneIn(4))
        fields.push_back(drawFlag(name));
    return formatMapping(fields);
  }

  /// Follows a chain of the model's own ops, so that it may match.
  std::string drawPattern() {
    Fields elements = {"conv|matmul|avg_pool|mean|add|mul"};
    for (Operation *op : ops)
      if (isa<ElementwiseOp>(op) && elements.size() < 6)
        elements.push_back((getKind(op) + "?").str());
    return formatv("{{name: drawn, ops: [\"{0}\"]}",
                   llvm::join(elements, "\", \""));
  }

  /// Two values share a byte, so each table needs an even width.
  bool allowsFourBits() const {
    return !isFaithful && llvm::none_of(ops, [](Operation *op) {
      return isa<GatherOp>(op) && getShape(op->getOperand(0)).back() % 2 != 0;
    });
  }

  std::string drawRule() {
    Fields match;
    if (!ops.empty()) {
      Operation *op = dice.pick(ops);
      if (dice.oneIn(2))
        match.push_back(formatv("op: {0}", getKind(op)));
      if (dice.oneIn(2))
        match.push_back(formatv("name: \"{0}\"",
                                dice.oneIn(4) ? "*_0" : getSourceName(op)));
    }
    Fields fields = {"match: " + formatMapping(match)};
    if (dice.oneIn(4))
      fields.push_back(drawFlag("quantize"));
    if (dice.oneIn(3))
      fields.push_back(drawFlag("allow_implicit_sharing"));
    if (dice.oneIn(2))
      fields.push_back(
          formatv("rowwise: {0}",
                  dice.pick({"false", "8", allowsFourBits() ? "4" : "8"})));
    addSpecs(fields);
    return formatMapping(fields);
  }

  Dice &dice;
  bool isFaithful;
  SmallVector<Operation *> ops;
};

} // namespace

RandomRecipe drawRecipe(Dice &dice, ModuleOp prepared) {
  bool isFaithful = dice.oneIn(2);
  return {RecipeDrawer(dice, prepared, isFaithful).draw(), isFaithful};
}

} // namespace qopt
