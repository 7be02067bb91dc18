// The three forms of an explanation.

#include "Inspect/Explain/Explain.h"
#include "Inspect/Explain/Table.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace json = llvm::json;

namespace qopt {

static std::string getPrecision(const OpExplanation &op) {
  if (!op.computesReals)
    return "";
  if (!op.isInteger)
    return "float";
  // A wide operand of an epilogue, or a bias, does not widen the products.
  bool isWide = llvm::any_of(op.operands, [](const auto &operand) {
    CodeType type = operand.second.quantization.type;
    return operand.first < 2 &&
           (type == CodeType::I16 || type == CodeType::U16);
  });
  return isWide ? "int16" : "int8";
}

/// Why the op is float, why its result is in its group, and which of its
/// operands are in a group that no earlier row has shown.
static std::string explainInWords(const OpExplanation &op,
                                  llvm::StringSet<> &shownGroups) {
  llvm::SmallVector<std::string> parts;
  if (!op.ruleReason.empty())
    parts.push_back(op.ruleReason);
  if (!llvm::StringRef(op.ruleReason).ends_with(op.floatReason))
    parts.push_back(op.floatReason);
  if (!llvm::StringRef(op.ruleReason).ends_with(op.dynamicReason))
    parts.push_back("dynamic scales, since " + op.dynamicReason);
  if (op.result)
    parts.push_back("group: " + op.result->why);
  for (const auto &[number, group] : op.operands)
    if (!group.name.empty() && shownGroups.insert(group.name).second)
      parts.push_back(llvm::formatv("operand {0} in {1}: {2}", number,
                                    group.name, group.why));
  if (op.result)
    shownGroups.insert(op.result->name);
  return llvm::join(parts, "; ");
}

void printAsTable(const Explanation &explanation, llvm::raw_ostream &stream) {
  std::vector<TableRow> rows = {{"name", "op", "runs in", "fused with", "group",
                                 "scale", "zero point", "why"}};
  llvm::StringSet<> shownGroups;
  for (const OpExplanation &op : explanation.ops) {
    std::string scale, zeroPoint;
    if (op.result && explanation.hasScales) {
      const Quantization &quantization = op.result->quantization;
      QParams params = quantization.params[0];
      scale =
          quantization.axis
              ? "per channel"
              : llvm::formatv("{0}", llvm::format("%.6g", params.scale)).str();
      zeroPoint = quantization.axis ? "" : std::to_string(params.zeroPoint);
    }
    rows.push_back({op.name, op.kind, getPrecision(op),
                    llvm::join(op.fusedWith, ", "),
                    op.result ? op.result->name : "", scale, zeroPoint,
                    explainInWords(op, shownGroups)});
  }
  printTable(rows, stream);
}

static json::Value textOrNull(llvm::StringRef text) {
  return text.empty() ? json::Value(nullptr) : json::fixUTF8(text);
}

static void writeGroup(json::OStream &out, const GroupExplanation *group,
                       bool hasScales) {
  json::Array scales, zeroPoints;
  if (group && hasScales && !group->isDynamic) {
    for (QParams params : group->quantization.params) {
      scales.push_back(params.scale);
      zeroPoints.push_back(params.zeroPoint);
    }
  }
  auto oneOrAll = [&](json::Array &values) -> json::Value {
    if (values.empty())
      return nullptr;
    return group->quantization.axis ? json::Value(std::move(values))
                                    : values[0];
  };
  out.attribute("group", textOrNull(group ? group->name : ""));
  out.attribute("group_reason", textOrNull(group ? group->why : ""));
  out.attribute(
      "type",
      textOrNull(group ? stringifyCodeType(group->quantization.type) : ""));
  out.attribute("dynamic", group && group->isDynamic);
  out.attribute("scale", oneOrAll(scales));
  out.attribute("zero_point", oneOrAll(zeroPoints));
}

void printAsJson(const Explanation &explanation, llvm::raw_ostream &stream) {
  json::OStream out(stream, /*IndentSize=*/2);
  auto writeOp = [&](const OpExplanation &op) {
    out.attribute("name", json::fixUTF8(op.name));
    out.attribute("op", op.kind);
    out.attribute("precision", textOrNull(getPrecision(op)));
    out.attribute("reason", textOrNull(op.floatReason));
    out.attribute("dynamic_reason", textOrNull(op.dynamicReason));
    out.attribute("repair_reason", textOrNull(op.ruleReason));
    out.attribute("fused_with",
                  json::Array(llvm::map_range(op.fusedWith, textOrNull)));
    out.attribute("multiply_adds", op.multiplyAdds);
    writeGroup(out, op.result ? &*op.result : nullptr, explanation.hasScales);
    out.attributeArray("operands", [&] {
      for (const auto &[number, group] : op.operands)
        out.object([&] {
          out.attribute("operand", number);
          writeGroup(out, &group, explanation.hasScales);
        });
    });
  };
  out.object([&] {
    out.attributeArray("ops", [&] {
      for (const OpExplanation &op : explanation.ops)
        out.object([&] { writeOp(op); });
    });
  });
  stream << '\n';
}

static std::string formatBytes(int64_t bytes) {
  if (bytes < 1000)
    return std::to_string(bytes) + " bytes";
  return bytes < 1'000'000 ? llvm::formatv("{0:F1} kB", bytes / 1e3)
                           : llvm::formatv("{0:F1} MB", bytes / 1e6);
}

static llvm::StringMap<double> findShares(const Explanation &explanation) {
  double all = 0;
  llvm::StringMap<double> shares;
  for (const OpExplanation &op : explanation.ops)
    if (op.multiplyAdds > 0) {
      all += op.multiplyAdds;
      shares[getPrecision(op)] += op.multiplyAdds;
    }
  for (auto &entry : shares)
    entry.second /= all;
  return shares;
}

llvm::json::Object shareMultiplyAdds(const Explanation &explanation) {
  llvm::json::Object shares;
  for (const auto &[precision, share] : findShares(explanation))
    shares[precision.str()] = share;
  return shares;
}

void printSummary(const Explanation &explanation, int64_t bytesBefore,
                  int64_t bytesAfter, llvm::raw_ostream &stream) {
  llvm::StringMap<double> shares = findShares(explanation);
  llvm::SmallVector<const OpExplanation *> floats;
  for (const OpExplanation &op : explanation.ops)
    if (!op.floatReason.empty())
      floats.push_back(&op);
  llvm::sort(floats, [](const OpExplanation *lhs, const OpExplanation *rhs) {
    return std::pair(-lhs->multiplyAdds, lhs) <
           std::pair(-rhs->multiplyAdds, rhs);
  });
  // Of the ops that came from one, the costliest stands for all.
  llvm::StringSet<> named;
  llvm::erase_if(floats, [&](const OpExplanation *op) {
    return !named.insert(op->name).second;
  });
  // Rounding down keeps 100% for a model with nothing left.
  if (!shares.empty())
    stream << llvm::formatv("multiply-adds in int8: {0:F1}%\n",
                            std::floor(1000 * shares["int8"] + 1e-9) / 10);
  if (shares["int16"] > 0)
    stream << llvm::formatv("multiply-adds in int16: {0:F1}%\n",
                            100 * shares["int16"]);
  stream << "weight size: " << formatBytes(bytesBefore) << " before, "
         << formatBytes(bytesAfter) << " after\n";
  stream << "left in float: "
         << (floats.empty() ? "nothing"
                            : std::to_string(floats.size()) + " of the ops")
         << '\n';

  constexpr size_t maxListed = 8;
  for (const OpExplanation *op : llvm::ArrayRef(floats).take_front(maxListed))
    stream << "  " << op->kind << " '" << op->name << "': " << op->floatReason
           << '\n';
  if (floats.size() > maxListed)
    stream << "  and " << floats.size() - maxListed
           << " more; 'qopt explain' lists them all\n";
}

} // namespace qopt
