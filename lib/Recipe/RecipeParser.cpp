#include "Analysis/PatternTable.h"
#include "Recipe/Recipe.h"

#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/YAMLParser.h"

using namespace mlir;
namespace yaml = llvm::yaml;

namespace qopt {
namespace {

/// A key of a mapping, and what reads its value.
struct Field {
  StringRef key;
  std::function<LogicalResult(yaml::Node *)> parse;
};

class RecipeParser {
public:
  RecipeParser(StringRef path, MLIRContext *context)
      : path(StringAttr::get(context, path)), context(context) {
    sources.setDiagHandler(
        [](const llvm::SMDiagnostic &diagnostic, void *opaque) {
          auto *parser = static_cast<RecipeParser *>(opaque);
          parser->emitError(parser->locate(diagnostic.getLoc()))
              << "the recipe is not valid YAML: " << diagnostic.getMessage();
        },
        this);
  }

  FailureOr<Recipe> parse(StringRef text) {
    text.consume_front("\xEF\xBB\xBF");
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
      return emitError(locateStart())
             << "the recipe is UTF-16; save it as UTF-8";
    // The version is read on its own first, so that a newer file is refused for
    // that and not for a key that it added.
    if (failed(parseDocument(text, &RecipeParser::parseVersion)) ||
        failed(parseDocument(text, &RecipeParser::parseRoot)))
      return failure();
    return std::move(recipe);
  }

private:
  LogicalResult
  parseDocument(StringRef text,
                LogicalResult (RecipeParser::*parseNode)(yaml::Node *)) {
    yaml::Stream stream(text, sources);
    yaml::document_iterator document = stream.begin();
    yaml::Node *root = document->getRoot();
    if (!root || failed((this->*parseNode)(root)))
      return failure();
    if (++document != stream.end() && !hasFailed)
      return emitError(document->getRoot()) << "a recipe is one YAML document";
    return failure(hasFailed);
  }

  Location locateStart() { return FileLineColLoc::get(path, 1, 1); }

  Location locate(SMLoc place) {
    if (!sources.FindBufferContainingLoc(place))
      return locateStart();
    auto [line, column] = sources.getLineAndColumn(place);
    return FileLineColLoc::get(path, line, column);
  }

  Location locate(yaml::Node *node) {
    return node ? locate(node->getSourceRange().Start) : locateStart();
  }

  /// Only the first error is shown; the others follow from it.
  InFlightDiagnostic emitError(Location location) {
    InFlightDiagnostic error = mlir::emitError(location);
    if (std::exchange(hasFailed, true))
      error.abandon();
    return error;
  }
  InFlightDiagnostic emitError(yaml::Node *node) {
    return emitError(locate(node));
  }

  /// The text of a scalar, in the context's storage.
  FailureOr<StringRef> parseText(yaml::Node *node) {
    if (isa_and_nonnull<yaml::AliasNode>(node))
      return emitError(node) << "a value that starts with '*' needs quotes";
    auto *scalar = dyn_cast_or_null<yaml::ScalarNode>(node);
    SmallString<32> storage;
    StringRef text = scalar ? scalar->getValue(storage) : "";
    if (text.empty())
      return emitError(node) << "expected a single value";
    return StringAttr::get(context, text).getValue();
  }

  LogicalResult parseValue(yaml::Node *node, StringRef &value) {
    FailureOr<StringRef> text = parseText(node);
    value = text.value_or("");
    return text;
  }

  template <typename Number>
  LogicalResult parseValue(yaml::Node *node, std::optional<Number> &value) {
    FailureOr<StringRef> text = parseText(node);
    if (failed(text))
      return failure();
    if constexpr (std::is_integral_v<Number>) {
      if (text->getAsInteger(10, value.emplace()))
        return emitError(node)
               << "expected an integer, found '" << *text << "'";
    } else if (text->getAsDouble(value.emplace())) {
      return emitError(node) << "expected a number, found '" << *text << "'";
    }
    return success();
  }

  LogicalResult parseValue(yaml::Node *node, std::optional<bool> &value) {
    FailureOr<StringRef> text = parseText(node);
    if (failed(text))
      return failure();
    value = yaml::parseBool(*text);
    if (!value)
      return emitError(node)
             << "expected true or false, found '" << *text << "'";
    return success();
  }

  LogicalResult parseValue(yaml::Node *node, std::optional<CodeRange> &range) {
    SmallVector<std::optional<int32_t>, 2> ends;
    if (failed(parseList(node, [&](yaml::Node *end) {
          return parseValue(end, ends.emplace_back());
        })))
      return failure();
    if (ends.size() != 2)
      return emitError(node) << "expected [lowest, highest]";
    range = CodeRange{*ends[0], *ends[1]};
    return success();
  }

