#include "Refine/Layer.h"
#include "qopt/Transforms/Passes.h"
namespace qopt {
#define GEN_PASS_DEF_BALANCECHANNELSPASS
#include "qopt/Transforms/Passes.h.inc"
namespace {
struct BalanceChannelsPass : impl::BalanceChannelsPassBase<BalanceChannelsPass> {
  void runOnOperation() override {}
};
}
}
