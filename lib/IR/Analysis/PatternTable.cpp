#include "IR/Analysis/PatternTable.h"

#include "Base/Support/Error.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Diagnostics.h"
#include "qopt/Analysis/FusionPatterns.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;

namespace qopt {

static constexpr std::pair<StringLiteral, StringLiteral> builtInPatterns[] = {
    {"contraction", "conv|matmul bias? batch_norm? add? activation?"},
    {"batch-norm", "batch_norm activation?"},
    {"binary", "add|mul activation?"},
    {"activation", "activation|tanh"},
    {"average", "avg_pool|mean|sum"},
};

/// Matching tries each subset of the optional elements.
static constexpr size_t maxElements = 16;

StringRef getCanonicalKind(StringRef kind) {
  return llvm::StringSwitch<StringRef>(kind)
      .Cases({"linear", "gemm"}, "matmul")
      .Cases({"convolution", "conv1d", "conv2d", "conv3d"}, "conv")
      .Default(kind);
}

static llvm::Error checkBranches(const FusionPattern &pattern,
                                 ArrayRef<StringRef> texts) {
  // Matching tries each op nearby as the start of each branch.
  constexpr size_t maxBranches = 4;
  size_t branches = 0;
  for (auto [number, element] : llvm::enumerate(pattern.elements)) {
    branches += element.inputs.empty();
    if (element.inputs.empty() && element.isOptional)
      return makeError(
          "the first step of {0}the pattern '{1}' cannot be optional",
          number > 0 ? "a branch of " : "", pattern.name);
    if (number + 1 < texts.size() &&
        llvm::none_of(pattern.elements, [&](const PatternElement &later) {
          return llvm::is_contained(later.inputs, number);
        }))
      return makeError("no later step of the pattern '{0}' reads '{1}'",
                       pattern.name, texts[number]);
  }
  if (branches > maxBranches)
    return makeError("the pattern '{0}' has more than {1} branches",
                     pattern.name, maxBranches);
  return llvm::Error::success();
}

llvm::Expected<FusionPattern> parsePattern(StringRef name,
                                           ArrayRef<StringRef> elements) {
  if (name.empty())
    return makeError("a pattern needs a name");
  if (elements.empty() || elements.size() > maxElements)
    return makeError("the pattern '{0}' needs 1 to {1} steps", name,
                     maxElements);
  FusionPattern pattern{name, {}};
  llvm::StringMap<size_t> labels;
  for (auto [number, text] : llvm::enumerate(elements)) {
    PatternElement &element = pattern.elements.emplace_back();
    auto [label, kinds] =
        text.contains('=') ? text.split('=') : std::pair(StringRef(), text);
    if (kinds = kinds.trim(); kinds.contains('(') && kinds.consume_back(")")) {
      StringRef list;
      std::tie(kinds, list) = kinds.split('(');
      for (StringRef input : llvm::split(list, ',')) {
        if (labels.contains(input.trim()))
          element.inputs.push_back(labels[input.trim()]);
        else if (!list.trim().empty())
          return makeError("the step '{0}' of the pattern '{1}' reads '{2}', "
                           "which labels no earlier step",
                           text, name, input.trim());
      }
    } else if (number > 0) {
      element.inputs = {number - 1};
    }
    if (!label.trim().empty() &&
        !labels.try_emplace(label.trim(), number).second)
      return makeError("the pattern '{0}' has two steps labelled '{1}'", name,
                       label.trim());
    element.isOptional = kinds.consume_back("?");
    for (StringRef kind : llvm::split(kinds, '|')) {
      kind = kind.trim();
      if (kind.empty() || !llvm::all_of(kind, [](char c) {
            return llvm::isAlnum(c) || c == '_' || c == '.';
          }))
        return makeError("the step '{0}' of the pattern '{1}' must be op kinds "
                         "joined by '|', with '?' at the end if it is optional",
                         text, name);
      element.kinds.push_back(getCanonicalKind(kind));
    }
  }
  if (llvm::Error error = checkBranches(pattern, elements))
    return error;
  return pattern;
}

FailureOr<PatternTable> getPatternTable(ModuleOp module) {
  PatternTable table;
  for (auto [name, elements] : builtInPatterns)
    table.push_back(llvm::cantFail(
        parsePattern(name, llvm::to_vector(llvm::split(elements, ' ')))));
  for (FusionPattern &pattern : table)
    pattern.isBuiltIn = true;
  for (StringRef key : {attr::patterns, attr::skipPatterns})
    for (NamedAttribute entry :
         NamedAttrList(module->getAttrOfType<DictionaryAttr>(key))) {
      auto elements = cast<ArrayAttr>(entry.getValue());
      llvm::Expected<FusionPattern> pattern =
          parsePattern(entry.getName(),
                       llvm::to_vector(elements.getAsValueRange<StringAttr>()));
      if (!pattern)
        return report(module.getLoc(), pattern.takeError());
      pattern->onlySkips = key == attr::skipPatterns;
      table.push_back(std::move(*pattern));
    }
  return table;
}

static LogicalResult addPattern(ModuleOp module, StringRef key, StringRef name,
                                ArrayRef<StringRef> steps) {
  if (failed(report(module.getLoc(), parsePattern(name, steps).takeError())))
    return failure();
  NamedAttrList patterns(module->getAttrOfType<DictionaryAttr>(key));
  patterns.set(name, Builder(module).getStrArrayAttr(steps));
  module->setAttr(key, patterns.getDictionary(module.getContext()));
  return success();
}

LogicalResult addFusionPattern(ModuleOp module, StringRef name,
                               ArrayRef<StringRef> steps) {
  return addPattern(module, attr::patterns, name, steps);
}

LogicalResult addSkipPattern(ModuleOp module, StringRef name,
                             ArrayRef<StringRef> steps) {
  return addPattern(module, attr::skipPatterns, name, steps);
}

} // namespace qopt
