// The keys of a recipe, as docs/guides/recipe.md lists them.

#include "Base/Numerics/BlockMatrix.h"
#include "Base/Support/InputFile.h"
#include "IR/Analysis/PatternTable.h"
#include "IR/Dialect/Codes.h"
#include "Quantize/Recipe/Recipe.h"
#include "Quantize/Recipe/YamlReader.h"

using namespace mlir;

namespace qopt {
namespace {

class RecipeParser : YamlReader {
public:
  RecipeParser(StringRef path, MLIRContext *context)
      : YamlReader(path, context) {}

  FailureOr<Recipe> parse(StringRef text) {
    // The version is read on its own first, so that a newer file is refused for
    // that and not for a key that it added.
    if (failed(parseDocument(text,
                             [&](Node *root) { return parseVersion(root); })) ||
        failed(
            parseDocument(text, [&](Node *root) { return parseRoot(root); })))
      return failure();
    return std::move(recipe);
  }

private:
  Field rangeField(std::optional<CodeRange> &range) {
    return {"range", [&](Node *node) -> LogicalResult {
              SmallVector<std::optional<int32_t>, 2> ends;
              if (failed(parseList(node, [&](Node *end) {
                    return parseValue(end, ends.emplace_back());
                  })))
                return failure();
              if (ends.size() != 2)
                return emitError(node) << "expected [lowest, highest]";
              range = CodeRange{*ends[0], *ends[1]};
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

  LogicalResult checkSpec(const SpecSettings &written, bool isWeight) {
    auto refuse = [&] { return emitError(written.location); };
    if (!isWeight)
      return written.isBlockwise
                 ? refuse() << "only weights can have blocks or 4 bits"
                 : success();
    if (isWide(written.type))
      return refuse()
             << "only activations can have 16 bits; weights are u8 or i8";
    if (written.dynamic)
      return refuse() << "only activations can be dynamic";
    if (!isBlockSize(written.blockSize.value_or(minBlockSize)))
      return refuse() << "a block has 16, 32, 64, 128 or 256 weights";
    if (written.isBlockwise &&
        (written.statesStaticRange() || written.range || written.scheme ||
         written.zeroPoint || written.type == CodeType::U8))
      return refuse() << "block-wise weights take only a 'block', and a "
                         "'type' of i4 or i8";
    return success();
  }

  Field specField(StringRef key, SpecSettings &spec) {
    return {
        key, [&, key](Node *node) {
          constexpr CodeType types[] = {CodeType::U8, CodeType::I8,
                                        CodeType::U16, CodeType::I16};
          SmallVector<StringRef> typeNames =
              llvm::map_to_vector(types, stringifyCodeType);
          typeNames.push_back("i4");
          std::optional<size_t> type;
          SpecSettings written;
          written.location = locate(node);
          LogicalResult result = parseMapping(
              node, {choice("type", type, typeNames), rangeField(written.range),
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
                     field("dynamic", written.dynamic),
                     field("block", written.blockSize)});
          if (type == std::size(types)) {
            written.bits = 4;
          } else if (type) {
            written.type = types[*type];
            written.bits = 8;
          }
          written.isBlockwise = written.blockSize || written.bits == 4;
          spec.override(written);
          return failed(result) ? result : checkSpec(written, key == "weights");
        }};
  }

  LogicalResult parseCache(Node *node) {
    std::optional<bool> isRounded;
    LogicalResult result =
        parseMapping(node, choice("type", isRounded, {"f32", "i8"}));
    recipe.roundsCache = isRounded == true;
    return result;
  }

  LogicalResult parseRule(Node *node) {
    Rule rule(locate(node));
    bool hasMatch = false;
    Field match{"match", [&](Node *value) {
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
             choice("precision", settings.precision,
                    llvm::to_vector(rungNames)),
             field("float_result", settings.floatResult),
             field("reason", settings.reason),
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

  LogicalResult parsePatternEntry(Node *node) {
    RecipePattern pattern{locate(node), {}, {}};
    Field elements{"ops", [&](Node *list) {
                     return parseList(list, [&](Node *element) {
                       return parseValue(element,
                                         pattern.elements.emplace_back());
                     });
                   }};
    if (failed(parseMapping(node, {field("name", pattern.name), elements,
                                   field("fuse", pattern.fuses)})))
      return failure();
    if (llvm::Error error =
            parsePattern(pattern.name, pattern.elements).takeError())
      return emitError(pattern.location) << llvm::toString(std::move(error));
    for (const RecipePattern &earlier : recipe.patterns)
      if (earlier.name == pattern.name)
        return emitError(pattern.location)
               << "another pattern is named '" << pattern.name << "'";
    recipe.patterns.push_back(std::move(pattern));
    return success();
  }

  LogicalResult parseFlagChange(Node *node) {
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
  LogicalResult parseRefinements(Node *node) {
    if (isa_and_nonnull<llvm::yaml::ScalarNode>(node)) {
      LogicalResult result = parseValue(node, recipe.refine[0]);
      recipe.refine.fill(recipe.refine[0]);
      return result;
    }
    SmallVector<Field> fields;
    for (auto [name, asked] : llvm::zip_equal(refinementNames, recipe.refine))
      fields.push_back(field(name, asked));
    return parseMapping(node, fields);
  }

  LogicalResult parseVersion(Node *root) {
    std::optional<int64_t> version;
    Field check{"version", [&](Node *node) -> LogicalResult {
                  if (failed(parseValue(node, version)))
                    return failure();
                  if (llvm::Error error =
                          checkVersion("the recipe", *version, Recipe::version))
                    return emitError(node) << llvm::toString(std::move(error));
                  return success();
                }};
    if (isa<llvm::yaml::MappingNode>(root) &&
        failed(
            parseMapping(root, check, [&](Node *node) { return skip(node); })))
      return failure();
    if (!version)
      return emitError(locate(nullptr))
             << "a recipe starts with 'version: " << Recipe::version << "'";
    return success();
  }

  LogicalResult parseRoot(Node *root) {
    auto list = [&](StringRef key,
                    LogicalResult (RecipeParser::*parseItem)(Node *)) {
      return Field{key, [this, parseItem](Node *node) {
                     return parseList(node, std::bind_front(parseItem, this));
                   }};
    };
    std::optional<int64_t> version;
    std::optional<bool> isHighEffort;
    SpecSettings activations, weights;
    LogicalResult result = parseMapping(
        root,
        {field("version", version),
         choice("effort", isHighEffort, {"normal", "high"}),
         specField("activations", activations),
         specField("weights", weights),
         {"cache", std::bind_front(&RecipeParser::parseCache, this)},
         field("repair", recipe.repair),
         field("reduce_range", recipe.reducesRange),
         field("integer_only", recipe.isIntegerOnly),
         {"refine", std::bind_front(&RecipeParser::parseRefinements, this)},
         list("rules", &RecipeParser::parseRule),
         list("schedule", &RecipeParser::parseFlagChange),
         list("patterns", &RecipeParser::parsePatternEntry)});
    recipe.activations.override(activations);
    recipe.weights.override(weights);
    recipe.statesActivationType = activations.type || activations.range;
    recipe.statesActivationCodes = activations.statesCodes();
    recipe.statesWeights = weights.statesCodes();
    if (isHighEffort == true)
      recipe.raiseEffort();
    return result;
  }

  Recipe recipe;
};

} // namespace

FailureOr<Recipe> readRecipe(StringRef path, MLIRContext *context) {
  llvm::Expected<std::string> text = readText(path);
  if (!text)
    return emitError(UnknownLoc::get(context), "cannot read the recipe '")
           << path << "': " << llvm::toString(text.takeError());
  FailureOr<Recipe> recipe = RecipeParser(path, context).parse(*text);
  if (failed(recipe) || !recipe->activations.makeSpec(context, 0) ||
      !recipe->weights.makeSpec(context, 0))
    return failure();
  return recipe;
}

} // namespace qopt
