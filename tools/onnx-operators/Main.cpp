// Prints docs/reference/onnx.md.

#include "Import/Onnx/Operators.h"

using namespace qopt::onnx_import;

static constexpr llvm::StringLiteral introduction = R"(# ONNX operators

<!-- Generated from the tables in lib/Import/Onnx. Do not edit. -->

qopt reads the operators below, from the opset in the table to the current one.
One error lists all the operators of a model that it does not read, and suggests
a [cut](../guides/inputs.md#cutting-a-model) that avoids them. An attribute that
it does not know is an error too, so a newer opset cannot change a result
unnoticed.

- **Types** are float32, int8, uint8, int16, uint16, int32, int64 and bool.
  float16 and bfloat16 are [computed in float32](../guides/inputs.md#half-precision),
  and so is float64 inside a model.
  Integer division truncates, and gives 0 for a divisor of 0. A cast from float
  to an integer truncates and saturates.
- **Inputs** need a rank, and their sizes may be symbolic. Sizes with the same
  name must be equal. An input that has an initializer is a constant.
- **A constant** may be computed from other constants and from static shapes.
- **Sizes** that an operator takes as an input may follow from symbolic shapes,
  or [from data](../guides/inputs.md#sizes-that-depend-on-data). The length of
  such a list is static.
- **External data** may have any size. It must be in the model's folder or below
  it, also after symbolic links are followed. If the model is itself a link, the
  folder that it points into counts too.
- **Functions** that the model defines are inlined. Nodes that no output depends
  on are skipped.
)";

int main() {
  llvm::raw_ostream &out = llvm::outs();
  out << introduction;
  for (const OperatorGroup &group : getOperatorGroups()) {
    out << "\n## " << group.title << "\n\n"
        << "| Operator | From opset | Limits |\n| --- | --- | --- |\n";
    for (const Operator &row : group.getOperators())
      out << llvm::formatv("| `{0}` | {1} | {2} |\n", row.name, row.since,
                           row.limits);
  }
}
