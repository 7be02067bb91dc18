// `quantize` with `--min-sqnr` or `--max-drop`.

#ifndef QOPT_TOOLS_BUDGET_H
#define QOPT_TOOLS_BUDGET_H

#include "Console.h"

namespace qopt::driver {

using ModelSink = llvm::function_ref<bool(mlir::ModuleOp)>;

/// Hands the model that meets the budget to `save`, and writes its recipe.
bool quantizeToBudget(const Arguments &arguments, Console &console,
                      mlir::ModuleOp floatModel, ModelSink save);

} // namespace qopt::driver

#endif // QOPT_TOOLS_BUDGET_H
