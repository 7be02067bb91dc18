#include "Base/Data/ZipWriter.h"

#include "Base/Support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CRC.h"
#include "llvm/Support/JSON.h"

namespace qopt {

static constexpr uint16_t zip64Version = 45;
static constexpr uint16_t madeOnUnix = 3 << 8 | zip64Version;
static constexpr uint16_t utf8Flag = 1 << 11;
static constexpr uint16_t firstOfJanuary1980 = 1 << 5 | 1;
static constexpr uint32_t regularFileMode = 0100644U << 16;
/// Stands in for a value that a Zip64 field holds.
static constexpr uint32_t seeZip64 = UINT32_MAX;

namespace {
/// Little-endian fields, in order.
struct Record {
  Record &text(llvm::StringRef value) {
    bytes += value;
    return *this;
  }
  Record &u16(uint16_t value) {
    bytes += {static_cast<char>(value), static_cast<char>(value >> 8)};
    return *this;
  }
  Record &u32(uint32_t value) { return u16(value).u16(value >> 16); }
  Record &u64(uint64_t value) { return u32(value).u32(value >> 32); }

  std::string bytes;
};
} // namespace

llvm::Error ZipWriter::add(llvm::StringRef name, Contents contents) {
  if (name.size() > UINT16_MAX)
    return makeError("the name '{0}...' is too long", name.take_front(40));
  uint32_t checksum = 0;
  uint64_t size = 0;
  if (llvm::Error error = contents([&](llvm::StringRef piece) {
        // Given a null pointer, zlib starts the checksum anew.
        if (!piece.empty())
          checksum = llvm::crc32(checksum, llvm::arrayRefFromStringRef(piece));
        size += piece.size();
      }))
    return error;

  Record common;
  common.u16(zip64Version).u16(llvm::json::isUTF8(name) ? utf8Flag : 0);
  common.u16(/*method*/ 0).u16(/*time*/ 0).u16(firstOfJanuary1980);
  common.u32(checksum).u32(seeZip64).u32(seeZip64).u16(name.size());

  Record local;
  local.text("PK\3\4").text(common.bytes).u16(/*extra bytes*/ 20).text(name);
  local.u16(/*Zip64*/ 1).u16(/*bytes*/ 16).u64(size).u64(size);

  Record entry;
  entry.text("PK\1\2").u16(madeOnUnix).text(common.bytes);
  entry.u16(/*extra bytes*/ 28).u16(/*comment bytes*/ 0).u16(/*disk*/ 0);
  entry.u16(/*attributes*/ 0).u32(regularFileMode).u32(seeZip64).text(name);
  entry.u16(/*Zip64*/ 1).u16(/*bytes*/ 24).u64(size).u64(size).u64(offset);

  directory += entry.bytes;
  ++memberCount;
  offset += local.bytes.size() + size;
  stream << local.bytes;
  return contents([&](llvm::StringRef piece) { stream << piece; });
}

void ZipWriter::finish() {
  Record end;
  // NumPy knows an empty archive only by its starting with the plain record.
  if (memberCount != 0) {
    end.text("PK\6\6").u64(/*bytes*/ 44).u16(madeOnUnix).u16(zip64Version);
    end.u32(/*disk*/ 0).u32(/*first disk*/ 0).u64(memberCount).u64(memberCount);
    end.u64(directory.size()).u64(offset);
    end.text("PK\6\7").u32(/*disk*/ 0).u64(offset + directory.size());
    end.u32(/*disks*/ 1);
  }
  uint16_t count = std::min<uint64_t>(memberCount, UINT16_MAX);
  end.text("PK\5\6")
      .u16(/*disk*/ 0)
      .u16(/*first disk*/ 0)
      .u16(count)
      .u16(count);
  end.u32(std::min<uint64_t>(directory.size(), seeZip64));
  end.u32(std::min<uint64_t>(offset, seeZip64)).u16(/*comment bytes*/ 0);
  stream << directory << end.bytes;
}

} // namespace qopt
