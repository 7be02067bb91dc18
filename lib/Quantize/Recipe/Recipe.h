// A user's choices of how to quantize. docs/guides/recipe.md describes the
// file.

#ifndef QOPT_QUANTIZE_RECIPE_RECIPE_H
#define QOPT_QUANTIZE_RECIPE_RECIPE_H

#include "Quantize/Recipe/Refinements.h"
#include "Quantize/Recipe/Rung.h"
#include "qopt/Dialect/Qopt.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/GlobPattern.h"

#include <vector>

namespace qopt {

/// Fields of a spec. One that is not set keeps the value that it had.
struct SpecSettings {
  std::optional<CodeType> type;
  std::optional<CodeRange> range;
  std::optional<Scheme> scheme;
  std::optional<Granularity> granularity;
  std::optional<int64_t> axis;
  std::optional<Method> method;
  std::optional<double> percentile;
  std::optional<double> scale;
  std::optional<int32_t> zeroPoint;
  /// If not set, the graph decides.
  std::optional<bool> dynamic;
  /// Weights with a scale for each block have these in place of all the above.
  bool isBlockwise = false;
  std::optional<int64_t> blockSize;
  std::optional<int64_t> bits;
  /// For one scale a tensor, when no method is set.
  Method defaultMethod = Method::MinMax;
  /// Where the latest field was written; null if none was.
  mlir::LocationAttr location;

  void override(const SpecSettings &later);

  /// Whether a field says how a static range is found or laid out.
  bool statesStaticRange() const {
    return method || percentile || scale || axis || granularity ||
           dynamic == false;
  }
  /// Whether any field but `dynamic` is set.
  bool statesCodes() const {
    return type || range || scheme || granularity || method || percentile ||
           scale;
  }

  /// The spec, or null after an error. `channelAxis` is the axis to use when
  /// each channel has its own scale and none is named.
  mlir::Attribute makeSpec(mlir::MLIRContext *context,
                           int64_t channelAxis) const;
};

/// Fewer bits gain more from a smaller block.
inline int64_t getDefaultBlockSize(int64_t bits) { return bits == 4 ? 32 : 64; }

/// How a table that a gather reads is stored, if not as any other weight.
enum class Rowwise { No, Int8, Int4 };

inline bool isWide(std::optional<CodeType> type) {
  return type == CodeType::I16 || type == CodeType::U16;
}

struct OpSettings {
  std::optional<bool> quantize;
  std::optional<bool> allowImplicitSharing;
  std::optional<Rowwise> rowwise;
  std::optional<Rung> precision;
  std::optional<bool> floatResult;
  /// For `explain`, in the context's storage.
  llvm::StringRef reason;
  SpecSettings activations;
  SpecSettings weights;

  void override(const OpSettings &later);
  /// "dynamic scales, since ...", for settings that have a reason.
  std::string explain() const;
};

struct Rule {
  explicit Rule(mlir::Location location) : location(location) {}

  bool matches(mlir::Operation *op) const;

  mlir::Location location;
  /// The glob as written, in the context's storage, or empty for any name.
  llvm::StringRef name;
  std::optional<llvm::GlobPattern> glob;
  /// Empty for any kind.
  llvm::StringRef kind;
  OpSettings settings;
};

struct RecipePattern {
  mlir::Location location;
  llvm::StringRef name;
  llvm::SmallVector<llvm::StringRef> elements;
  std::optional<bool> fuses;
};

/// An entry of the schedule of training.
struct FlagChange {
  mlir::Location location;
  /// Counts from 1.
  std::optional<int64_t> fromStep;
  llvm::StringRef name = "*";
  std::optional<bool> observerEnabled;
  std::optional<bool> fakeQuantEnabled;
};

struct Recipe {
  static constexpr int64_t version = 1;

  /// The defaults: u8 activations, and i8 weights with a scale for each
  /// channel.
  Recipe();

  /// What the rules that match any of `ops` say, with later rules winning.
  OpSettings applyRules(llvm::ArrayRef<mlir::Operation *> ops) const;

  /// The top level's fields for activations, and then the rules'.
  SpecSettings getActivations(mlir::Operation *op) const;

  /// Whether it asks for block-wise weights anywhere, or for a rounded cache.
  bool usesBlocks() const;

  /// Warns of each rule that matches no op under `root`.
  void warnOfIdleRules(mlir::Operation *root) const;

  /// Turns on the slow refinements, unless the recipe turned them off.
  void raiseEffort();

  Refinements chooseRefinements(bool onlyAsked, bool usesFirstDefaults) const;

  SpecSettings activations;
  SpecSettings weights;
  /// For each refinement, whether it was asked for or turned off.
  std::array<std::optional<bool>, refinementNames.size()> refine;
  std::vector<Rule> rules;
  std::vector<RecipePattern> patterns;
  std::vector<FlagChange> schedule;
  std::optional<bool> repair;
  std::optional<bool> reducesRange;
  std::optional<bool> isIntegerOnly;
  /// Whether keys and values are rounded to 8 bits as they enter a cache.
  bool roundsCache = false;

  /// Whether the file's top level has these fields, apart from the defaults.
  bool statesActivationType = false;
  bool statesActivationCodes = false;
  bool statesWeights = false;
  /// The inputs that were constant in the calibration data. No file says this.
  llvm::SmallVector<unsigned> untrustedInputs;
  /// Nor this: the layers whose input had rare, large values, by name.
  llvm::StringSet<> heavyTails;
  bool hasWarnedOfRules = false;
};

/// Reads a recipe file, and reports a mistake with its line and column.
mlir::FailureOr<Recipe> readRecipe(llvm::StringRef path,
                                   mlir::MLIRContext *context);

/// "; did you mean 'x'?" for the nearest of `candidates`, or nothing.
std::string suggestNearest(llvm::StringRef word,
                           llvm::ArrayRef<llvm::StringRef> candidates);

} // namespace qopt

#endif // QOPT_QUANTIZE_RECIPE_RECIPE_H
