#include "Numerics/Golden.h"

#include "llvm/Support/MemoryBuffer.h"

#include <string>

namespace qopt::golden {

Value load(llvm::StringRef name) {
  std::string path = QOPT_TEST_DIR "/golden/" + name.str();
  llvm::ExitOnError check(path + ": ");
  auto file = check(llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(path)));
  return check(llvm::json::parse(file->getBuffer()));
}

const Value &get(const Value &object, llvm::StringRef key) {
  static const Value null = nullptr;
  const Value *member = object.getAsObject()->get(key);
  return member ? *member : null;
}

const Array &getArray(const Value &object, llvm::StringRef key) {
  return *get(object, key).getAsArray();
}

llvm::StringRef getString(const Value &object, llvm::StringRef key) {
  return get(object, key).getAsString().value_or("");
}

std::vector<float> toFloats(const Value &value) {
  if (auto number = value.getAsNumber())
    return {static_cast<float>(*number)};
  if (auto nonFinite = value.getAsString())
    return {std::stof(nonFinite->str())};
  std::vector<float> result;
  if (const Array *elements = value.getAsArray())
    for (const Value &element : *elements)
      for (float number : toFloats(element))
        result.push_back(number);
  return result;
}

std::vector<float> getFloats(const Value &object, llvm::StringRef key) {
  return toFloats(get(object, key));
}

CodeRange getCodes(const Value &testCase) {
  std::vector<float> ends = getFloats(testCase, "qrange");
  return {static_cast<int32_t>(ends[0]), static_cast<int32_t>(ends[1])};
}

} // namespace qopt::golden
