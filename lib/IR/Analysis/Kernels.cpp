// A pattern with branches, or with a pool, takes more than one kernel.

#include "IR/Analysis/PatternMatcher.h"
#include "IR/Dialect/Types.h"

using namespace mlir;

namespace qopt {

static bool canJoin(Operation *op, const Match &kernel) {
  Operation *head = getRole(kernel.getAnchor()) == Role::Elementwise
                        ? nullptr
                        : kernel.getAnchor();
  bool canLead = !head && isa<TailOpInterface>(op);
  return (getRole(op) == Role::Elementwise || canLead) &&
         (!head || isa<TailOpInterface>(head)) &&
         getShape(op->getResult(0)) == getShape(kernel.getResult()) &&
         llvm::all_of(op->getUsers(), [&](Operation *user) {
           return user != head && llvm::is_contained(kernel.ops, user);
         });
}

SmallVector<Match, 0> splitIntoKernels(const Match &match) {
  SmallVector<Match, 0> kernels;
  for (Operation *op : llvm::reverse(match.ops)) {
    Match *kernel = llvm::find_if(
        kernels, [&](const Match &other) { return canJoin(op, other); });
    if (kernel == kernels.end()) {
      kernels.push_back({match.pattern, {op}});
      continue;
    }
    bool hasHead = getRole(kernel->getAnchor()) != Role::Elementwise;
    kernel->ops.insert(kernel->ops.begin() + hasHead, op);
  }
  return kernels;
}

} // namespace qopt
