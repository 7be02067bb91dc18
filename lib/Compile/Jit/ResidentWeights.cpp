#include "Compile/Jit/ResidentWeights.h"

#include "IR/Dialect/Constants.h"
#include "Runtime/Plan.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace qopt {

/// What is never touched of a block takes no memory.
static constexpr int64_t minBlockBytes = 16 * runtime::hugePageBytes;

const char *ResidentWeights::copy(ArrayRef<char> bytes) {
  int64_t room = runtime::roundUp(bytes.size(), runtime::bufferAlignment);
  if (blocks.empty() || usedOfLastBlock + room > blocks.back().size()) {
    runtime::Pages block;
    if (!block.reserve(std::max(room, minBlockBytes)))
      return nullptr;
    blocks.push_back(std::move(block));
    usedOfLastBlock = 0;
  }
  char *start = blocks.back().data() + usedOfLastBlock;
  usedOfLastBlock += room;
  llvm::copy(bytes, start);
  return start;
}

const char *ResidentWeights::place(Value constant, bool onHugePages) {
  Attribute contents;
  matchPattern(constant, m_Constant(&contents));
  const char *&address = addresses[contents];
  if (address)
    return address;
  ArrayRef<char> bytes = viewConstant(constant, expanded.emplace_back());
  address = onHugePages ? copy(bytes) : nullptr;
  if (address)
    expanded.pop_back();
  else
    address = bytes.data();
  return address;
}

} // namespace qopt
