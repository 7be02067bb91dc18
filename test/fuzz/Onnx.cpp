// Imports an ONNX model, and verifies the result.

#include "Context.h"
#include "Harness.h"
#include "Import/Onnx/Import.h"

#include "mlir/IR/Verifier.h"

void qopt::fuzz::readInput(llvm::StringRef input) {
  mlir::MLIRContext &context = getContext();
  std::string errors;
  mlir::ScopedDiagnosticHandler handler(
      &context, [&](mlir::Diagnostic &error) { errors += error.str(); });

  // The seeds' external data is in the folder that the fuzzer runs in.
  mlir::OwningOpRef<mlir::ModuleOp> module =
      importOnnx({input, "model.onnx"}, &context);
  require(!module == !errors.empty(), "a refusal, and only that, is reported");
  if (module && failed(verify(*module)))
    require(false, ("the import is valid: " + errors).c_str());
}
