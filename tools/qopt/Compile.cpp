#include "Compile/Library/Compile.h"
#include "Commands.h"
#include "Console.h"

using namespace mlir;

namespace qopt::driver {

bool compileModel(const Arguments &arguments) {
  Console console;
  OwningOpRef<ModuleOp> module = console.loadToRun(arguments);
  if (!module)
    return false;
  if (arguments.emit.empty())
    return succeeded(
        compileLibrary(*module, arguments.output, arguments.target));
  return succeeded(writeKernels(*module, arguments.output, arguments.target,
                                arguments.emit == "asm"
                                    ? codegen::Listing::Assembly
                                    : codegen::Listing::LlvmIr));
}

} // namespace qopt::driver
