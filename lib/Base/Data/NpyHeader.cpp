#include "Base/Data/NpyHeader.h"

#include "Base/Support/Error.h"
#include "Base/Support/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Endian.h"

using llvm::StringRef;

namespace qopt {

static_assert(llvm::endianness::native == llvm::endianness::little,
              "tensors are read and written as little-endian bytes");

StoredType StoredType::get(ElementType type) {
  Kind kind = type == ElementType::F32                              ? Float
              : type == ElementType::Bool                           ? Bool
              : type == ElementType::U8 || type == ElementType::U16 ? Unsigned
                                                                    : Signed;
  return {kind, static_cast<unsigned>(getByteWidth(type))};
}

std::string StoredType::getName() const {
  if (kind == Bool)
    return "bool";
  const char *stem = kind == Float ? "float" : kind == Signed ? "int" : "uint";
  return stem + std::to_string(byteWidth * 8);
}

static llvm::Error malformed() {
  return makeError("the .npy header is malformed");
}

static bool consume(StringRef &text, StringRef token) {
  text = text.ltrim();
  return text.consume_front(token);
}

static std::optional<StringRef> consumeString(StringRef &text) {
  for (StringRef quote : {"'", "\""}) {
    if (!consume(text, quote) || !text.contains(quote))
      continue;
    auto [string, rest] = text.split(quote);
    text = rest;
    return string;
  }
  return std::nullopt;
}

static llvm::Error parseType(StringRef &text, StoredType &type) {
  if (consume(text, "["))
    return makeError("the array is structured; save each field as an array");
  std::optional<StringRef> description = consumeString(text);
  if (!description || !llvm::all_of(*description, llvm::isPrint))
    return malformed();
  StringRef code = description->ltrim("<>|=");
  if (code.starts_with("O"))
    return makeError("the array holds pickled Python objects; save numbers of "
                     "one shape, or one file for each shape");
  if (!llvm::is_contained<StringRef>({"b1", "i1", "i2", "i4", "i8", "u1", "u2",
                                      "u4", "u8", "f2", "f4", "f8"},
                                     code))
    return makeError("element type '{0}' is not supported; expected bool, an "
                     "integer, float16, float32 or float64",
                     *description);
  type = {static_cast<StoredType::Kind>(code[0]),
          static_cast<unsigned>(code[1] - '0'), description->starts_with(">")};
  return llvm::Error::success();
}

static llvm::Error parseShape(StringRef &text, Shape &shape) {
  if (!consume(text, "("))
    return malformed();
  // Sizes of 0 are left out, so that no part of the shape can overflow either.
  uint64_t elements = 1;
  while (!consume(text, ")")) {
    if (text.empty() || !llvm::isDigit(text.front()))
      return malformed();
    uint64_t size = 0;
    if (text.consumeInteger(10, size) || size > maxArrayElements / elements)
      return makeError("the shape is over the limit of {0} elements",
                       maxArrayElements);
    if (shape.size() == maxRank)
      return makeError("the shape is over the limit of {0} axes", maxRank);
    elements *= std::max<uint64_t>(size, 1);
    shape.push_back(size);
    text.consume_front("L"); // Python 2 marked its long integers.
    if (!consume(text, ",") && !text.starts_with(")"))
      return malformed();
  }
  return llvm::Error::success();
}

static llvm::Error parseValue(StringRef key, StringRef &text,
                              NpyHeader &header) {
  if (key == "descr")
    return parseType(text, header.type);
  if (key == "shape")
    return parseShape(text, header.shape);
  header.isFortranOrder = consume(text, "True");
  if (!header.isFortranOrder && !consume(text, "False"))
    return malformed();
  return llvm::Error::success();
}

static llvm::Expected<NpyHeader> parseDictionary(StringRef text) {
  NpyHeader header;
  llvm::SmallVector<StringRef> missing = {"descr", "fortran_order", "shape"};
  if (!consume(text, "{"))
    return malformed();
  while (!consume(text, "}")) {
    StringRef key = consumeString(text).value_or("");
    if (!llvm::is_contained(missing, key) || !consume(text, ":"))
      return malformed();
    llvm::erase(missing, key);
    if (llvm::Error error = parseValue(key, text, header))
      return error;
    if (!consume(text, ",") && !text.starts_with("}"))
      return malformed();
  }
  if (!missing.empty() || !text.trim().empty())
    return malformed();
  return header;
}

llvm::Expected<NpyHeader> readNpyHeader(
    llvm::function_ref<llvm::Error(llvm::MutableArrayRef<char>)> read) {
  char start[8];
  if (llvm::Error error = read(start))
    return error;
  if (StringRef(start, npyMagic.size()) != npyMagic)
    return makeError("it is not in .npy format");
  unsigned major = static_cast<uint8_t>(start[6]);
  unsigned minor = static_cast<uint8_t>(start[7]);
  if (major < 1 || major > 3 || minor != 0)
    return makeError(".npy version {0}.{1} is not supported; expected 1.0, 2.0 "
                     "or 3.0",
                     major, minor);

  char lengthBytes[4] = {};
  if (llvm::Error error = read({lengthBytes, major == 1 ? 2U : 4U}))
    return error;
  uint32_t length = llvm::support::endian::read32le(lengthBytes);
  if (length > maxNpyHeaderBytes)
    return makeError("the .npy header is over the limit of {0} bytes",
                     maxNpyHeaderBytes);
  std::vector<char> text(length);
  if (llvm::Error error = read(text))
    return error;
  return parseDictionary({text.data(), text.size()});
}

std::string formatNpyHeader(StoredType stored, llvm::ArrayRef<int64_t> shape) {
  std::string text =
      "{" + llvm::formatv("'descr': '{0}{1}{2}', 'fortran_order': False, "
                          "'shape': ({3:$[, ]}{4}), }",
                          stored.byteWidth == 1 ? '|' : '<',
                          static_cast<char>(stored.kind), stored.byteWidth,
                          llvm::make_range(shape.begin(), shape.end()),
                          shape.size() == 1 ? "," : "")
                .str();
  // The format asks for the elements to start at a multiple of 64 bytes.
  constexpr size_t prefixBytes = 10;
  text.resize(llvm::alignTo(prefixBytes + text.size() + 1, 64) - prefixBytes,
              ' ');
  text.back() = '\n';
  char versionAndLength[4] = {1, 0};
  llvm::support::endian::write16le(versionAndLength + 2, text.size());
  return npyMagic.str().append(versionAndLength, 4) + text;
}

} // namespace qopt
