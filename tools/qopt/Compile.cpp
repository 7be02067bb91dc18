#include "Standalone/Compile.h"

#include "Commands.h"
#include "Console.h"

using namespace mlir;

namespace qopt::driver {

bool compileModel(const Arguments &arguments) {
  Console console;
  OwningOpRef<ModuleOp> module = console.load(arguments);
  return module && succeeded(compileLibrary(*module, arguments.output,
                                            {.targets = arguments.target}));
}

} // namespace qopt::driver
