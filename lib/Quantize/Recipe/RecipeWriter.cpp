// The old recipe is copied as YAML and not through `Recipe`, so that a new key
// needs no change here.

#include "Quantize/Recipe/RecipeWriter.h"

#include "Base/Support/Error.h"
#include "Base/Support/InputFile.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/YAMLParser.h"

namespace yaml = llvm::yaml;
using llvm::StringRef;

namespace qopt {
namespace {

using Entries =
    llvm::MapVector<std::string, std::string, std::map<std::string, unsigned>>;

std::string formatScalar(StringRef text) {
  if (!text.empty() && llvm::all_of(text, [](char c) {
        return llvm::isAlnum(c) || StringRef("_./").contains(c);
      }))
    return text.str();
  return '"' + yaml::escape(text) + '"';
}

std::string formatMapping(const Entries &entries) {
  auto format = [](auto &entry) { return entry.first + ": " + entry.second; };
  return "{" + llvm::join(llvm::map_range(entries, format), ", ") + "}";
}

std::string formatNode(yaml::Node *node);

Entries readEntries(yaml::Node *node) {
  Entries entries;
  if (auto *mapping = llvm::dyn_cast<yaml::MappingNode>(node))
    for (yaml::KeyValueNode &entry : *mapping) {
      std::string key = formatNode(entry.getKey());
      entries[key] = formatNode(entry.getValue());
    }
  return entries;
}

std::vector<std::string> readItems(yaml::Node *node) {
  std::vector<std::string> items;
  if (auto *list = llvm::dyn_cast<yaml::SequenceNode>(node))
    for (yaml::Node &item : *list)
      items.push_back(formatNode(&item));
  return items;
}

/// On one line.
std::string formatNode(yaml::Node *node) {
  llvm::SmallString<32> storage;
  if (auto *scalar = llvm::dyn_cast<yaml::ScalarNode>(node)) {
    StringRef text = scalar->getValue(storage);
    double number = 0;
    return text.getAsDouble(number) ? formatScalar(text) : text.str();
  }
  if (llvm::isa<yaml::MappingNode>(node))
    return formatMapping(readEntries(node));
  return "[" + llvm::join(readItems(node), ", ") + "]";
}

/// A glob that matches `name` alone, as far as YAML can spell it.
std::string toGlob(StringRef name) {
  bool isSpellable = llvm::json::isUTF8(name);
  std::string glob;
  for (char c : name) {
    if (StringRef("*?[]{}\\").contains(c))
      glob += '\\';
    glob += isSpellable || llvm::isASCII(c) ? c : '?';
  }
  return glob;
}

struct Document {
  void read(StringRef text) {
    llvm::SourceMgr sources;
    yaml::Stream stream(text, sources);
    auto *root =
        llvm::dyn_cast_or_null<yaml::MappingNode>(stream.begin()->getRoot());
    if (!root)
      return;
    for (yaml::KeyValueNode &entry : *root) {
      std::string key = formatNode(entry.getKey());
      if (key == "rules")
        rules = readItems(entry.getValue());
      else if (key == "activations")
        activations = readEntries(entry.getValue());
      else if (key == "weights")
        weights = readEntries(entry.getValue());
      else
        others[key] = formatNode(entry.getValue());
    }
  }

  Entries others;
  Entries activations;
  Entries weights;
  std::vector<std::string> rules;
};

} // namespace

llvm::Expected<std::string> extendRecipe(StringRef path,
                                         const RecipeEdit &edit) {
  Document document;
  document.others["version"] = std::to_string(Recipe::version);
  if (!path.empty()) {
    llvm::Expected<std::string> old = readText(path);
    if (!old)
      return makeError("cannot read the recipe '{0}': {1}", path,
                       llvm::toString(old.takeError()));
    document.read(*old);
  }
  if (!edit.method.empty())
    document.activations["method"] = edit.method;
  if (edit.dynamic)
    document.activations["dynamic"] = "true";
  if (edit.effort == "high")
    document.others["effort"] = edit.effort;
  if (edit.isIntegerOnly)
    document.others["integer_only"] = "true";
  if (edit.reducesRange)
    document.others["reduce_range"] = "true";
  if (!edit.weights.empty())
    document.weights["type"] = edit.weights == "int4" ? "i4" : "i8";
  if (edit.weights == "int8")
    document.weights.try_emplace("block",
                                 std::to_string(getDefaultBlockSize(8)));
  if (!document.weights.empty())
    document.others["weights"] = formatMapping(document.weights);
  document.others["repair"] = "false";
  if (!document.activations.empty())
    document.others["activations"] = formatMapping(document.activations);

  std::string text;
  for (StringRef line : llvm::split(edit.heading, '\n'))
    if (!line.empty())
      text += ("# " + line + "\n").str();
  for (const auto &[key, value] : document.others)
    text += llvm::formatv("{0}: {1}\n", key, value);
  if (!document.rules.empty() || !edit.rules.empty())
    text += "rules:\n";
  for (const std::string &rule : document.rules)
    text += "  - " + rule + "\n";
  for (const Rule &rule : edit.rules) {
    const OpSettings &settings = rule.settings;
    text +=
        llvm::formatv("  - match: {{name: \"{0}\", op: {1}}\n",
                      yaml::escape(toGlob(rule.name)), formatScalar(rule.kind));
    if (settings.precision)
      text +=
          llvm::formatv("    precision: {0}\n",
                        rungNames[llvm::to_underlying(*settings.precision)]);
    if (settings.floatResult)
      text += "    float_result: true\n";
    text += "    reason: " + formatScalar(settings.reason) + "\n";
  }
  return text;
}

} // namespace qopt
