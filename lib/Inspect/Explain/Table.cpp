#include "Inspect/Explain/Table.h"

#include "llvm/ADT/STLExtras.h"

namespace qopt {

void printTable(llvm::ArrayRef<TableRow> rows, llvm::raw_ostream &stream) {
  std::vector<size_t> widths(rows.front().size(), 1);
  for (const TableRow &row : rows)
    for (auto [width, cell] : llvm::zip_equal(widths, row))
      width = std::max(width, cell.size());
  for (const TableRow &row : rows) {
    std::string line;
    for (auto [cell, width] : llvm::zip(llvm::drop_end(row), widths)) {
      size_t next = line.size() + width + 2;
      line += cell.empty() ? "-" : cell;
      line.resize(next, ' ');
    }
    stream << llvm::StringRef(line + row.back()).rtrim() << '\n';
  }
}

} // namespace qopt