  template <typename T>
  Field field(StringRef key, T &value) {
    return {key, [&](yaml::Node *node) { return parseValue(node, value); }};
  }

  template <typename Enum>
  Field choice(StringRef key, std::optional<Enum> &value,
               const SmallVector<StringRef> &names) {
    return {key, [&, key, names](yaml::Node *node) -> LogicalResult {
              FailureOr<StringRef> text = parseText(node);
              if (failed(text))
                return failure();
              const StringRef *found = llvm::find(names, *text);
              if (found == names.end())
                return emitError(node)
                       << "'" << *text << "' is no " << key << "; expected "
                       << llvm::join(names, ", ");
              value = static_cast<Enum>(found - names.begin());
              return success();
            }};
  }

  /// The names of an enum's cases, from the first to `last`.
  template <typename Enum>
  static SmallVector<StringRef> namesUpTo(Enum last, StringRef (*name)(Enum)) {
    return llvm::map_to_vector(
        llvm::seq_inclusive<int>(0, llvm::to_underlying(last)),
        [&](int number) { return name(static_cast<Enum>(number)); });
  }

  LogicalResult parseList(yaml::Node *node,
                          function_ref<LogicalResult(yaml::Node *)> parseItem) {
    auto *list = dyn_cast_or_null<yaml::SequenceNode>(node);
    if (!list)
      return isa_and_nonnull<yaml::NullNode>(node)
                 ? success()
                 : emitError(node) << "expected a list";
    for (yaml::Node &item : *list)
      if (failed(parseItem(&item)))
        return failure();
    return failure(hasFailed);
  }

  LogicalResult parseMapping(yaml::Node *node, ArrayRef<Field> fields,
                             bool skipUnknown = false) {
    auto keys = llvm::map_to_vector(
        fields, [](const Field &known) { return known.key; });
    auto *mapping = dyn_cast_or_null<yaml::MappingNode>(node);
    if (!mapping)
      return emitError(node)
             << "expected a mapping with keys from: " << llvm::join(keys, ", ");
    SmallVector<StringRef> seen;
    for (yaml::KeyValueNode &entry : *mapping) {
      FailureOr<StringRef> key = parseText(entry.getKey());
      if (failed(key))
        return failure();
      if (llvm::is_contained(seen, *key))
        return emitError(entry.getKey()) << "'" << *key << "' is given twice";
      seen.push_back(*key);
      const StringRef *known = llvm::find(keys, *key);
      if (known == keys.end() && !skipUnknown)
        return emitError(entry.getKey())
               << "unknown key '" << *key << "'" << suggestNearest(*key, keys);
      if (known != keys.end() &&
          failed(fields[known - keys.begin()].parse(entry.getValue())))
        return failure();
    }
    return failure(hasFailed);
  }

  Field specField(StringRef key, SpecSettings &spec) {
    return {key, [&, key](yaml::Node *node) {
              SpecSettings written;
              written.location = locate(node);
              LogicalResult result = parseMapping(
                  node, {choice("type", written.type,
                                namesUpTo(CodeType::I8, stringifyCodeType)),
                         field("range", written.range),
                         choice("scheme", written.scheme,
                                namesUpTo(Scheme::Symmetric, stringifyScheme)),
                         choice("granularity", written.granularity,
                                {"tensor", "channel"}),
                         field("axis", written.axis),
                         choice("method", written.method,
                                namesUpTo(Method::Entropy, stringifyMethod)),
                         field("percentile", written.percentile),
                         field("scale", written.scale),
                         field("zero_point", written.zeroPoint),
                         field("dynamic", written.dynamic)});
              if (written.dynamic && key == "weights")
                result = emitError(written.location)
                         << "only activations can be dynamic";
              spec.override(written);
              return result;
            }};
  }

  LogicalResult parseRule(yaml::Node *node) {
    Rule rule(locate(node));
    bool hasMatch = false;
    Field match{"match", [&](yaml::Node *value) {
                  hasMatch = true;
                  rule.location = locate(value);
                  return parseMapping(value, {field("name", rule.name),
                                              field("op", rule.kind)});
                }};
    OpSettings &settings = rule.settings;
    if (failed(parseMapping(
            node,
            {match, field("quantize", settings.quantize),
             field("allow_implicit_sharing", settings.allowImplicitSharing),
             choice("rowwise", settings.rowwise, {"false", "8", "4"}),
             specField("activations", settings.activations),
             specField("weights", settings.weights)})))
      return failure();
    if (!hasMatch)
      return emitError(rule.location) << "a rule needs a 'match'";
    rule.kind = getCanonicalKind(rule.kind);
    // A name that is no valid glob still matches itself.
    rule.glob =
        llvm::expectedToStdOptional(llvm::GlobPattern::create(rule.name));
    recipe.rules.push_back(std::move(rule));
    return success();
  }

