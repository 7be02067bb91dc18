#include "Commands.h"
#include "Console.h"
#include "qopt/Standalone.h"

using namespace mlir;

namespace qopt::driver {

bool compileModel(const Arguments &arguments) {
  Console console;
  OwningOpRef<ModuleOp> module = console.load(arguments);
  return module &&
         succeeded(compileLibrary(*module, arguments.output, arguments.target));
}

} // namespace qopt::driver
