#include "Quantize/Recipe/YamlReader.h"

#include "Base/Support/Limits.h"
#include "Quantize/Recipe/Recipe.h"

#include "llvm/Support/JSON.h"

using namespace mlir;
namespace yaml = llvm::yaml;

namespace qopt {

YamlReader::YamlReader(StringRef path, MLIRContext *context)
    : path(StringAttr::get(context, path)) {
  sources.setDiagHandler(
      [](const llvm::SMDiagnostic &diagnostic, void *opaque) {
        auto *reader = static_cast<YamlReader *>(opaque);
        reader->emitError(reader->locate(diagnostic.getLoc()))
            << "the recipe is not valid YAML: " << diagnostic.getMessage();
      },
      this);
}

//===----------------------------------------------------------------------===//
// Errors
//===----------------------------------------------------------------------===//

Location YamlReader::locate(SMLoc place) {
  if (!sources.FindBufferContainingLoc(place))
    return FileLineColLoc::get(path, 1, 1);
  auto [line, column] = sources.getLineAndColumn(place);
  return FileLineColLoc::get(path, line, column);
}

Location YamlReader::locate(Node *node) {
  return locate(node ? node->getSourceRange().Start : SMLoc());
}

InFlightDiagnostic YamlReader::emitError(Location location) {
  InFlightDiagnostic error = mlir::emitError(location);
  if (std::exchange(hasFailed, true))
    error.abandon();
  return error;
}

//===----------------------------------------------------------------------===//
// Collections
//===----------------------------------------------------------------------===//

LogicalResult YamlReader::parseDocument(StringRef text,
                                        const Parse &parseRoot) {
  yaml::Stream stream(text, sources);
  yaml::document_iterator document = stream.begin();
  Node *root = document->getRoot();
  if (!root)
    return emitError(root) << "the recipe is not valid YAML";
  if (failed(parseRoot(root)) || hasFailed)
    return failure();
  if (++document != stream.end())
    return emitError(document->getRoot()) << "a recipe is one YAML document";
  return failure(hasFailed);
}

LogicalResult YamlReader::parseList(Node *node, const Parse &parseItem) {
  if (isa_and_nonnull<yaml::NullNode>(node))
    return success();
  auto *list = dyn_cast_or_null<yaml::SequenceNode>(node);
  if (!list)
    return emitError(node) << "expected a list";
  for (Node &item : *list)
    if (failed(parseItem(&item)))
      return failure();
  return failure(hasFailed);
}

LogicalResult YamlReader::parseMapping(Node *node, ArrayRef<Field> fields,
                                       const Parse &parseOther) {
  auto keys =
      llvm::map_to_vector(fields, [](const Field &known) { return known.key; });
  auto *mapping = dyn_cast_or_null<yaml::MappingNode>(node);
  if (!mapping)
    return emitError(node) << "expected a mapping with keys from: "
                           << llvm::join(keys, ", ");
  DenseSet<StringRef> seen;
  for (yaml::KeyValueNode &entry : *mapping) {
    StringRef key;
    if (failed(parseValue(entry.getKey(), key)))
      return failure();
    if (!seen.insert(key).second)
      return emitError(entry.getKey()) << "'" << key << "' is given twice";
    const StringRef *known = llvm::find(keys, key);
    const Parse &parse =
        known == keys.end() ? parseOther : fields[known - keys.begin()].parse;
    if (!parse)
      return emitError(entry.getKey())
             << "unknown key '" << key << "'" << suggestNearest(key, keys);
    if (failed(parse(entry.getValue())))
      return failure();
  }
  return failure(hasFailed);
}

LogicalResult YamlReader::skip(Node *node, int depth) {
  if (depth > maxNesting)
    return emitError(node) << "cannot read the recipe: "
                           << llvm::toString(nestsTooDeeply());
  auto skipPart = [&](Node *part) { return skip(part, depth + 1); };
  if (isa_and_nonnull<yaml::SequenceNode>(node))
    return parseList(node, skipPart);
  if (auto *mapping = dyn_cast_or_null<yaml::MappingNode>(node))
    for (yaml::KeyValueNode &entry : *mapping)
      if (failed(skipPart(entry.getKey())) ||
          failed(skipPart(entry.getValue())))
        return failure();
  return failure(hasFailed);
}

//===----------------------------------------------------------------------===//
// Scalars
//===----------------------------------------------------------------------===//

LogicalResult YamlReader::parseValue(Node *node, StringRef &value) {
  if (isa_and_nonnull<yaml::AliasNode>(node))
    return emitError(node) << "a value that starts with '*' needs quotes";
  auto *scalar = dyn_cast_or_null<yaml::ScalarNode>(node);
  SmallString<32> storage;
  StringRef text = scalar ? scalar->getValue(storage) : "";
  if (text.empty())
    return emitError(node) << "expected a single value";
  if (!llvm::json::isUTF8(text))
    return emitError(node)
           << "this text is not UTF-8; save the recipe as UTF-8";
  value = StringAttr::get(path.getContext(), text).getValue();
  return success();
}

LogicalResult YamlReader::parseScalar(Node *node, StringRef expected,
                                      function_ref<bool(StringRef)> convert) {
  StringRef text;
  if (failed(parseValue(node, text)))
    return failure();
  if (convert(text))
    return success();
  return emitError(node) << "expected " << expected << ", found '" << text
                         << "'";
}

LogicalResult YamlReader::parseValue(Node *node, std::optional<bool> &value) {
  return parseScalar(node, "true or false", [&](StringRef text) {
    value = yaml::parseBool(text);
    return value.has_value();
  });
}

LogicalResult YamlReader::parseValue(Node *node, std::optional<double> &value) {
  return parseScalar(node, "a number", [&](StringRef text) {
    return !text.getAsDouble(value.emplace());
  });
}

FailureOr<size_t> YamlReader::parseChoice(Node *node, StringRef key,
                                          ArrayRef<StringRef> names) {
  StringRef text;
  if (failed(parseValue(node, text)))
    return failure();
  const StringRef *found = llvm::find(names, text);
  if (found == names.end())
    return emitError(node) << "'" << text << "' is no " << key << "; expected "
                           << llvm::join(names, ", ");
  return found - names.begin();
}

} // namespace qopt
