#include "Harness.h"

#include "Base/Data/Labels.h"
#include "Base/Data/ZipWriter.h"

#include "llvm/ADT/StringExtras.h"

#include <sys/mman.h>
#include <unistd.h>

using llvm::StringRef;

// libFuzzer and AddressSanitizer choose these names.
// NOLINTBEGIN(readability-identifier-naming,bugprone-reserved-identifier)
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  qopt::fuzz::readInput({data, size});
  return 0;
}

/// LLVM's allocators poison memory in inline code, and the system's
/// uninstrumented LLVM would not unpoison it.
extern "C" const char *__asan_default_options() {
  return "allow_user_poisoning=0";
}
// NOLINTEND(readability-identifier-naming,bugprone-reserved-identifier)

namespace qopt::fuzz {

void require(bool holds, const char *claim) {
  if (!holds)
    llvm::reportFatalInternalError(llvm::Twine("it is not so that ") + claim);
}

MemoryFile::MemoryFile(StringRef contents)
    : descriptor(memfd_create("input", 0)) {
  require(descriptor >= 0, "a file can be made in memory");
  llvm::raw_fd_ostream(descriptor, /*shouldClose=*/false) << contents;
}

MemoryFile::~MemoryFile() { close(descriptor); }

std::string MemoryFile::getPath() const {
  return "/proc/self/fd/" + std::to_string(descriptor);
}

std::string packArchive(StringRef input) {
  constexpr StringRef separator = "\nFILE ";
  if (!input.consume_front(separator))
    return input.str();
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  ZipWriter archive(stream);
  for (StringRef member : llvm::split(input, separator)) {
    auto [name, contents] = member.split('\n');
    cantFail(archive.add(name, [&](llvm::function_ref<void(StringRef)> write) {
      write(contents);
      return llvm::Error::success();
    }));
  }
  archive.finish();
  return bytes;
}

void readSamples(StringRef path, llvm::ArrayRef<Port> inputs, int64_t ranks) {
  std::unique_ptr<SampleReader> reader;
  if (errorToBool(
          SampleReader::open(path, inputs, {.splitSymbolicBatch = ranks > 1})
              .moveInto(reader)))
    return;
  consumeError(readLabels(path, *reader).takeError());
  reader->keepShare(ranks - 1, ranks);
  for (int64_t run = 0; run < std::min<int64_t>(reader->getRunCount(), 4);
       ++run) {
    std::vector<Tensor> tensors;
    if (errorToBool(reader->next().moveInto(tensors)))
      return;
    for (auto [tensor, input] : llvm::zip_equal(tensors, inputs))
      require(tensor.getType() == input.type &&
                  llvm::equal(tensor.getShape(), input.shape,
                              [](int64_t size, int64_t wanted) {
                                return wanted == anySize || size == wanted;
                              }),
              "each sample fits its input");
  }
}

} // namespace qopt::fuzz
