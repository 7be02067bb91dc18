// Reads the vectors in test/golden.

#ifndef QOPT_TEST_NUMERICS_GOLDEN_H
#define QOPT_TEST_NUMERICS_GOLDEN_H

#include "qopt/Numerics/Quantize.h"

#include "llvm/Support/JSON.h"

#include <vector>

namespace qopt::golden {

using llvm::json::Array;
using llvm::json::Value;

/// Stops the program if the file cannot be read.
Value load(llvm::StringRef name);

/// The member `key` of an object, or null.
const Value &get(const Value &object, llvm::StringRef key);
const Array &getArray(const Value &object, llvm::StringRef key);
llvm::StringRef getString(const Value &object, llvm::StringRef key);

/// The numbers in a scalar or in nested lists, in row-major order.
std::vector<float> toFloats(const Value &value);
std::vector<float> getFloats(const Value &object, llvm::StringRef key);

CodeRange getCodes(const Value &testCase);

} // namespace qopt::golden

#endif // QOPT_TEST_NUMERICS_GOLDEN_H
