#include "IR/Dialect/External.h"

#include "IR/Dialect/Shapes.h"
#include "IR/Dialect/SizeRule.h"

using namespace mlir;

namespace qopt {
namespace {

/// As an interface of the dialect, the table lives as long as the context.
struct EvaluatorTable : DialectInterface::Base<EvaluatorTable> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EvaluatorTable)
  explicit EvaluatorTable(Dialect *dialect) : Base(dialect) {}

  llvm::StringMap<Evaluator> entries;
};

} // namespace

void setEvaluator(MLIRContext *context, StringRef opName, Evaluator evaluator) {
  auto *dialect = context->getOrLoadDialect<QoptDialect>();
  auto *table = dialect->getRegisteredInterface<EvaluatorTable>();
  if (!table)
    table = &dialect->addInterface<EvaluatorTable>();
  if (evaluator)
    table->entries[opName] = std::move(evaluator);
  else
    table->entries.erase(opName);
}

Evaluator getEvaluator(MLIRContext *context, StringRef name) {
  auto *table = context->getOrLoadDialect<QoptDialect>()
                    ->getRegisteredInterface<EvaluatorTable>();
  return table ? table->entries.lookup(name) : nullptr;
}

LogicalResult ExternalOp::inferSizes(SizeRule &rule,
                                     SmallVectorImpl<Extent> &shape) {
  if (std::cmp_not_equal(llvm::count(getStaticSizes(), anySize),
                         getSizes().size()))
    return emitOpError("needs a value for each symbolic size");
  shape = rule.getList(*this);
  return success();
}

FailureOr<Tensor> evaluateExternal(ExternalOp op, ArrayRef<Tensor> inputs,
                                   ArrayRef<int64_t> shape) {
  Evaluator evaluator = getEvaluator(op.getContext(), op.getEvaluator());
  if (!evaluator)
    return emitError(op.getLoc(), "nothing evaluates '")
           << op.getEvaluator() << "'";
  FailureOr<std::vector<Tensor>> results = evaluator(op, inputs);
  if (failed(results))
    return failure();
  if (results->size() != 1 ||
      results->front().getType() != getStorage(op.getType()) ||
      results->front().getShape() != shape)
    return emitError(op.getLoc(), "the evaluator of '")
           << op.getEvaluator().rsplit('#').first << "' must give "
           << op.getType().clone(shape);
  return std::move(results->front());
}

} // namespace qopt