  LogicalResult parsePatternEntry(yaml::Node *node) {
    RecipePattern pattern{locate(node), {}, {}};
    Field steps{"ops", [&](yaml::Node *list) {
                  return parseList(list, [&](yaml::Node *step) {
                    return parseValue(step, pattern.steps.emplace_back());
                  });
                }};
    if (failed(parseMapping(node, {field("name", pattern.name), steps})))
      return failure();
    if (llvm::Error error =
            parsePattern(pattern.name, pattern.steps).takeError())
      return emitError(pattern.location) << llvm::toString(std::move(error));
    for (const RecipePattern &earlier : recipe.patterns)
      if (earlier.name == pattern.name)
        return emitError(pattern.location)
               << "another pattern is named '" << pattern.name << "'";
    recipe.patterns.push_back(std::move(pattern));
    return success();
  }

  LogicalResult parseFlagChange(yaml::Node *node) {
    FlagChange change{locate(node)};
    if (failed(parseMapping(
            node,
            {field("from_step", change.fromStep), field("name", change.name),
             field("observer_enabled", change.observerEnabled),
             field("fake_quant_enabled", change.fakeQuantEnabled)})))
      return failure();
    if (change.fromStep.value_or(-1) < 0 ||
        (!change.observerEnabled && !change.fakeQuantEnabled))
      return emitError(change.location)
             << "an entry of the schedule needs 'from_step', and "
                "'observer_enabled' or 'fake_quant_enabled'";
    recipe.schedule.push_back(change);
    return success();
  }

  /// A mapping of refinements, or one value for all of them.
  LogicalResult parseRefinements(yaml::Node *node) {
    if (isa_and_nonnull<yaml::ScalarNode>(node)) {
      LogicalResult result = parseValue(node, recipe.refine[0]);
      recipe.refine.fill(recipe.refine[0]);
      return result;
    }
    SmallVector<Field> fields;
    for (auto [name, asked] : llvm::zip_equal(refinementNames, recipe.refine))
      fields.push_back(field(name, asked));
    return parseMapping(node, fields);
  }

  LogicalResult parseVersion(yaml::Node *root) {
    std::optional<int64_t> version;
    Field check{"version", [&](yaml::Node *node) -> LogicalResult {
                  if (failed(parseValue(node, version)))
                    return failure();
                  if (*version >= 1 && *version <= Recipe::version)
                    return success();
                  return emitError(node)
                         << "the recipe has version " << *version
                         << ", and this qopt reads up to version "
                         << Recipe::version;
                }};
    if (isa<yaml::MappingNode>(root) &&
        failed(parseMapping(root, check, /*skipUnknown=*/true)))
      return failure();
    if (!version)
      return emitError(locateStart())
             << "a recipe starts with 'version: " << Recipe::version << "'";
    return success();
  }

  LogicalResult parseRoot(yaml::Node *root) {
    auto list = [&](StringRef key,
                    LogicalResult (RecipeParser::*parseItem)(yaml::Node *)) {
      return Field{key, [this, parseItem](yaml::Node *node) {
                     return parseList(node, std::bind_front(parseItem, this));
                   }};
    };
    std::optional<int64_t> version;
    std::optional<bool> isHighEffort;
    LogicalResult result = parseMapping(
        root,
        {field("version", version),
         choice("effort", isHighEffort, {"normal", "high"}),
         specField("activations", recipe.activations),
         specField("weights", recipe.weights),
         {"refine", std::bind_front(&RecipeParser::parseRefinements, this)},
         list("rules", &RecipeParser::parseRule),
         list("schedule", &RecipeParser::parseFlagChange),
         list("patterns", &RecipeParser::parsePatternEntry)});
    if (isHighEffort == true)
      recipe.raiseEffort();
    return result;
  }

  StringAttr path;
  MLIRContext *context;
  llvm::SourceMgr sources;
  Recipe recipe;
  bool hasFailed = false;
};

} // namespace

FailureOr<Recipe> readRecipe(StringRef path, MLIRContext *context) {
  auto file = llvm::MemoryBuffer::getFile(path);
  if (!file)
    return emitError(UnknownLoc::get(context), "cannot read the recipe '")
           << path << "': " << file.getError().message();
  FailureOr<Recipe> recipe =
      RecipeParser(path, context).parse((*file)->getBuffer());
  if (failed(recipe) || !recipe->activations.makeSpec(context, 0) ||
      !recipe->weights.makeSpec(context, 0))
    return failure();
  return recipe;
}

} // namespace qopt
