// What goes into a library, and the stages that turn it into files.

#ifndef QOPT_COMPILE_LIBRARY_CONTENTS_H
#define QOPT_COMPILE_LIBRARY_CONTENTS_H

#include "Compile/Pipeline/FusedModel.h"
#include "IR/Dialect/Entry.h"

#include "llvm/ADT/MapVector.h"

#include <deque>

namespace qopt::standalone {

/// The constants of all targets, end to end. Equal ones stand once.
class ConstantImage {
public:
  /// The constant's offset.
  int64_t place(mlir::Value constant);
  int64_t size() const { return bytes; }
  void write(llvm::raw_ostream &stream) const;

private:
  llvm::MapVector<llvm::StringRef, int64_t> offsets;
  /// Constants that the IR holds in another form than kernels read.
  std::deque<Tensor> expanded;
  int64_t bytes = 0;
};

struct Variant {
  /// Its architecture is known, also for the portable target.
  Target target;
  CompiledModel model;
};

struct Contents {
  /// Such as "libNAME.so", "NAME", and that as a C identifier.
  std::string fileName;
  std::string name;
  std::string prefix;

  Signature signature;
  bool hasIndependentRows = false;
  /// From the fastest to the slowest, all of one architecture.
  std::vector<Variant> variants;
  ConstantImage constants;
  bool guardsBuffers = false;

  std::string listTargets() const;
};

/// An object file that defines the runtime's `qoptLibrary`. It takes the
/// constants from a file that holds their image.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
compileTables(const Contents &contents, llvm::StringRef constantsPath);

/// Links kernels, tables and the runtime, and writes the shared library.
llvm::Error linkLibrary(const Contents &contents, llvm::raw_ostream &stream);

/// The C API's functions, each without the "qopt" that starts its name.
inline constexpr llvm::StringLiteral apiFunctions[] = {
    "_api_version", "_describe", "_create",  "_set_shapes", "_run",
    "_reset",       "_output",   "_message", "_destroy"};

/// What each `qopt_type` stands for. Half precision is computed in floats.
inline constexpr ElementType apiTypes[] = {
    ElementType::F32, ElementType::I8,   ElementType::U8,  ElementType::I32,
    ElementType::I64, ElementType::Bool, ElementType::I16, ElementType::U16,
    ElementType::F32, ElementType::F32};

inline qopt_type getApiType(ElementType type, runtime::Half half) {
  if (half != runtime::Half::None)
    return half == runtime::Half::Float16 ? QOPT_FLOAT16 : QOPT_BFLOAT16;
  return static_cast<qopt_type>(llvm::find(apiTypes, type) - apiTypes);
}

void writeHeader(const Contents &contents, llvm::raw_ostream &stream);

} // namespace qopt::standalone

#endif // QOPT_COMPILE_LIBRARY_CONTENTS_H
