// Links a library with lld, inside this process.

#include "Base/Support/Error.h"
#include "Base/Support/ScratchFile.h"
#include "Compile/Library/Contents.h"
#include "Compile/Library/Embedded.h"
#include "Runtime/Memory.h"

#include "lld/Common/Driver.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/InterfaceStub/ELFObjHandler.h"
#include "llvm/InterfaceStub/IFSStub.h"

#include <deque>
#include <mutex>

LLD_HAS_DRIVER(elf)

using namespace llvm;

namespace qopt::standalone {
namespace {

Error runLinker(ArrayRef<std::string> arguments) {
  // lld keeps its state in globals.
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  std::string messages;
  raw_string_ostream stream(messages);
  lld::Result result = lld::lldMain(
      map_to_vector(arguments,
                    [](const std::string &word) { return word.c_str(); }),
      stream, stream, {{lld::Gnu, &lld::elf::link}});
  if (result.retCode != 0)
    return makeError("linking failed: {0}", StringRef(messages).trim());
  return Error::success();
}

/// The linker's command line, and the files that it names.
class LinkJob {
public:
  explicit LinkJob(const Contents &contents)
      : contents(contents),
        architecture(contents.variants.front().target.architecture) {}

  Error run(StringRef output) {
    addOptions(output);
    Error (LinkJob::*stages[])() = {&LinkJob::addRuntime, &LinkJob::addKernels,
                                    &LinkJob::addTables,
                                    &LinkJob::addSystemLibraries};
    for (auto stage : stages)
      if (Error error = (this->*stage)())
        return error;
    return runLinker(arguments);
  }

private:
  void addOptions(StringRef output) {
    arguments = {"ld.lld",      "-shared",       "-Bsymbolic",
                 "-znow",       "--gc-sections", "--eh-frame-hdr",
                 "--threads=1", "-soname",       contents.fileName,
                 "-o",          output.str()};
    // The kernel can map a file on huge pages only where addresses and offsets
    // agree modulo their size. This moves addresses, and does not pad the file.
    if (contents.constants.size() >= runtime::hugePageBytes)
      arguments.push_back(
          formatv("-zmax-page-size={0}", runtime::hugePageBytes));
    if (contents.prefix != "qopt")
      for (StringRef function : apiFunctions)
        arguments.push_back(
            formatv("--defsym={0}{1}=qopt{1}", contents.prefix, function));
  }

  Error addObject(StringRef bytes) {
    if (Error error = files.emplace_back().write(bytes))
      return error;
    arguments.push_back(files.back().getPath());
    return Error::success();
  }

  Error addRuntime() {
    StringRef name = Triple::getArchTypeName(architecture);
    // LLVM calls it "x86-64".
    if (architecture == Triple::x86_64)
      name = "x86_64";
    StringRef object = getEmbeddedFile(("runtime-" + name + ".o").str());
    if (object.empty())
      return makeError("this qopt has no runtime for {0}, because it was built "
                       "without that architecture's C and C++ headers",
                       name);
    return addObject(object);
  }

  Error addKernels() {
    for (const Variant &variant : contents.variants)
      for (const codegen::ObjectFile &object : variant.model.objects)
        if (Error error = addObject(object->getBuffer()))
          return error;
    return Error::success();
  }

  Error addTables() {
    ScratchFile weights;
    if (Error error = weights.write(
            [&](raw_ostream &stream) { contents.constants.write(stream); }))
      return error;
    auto object = compileTables(contents, weights.getPath());
    return object ? addObject((*object)->getBuffer()) : object.takeError();
  }

  /// Empty stand-ins suffice for the library to name what it needs.
  Error addSystemLibraries() {
    for (const char *name : {"libm.so.6", "libc.so.6"}) {
      ifs::IFSStub stub;
      stub.SoName = name;
      stub.Target.Arch = ELF::convertTripleArchTypeToEMachine(architecture);
      stub.Target.BitWidth = ifs::IFSBitWidthType::IFS64;
      stub.Target.Endianness = ifs::IFSEndiannessType::Little;
      if (Error error = addObject(""))
        return error;
      if (Error error = ifs::writeBinaryStub(arguments.back(), stub))
        return error;
    }
    return Error::success();
  }

  const Contents &contents;
  std::deque<ScratchFile> files;
  Triple::ArchType architecture;
  std::vector<std::string> arguments;
};

} // namespace

Error linkLibrary(const Contents &contents, raw_ostream &stream) {
  ScratchFile linked;
  if (Error error = linked.write(""))
    return error;
  std::string path = linked.getPath();
  if (Error error = LinkJob(contents).run(path))
    return error;
  // Read, not mapped: only a large write from resident memory leaves the file
  // cached in huge pages.
  auto library = MemoryBuffer::getFile(path, /*IsText=*/false,
                                       /*RequiresNullTerminator=*/true,
                                       /*IsVolatile=*/true);
  if (!library)
    return errorCodeToError(library.getError());
  stream << (*library)->getBuffer();
  return Error::success();
}

} // namespace qopt::standalone
