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

llvm::Expected<FusionPattern> parsePattern(StringRef name,
                                           ArrayRef<StringRef> elements) {
  if (name.empty())
    return makeError("a pattern needs a name");
  if (elements.empty() || elements.size() > maxElements)
    return makeError("the pattern '{0}' needs 1 to {1} steps", name,
                     maxElements);
  FusionPattern pattern{name, {}};
  for (StringRef text : elements) {
    PatternElement &element = pattern.elements.emplace_back();
    StringRef kinds = text;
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
  if (pattern.elements.front().isOptional)
    return makeError("the first step of the pattern '{0}' cannot be optional",
                     name);
  return pattern;
}

FailureOr<PatternTable> getPatternTable(ModuleOp module) {
  PatternTable table;
  for (auto [name, elements] : builtInPatterns)
    table.push_back(llvm::cantFail(
        parsePattern(name, llvm::to_vector(llvm::split(elements, ' ')))));
  auto added = module->getAttrOfType<DictionaryAttr>(attr::patterns);
  if (!added)
    return table;
  for (NamedAttribute entry : added) {
    auto elements = cast<ArrayAttr>(entry.getValue());
    llvm::Expected<FusionPattern> pattern =
        parsePattern(entry.getName(),
                     llvm::to_vector(elements.getAsValueRange<StringAttr>()));
    if (!pattern)
      return report(module.getLoc(), pattern.takeError());
    table.push_back(std::move(*pattern));
  }
  return table;
}

LogicalResult addFusionPattern(ModuleOp module, StringRef name,
                               ArrayRef<StringRef> steps) {
  if (failed(report(module.getLoc(), parsePattern(name, steps).takeError())))
    return failure();
  NamedAttrList patterns(module->getAttrOfType<DictionaryAttr>(attr::patterns));
  patterns.set(name, Builder(module).getStrArrayAttr(steps));
  module->setAttr(attr::patterns, patterns.getDictionary(module.getContext()));
  return success();
}

} // namespace qopt
