#include "IR/Dialect/Types.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace qopt;

// In the order of the enums.
static constexpr StringLiteral schemeNames[] = {"affine", "symmetric"};
static constexpr StringLiteral methodNames[] = {"minmax", "moving_average",
                                                "percentile", "mse", "entropy"};

template <typename Enum>
static std::optional<Enum> symbolize(ArrayRef<StringLiteral> names,
                                     StringRef keyword) {
  const auto *found = llvm::find(names, keyword);
  if (found == names.end())
    return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

StringRef qopt::stringifyScheme(Scheme scheme) {
  return schemeNames[llvm::to_underlying(scheme)];
}
std::optional<Scheme> qopt::symbolizeScheme(StringRef keyword) {
  return symbolize<Scheme>(schemeNames, keyword);
}
StringRef qopt::stringifyMethod(Method method) {
  return methodNames[llvm::to_underlying(method)];
}
std::optional<Method> qopt::symbolizeMethod(StringRef keyword) {
  return symbolize<Method>(methodNames, keyword);
}

template <typename Enum>
static FailureOr<Enum> parseKeyword(AsmParser &parser,
                                    std::optional<Enum> (*lookUp)(StringRef)) {
  SMLoc location = parser.getCurrentLocation();
  StringRef keyword;
  if (parser.parseKeyword(&keyword))
    return failure();
  if (std::optional<Enum> value = lookUp(keyword))
    return *value;
  return parser.emitError(location, "unknown keyword '") << keyword << "'";
}

#include "qopt/Dialect/Enums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "qopt/Dialect/Attributes.cpp.inc"

void QoptDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "qopt/Dialect/Attributes.cpp.inc"
      >();
}

using ErrorEmitter = function_ref<InFlightDiagnostic()>;

CodesAttr CodesAttr::get(MLIRContext *context, CodeType type) {
  CodeRange full = getFullRange(type);
  return get(context, type, full.min, full.max);
}

Attribute CodesAttr::parse(AsmParser &parser, Type) {
  SMLoc location = parser.getCurrentLocation();
  FailureOr<CodeType> type = parseKeyword<CodeType>(parser, symbolizeCodeType);
  if (failed(type))
    return {};
  CodeRange range = getFullRange(*type);
  if (succeeded(parser.parseOptionalLess()) &&
      (parser.parseInteger(range.min) || parser.parseColon() ||
       parser.parseInteger(range.max) || parser.parseGreater()))
    return {};
  return parser.getChecked<CodesAttr>(location, parser.getContext(), *type,
                                      range.min, range.max);
}

void CodesAttr::print(AsmPrinter &printer) const {
  printer << stringifyCodeType(getType());
  if (getRange() != getFullRange(getType()))
    printer << '<' << getMin() << ':' << getMax() << '>';
}

LogicalResult CodesAttr::verify(ErrorEmitter emitError, CodeType type,
                                int32_t min, int32_t max) {
  CodeRange full = getFullRange(type);
  if (min < full.min || max > full.max || min > 0 || max < 0 || min == max)
    return emitError() << "the range [" << min << ", " << max
                       << "] must hold 0 and another code, and fit in "
                       << stringifyCodeType(type);
  return success();
}

Attribute SiteAttr::parse(AsmParser &parser, Type) {
  std::optional<int64_t> operand;
  if (failed(parser.parseOptionalKeyword("result")) &&
      (parser.parseKeyword("operand", " or 'result'") ||
       parser.parseInteger(operand.emplace())))
    return {};
  StringAttr op;
  if (succeeded(parser.parseOptionalKeyword("of")) && parser.parseAttribute(op))
    return {};
  return get(parser.getContext(), operand, op);
}

void SiteAttr::print(AsmPrinter &printer) const {
  if (getOperand())
    printer << "operand " << *getOperand();
  else
    printer << "result";
  if (getOp())
    printer << " of " << getOp();
}

LogicalResult PlainSpecAttr::verify(ErrorEmitter emitError, CodesAttr codes,
                                    Scheme, std::optional<int64_t> axis,
                                    Method method, FloatAttr percentile) {
  if (codes.getType() == CodeType::I32)
    return emitError() << "only a derived spec may be i32";
  if (axis && method != Method::MinMax && method != Method::MovingAverage)
    return emitError() << "the method '" << stringifyMethod(method)
                       << "' finds one range for a whole tensor; with a scale "
                          "for each channel use minmax or moving_average";
  double share = percentile ? percentile.getValueAsDouble() : 100;
  if (std::isnan(share) || share <= 50 || share > 100)
    return emitError() << "the percentile must be above 50 and at most 100";
  return success();
}

RangeOptions PlainSpecAttr::getRangeOptions() const {
  RangeOptions options;
  options.method = getMethod();
  options.grid = {getCodes().getRange(), getScheme()};
  if (getPercentile())
    options.percentile = getPercentile().getValueAsDouble();
  return options;
}

LogicalResult FixedSpecAttr::verify(ErrorEmitter emitError, CodesAttr codes,
                                    FloatAttr scale, int32_t zeroPoint) {
  if (codes.getType() == CodeType::I32)
    return emitError() << "only a derived spec may be i32";
  auto narrowed = static_cast<float>(scale.getValueAsDouble());
  if (narrowed <= 0 || !std::isnormal(narrowed))
    return emitError() << "the scale must be positive and finite";
  if (zeroPoint < codes.getMin() || zeroPoint > codes.getMax())
    return emitError() << "the zero point " << zeroPoint << " is not in ["
                       << codes.getMin() << ", " << codes.getMax() << "]";
  return success();
}

QParams FixedSpecAttr::getQParams() const {
  return {static_cast<float>(getScale().getValueAsDouble()), getZeroPoint()};
}

LogicalResult DynamicSpecAttr::verify(ErrorEmitter emitError, CodesAttr codes,
                                      ArrayRef<int64_t> axes) {
  if (codes.getType() == CodeType::I32 || codes.getMax() - codes.getMin() < 2)
    return emitError()
           << "a dynamic spec needs 8-bit or 16-bit codes, at least three";
  if (axes.empty() || axes.front() < 0 ||
      llvm::adjacent_find(axes, std::greater_equal()) != axes.end())
    return emitError() << "a dynamic spec needs axes, in rising order";
  return success();
}
