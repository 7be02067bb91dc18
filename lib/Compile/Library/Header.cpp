// A library's header is qopt/Library.h, with the library's name in it.

#include "Compile/Library/Contents.h"
#include "Compile/Library/Embedded.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace qopt::standalone {

static void replaceAll(std::string &text, const Twine &from, const Twine &to) {
  std::string separator = from.str();
  text = join(split(text, separator), to.str());
}

/// A name may hold anything, and must not end the comment that it stands in.
static std::string makeCommentSafe(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return !isPrint(c) || c == '*' || c == '?'; }, '_');
  return name;
}

static void listPorts(StringRef role, ArrayRef<Port> ports,
                      ArrayRef<runtime::Half> halves, raw_ostream &stream) {
  for (auto [number, port, half] : enumerate(ports, halves))
    stream << formatv(" * {0} {1}: {2}, {3} {4}\n", role, number,
                      makeCommentSafe(port.name),
                      half == runtime::Half::None      ? getName(port.type)
                      : half == runtime::Half::Float16 ? "float16"
                                                       : "bfloat16",
                      formatShape(port.shape));
}

void writeHeader(const Contents &contents, raw_ostream &stream) {
  stream << "/* Written by qopt compile, for "
         << makeCommentSafe(contents.fileName) << ".\n *\n";
  listPorts("Input", contents.signature.inputs, contents.signature.inputHalves,
            stream);
  listPorts("Output", contents.signature.outputs,
            contents.signature.outputHalves, stream);
  stream << " * Targets: " << contents.listTargets() << "\n */\n\n";

  std::string text(getEmbeddedFile("Library.h"));
  replaceAll(text, "QOPT_LIBRARY_H", "QOPT_LIBRARY_" + contents.prefix + "_H");
  for (StringRef function : apiFunctions)
    replaceAll(text, "qopt" + function + "(", contents.prefix + function + "(");
  stream << text;
}

} // namespace qopt::standalone
