// Reads typed values from YAML, and reports mistakes with line and column.

#ifndef QOPT_QUANTIZE_RECIPE_YAMLREADER_H
#define QOPT_QUANTIZE_RECIPE_YAMLREADER_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/YAMLParser.h"

namespace qopt {

/// LLVM's YAML is parsed as it is visited, so each node can be read only once,
/// and in order. Only the first error is shown; the others follow from it.
class YamlReader {
public:
  using Node = llvm::yaml::Node;
  using Result = mlir::LogicalResult;
  using Parse = std::function<Result(Node *)>;

  /// A key of a mapping, and what reads its value.
  struct Field {
    llvm::StringRef key;
    Parse parse;
  };

  YamlReader(llvm::StringRef path, mlir::MLIRContext *context);
  YamlReader(const YamlReader &) = delete;

  /// Passes the root of the only document in `text` to `parseRoot`.
  Result parseDocument(llvm::StringRef text, const Parse &parseRoot);
  Result parseList(Node *node, const Parse &parseItem);
  /// `parseOther` reads the values of unknown keys, which are else errors.
  Result parseMapping(Node *node, llvm::ArrayRef<Field> fields,
                      const Parse &parseOther = {});
  /// Passes over a node. LLVM's own way would recurse without a limit.
  Result skip(Node *node, int depth = 0);

  /// The text lives in the context's storage.
  Result parseValue(Node *node, llvm::StringRef &value);
  Result parseValue(Node *node, std::optional<bool> &value);
  Result parseValue(Node *node, std::optional<double> &value);
  template <std::integral Integer>
  Result parseValue(Node *node, std::optional<Integer> &value) {
    return parseScalar(node, "an integer", [&](llvm::StringRef text) {
      return !text.getAsInteger(10, value.emplace());
    });
  }

  template <typename T>
  Field field(llvm::StringRef key, T &value) {
    return {key, [&](Node *node) { return parseValue(node, value); }};
  }

  /// A field that is one of `names`, which are in the order of the enum.
  template <typename Enum>
  Field choice(llvm::StringRef key, std::optional<Enum> &value,
               const llvm::SmallVector<llvm::StringRef> &names) {
    return {key, [&, key, names](Node *node) {
              mlir::FailureOr<size_t> number = parseChoice(node, key, names);
              value = static_cast<Enum>(number.value_or(0));
              return Result(number);
            }};
  }

  /// A null node stands for the start of the file.
  mlir::Location locate(Node *node);
  mlir::InFlightDiagnostic emitError(mlir::Location location);
  mlir::InFlightDiagnostic emitError(Node *node) {
    return emitError(locate(node));
  }

private:
  mlir::Location locate(llvm::SMLoc place);
  Result parseScalar(Node *node, llvm::StringRef expected,
                     llvm::function_ref<bool(llvm::StringRef)> convert);
  mlir::FailureOr<size_t> parseChoice(Node *node, llvm::StringRef key,
                                      llvm::ArrayRef<llvm::StringRef> names);

  mlir::StringAttr path;
  llvm::SourceMgr sources;
  bool hasFailed = false;
};

} // namespace qopt

#endif // QOPT_QUANTIZE_RECIPE_YAMLREADER_H
