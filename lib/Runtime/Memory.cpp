#include "Runtime/Memory.h"

#include <algorithm>
#include <sys/mman.h>
#include <unistd.h>

namespace qopt::runtime {

/// Below this, ordinary pages fit in the first-level TLB.
static constexpr int64_t minHugeBytes = int64_t{256} << 10;

static int64_t getPadding(const char *address, int64_t alignment) {
  return -reinterpret_cast<uintptr_t>(address) % alignment;
}

void adviseHugePages(const char *begin, int64_t bytes) {
  int64_t padding = getPadding(begin, hugePageBytes);
  int64_t whole = (bytes - padding) / hugePageBytes * hugePageBytes;
  if (whole > 0)
    madvise(const_cast<char *>(begin) + padding, whole, MADV_HUGEPAGE);
}

Pages::Pages(int64_t bytes, Kind kind) {
  int64_t page = sysconf(_SC_PAGESIZE);
  bool isHuge = kind == Kind::HugeIfMany && bytes >= minHugeBytes;
  int64_t unit = isHuge ? hugePageBytes : page;
  bytes = roundUp(bytes, unit);
  int64_t total = page + bytes + unit;
  void *start =
      mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    return;
  mapping = {static_cast<char *>(start), total};
  char *begin = mapping.begin + page;
  begin += getPadding(begin, unit);
  if (bytes > 0 && mprotect(begin, bytes, PROT_READ | PROT_WRITE) != 0)
    return;
  usable = {begin, bytes};
  if (isHuge)
    adviseHugePages(begin, bytes);
}

Pages &Pages::operator=(Pages &&other) noexcept {
  std::swap(mapping, other.mapping);
  std::swap(usable, other.usable);
  return *this;
}

Pages::~Pages() {
  if (mapping.begin)
    munmap(mapping.begin, mapping.bytes);
}

bool Pages::reserve(int64_t bytes, int64_t kept) {
  if (data() && size() >= bytes)
    return true;
  Pages larger(bytes, Kind::HugeIfMany);
  if (!larger.data())
    return false;
  std::copy_n(data(), kept, larger.data());
  *this = std::move(larger);
  return true;
}

bool Pages::grow(int64_t bytes, bool keeps) {
  if (data() && size() >= bytes)
    return true;
  Pages larger(std::max(bytes, 2 * size()), Kind::HugeIfMany);
  if (!larger.data())
    return false;
  // Linux has had this way of moving since 5.7.
  if (keeps && size() > 0 &&
      mremap(data(), size(), size(),
             MREMAP_MAYMOVE | MREMAP_FIXED | MREMAP_DONTUNMAP,
             larger.data()) == MAP_FAILED) {
    larger = Pages(larger.size(), Kind::HugeIfMany);
    if (!larger.data())
      return false;
    std::copy_n(data(), size(), larger.data());
  }
  *this = std::move(larger);
  return true;
}

} // namespace qopt::runtime
