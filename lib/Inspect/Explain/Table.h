// Text in aligned columns.

#ifndef QOPT_INSPECT_EXPLAIN_TABLE_H
#define QOPT_INSPECT_EXPLAIN_TABLE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/raw_ostream.h"

#include <string>
#include <vector>

namespace qopt {

using TableRow = std::vector<std::string>;

/// All rows have equally many cells. An empty cell before the last shows as
/// "-".
void printTable(llvm::ArrayRef<TableRow> rows, llvm::raw_ostream &stream);

} // namespace qopt

#endif // QOPT_INSPECT_EXPLAIN_TABLE_H
