// The attributes that qopt puts on ops of any dialect.

#ifndef QOPT_IR_DIALECT_ANNOTATIONS_H
#define QOPT_IR_DIALECT_ANNOTATIONS_H

#include "qopt/Dialect/Qopt.h"

#include "mlir/IR/BuiltinOps.h"

namespace qopt {

/// The dialect's description in Base.td says what each means.
namespace attr {
inline constexpr llvm::StringLiteral name = "qopt.name";
inline constexpr llvm::StringLiteral half = "qopt.half";
inline constexpr llvm::StringLiteral weight = "qopt.weight";
inline constexpr llvm::StringLiteral scale = "qopt.scale";
inline constexpr llvm::StringLiteral zeroPoint = "qopt.zero_point";
inline constexpr llvm::StringLiteral operands = "qopt.operands";
inline constexpr llvm::StringLiteral result = "qopt.result";
inline constexpr llvm::StringLiteral allowImplicitSharing =
    "qopt.allow_implicit_sharing";
inline constexpr llvm::StringLiteral floatReason = "qopt.float";
inline constexpr llvm::StringLiteral requested = "qopt.requested";
inline constexpr llvm::StringLiteral dynamicReason = "qopt.dynamic";
inline constexpr llvm::StringLiteral reason = "qopt.reason";
inline constexpr llvm::StringLiteral balance = "qopt.balance";
inline constexpr llvm::StringLiteral pinned = "qopt.pinned";
inline constexpr llvm::StringLiteral rowwise = "qopt.rowwise";
inline constexpr llvm::StringLiteral seen = "qopt.seen";
inline constexpr llvm::StringLiteral sharing = "qopt.sharing";
inline constexpr llvm::StringLiteral chain = "qopt.chain";
inline constexpr llvm::StringLiteral kernel = "qopt.kernel";
inline constexpr llvm::StringLiteral packed = "qopt.packed";
inline constexpr llvm::StringLiteral lastUse = "qopt.last_use";
inline constexpr llvm::StringLiteral appends = "qopt.appends";
inline constexpr llvm::StringLiteral state = "qopt.state";
inline constexpr llvm::StringLiteral patterns = "qopt.patterns";
inline constexpr llvm::StringLiteral skipPatterns = "qopt.skip_patterns";
inline constexpr llvm::StringLiteral entry = "qopt.entry";
inline constexpr llvm::StringLiteral integerOnly = "qopt.integer_only";
inline constexpr llvm::StringLiteral refine = "qopt.refine";
inline constexpr llvm::StringLiteral defaults = "qopt.defaults";
inline constexpr llvm::StringLiteral target = "qopt.target";
inline constexpr llvm::StringLiteral version = "qopt.version";
} // namespace attr

/// What an empty reason for being in a sharing group stands for.
inline constexpr llvm::StringRef ownSpecReason = "its own spec";

/// The op's name in the source model, or empty.
llvm::StringRef getSourceName(mlir::Operation *op);

/// The op's quantization kind, or else its MLIR name.
llvm::StringRef getKind(mlir::Operation *op);

/// For messages: "conv 'stem/conv'", or "conv" for an op without a name.
std::string describe(mlir::Operation *op);
/// For messages: "input 'image'", or "the result of conv 'stem/conv'".
std::string describe(mlir::Value value);

/// Rewrites carry locations and drop attributes, and printing does the reverse.
/// So a pass that rewrites starts by moving names into locations,
void moveNamesToLocations(mlir::ModuleOp module);
/// and every pass ends by recording them, and the dialect's version.
void recordNamesAndVersion(mlir::ModuleOp module);

/// The spec of an operand or of the result, or null.
mlir::Attribute getOperandSpec(mlir::Operation *op, unsigned number);
mlir::Attribute getResultSpec(mlir::Operation *op);
void setOperandSpec(mlir::Operation *op, unsigned number, mlir::Attribute spec);
void setResultSpec(mlir::Operation *op, mlir::Attribute spec);

/// Parts that all specs but shared ones have in common.
CodesAttr getSpecCodes(mlir::Attribute spec);
std::optional<int64_t> getSpecAxis(mlir::Attribute spec);

bool allowsImplicitSharing(mlir::Operation *op);

/// Whether the module around `op` asks for the first release's default choices.
bool usesFirstDefaults(mlir::Operation *op);

/// Records why `op` stays in float, and says so in a remark.
void keepInFloat(mlir::Operation *op, const llvm::Twine &reason);

/// Removes what exists only between annotation and the refinements.
void dropRefineAttributes(mlir::ModuleOp module);

/// Removes all of qopt's attributes. Source names stay, in the locations.
void dropAnnotations(mlir::ModuleOp module);

/// Checks one of the attributes above.
mlir::LogicalResult verifyAnnotation(mlir::Operation *op,
                                     mlir::NamedAttribute attribute);

} // namespace qopt

#endif // QOPT_IR_DIALECT_ANNOTATIONS_H
