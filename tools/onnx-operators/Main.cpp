// Prints docs/reference/onnx.md.

#include "Onnx/Import.h"

#include "llvm/Support/raw_ostream.h"

int main() { qopt::printOnnxOperators(llvm::outs()); }
