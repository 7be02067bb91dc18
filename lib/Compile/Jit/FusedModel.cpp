#include "Compile/Jit/FusedModel.h"

#include "Compile/Emit/Codegen.h"
#include "Compile/Fuse/Fuse.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace qopt {

FailureOr<FusedModel> FusedModel::create(ModuleOp original, StringRef target) {
  OwningOpRef<ModuleOp> module = original.clone();
  if (failed(findEntry(*module)) || failed(fuse(*module, target)) ||
      failed(verify(*module)))
    return failure();
  func::FuncOp function = *findEntry(*module);
  FailureOr<Signature> signature = getSignature(function);
  if (failed(signature) || failed(codegen::checkSupported(function)))
    return failure();
  const Target *recorded = getRecordedTarget(*module);
  return FusedModel{std::move(module), function, std::move(*signature),
                    recorded};
}

} // namespace qopt
