#include "Compile/Schedule/Schedule.h"

#include "Compile/Forms/RowChain.h"
#include "IR/Dialect/Annotations.h"

#include "mlir/IR/Remarks.h"

using namespace mlir;

namespace qopt::codegen {

void schedule(Unit &unit) {
  Block &body = unit.getGraph();
  Builder builder(body.getParentOp());
  for (Operation &op : body) {
    op.removeAttr(attr::chain);
    if (!reducesRows(&op))
      continue;
    op.removeAttr(attr::kernel);
    if (cutMagnitudeSearch(unit, cast<ReduceOp>(op)))
      op.setAttr(attr::kernel,
                 builder.getAttr<KernelAttr>(KernelForm::Magnitude, 1, 1));
  }

  // Backwards, so that each chain is found from its end.
  int64_t chains = 0;
  for (Operation &op : llvm::reverse(body)) {
    if (op.hasAttr(attr::chain))
      continue;
    RowChain chain = findRowChain(unit, &op, [](Operation *other) {
      return !other->hasAttr(attr::chain);
    });
    if (chain.size() < 2)
      continue;
    IntegerAttr number = builder.getI64IntegerAttr(chains++);
    for (Operation *member : chain)
      member->setAttr(attr::chain, number);
    remark::passed(op.getLoc(),
                   remark::RemarkOpts::name("Chained").category("qopt"))
        << remark::metric("ops", chain.size());
  }
}

} // namespace qopt::codegen
